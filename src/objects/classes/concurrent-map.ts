import { Binding } from "../cell.js";
import { checkCallback } from "../errors.js";
import type { MapCell } from "../views/collections.js";

function cellOfMap(map: object): MapCell | undefined {
  return Binding.cellOf(map) as MapCell | undefined;
}

/**
 * A map whose writers seldom wait for each other. Its order is not the order of insertion.
 *
 * One that is made with `new` is an ordinary Map until it is stored. Its views are instances of this class too.
 */
export class ConcurrentMap<K = unknown, V = unknown> extends Map<K, V> {
  /** Replaces a value atomically, and returns the new one. After a race, `change` is called again. */
  update(key: K, change: (value: V | undefined) => V): V {
    checkCallback(change);
    const cell = cellOfMap(this);
    if (cell) return cell.update(key, change as (value: unknown) => V) as V;
    const value = change(this.get(key));
    this.set(key, value);
    return value;
  }

  /** The key's value, which is computed if it is undefined. Threads that race all get the same one. */
  getOrCreate(key: K, create: (key: K) => V): V {
    checkCallback(create);
    const found = this.get(key);
    if (found !== undefined) return found;
    const created = create(key);
    return this.update(key, (winner = created) => winner);
  }

  override get size(): number {
    return cellOfMap(this)?.size ?? super.size;
  }

  override get(key: K): V | undefined {
    const cell = cellOfMap(this);
    return cell ? (cell.get(key) as V) : super.get(key);
  }

  override has(key: K): boolean {
    return cellOfMap(this)?.has(key) ?? super.has(key);
  }

  override set(key: K, value: V): this {
    const cell = cellOfMap(this);
    if (cell) cell.set(key, value);
    else super.set(key, value);
    return this;
  }

  override delete(key: K): boolean {
    return cellOfMap(this)?.delete(key) ?? super.delete(key);
  }

  override clear(): void {
    const cell = cellOfMap(this);
    if (cell) cell.clear();
    else super.clear();
  }

  override keys(): MapIterator<K> {
    return (cellOfMap(this)?.keys() as MapIterator<K>) ?? super.keys();
  }

  override values(): MapIterator<V> {
    return (cellOfMap(this)?.values() as MapIterator<V>) ?? super.values();
  }

  override entries(): MapIterator<[K, V]> {
    return (cellOfMap(this)?.entries() as MapIterator<[K, V]>) ?? super.entries();
  }

  override [Symbol.iterator](): MapIterator<[K, V]> {
    return this.entries();
  }

  override forEach(visit: (value: V, key: K, map: Map<K, V>) => void, thisArg?: unknown): void {
    for (const [key, value] of this.entries()) visit.call(thisArg, value, key, this);
  }
}
