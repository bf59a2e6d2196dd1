import { Binding, NOT_STORED } from "../cell.js";
import { FOR_VIEW, LruCache } from "../classes/lru-cache.js";
import type { CacheCounts } from "../heap/caches.js";
import { ABSENT } from "../heap/words.js";
import type { Comparable, Expected, Located, Word } from "../heap/words.js";
import { MapCell } from "./collections.js";
import { END } from "./iterator.js";

export class CacheCell extends MapCell {
  override createView(): object {
    return Binding.set(new LruCache(FOR_VIEW), this);
  }

  protected override lookUp(key: Comparable): Word {
    return this.host.model.caches.peek(this.ref, key);
  }

  protected override write(key: Comparable, expected: Expected, value: Located): boolean {
    return this.host.model.caches.compareAndSet(this, key, expected, value);
  }

  protected override remove(key: Comparable): boolean {
    return this.host.model.caches.delete(this, key);
  }

  get counts(): CacheCounts {
    return this.access((ref) => this.host.model.caches.counts(ref));
  }

  override get size(): number {
    return this.access(() => this.host.model.caches.size(this));
  }

  override get(key: unknown): unknown {
    const { host } = this;
    return this.access((ref) => {
      const comparable = host.comparable(key);
      if (comparable !== NOT_STORED) return host.decode(host.model.caches.get(ref, comparable));
      return host.model.caches.count(ref, false);
    });
  }

  override clear(): void {
    this.change(() => this.host.model.caches.clear(this));
  }

  override entries(): IterableIterator<[unknown, unknown]> {
    return this.iterate("Map", ({ key, value: item }) => {
      const value = this.host.model.caches.valueOf(item);
      return value === ABSENT ? END : this.decodeEntry(key, value);
    });
  }
}
