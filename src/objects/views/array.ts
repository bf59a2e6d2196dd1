// The view of an array. Array.prototype's methods work on it as they are; a few are replaced, to be atomic or fast.

import { CELL, cellOf, INSPECT, KeyedCell } from "../cell.js";
import { ABSENT } from "../heap/words.js";
import type { Word } from "../heap/words.js";
import { END, ViewIterator } from "./iterator.js";
import { checkIndex, clampIndex, commonTraps, dataProperty, inspectTarget, toIndex } from "./proxies.js";
import type { Target } from "./proxies.js";

/** `Array.isArray` looks at a proxy's target. */
class ArrayTarget extends Array implements Target<ArrayCell> {
  constructor(readonly cell: ArrayCell) {
    super();
  }
}
Object.defineProperty(ArrayTarget.prototype, INSPECT, { value: inspectTarget });

export class ArrayCell extends KeyedCell {
  createView(): object {
    return new Proxy(new ArrayTarget(this), traps);
  }

  get length(): number {
    return this.host.model.lists.length(this.poll());
  }

  at(index: number): Word {
    const ref = this.poll();
    return index < 0 ? ABSENT : this.host.model.lists.get(ref, index);
  }

  load(key: unknown): unknown {
    return key === "length" ? this.length : this.host.decode(this.at(checkIndex(key)));
  }

  compareAndSet(key: unknown, expected: unknown, value: unknown): boolean {
    const { model } = this.host;
    const index = checkIndex(key);
    return this.change(() => {
      const word = this.host.encode(value, index);
      return model.locked(this, () => {
        if (!this.accepts(model.lists.get(this.ref, index), expected)) return false;
        model.lists.set(this, index, word);
        return true;
      });
    });
  }

  resize(value: unknown): boolean {
    const { model } = this.host;
    const length = Number(value);
    if (length >>> 0 !== length) throw new RangeError("Invalid array length");
    this.change(() => model.locked(this, () => model.lists.resize(this, length)));
    return true;
  }

  /** One atomic step. The arguments are those of `splice`. */
  splice(start: number, count: number, items: readonly unknown[]): { removed: unknown[]; length: number } {
    const { host } = this;
    const { model } = host;
    return this.change(() => {
      const words = host.encodeAll(items);
      return model.locked(this, () => {
        const length = model.lists.length(this.ref);
        const index = clampIndex(start, length);
        const removed: unknown[] = new Array(clampIndex(Math.max(0, count), length - index));
        for (let i = 0; i < removed.length; i++) {
          const word = model.lists.get(this.ref, index + i);
          if (word !== ABSENT) removed[i] = host.decode(word);
        }
        model.lists.splice(this, index, removed.length, words);
        return { removed, length: length - removed.length + items.length };
      });
    });
  }

  values(): ViewIterator<unknown> {
    let index = 0;
    return new ViewIterator(() => {
      const word = this.at(index);
      if (word === ABSENT && index >= this.length) return END;
      // The element may have arrived between those two reads.
      const value = this.host.decode(word === ABSENT ? this.at(index) : word);
      index++;
      return value;
    });
  }
}

const replacements: Record<string, (cell: ArrayCell, args: unknown[]) => unknown> = {
  push: (cell, items) => cell.splice(Infinity, 0, items).length,
  unshift: (cell, items) => cell.splice(0, 0, items).length,
  pop: (cell) => cell.splice(-1, 1, []).removed[0],
  shift: (cell) => cell.splice(0, 1, []).removed[0],
  splice: (cell, args) =>
    cell.splice(Number(args[0]), args.length === 1 ? Infinity : Number(args[1]), args.slice(2)).removed,
  values: (cell) => cell.values(),
};

const methods: Record<string | symbol, unknown> = Object.create(Array.prototype);
for (const [name, replacement] of Object.entries(replacements)) {
  methods[name] = function (this: unknown, ...args: unknown[]): unknown {
    const cell = cellOf(this);
    return cell instanceof ArrayCell
      ? replacement(cell, args)
      : Reflect.apply(Reflect.get([], name), this, args);
  };
}
methods[Symbol.iterator] = methods.values;

const traps: ProxyHandler<Target<ArrayCell>> = {
  ...commonTraps,
  get({ cell }, key, receiver) {
    if (key === CELL) return cell;
    if (key === "length") return cell.length;
    const index = toIndex(key);
    const word = cell.at(index);
    return index < 0 ? Reflect.get(methods, key, receiver) : cell.host.decode(word);
  },
  set(target, key, value, receiver) {
    const resizes = key === "length" && receiver === target.cell.view;
    return resizes ? target.cell.resize(value) : commonTraps.set(target, key, value, receiver);
  },
  defineProperty(target, key, descriptor) {
    // This is how a write to the length arrives through a proxy of the user's own.
    const resizes = key === "length" && Object.keys(descriptor).join() === "value";
    return resizes
      ? target.cell.resize(descriptor.value)
      : commonTraps.defineProperty(target, key, descriptor);
  },
  has: ({ cell }, key) => cell.at(toIndex(key)) !== ABSENT || key in Array.prototype,
  deleteProperty({ cell }, key) {
    const { model } = cell.host;
    const index = toIndex(key);
    cell.change(() =>
      model.locked(cell, () => {
        if (index >= 0 && index < model.lists.length(cell.ref)) model.lists.set(cell, index, { ref: ABSENT });
      }),
    );
    return key !== "length";
  },
  ownKeys({ cell }) {
    const keys: string[] = [];
    for (let i = 0, { length } = cell; i < length; i++) if (cell.at(i) !== ABSENT) keys.push(String(i));
    return [...keys, "length"];
  },
  getOwnPropertyDescriptor({ cell }, key) {
    if (key === "length")
      return { value: cell.length, writable: true, enumerable: false, configurable: false };
    const word = cell.at(toIndex(key));
    return word === ABSENT ? undefined : dataProperty(cell.host.decode(word));
  },
  getPrototypeOf: () => Array.prototype,
};
