// The storage of an LruCache: a table whose values are items, each with a value, its size and when it expires.
//
// Eviction is the clock algorithm. A reader only sets the item's USED flag, so it needs no lock. A writer that needs
// room goes round the items, clears the flags that it meets, and evicts the first item that has none.
//
// The table alone says what the cache holds. The two rings and the total size are rebuilt from it after a death.

import type { Mutator, Ref } from "../../index.js";
import type { Guard } from "./guard.js";
import {
  CACHE_BYTES,
  CACHE_EVICTIONS,
  CACHE_HAND,
  CACHE_MAX_BYTES,
  CACHE_MAX_ENTRIES,
  CACHE_OLDEST,
  CACHE_TALLIES,
  CACHE_TTL,
  ITEM_BY_AGE,
  ITEM_BY_USE,
  ITEM_BYTES,
  ITEM_EXPIRES,
  ITEM_HASH,
  ITEM_USED,
  ITEM_VALUE,
  TALLIES,
  TALLY_HITS,
  TALLY_MISSES,
  TALLY_SIZE,
} from "./layout.js";
import type { Primitives } from "./primitives.js";
import { Ring } from "./ring.js";
import { sizeOfGraph } from "./sizes.js";
import type { Space } from "./space.js";
import type { Tables } from "./tables.js";
import { ABSENT, ANYTHING } from "./words.js";
import type { Comparable, Expected, Located, Word } from "./words.js";

export interface CacheLimits {
  readonly maxEntries: number;
  readonly maxBytes: number;
  readonly ttlMs: number;
}

export interface CacheCounts {
  hits: number;
  misses: number;
  evictions: number;
}

const HIGH_WORD = 4;

export class Caches {
  private readonly m: Mutator;
  private readonly byUse: Ring;
  private readonly byAge: Ring;
  /** The offset of the tally in which this thread counts its reads. */
  private readonly tally: number;

  constructor(
    private readonly space: Space,
    private readonly primitives: Primitives,
    private readonly tables: Tables,
    private readonly guard: Guard,
  ) {
    this.m = space.m;
    this.byUse = new Ring(this.m, CACHE_HAND, ITEM_BY_USE);
    this.byAge = new Ring(this.m, CACHE_OLDEST, ITEM_BY_AGE);
    this.tally = CACHE_TALLIES + (space.heap.threadId % TALLIES) * TALLY_SIZE;
  }

  create({ maxEntries, maxBytes, ttlMs }: CacheLimits, { hits, misses, evictions }: CacheCounts): Ref {
    const { m } = this;
    const cache = this.tables.createOwner(this.space.types.cache, 0);
    m.setF64(cache, CACHE_MAX_ENTRIES, maxEntries);
    m.setF64(cache, CACHE_MAX_BYTES, maxBytes);
    m.setF64(cache, CACHE_TTL, ttlMs);
    m.setF64(cache, CACHE_EVICTIONS, evictions);
    m.setU64(cache, this.tally + TALLY_HITS, BigInt(hits));
    m.setU64(cache, this.tally + TALLY_MISSES, BigInt(misses));
    return cache;
  }

  limits(cache: Ref): CacheLimits {
    const { m } = this;
    return {
      maxEntries: m.getF64(cache, CACHE_MAX_ENTRIES),
      maxBytes: m.getF64(cache, CACHE_MAX_BYTES),
      ttlMs: m.getF64(cache, CACHE_TTL),
    };
  }

  counts(cache: Ref): CacheCounts {
    const { m } = this;
    const counts = { hits: 0, misses: 0, evictions: m.getF64(cache, CACHE_EVICTIONS) };
    const read = (offset: number): number =>
      m.loadI32(cache, offset + HIGH_WORD) * 2 ** 32 + (m.loadI32(cache, offset) >>> 0);
    for (let i = 0; i < TALLIES; i++) {
      counts.hits += read(CACHE_TALLIES + i * TALLY_SIZE + TALLY_HITS);
      counts.misses += read(CACHE_TALLIES + i * TALLY_SIZE + TALLY_MISSES);
    }
    return counts;
  }

  /** An item's value, or nothing if it has expired. */
  valueOf(item: Word): Word {
    return item === ABSENT || this.hasExpired(item) ? ABSENT : this.m.getRef(item, ITEM_VALUE);
  }

  /** Reads a value without counting that as a use. */
  peek(cache: Ref, key: Comparable): Word {
    return this.valueOf(this.tables.get(cache, key));
  }

  get(cache: Ref, key: Comparable): Word {
    const { m } = this;
    const item = this.tables.get(cache, key);
    const value = this.valueOf(item);
    // Testing first keeps the cache line of a popular item shared among the processors.
    if (value !== ABSENT && m.getI32(item, ITEM_USED) === 0) m.setI32(item, ITEM_USED, 1);
    this.count(cache, value !== ABSENT);
    return value;
  }

  count(cache: Ref, isHit: boolean): void {
    const offset = this.tally + (isHit ? TALLY_HITS : TALLY_MISSES);
    if (this.m.addI32(cache, offset, 1) === -1) this.m.addI32(cache, offset + HIGH_WORD, 1);
  }

