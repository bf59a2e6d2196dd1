import { Binding, INSPECT } from "../cell.js";
import { badArgument, checkCallback, checkLimit, checkOptions } from "../errors.js";
import type { CacheCell } from "../views/cache.js";
import { LocalCache } from "./local-cache.js";

export interface LruCacheOptions {
  /** The most entries that the cache holds. */
  maxEntries: number;
  /** The most bytes of the heap that its keys and values take, as measured when each was set. */
  maxBytes?: number;
  /** An entry expires this many milliseconds after it was set. */
  ttlMs?: number;
}

/** Passed to the constructor for a view, which needs no entries of its own. */
export const FOR_VIEW: LruCacheOptions = { maxEntries: 1 };

/**
 * A bounded cache that evicts entries that have not been used lately. Its readers take no lock.
 *
 * One that is made with `new` works on its own thread until it is stored. Its views are instances of this class too.
 */
export class LruCache<K = unknown, V = unknown> implements Iterable<[K, V]> {
  readonly #local: LocalCache | undefined;

  constructor(options: LruCacheOptions) {
    if (options === FOR_VIEW) return;
    checkOptions(options, ["maxEntries", "maxBytes", "ttlMs"]);
    const { maxEntries, maxBytes = Infinity, ttlMs = Infinity } = options;
    checkLimit("maxEntries", maxEntries);
    checkLimit("maxBytes", maxBytes);
    if (typeof ttlMs !== "number" || !(ttlMs > 0)) throw badArgument("a ttlMs above 0", ttlMs);
    this.#local = new LocalCache({ maxEntries, maxBytes, ttlMs });
  }

  /** @internal */
  static localOf(cache: LruCache): LocalCache {
    return cache.#local as LocalCache;
  }

  /** Entries that have expired are not counted. */
  get size(): number {
    return this.#entries.size;
  }

  /** Calls of `get` and `getOrCreate` that found a value, on all threads together. */
  get hits(): number {
    return this.#entries.counts.hits;
  }

  get misses(): number {
    return this.#entries.counts.misses;
  }

  /** Entries that were dropped to keep within `maxEntries` or `maxBytes`. */
  get evictions(): number {
    return this.#entries.counts.evictions;
  }

  get(key: K): V | undefined {
    return this.#entries.get(key) as V | undefined;
  }

  /** This does not count as a use of the entry. */
  has(key: K): boolean {
    return this.#entries.has(key);
  }

  /** A value that is larger than `maxBytes` is evicted at once. */
  set(key: K, value: V): this {
    this.#entries.set(key, value);
    return this;
  }

  delete(key: K): boolean {
    return this.#entries.delete(key);
  }

  /** The counts stay. */
  clear(): void {
    this.#entries.clear();
  }

  /** Replaces a value atomically, and returns the new one. After a race, `change` is called again. */
  update(key: K, change: (value: V | undefined) => V): V {
    checkCallback(change);
    return this.#entries.update(key, change as (value: unknown) => V) as V;
  }

  /** The key's value, which is computed if it is undefined. Threads that race all get the same one. */
  getOrCreate(key: K, create: (key: K) => V): V {
    checkCallback(create);
    const found = this.get(key);
    if (found !== undefined) return found;
    const created = create(key);
    return this.update(key, (winner = created) => winner);
  }

  /** The entries, in no particular order. This does not count as a use of them. */
  [Symbol.iterator](): Iterator<[K, V]> {
    return this.#entries.entries() as Iterator<[K, V]>;
  }

  /** @internal */
  [INSPECT](
    depth: number | null,
    options: object,
    inspect: (value: unknown, options: object) => string,
  ): unknown {
    const cell = Binding.cellOf(this);
    return cell?.inspect(depth) ?? inspect(new Map(this), { ...options, depth }).replace("Map", "LruCache");
  }

  get #entries(): CacheCell | LocalCache {
    return (Binding.cellOf(this) as CacheCell | undefined) ?? (this.#local as LocalCache);
  }
}
