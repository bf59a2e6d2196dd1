// The hidden half of a view. A view never holds an address: its cell finds the object anew for each access.

import { SgenError } from "../index.js";
import type { Ref } from "../index.js";
import type { Model } from "./heap/model.js";
import type { IdentityList } from "./heap/root-list.js";
import type { Rooted } from "./heap/space.js";
import { ANYTHING, isPrimitive } from "./heap/words.js";
import type { Comparable, Located, Primitive, Word } from "./heap/words.js";

/** What a view needs from its store. All but `enter` are for use inside a scope. */
export interface Host {
  readonly model: Model;
  /** The objects that have views. */
  readonly objects: IdentityList;
  /** Runs `fn` in a scope. */
  enter<T>(fn: () => T): T;
  /** A primitive, or the object's view. May allocate. */
  decode(word: Word): unknown;
  /** Copies a value in. It may run the user's getters. `key` starts the path in an error. */
  encode(value: unknown, key?: unknown): Rooted;
  /** Copies values in as one graph, so that what they share stays shared. */
  encodeAll(values: readonly unknown[]): Located[];
  /** Copies a value in, and returns its view. */
  place(value: unknown, key?: unknown): unknown;
  copyOut(word: Word, depth?: number): unknown;
}

/** Every view answers this key with its cell. */
export const CELL: unique symbol = Symbol("cell");
export const INSPECT: unique symbol = Symbol.for("nodejs.util.inspect.custom");
export const EXPIRED = -1;
export const EXPIRED_TEXT = "[expired view]";

export function expired(): never {
  throw new SgenError(
    "VIEW_EXPIRED",
    "This view was used after its scope ended. Keep a value with store.retain(view) or store.copy(view)",
  );
}

export class Cell implements Located {
  view: object | undefined = undefined;

  constructor(
    readonly host: Host,
    /** Its place in `host.objects`, until its scope ends. */
    public index: number,
  ) {}

  get ref(): Ref {
    return this.index === EXPIRED ? expired() : this.host.objects.at(this.index);
  }

  /** Begins an access. It is a safepoint, so a thread that only reads holds up no other thread's collection. */
  poll(): Ref {
    if (this.index === EXPIRED) expired();
    this.host.model.m.safepoint();
    return this.ref;
  }

  /** Begins a write, and drops the roots that `fn` makes. */
  change<T>(fn: () => T): T {
    this.host.model.writable(this.poll());
    return this.host.model.m.run(fn);
  }

  /** Whether a write that expects `expected` may replace `word`. */
  accepts(word: Word, expected: unknown): boolean {
    return expected === ANYTHING || this.host.model.primitives.equals(word, comparable(expected));
  }

  /** What `console.log` shows. It copies one level more than is shown, so that a cut does not look empty. */
  inspect(depth: number | null): unknown {
    return this.index === EXPIRED ? EXPIRED_TEXT : this.host.copyOut(this.ref, (depth ?? Infinity) + 1);
  }
}

/** The cell of a view whose parts can be updated atomically. */
export abstract class KeyedCell extends Cell {
  /** `value` as `load` would give it once it is stored under `key`. */
  prepare(key: unknown, value: unknown): unknown {
    return this.host.place(value, key);
  }

  abstract load(key: unknown): unknown;
  /** Writes if the present value is `expected`, which is `ANYTHING` or what `load` gave. */
  abstract compareAndSet(key: unknown, expected: unknown, value: unknown): boolean;
}

export function cellOf(value: unknown): Cell | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const cell = (value as { [CELL]?: unknown })[CELL];
  return cell instanceof Cell && cell.view === value ? cell : undefined;
}

/** The cell of a method's receiver. A method that was borrowed for another kind of view would misread its object. */
export function receiverCell<C extends Cell>(view: object, Class: new (host: Host, index: number) => C): C {
  const cell = cellOf(view);
  if (cell instanceof Class) return cell;
  throw new TypeError("A view's method was called on an incompatible receiver");
}

/** Whether `value` could be in the heap as it is: a primitive, or a view of the same store. */
export function isComparable(host: Host, value: unknown): boolean {
  return isPrimitive(value) || cellOf(value)?.host === host;
}

/** For a value that `isComparable`. */
export function comparable(value: unknown): Comparable {
  return cellOf(value) ?? (value as Primitive);
}
