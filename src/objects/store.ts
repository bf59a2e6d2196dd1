import { SgenError } from "../index.js";
import type { FrozenSegment, Heap } from "../index.js";
import { cellOf } from "./cell.js";
import { badArgument, checkCallback, describe } from "./errors.js";
import { explainOutOfMemory } from "./failures.js";
import { Model } from "./heap/model.js";
import { ABSENT, ANYTHING, isReference } from "./heap/words.js";
import type { Located, Word } from "./heap/words.js";
import { ObjectNamer } from "./names.js";
import { readPath } from "./read.js";
import { Retainer } from "./retained.js";
import { Scopes } from "./scopes.js";
import type { Store, TypedStore } from "./store-types.js";

const stores = new WeakMap<Heap, Store>();

/** The heap's one store, as this thread sees it. */
export function openStore(heap: Heap): Store;
/** The same store, with the types of its names and values. Nothing checks them at run time. */
export function openStore<Schema extends object>(heap: Heap): TypedStore<Schema>;
export function openStore(heap: Heap): object {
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
  model.heap.addNamer(new ObjectNamer(model));
  const find = (name: string): Word => names.get(checkName(name));
  const publish = (name: string, value: Located): void =>
    void maps.compareAndSet(names, name, ANYTHING, value);

  function set(name: string, value: unknown): void {
    try {
      m.run(() => publish(name, scopes.encodeCopy(value, { key: checkName(name) })));
    } catch (error) {
      throw explainOutOfMemory(error, scopes.views.depth < 0 ? 0 : scopes.views.objects.length);
    }
  }

  function use<T, R>(name: string, fn: (view: T) => R): R {
    checkCallback(fn);
    return scopes.scope(() => {
      const word = find(name);
      if (word === ABSENT) throw new SgenError("NOT_FOUND", `The store has nothing named ${describe(name)}`);
      return scopes.decode(word) as T;
    }, fn);
  }

  function scope<R>(fn: () => R): R {
    checkCallback(fn);
    return scopes.scope(
      () => undefined,
      () => fn(),
    );
  }

  function freeze(name: string, value: unknown): FrozenSegment {
    // `m.freeze` copies bytes, and would catch a map or an array half-way through the write of another thread.
    const original = scopes.encodeForFreezing(value, checkName(name));
    if (!isReference(original.ref)) throw badArgument("an object or a string to freeze", value);
    if (m.isFrozen(original.ref))
      throw new SgenError("FROZEN", "This value is frozen already; use store.set");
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
    return cell !== undefined && cell.access((ref) => cell.host.m.isFrozen(ref));
  }

  return {
    set,
    get: <T>(name: string) => m.run(() => scopes.copyOut(find(name)) as T),
    read: <T>(name: string, ...path: unknown[]) => m.run(() => readPath(scopes, find(name), path) as T),
    use,
    has: (name) => m.run(() => find(name) !== ABSENT),
    delete: (name) => m.run(() => maps.delete(names, checkName(name))),
    names: () => m.run(() => Array.from(maps.entries(names), ({ key }) => model.primitives.text(key))),
    scope,
    copy: <T>(view: T) => m.run(() => scopes.copy(view) as T),
    retain: (view) => m.run(() => new Retainer(scopes, scopes.encodeCopy(view))),
    adopt: (token) => m.run(() => Retainer.adopt(scopes, token)),
    freeze: (name, value) =>
      scopes.scope(
        () => freeze(name, value),
        (segment) => segment,
      ),
    isFrozen,
  };
}
