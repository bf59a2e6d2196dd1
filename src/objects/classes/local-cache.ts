import type { CacheCounts, CacheLimits } from "../heap/caches.js";

/** A Map in which setting a key moves it to the end, and whose first key is found in constant time. */
class Sequence<V> {
  readonly map = new Map<unknown, V>();
  /** It has given `head`. A new iterator would have to pass over the places of all the keys that were deleted. */
  private cursor: Iterator<unknown> | undefined = undefined;
  private head: IteratorResult<unknown> | undefined = undefined;
  private appended = 0;

  /** The map must not be empty. */
  get first(): unknown {
    return (this.head ??= (this.cursor ??= this.map.keys()).next()).value;
  }

  append(key: unknown, value: V): void {
    this.delete(key);
    this.map.set(key, value);
    // An iterator that stands still keeps every table that its Map has outgrown, so it is dropped now and then.
    if (++this.appended > this.map.size) this.rewind();
  }

  delete(key: unknown): boolean {
    if (!this.map.delete(key)) return false;
    if (this.head && !this.map.has(this.head.value)) this.head = undefined;
    return true;
  }

  clear(): void {
    this.map.clear();
    this.rewind();
  }

  private rewind(): void {
    this.cursor = this.head = undefined;
    this.appended = 0;
  }
}

/** The entries of an LruCache that is in no heap. They take none of its bytes, so `maxBytes` does not apply yet. */
export class LocalCache {
  counts: CacheCounts = { hits: 0, misses: 0, evictions: 0 };
  /** The least recently used comes first. */
  private readonly values = new Sequence<unknown>();
  /** When each entry expires, the earliest first. It is empty if there is no `ttlMs`. */
  private readonly expiries = new Sequence<number>();

  constructor(readonly limits: CacheLimits) {}

  /** The entries that have not expired. */
  private get live(): Map<unknown, unknown> {
    const { values, expiries } = this;
    while (expiries.map.size > 0 && (expiries.map.get(expiries.first) as number) <= Date.now()) {
      this.remove(expiries.first);
    }
    return values.map;
  }

  get size(): number {
    return this.live.size;
  }

  has(key: unknown): boolean {
    return this.live.has(key);
  }

  get(key: unknown): unknown {
    const isHit = this.has(key);
    const value = this.values.map.get(key);
    this.counts[isHit ? "hits" : "misses"]++;
    if (isHit) this.values.append(key, value);
    return value;
  }

  set(key: unknown, value: unknown): void {
    const { maxEntries, ttlMs } = this.limits;
    this.values.append(key, value);
    if (ttlMs !== Infinity) this.expiries.append(key, Date.now() + ttlMs);
    if (this.size > maxEntries && this.remove(this.values.first)) this.counts.evictions++;
  }

  update(key: unknown, change: (value: unknown) => unknown): unknown {
    const value = change(this.live.get(key));
    this.set(key, value);
    return value;
  }

  delete(key: unknown): boolean {
    return this.has(key) && this.remove(key);
  }

  clear(): void {
    this.values.clear();
    this.expiries.clear();
  }

  entries(): Iterator<[unknown, unknown]> {
    return [...this.live].values();
  }

  private remove(key: unknown): boolean {
    this.expiries.delete(key);
    return this.values.delete(key);
  }
}
