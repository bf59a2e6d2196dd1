// The views of maps, sets and concurrent maps.

import { atomic } from "../atomic.js";
import { comparable, isComparable, KeyedCell, receiverCell } from "../cell.js";
import type { Host } from "../cell.js";
import { ConcurrentMap } from "../concurrent.js";
import type { TableCursor } from "../heap/table-cursor.js";
import { ABSENT, ANYTHING, isPrimitive } from "../heap/words.js";
import type { Comparable, Located, Word } from "../heap/words.js";
import { ClassView, imitate } from "./class-view.js";
import { END, ViewIterator } from "./iterator.js";

type Entry = [key: unknown, value: unknown];
type Visit = (value: unknown, key: unknown, view: unknown) => void;

export class MapCell extends KeyedCell {
  createView(): object {
    const kind = this.host.model.kindOf(this.ref);
    if (kind === "set") return new SetView(this);
    return kind === "map" ? new MapView(this) : new ConcurrentMapView(this);
  }

  find(key: unknown): Word {
    this.poll();
    return isComparable(this.host, key) ? this.host.model.maps.get(this, comparable(key)) : ABSENT;
  }

  load(key: unknown): unknown {
    return this.host.decode(this.find(key));
  }

  compareAndSet(key: unknown, expected: unknown, value: unknown): boolean {
    const { host } = this;
    return this.change(() => {
      const [stored, word] = this.encodeEntry(key, value);
      return host.model.maps.compareAndSet(
        this,
        stored,
        expected === ANYTHING ? expected : comparable(expected),
        word,
      );
    });
  }

  private encodeEntry(key: unknown, value: unknown): [Comparable, Located] {
    const { host } = this;
    if (isComparable(host, key)) return [comparable(key), host.encode(value, key)];
    if (isPrimitive(value)) return [host.encode(key), host.encode(value)];
    return host.encodeAll([key, value]) as [Located, Located];
  }

  iterate<T>(read: (host: Host, entry: TableCursor) => T): ViewIterator<T> {
    const entries = this.host.model.maps.entries(this);
    return new ViewIterator(() => {
      this.poll();
      const { value: entry } = entries.next();
      return entry ? read(this.host, entry) : END;
    });
  }
}

function readKey(host: Host, { key }: TableCursor): unknown {
  return host.decode(key);
}

function readValue(host: Host, { value }: TableCursor): unknown {
  return host.decode(value);
}

function readEntry(host: Host, { key, value }: TableCursor): Entry {
  return host.model.m.run(() => {
    const held = host.model.root(value);
    return [host.decode(key), host.decode(held.ref)];
  });
}

function readMember(host: Host, { key }: TableCursor): Entry {
  const member = host.decode(key);
  return [member, member];
}

class CollectionView extends ClassView<MapCell> {
  get size(): number {
    const cell = receiverCell(this, MapCell);
    cell.poll();
    return cell.host.model.maps.size(cell);
  }

  has(key: unknown): boolean {
    return receiverCell(this, MapCell).find(key) !== ABSENT;
  }

  delete(key: unknown): boolean {
    const cell = receiverCell(this, MapCell);
    return cell.change(
      () => isComparable(cell.host, key) && cell.host.model.maps.delete(cell, comparable(key)),
    );
  }

  clear(): void {
    const cell = receiverCell(this, MapCell);
    cell.change(() => cell.host.model.maps.clear(cell));
  }

  keys(): ViewIterator<unknown> {
    return receiverCell(this, MapCell).iterate(readKey);
  }

  entries(): ViewIterator<Entry> {
    return receiverCell(this, MapCell).iterate(readEntry);
  }

  forEach(visit: Visit, thisArg?: unknown): void {
    for (const [key, value] of this.entries()) visit.call(thisArg, value, key, this);
  }
}

class MapView extends CollectionView {
  get(key: unknown): unknown {
    return receiverCell(this, MapCell).load(key);
  }

  set(key: unknown, value: unknown): this {
    receiverCell(this, MapCell).compareAndSet(key, ANYTHING, value);
    return this;
  }

  values(): ViewIterator<unknown> {
    return receiverCell(this, MapCell).iterate(readValue);
  }

  [Symbol.iterator](): ViewIterator<Entry> {
    return this.entries();
  }
}

class ConcurrentMapView extends MapView {
  update(key: unknown, change: (value: unknown) => unknown): unknown {
    return atomic.update(this as unknown as Map<unknown, unknown>, key, change);
  }

  getOrCreate(key: unknown, create: (key: unknown) => unknown): unknown {
    const cell = receiverCell(this, MapCell);
    const found = cell.load(key);
    if (found !== undefined) return found;
    // The winner's entry may be deleted at once, so the answer does not depend on finding it again.
    const created = cell.host.place(create(key), key);
    const winner = atomic.compareExchange(this as unknown as Map<unknown, unknown>, key, undefined, created);
    return winner === undefined ? created : winner;
  }
}

class SetView extends CollectionView {
  add(value: unknown): this {
    receiverCell(this, MapCell).compareAndSet(value, ANYTHING, true);
    return this;
  }

  override entries(): ViewIterator<Entry> {
    return receiverCell(this, MapCell).iterate(readMember);
  }

  values(): ViewIterator<unknown> {
    return this.keys();
  }

  [Symbol.iterator](): ViewIterator<unknown> {
    return this.keys();
  }
}

// Where the runtime has union, isSubsetOf and the rest, they work on a Set of the members.
for (const name of Object.getOwnPropertyNames(Set.prototype)) {
  if (name in SetView.prototype) continue;
  function value(this: SetView, ...args: unknown[]): unknown {
    return Reflect.apply(Reflect.get(Set.prototype, name), new Set(this), args);
  }
  Object.defineProperty(SetView.prototype, name, { value, writable: true, configurable: true });
}

imitate(ConcurrentMapView, ConcurrentMap);
imitate(MapView, Map);
imitate(SetView, Set);
