// The hidden half of a view. A view never holds an address: its cell finds the object anew for each access.
//
// The user's code runs outside the heap, so that it delays no collection. A cell steps in for each access.

import { SgenError } from "../index.js";
import type { Ref } from "../index.js";
import type { Host } from "./host.js";
import { ANYTHING } from "./heap/words.js";
import type { Located, Word } from "./heap/words.js";

/** A view that is a proxy answers this key with its cell. */
export const CELL: unique symbol = Symbol("cell");
export const INSPECT: unique symbol = Symbol.for("nodejs.util.inspect.custom");
/** Stands for an object that is not in the heap, and so equals nothing there. */
export const NOT_STORED: unique symbol = Symbol("not stored");

export function expired(): never {
  throw new SgenError(
    "VIEW_EXPIRED",
    "This view was used after its scope ended. Keep a value with store.retain(view) or store.copy(view)",
  );
}

export abstract class Cell implements Located {
  view: object | undefined = undefined;
  /** The depth of the scope that the view ends with. */
  depth = 0;
  /** Whether the view was made for one call of a loop's callback, and nothing has asked for it since. */
  isLent = false;

  constructor(
    readonly host: Host,
    /** Its place in the host's view table. It has expired once that place holds something else. */
    public index: number,
  ) {}

  /** Unlike `instanceof`, this calls no trap of a proxy. */
  static is(value: object): value is Cell {
    return #isCell in value;
  }

  #isCell(): void {}

  abstract createView(): object;

  /** Only a thread that is inside the heap may read this. */
  get ref(): Ref {
    return this.isExpired ? expired() : this.host.views.objects.at(this.index);
  }

  get isExpired(): boolean {
    return this.host.views.entries[this.index] !== this;
  }

  /** Makes the view last at least as long as the scope at this depth. */
  keep(depth: number): void {
    this.isLent = false;
    if (depth < this.depth) this.depth = depth;
  }

  /** Runs `read` inside the heap. It must leave nothing on the root stack. */
  access<T>(read: (ref: Ref) => T): T {
    const { m } = this.host;
    if (this.isExpired) expired();
    m.enter();
    try {
      return read(this.ref);
    } finally {
      m.leave();
    }
  }

  /** Runs `write` inside the heap, and drops the roots that it makes. */
  change<T>(write: () => T): T {
    const { model, m } = this.host;
    if (this.isExpired) expired();
    return m.run(() => {
      model.writable(this.ref);
      return write();
    });
  }

  /** Whether a write that expects `expected` may replace `word`. */
  accepts(word: Word, expected: unknown): boolean {
    if (expected === ANYTHING) return true;
    const comparable = this.host.comparable(expected);
    return comparable !== NOT_STORED && this.host.model.primitives.equals(word, comparable);
  }

  /** What `console.log` shows. It copies one level more than is shown, so that a cut does not look empty. */
  inspect(depth: number | null): unknown {
    if (this.isExpired) return "[expired view]";
    return this.access((ref) => this.host.copyOut(ref, (depth ?? Infinity) + 1));
  }
}

/** The cell of a view whose parts can be updated atomically. */
export abstract class KeyedCell extends Cell {
  /** `value` as `load` would give it once it is stored under `key`. */
  convert(_key: unknown, value: unknown): unknown {
    return value;
  }

  /** Stores what `change` makes of the present value, and returns the value that it replaced. */
  replace(key: unknown, change: (before: unknown) => unknown): unknown {
    for (;;) {
      const before = this.load(key);
      if (this.compareAndSet(key, before, change(before))) return before;
    }
  }

  /** Does what `replace` does, but returns the new value. */
  update(key: unknown, change: (before: unknown) => unknown): unknown {
    let after: unknown;
    this.replace(key, (before) => (after = this.convert(key, change(before))));
    return after;
  }

  abstract load(key: unknown): unknown;
  /** Writes if the present value is `expected`, which is `ANYTHING` or what `load` gave. */
  abstract compareAndSet(key: unknown, expected: unknown, value: unknown): boolean;
}

/** A subclass of this adds its private fields to an existing object, where no reflection or comparison sees them. */
export const Existing = function (object: object): object {
  return object;
} as unknown as new (object: object) => object;

/** Ties a cell to a view that is no proxy, such as a real Map. */
export class Binding extends Existing {
  #cell: Cell | undefined;

  static cellOf(view: object): Cell | undefined {
    return #cell in view ? view.#cell : undefined;
  }

  static set<T extends object>(view: T, cell: Cell | undefined): T {
    (#cell in view ? view : new Binding(view)).#cell = cell;
    return view;
  }
}

export function cellOf(value: unknown): Cell | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const cell = (value as { [CELL]?: unknown })[CELL];
  return cell instanceof Cell && cell.view === value ? cell : Binding.cellOf(value);
}

/** The cell of a method's receiver. A method that was borrowed for another kind of view would misread its object. */
export function receiverCell<C extends Cell>(view: object, Class: abstract new (...args: never[]) => C): C {
  const cell = Binding.cellOf(view);
  if (cell instanceof Class) return cell;
  throw new TypeError("A view's method was called on an incompatible receiver");
}

/** `console.log` calls this on a view that is not a proxy. */
export function inspectBound(this: object, depth: number | null): unknown {
  return Binding.cellOf(this)?.inspect(depth) ?? this;
}
