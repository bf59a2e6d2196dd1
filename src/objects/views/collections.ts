// The views of maps, sets and concurrent maps.
//
// Comparisons and clones accept only a real Map or Set with the usual prototype. So the view is one, with methods of
// its own that hide the built-in ones. It holds only a symbol, which makes `structuredClone` throw.

import { Binding, INSPECT, inspectBound, KeyedCell, NOT_STORED, receiverCell } from "../cell.js";
import { ConcurrentMap } from "../classes/concurrent-map.js";
import type { TableCursor } from "../heap/table-cursor.js";
import { ABSENT, ANYTHING, isPrimitive } from "../heap/words.js";
import type { Comparable, Expected, Located, Word } from "../heap/words.js";
import { END, ViewIterator } from "./iterator.js";

type Entry = [key: unknown, value: unknown];

const UNCLONABLE = Symbol("a view of a shared Map or Set; clone store.copy(view) instead");

/** A view that had no configurable property would pass for frozen. */
const INSPECTION = [INSPECT, { value: inspectBound, configurable: true }] as const;

/** The operations on a table of entries. A cache overrides those that reach the table. */
export class MapCell extends KeyedCell {
  createView(): object {
    const kind = this.host.model.kindOf(this.ref);
    if (kind === "set") return this.disguise(new Set([UNCLONABLE]), SET_MEMBERS);
    const map = kind === "map" ? new Map() : new ConcurrentMap();
    return this.disguise(
      Map.prototype.set.call(map, UNCLONABLE, UNCLONABLE),
      kind === "map" ? MAP_MEMBERS : [INSPECTION],
    );
  }

  private disguise(view: object, members: Members): object {
    for (const [name, descriptor] of members) Object.defineProperty(view, name, descriptor);
    return Object.preventExtensions(Binding.set(view, this));
  }

  protected lookUp(key: Comparable): Word {
    return this.host.model.maps.get(this.ref, key);
  }

  protected write(key: Comparable, expected: Expected, value: Located): boolean {
    return this.host.model.maps.compareAndSet(this, key, expected, value);
  }

  protected remove(key: Comparable): boolean {
    return this.host.model.maps.delete(this, key);
  }

  private find(key: unknown): Word {
    const comparable = this.host.comparable(key);
    return comparable === NOT_STORED ? ABSENT : this.lookUp(comparable);
  }

  get size(): number {
    return this.access(() => this.host.model.maps.size(this));
  }

  has(key: unknown): boolean {
    return this.access(() => this.find(key) !== ABSENT);
  }

  load(key: unknown): unknown {
    return this.access(() => this.host.decode(this.find(key)));
  }

  get(key: unknown): unknown {
    return this.load(key);
  }

  set(key: unknown, value: unknown): void {
    this.compareAndSet(key, ANYTHING, value);
  }

  compareAndSet(key: unknown, expected: unknown, value: unknown): boolean {
    const { host } = this;
    return this.change(() => {
      const stored = isPrimitive(key) ? key : host.encode(key);
      const word = host.encode(value, key);
      const comparable = expected === ANYTHING ? expected : host.comparable(expected);
      return comparable !== NOT_STORED && this.write(stored, comparable, word);
    });
  }

  delete(key: unknown): boolean {
    return this.change(() => {
      const comparable = this.host.comparable(key);
      return comparable !== NOT_STORED && this.remove(comparable);
    });
  }

  clear(): void {
    this.change(() => this.host.model.maps.clear(this));
  }

  /** Changes the order of a map's or a set's keys in one step, so that no other thread misses one. */
  moveToEnd(keys: readonly unknown[]): void {
    const { host } = this;
    const { tables, guard } = host.model;
    this.change(() => {
      const stored = keys.map((key) => host.comparable(key)).filter((key) => key !== NOT_STORED);
      guard.write(this, () => tables.rebuild(this, stored));
    });
  }

  keys(tag: "Map" | "Set" = "Map"): IterableIterator<unknown> {
    return this.iterate(tag, ({ key }) => this.host.decode(key));
  }

