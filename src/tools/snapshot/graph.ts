// The object graph as it is gathered, from a heap or a log. It is kept in columns, since a Map stops at 2^24 entries.

import { GRANULE_SHIFT } from "../../abi/geometry.js";
import { Label, LABEL_BITS, LABEL_MASK, type TypeShape } from "../../attach/heap-graph.js";

interface Root {
  readonly target: number;
  readonly weak: boolean;
  readonly name?: string;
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
  /** The roots, keyed by the name of their group. */
  readonly roots = new Map<string, Root[]>();
  readonly ephemerons: Ephemeron[] = [];

  /** The text of the labels, which clients' namers gave. */
  readonly names: string[] = [];

  // These columns have one entry for each object.
  readonly addresses = new Column();
  readonly typeIds = new Column();
  readonly sizes = new Column();
  readonly objectLabels = new Column();
  private readonly firstReferences = new Column();

  // These columns have one entry for each reference.
  readonly targets = new Column();
  readonly offsets = new Column();
  readonly referenceLabels = new Column();

  addRoot(group: string, target: number, weak = false, name?: string): void {
    const roots = this.roots.get(group) ?? [];
    this.roots.set(group, roots);
    roots.push({ target, weak, name });
  }

  addObject(address: number, typeId: number, size: number, label = 0): void {
    this.objectLabels.push(label);
    this.addresses.push(address);
    this.typeIds.push(typeId);
    this.sizes.push(size);
    this.firstReferences.push(this.targets.length);
  }

  /** Adds a reference to the object that was added last. An offset of -1 becomes `BY_VALUE`. */
  addReference(target: number, offset: number, label = 0): void {
    this.referenceLabels.push(label);
    this.targets.push(target);
    this.offsets.push(offset);
  }

  /** A label's name, or its element's index. Undefined for no label. */
  nameOf(label: number): string | number | undefined {
    if (label === 0) return undefined;
    return (label & LABEL_MASK) === Label.index ? label >>> LABEL_BITS : this.names[label >>> LABEL_BITS];
  }

  /** An object's references run from this index up to the next object's first reference. */
  firstReference(object: number): number {
    return object < this.addresses.length ? this.firstReferences.items[object] : this.targets.length;
  }

  /** Returns the function from an address to its object's place in the columns. */
  indexer(): (address: number) => number {
    const addresses = this.addresses.items.subarray(0, this.addresses.length);
    const highest = addresses.reduce((most, address) => Math.max(most, address), 0);
    // Pages of this array that no object touches cost no memory.
    const byGranule = new Uint32Array((highest >>> GRANULE_SHIFT) + 1);
    addresses.forEach((address, object) => (byGranule[address >>> GRANULE_SHIFT] = object));
    return (address) => {
      const object = byGranule[address >>> GRANULE_SHIFT];
      return addresses[object] === address ? object : ABSENT;
    };
  }
}
