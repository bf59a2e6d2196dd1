import type { FrozenSegment } from "../index.js";
import type { RetainedView, ViewToken } from "./retained.js";
import type { NotAsync, PathIn, Storable, ValueAt } from "./types.js";

/** The methods of a store that take no name. */
interface Unnamed {
  /** Runs `fn` in a scope of its own: the views that it makes end, and let go of their objects, when it returns. */
  scope<R>(fn: () => NotAsync<R>): R;
  /** An ordinary copy of what a view shows. */
  copy<T>(view: T): T;
  /** Keeps a view's object beyond its scope. Any other value is copied in first. */
  retain<T>(view: T & Storable<T>): RetainedView<T>;
  /** A retained view of this thread's own, for the object that another thread shared. */
  adopt<T = unknown>(token: ViewToken<T>): RetainedView<T>;
  isFrozen(view: unknown): boolean;
}

/** Named values in a heap, the same for every thread that shares it. Its methods work when destructured. */
export interface Store extends Unnamed {
  /** Copies `value` in. Views in it are not copied but referred to. If it throws, the store is unchanged. */
  set<T>(name: string, value: T & Storable<T>): void;
  /** A copy, or undefined if there is no such name. */
  get<T = unknown>(name: string): T;
  /** A copy of the value at a path of properties, indices and map keys, or undefined if there is none. */
  read<T = unknown>(name: string, ...path: unknown[]): T | undefined;
  /** Hands `fn` a live view, in a scope that ends when `fn` returns. Throws `NOT_FOUND` if there is no such name. */
  use<T = unknown, R = unknown>(name: string, fn: (view: T) => NotAsync<R>): R;
  has(name: string): boolean;
  /** Returns whether there was such a name. */
  delete(name: string): boolean;
  names(): string[];
  /** Copies `value` into a new frozen segment. `heap.unregisterFrozen` frees that once nothing refers to it. */
  freeze<T>(name: string, value: T & Storable<T>): FrozenSegment;
}

type IfStorable<T> = [T] extends [Storable<T>] ? T : Storable<T>;
/** Naming the primitives makes the compiler infer each key as a literal. */
type PathKey = string | number | bigint | boolean | object | null | undefined;
type NameOf<Schema> = keyof Schema & string;

/** A `Store` whose names and values are the properties of `Schema`. */
export interface TypedStore<Schema> extends Unnamed {
  set<Name extends NameOf<Schema>>(name: Name, value: IfStorable<Schema[Name]>): void;
  get<Name extends NameOf<Schema>>(name: Name): Schema[Name] | undefined;
  read<Name extends NameOf<Schema>, Path extends PathKey[]>(
    name: Name,
    ...path: Path extends PathIn<Schema[Name], Path> ? Path : PathIn<Schema[Name], Path>
  ): ValueAt<Schema[Name], Path> | undefined;
  use<Name extends NameOf<Schema>, R>(name: Name, fn: (view: Schema[Name]) => NotAsync<R>): R;
  has(name: NameOf<Schema>): boolean;
  delete(name: NameOf<Schema>): boolean;
  names(): NameOf<Schema>[];
  freeze<Name extends NameOf<Schema>>(name: Name, value: IfStorable<Schema[Name]>): FrozenSegment;
}
