// The object graph as it is gathered, from a heap or a log. Columns, since a Map stops at 2^24 entries.

import { GRANULE_SHIFT } from "../../memory/geometry.js";

/** What names an object and its slots. Both a live type and a logged one are this. */
export interface TypeShape {
  readonly name: string;
  readonly namespace: string;
  readonly size: number;
  readonly elementSize: number;
  readonly elementRefs: readonly number[];
}

interface Root {
  readonly target: number;
  readonly weak: boolean;
}

export interface Ephemeron {
  readonly table: number;
  readonly key: number;
  readonly value: number;
}

/** The offset of a reference that was reported by value. */
export const BY_VALUE = 2 ** 32 - 1;
/** What `indexer` finds where there is no object. */
export const ABSENT = -1;

/** A growing list of unsigned 32-bit numbers. */
class Column {
  items = new Uint32Array(1024);
  length = 0;

  push(value: number): void {
    if (this.length === this.items.length) {
      const larger = new Uint32Array(2 * this.length);
      larger.set(this.items);
      this.items = larger;
    }
    this.items[this.length++] = value;
  }
}

export class ObjectGraph {
  readonly types = new Map<number, TypeShape>();
  /** By the name of their group. */
  readonly roots = new Map<string, Root[]>();
  readonly ephemerons: Ephemeron[] = [];

  // By object.
  readonly addresses = new Column();
  readonly typeIds = new Column();
  readonly sizes = new Column();
  private readonly firstReferences = new Column();

  // By reference.
  readonly targets = new Column();
  readonly offsets = new Column();

  addRoot(group: string, target: number, weak = false): void {
    const roots = this.roots.get(group) ?? [];
    this.roots.set(group, roots);
    roots.push({ target, weak });
  }

  addObject(address: number, typeId: number, size: number): void {
    this.addresses.push(address);
    this.typeIds.push(typeId);
    this.sizes.push(size);
    this.firstReferences.push(this.targets.length);
  }

  /** Belongs to the latest object. An offset of -1 becomes `BY_VALUE`. */
  addReference(target: number, offset: number): void {
    this.targets.push(target);
    this.offsets.push(offset);
  }

  /** An object's references run from this to the same of the next object. */
  firstReference(object: number): number {
    return object < this.addresses.length ? this.firstReferences.items[object] : this.targets.length;
  }

  /** Returns the function from an address to its object's place in the columns. */
  indexer(): (address: number) => number {
    const addresses = this.addresses.items.subarray(0, this.addresses.length);
    const highest = addresses.reduce((most, address) => Math.max(most, address), 0);
    // Sparse: the pages that no object touches cost nothing.
    const byGranule = new Uint32Array((highest >>> GRANULE_SHIFT) + 1);
    addresses.forEach((address, object) => (byGranule[address >>> GRANULE_SHIFT] = object));
    return (address) => {
      const object = byGranule[address >>> GRANULE_SHIFT];
      return addresses[object] === address ? object : ABSENT;
    };
  }
}