  values(): IterableIterator<unknown> {
    return this.iterate("Map", ({ value }) => this.host.decode(value));
  }

  entries(): IterableIterator<Entry> {
    return this.iterate("Map", ({ key, value }) => this.decodeEntry(key, value));
  }

  protected decodeEntry(key: Word, value: Word): Entry {
    const { host } = this;
    return host.m.run(() => {
      const held = host.model.root(value);
      return [host.decode(key), host.decode(held.ref)];
    });
  }

  /** `read` may give END to pass over an entry. */
  iterate<T>(tag: "Map" | "Set", read: (entry: TableCursor) => T | typeof END): IterableIterator<T> {
    const entries = this.access(() => this.host.model.maps.entries(this));
    const step = (): T | typeof END => {
      for (let entry; (entry = entries.next().value);) {
        const value = read(entry);
        if (value !== END) return value;
      }
      return END;
    };
    return new ViewIterator(tag, () => this.access(step));
  }
}

type Members = readonly (readonly [string | symbol, PropertyDescriptor])[];
type Method = (cell: MapCell, view: never, ...args: never[]) => unknown;
type Visit = (value: unknown, key: unknown, view: unknown) => void;

const COMMON_METHODS: Record<string | symbol, Method> = {
  has: (cell, _, key) => cell.has(key),
  delete: (cell, _, key) => cell.delete(key),
  clear: (cell) => cell.clear(),
  forEach(_, view: Map<unknown, unknown>, visit: Visit, thisArg) {
    if (typeof visit !== "function") throw new TypeError(`${String(visit)} is not a function`);
    for (const [key, value] of view.entries()) visit.call(thisArg, value, key, view);
  },
};

function insertIfAbsent(cell: MapCell, key: unknown, create: (key: unknown) => unknown): unknown {
  if (!cell.has(key)) cell.set(key, create(key));
  return cell.get(key);
}

const MAP_METHODS: Record<string | symbol, Method> = {
  ...COMMON_METHODS,
  get: (cell, _, key) => cell.get(key),
  set: (cell, view, key, value) => (cell.set(key, value), view),
  getOrInsert: (cell, _, key, value) => insertIfAbsent(cell, key, () => value),
  getOrInsertComputed: (cell, _, key, create) => insertIfAbsent(cell, key, create),
  keys: (cell) => cell.keys(),
  values: (cell) => cell.values(),
  entries: (cell) => cell.entries(),
  [Symbol.iterator]: (cell) => cell.entries(),
};

const SET_METHODS: Record<string | symbol, Method> = {
  ...COMMON_METHODS,
  add: (cell, view, member) => (cell.set(member, true), view),
  keys: (cell) => cell.keys("Set"),
  values: (cell) => cell.keys("Set"),
  entries: (cell) => cell.iterate("Set", ({ key }) => new Array(2).fill(cell.host.decode(key))),
  [Symbol.iterator]: (cell) => cell.keys("Set"),
};

/** Makes a member for each method of this runtime's class. Those not listed, such as `union`, work on a plain copy. */
function membersOf(
  Class: MapConstructor | SetConstructor,
  methods: Record<string | symbol, Method>,
): Members {
  const { prototype } = Class;
  const size = {
    get(this: object): number {
      return receiverCell(this, MapCell).size;
    },
  };
  const names = Reflect.ownKeys(prototype).filter(
    (name) => name !== "constructor" && name !== Symbol.toStringTag,
  );
  const members = names.map((name) => {
    const method: Method =
      methods[name] ??
      ((_, view, ...args) =>
        Reflect.apply(Reflect.get(prototype, name), Reflect.construct(Class, [view]), args));
    function value(this: never, first: never, second: never): unknown {
      return method(receiverCell(this, MapCell), this, first, second);
    }
    return [name, name === "size" ? size : { value }] as const;
  });
  return [...members, INSPECTION];
}

const MAP_MEMBERS = membersOf(Map, MAP_METHODS);
const SET_MEMBERS = membersOf(Set, SET_METHODS);
