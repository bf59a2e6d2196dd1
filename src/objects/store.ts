import { SgenError } from "../index.js";
import type { FrozenSegment, Heap } from "../index.js";
import { cellOf } from "./cell.js";
import { badArgument, checkCallback, describe } from "./errors.js";
import { requireRoomToWrite } from "./heap/headroom.js";
import { Model } from "./heap/model.js";
import { ABSENT, ANYTHING, isReference } from "./heap/words.js";
import type { Located, Word } from "./heap/words.js";
import { Retainer } from "./retained.js";
import type { RetainedView, ViewToken } from "./retained.js";
import { Scopes } from "./scopes.js";

/** Named values in a heap, the same for every thread that shares it. Its methods work when destructured. */
export interface Store {
  /** Copies `value` in. Views in it are not copied but referred to. If it throws, the store is unchanged. */
  set(name: string, value: unknown): void;
  /** A copy, or undefined if there is no such name. */
  get<T = unknown>(name: string): T;
  /** Hands `fn` a live view, in a scope that ends when `fn` returns. Throws `NOT_FOUND` if there is no such name. */
  use<T = unknown, R = unknown>(name: string, fn: (view: T) => R): R;
  has(name: string): boolean;
  /** Whether there was such a name. */
  delete(name: string): boolean;
  names(): string[];

  /** Runs `fn` in a scope of its own: the views that it makes end, and let go of their objects, when it returns. */
  scope<R>(fn: () => R): R;
  /** An ordinary copy of what a view shows. */
  copy<T>(view: T): T;
  /** Keeps a view's object beyond its scope. Any other value is copied in first. */
  retain<T>(view: T): RetainedView<T>;
  /** A retained view of this thread's own, for the object that another thread shared. */
  adopt<T = unknown>(token: ViewToken<T>): RetainedView<T>;
  /** As `set`, into a new frozen segment. `heap.unregisterFrozen` frees it once nothing refers to it. */
  freeze(name: string, value: unknown): FrozenSegment;
  isFrozen(view: unknown): boolean;
}

const stores = new WeakMap<Heap, Store>();

/** The heap's one store, as this thread sees it. */
export function openStore(heap: Heap): Store {
  if (typeof heap?.mutator?.run !== "function")
    throw badArgument("a heap from createHeap or attachHeap", heap);
  return heap.mutator.run(() => {
    let store = stores.get(heap);
    if (!store) stores.set(heap, (store = createStore(new Model(heap))));
    return store;
  });
}

function checkName(name: string): string {
  if (typeof name !== "string") throw badArgument("a string as the name", name);
  return name;
}

function createStore(model: Model): Store {
  const { m, maps, names } = model;
  const scopes = new Scopes(model);
  const find = (name: string): Word => maps.get(names, checkName(name));
  const publish = (name: string, value: Located): void =>
    void maps.compareAndSet(names, name, ANYTHING, value);

  function use<T, R>(name: string, fn: (view: T) => R): R {
    checkCallback(fn);
    return scopes.enter(() => {
      const word = find(name);
      if (word === ABSENT) throw new SgenError("NOT_FOUND", `The store has nothing named ${describe(name)}`);
      return fn(scopes.decode(word) as T);
    });
  }

  function scope<R>(fn: () => R): R {
    checkCallback(fn);
    return scopes.enter(fn);
  }

  function freeze(name: string, value: unknown): FrozenSegment {
    // `m.freeze` copies bytes, and would catch a map or an array half-way through the write of another thread.
    const original = scopes.encodePrivately(value, checkName(name));
    if (!isReference(original.ref)) throw badArgument("an object or a string to freeze", value);
    if (m.isFrozen(original.ref))
      throw new SgenError("FROZEN", "This value is frozen already; use store.set");
    requireRoomToWrite();
    const segment = m.freeze(original.ref);
    try {
      m.run(() => publish(name, model.root(segment.root)));
    } catch (error) {
      model.heap.unregisterFrozen(segment);
      throw error;
    }
    return segment;
  }

  function isFrozen(view: unknown): boolean {
    const cell = cellOf(view);
    return cell !== undefined && cell.host.model.m.isFrozen(cell.ref);
  }

  return {
    set: (name, value) => m.run(() => publish(name, scopes.encode(value, checkName(name)))),
    get: <T>(name: string) => m.run(() => scopes.copyOut(find(name)) as T),
    use,
    has: (name) => m.run(() => find(name) !== ABSENT),
    delete: (name) => m.run(() => maps.delete(names, checkName(name))),
    names: () => m.run(() => Array.from(maps.entries(names), ({ key }) => model.primitives.text(key))),
    scope,
    copy: <T>(view: T) => m.run(() => scopes.copyOut(scopes.encode(view).ref) as T),
    retain: (view) => m.run(() => new Retainer(scopes, scopes.encode(view))),
    adopt: (token) => m.run(() => Retainer.adopt(scopes, token)),
    freeze: (name, value) => scopes.enter(() => freeze(name, value)),
    isFrozen,
  };
}
