import type { Mutator } from "../index.js";
import type { NOT_STORED } from "./cell.js";
import type { Model } from "./heap/model.js";
import type { Rooted } from "./heap/space.js";
import type { Comparable, Word, Words } from "./heap/words.js";
import type { Links } from "./links/links.js";
import type { ViewTable } from "./views/view-table.js";

/** What a view needs from its store. All but `scope` are for a thread that is inside the heap, and may allocate. */
export interface Host {
  readonly model: Model;
  readonly m: Mutator;
  readonly views: ViewTable;
  /** It is undefined until a plain object has been assigned in one of the open scopes. */
  readonly links: Links | undefined;

  /** Opens a scope, runs `open` inside the heap and then `fn` outside it. The roots of `open` last for the scope. */
  scope<V, R>(open: () => V, fn: (opened: V) => R): R;

  /** A primitive, the object's view, or the plain object that is linked to it, brought up to date. */
  decode(word: Word): unknown;
  /** Decodes without bringing a linked object up to date, which the holder of a container's lock must not do. */
  decodeAsIs(word: Word): unknown;
  /** Returns what to look for in the heap in order to find `value`. It does not allocate. */
  comparable(value: unknown): Comparable | typeof NOT_STORED;

  /** Stores a value that is being assigned, and links its plain objects. `key` starts the path in an error. */
  encode(value: unknown, key?: unknown): Rooted;
  /** Stores and links the values of a list, which may have holes. */
  encodeAll(values: readonly unknown[]): Words;

  copyOut(word: Word, depth?: number): unknown;
  /** A plain copy of one object, whose values are views. */
  copyShallow(word: Word): object;
}
