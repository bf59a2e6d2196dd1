// The view of an array. Array.prototype's methods work on it as they are; a few are replaced, to be atomic or fast.

import { CELL, cellOf, expired, KeyedCell } from "../cell.js";
import { ABSENT } from "../heap/words.js";
import { END, ViewIterator } from "./iterator.js";
import { ArrayTarget, checkIndex, clampIndex, commonTraps, dataProperty, toIndex } from "./proxies.js";

export class ArrayCell extends KeyedCell {
  createView(): object {
    return new Proxy(new ArrayTarget(this), traps);
  }

  get length(): number {
    return this.access(() => this.host.model.lists.readLength(this));
  }

  has(index: number): boolean {
    return this.access(() => index >= 0 && this.host.model.lists.read(this, index) !== ABSENT);
  }

  /** The element, or `beyond` for an index past the end. */
  at(index: number, beyond?: unknown): unknown {
    return this.isExpired ? expired() : this.host.views.reads.element(this.index, index, beyond);
  }

  load(key: unknown): unknown {
    return key === "length" ? this.length : this.at(checkIndex(key));
  }

  compareAndSet(key: unknown, expected: unknown, value: unknown): boolean {
    const { lists, guard } = this.host.model;
    const index = checkIndex(key);
    return this.change(() => {
      const word = this.host.encode(value, index);
      return guard.write(this, () => {
        if (!this.accepts(lists.get(this.ref, index), expected)) return false;
        lists.set(this, index, word);
        return true;
      });
    });
  }

  delete(index: number): void {
    const { lists, guard } = this.host.model;
    this.change(() =>
      guard.write(this, () => {
        if (index >= 0 && index < lists.length(this.ref)) lists.set(this, index, { ref: ABSENT });
      }),
    );
  }

  resize(value: unknown): boolean {
    const { lists, guard } = this.host.model;
    const length = Number(value);
    if (length >>> 0 !== length) throw new RangeError("Invalid array length");
    this.change(() => guard.write(this, () => lists.resize(this, length)));
    return true;
  }

  /** Splices in one atomic step. `start` and `count` mean what they do for an array's `splice`. */
  splice(
    start: number,
    count: number,
    items: readonly unknown[],
    wantsRemoved = true,
  ): { removed: unknown[]; length: number } {
    const { host } = this;
    const { lists, guard } = host.model;
    return this.change(() => {
      const words = host.encodeAll(items);
      return guard.write(this, () => {
        const length = lists.length(this.ref);
        const index = clampIndex(start, length);
        const removed: unknown[] = new Array(clampIndex(Math.max(0, count), length - index));
        // A view may need memory, so it is made while a failure still changes nothing.
        for (let i = 0; wantsRemoved && i < removed.length; i++) {
          const word = lists.get(this.ref, index + i);
          if (word !== ABSENT) removed[i] = host.decodeAsIs(word);
        }
        lists.splice(this, index, removed.length, words);
        return { removed, length: length - removed.length + items.length };
      });
    });
  }

  values(): ViewIterator<unknown> {
    let index = 0;
    return new ViewIterator("Array", () => {
      const value = this.at(index, END);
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

const traps: ProxyHandler<ArrayTarget<ArrayCell>> = {
  ...commonTraps,
  get({ [CELL]: cell }, key, receiver) {
    const index = toIndex(key);
    if (index >= 0) return cell.at(index);
    if (key === CELL) return cell;
    if (key === "length") return cell.length;
    return cell.isExpired ? expired() : Reflect.get(methods, key, receiver);
  },
  set(target, key, value, receiver) {
    const resizes = key === "length" && receiver === target[CELL].view;
    return resizes ? target[CELL].resize(value) : commonTraps.set(target, key, value, receiver);
  },
  defineProperty(target, key, descriptor) {
    // This is how a write to the length arrives through a proxy of the user's own.
    const resizes = key === "length" && Object.keys(descriptor).join() === "value";
    return resizes
      ? target[CELL].resize(descriptor.value)
      : commonTraps.defineProperty(target, key, descriptor);
  },
  has: ({ [CELL]: cell }, key) => cell.has(toIndex(key)) || key in Array.prototype,
  deleteProperty({ [CELL]: cell }, key) {
    cell.delete(toIndex(key));
    return key !== "length";
  },
  ownKeys({ [CELL]: cell }) {
    const keys: string[] = [];
    for (let i = 0, { length } = cell; i < length; i++) if (cell.has(i)) keys.push(String(i));
    return [...keys, "length"];
  },
  getOwnPropertyDescriptor({ [CELL]: cell }, key) {
    if (key === "length")
      return { value: cell.length, writable: true, enumerable: false, configurable: false };
    const index = toIndex(key);
    return cell.has(index) ? dataProperty(cell.at(index)) : undefined;
  },
  getPrototypeOf: () => Array.prototype,
};