  size(cache: Located): number {
    const read = (): number => this.tables.size(cache.ref);
    const oldest = this.byAge.first(cache.ref);
    if (oldest === 0 || !this.hasExpired(oldest)) return this.guard.read([cache], read);
    return this.write(cache, read);
  }

  /** Call it inside `run`. A value that is larger than the whole cache replaces the key's value, and is evicted at once. */
  compareAndSet(cache: Located, key: Comparable, expected: Expected, value: Located): boolean {
    const { m, tables } = this;
    const { maxEntries, maxBytes, ttlMs } = this.limits(cache.ref);
    const hash = tables.hash(key);
    const bytes = maxBytes === Infinity ? 0 : this.measure(key, value);
    const item = this.space.root(m.alloc(this.space.types.item));
    m.setRef(item.ref, ITEM_VALUE, value.ref);
    m.setI32(item.ref, ITEM_HASH, hash);
    m.setU32(item.ref, ITEM_BYTES, bytes);

    return this.write(cache, () => {
      const old = tables.get(cache.ref, key, hash);
      if (expected !== ANYTHING && !this.primitives.equals(this.valueOf(old), expected)) return false;
      if (bytes > maxBytes) {
        if (old !== ABSENT) this.remove(cache, old);
        this.add(cache.ref, CACHE_EVICTIONS, 1);
        return true;
      }
      if (old !== ABSENT) this.unlink(cache.ref, old);
      else if (tables.size(cache.ref) >= maxEntries) this.evict(cache);
      while (m.getF64(cache.ref, CACHE_BYTES) + bytes > maxBytes) this.evict(cache);
      m.setF64(item.ref, ITEM_EXPIRES, ttlMs === Infinity ? Infinity : Date.now() + ttlMs);
      tables.set(cache, key, item, hash);
      this.link(cache.ref, item.ref);
      return true;
    });
  }

  delete(cache: Located, key: Comparable): boolean {
    const hash = this.tables.hash(key);
    return this.write(cache, () => {
      const item = this.tables.get(cache.ref, key, hash);
      if (item !== ABSENT) this.remove(cache, item);
      return item !== ABSENT;
    });
  }

  clear(cache: Located): void {
    this.guard.write(cache, () => {
      this.unlinkAll(cache.ref);
      this.tables.clear(cache);
    });
  }

  /** Finishes a write that was cut short. */
  repair(cache: Ref): void {
    const { m } = this;
    this.tables.repair(cache);
    this.unlinkAll(cache);
    const items: Ref[] = [];
    this.tables.forEach(cache, (_, item) => items.push(item));
    if (m.getF64(cache, CACHE_TTL) !== Infinity) {
      items.sort((a, b) => m.getF64(a, ITEM_EXPIRES) - m.getF64(b, ITEM_EXPIRES));
    }
    for (const item of items) this.link(cache, item);
  }

  /** Every write begins by dropping what has expired. */
  private write<T>(cache: Located, body: () => T): T {
    return this.guard.write(cache, () => {
      for (let item; (item = this.byAge.first(cache.ref)) !== 0 && this.hasExpired(item);) {
        this.remove(cache, item);
      }
      return body();
    });
  }

  private hasExpired(item: Ref): boolean {
    const expires = this.m.getF64(item, ITEM_EXPIRES);
    return expires !== Infinity && expires <= Date.now();
  }

  private measure(key: Comparable, value: Located): number {
    const { space } = this;
    const keyBytes = typeof key === "string" ? key.length : 0;
    return keyBytes + sizeOfGraph(space, typeof key === "object" && key !== null ? [key, value] : [value]);
  }

  /** Readers may set flags as fast as the hand clears them, so it goes round at most once. */
  private evict(cache: Located): void {
    const { m, byUse } = this;
    const { ref } = cache;
    for (let left = this.tables.size(ref); left > 0 && m.getI32(byUse.first(ref), ITEM_USED) !== 0; left--) {
      m.setI32(byUse.first(ref), ITEM_USED, 0);
      byUse.rotate(ref);
    }
    this.remove(cache, byUse.first(ref));
    this.add(cache.ref, CACHE_EVICTIONS, 1);
  }

  /** May allocate. */
  private remove(cache: Located, item: Ref): void {
    this.unlink(cache.ref, item);
    this.tables.deleteValue(cache, item, this.m.getI32(item, ITEM_HASH));
  }

  private link(cache: Ref, item: Ref): void {
    this.byUse.append(cache, item);
    if (this.m.getF64(cache, CACHE_TTL) !== Infinity) this.byAge.append(cache, item);
    this.add(cache, CACHE_BYTES, this.m.getU32(item, ITEM_BYTES));
  }

  private unlink(cache: Ref, item: Ref): void {
    this.byUse.remove(cache, item);
    if (this.m.getF64(cache, CACHE_TTL) !== Infinity) this.byAge.remove(cache, item);
    this.add(cache, CACHE_BYTES, -this.m.getU32(item, ITEM_BYTES));
  }

  private unlinkAll(cache: Ref): void {
    this.byUse.clear(cache);
    this.byAge.clear(cache);
    this.m.setF64(cache, CACHE_BYTES, 0);
  }

  private add(cache: Ref, offset: number, amount: number): void {
    this.m.setF64(cache, offset, this.m.getF64(cache, offset) + amount);
  }
}
