import type { CacheCounts, CacheLimits } from "../heap/caches.js";

/** The entries of an LruCache that is in no heap. They take none of its bytes, so `maxBytes` does not apply yet. */
export class LocalCache {
  counts: CacheCounts = { hits: 0, misses: 0, evictions: 0 };
  /** The least recently used comes first. */
  private readonly items = new Map<unknown, { value: unknown; expires: number }>();

  constructor(readonly limits: CacheLimits) {}

  get size(): number {
    if (this.limits.ttlMs !== Infinity) for (const key of this.items.keys()) this.has(key);
    return this.items.size;
  }

  /** Drops the entry if it has expired. */
  has(key: unknown): boolean {
    const item = this.items.get(key);
    if (item && item.expires <= Date.now()) this.items.delete(key);
    return this.items.has(key);
  }

  get(key: unknown): unknown {
    const item = this.has(key) ? this.items.get(key) : undefined;
    this.counts[item ? "hits" : "misses"]++;
    if (item && this.items.delete(key)) this.items.set(key, item);
    return item?.value;
  }

  set(key: unknown, value: unknown): void {
    const { items, limits } = this;
    items.delete(key);
    items.set(key, { value, expires: Date.now() + limits.ttlMs });
    if (items.size > limits.maxEntries && this.delete(items.keys().next().value)) this.counts.evictions++;
  }

  update(key: unknown, change: (value: unknown) => unknown): unknown {
    const value = change(this.has(key) ? this.items.get(key)?.value : undefined);
    this.set(key, value);
    return value;
  }

  delete(key: unknown): boolean {
    return this.has(key) && this.items.delete(key);
  }

  clear(): void {
    this.items.clear();
  }

  *entries(): Generator<[unknown, unknown]> {
    for (const [key, { value }] of [...this.items]) if (this.has(key)) yield [key, value];
  }
}
