// The views of the scopes that are open on this thread. An object has one view, however it is reached.
//
// The objects are rooted in one list, which lasts as long as the outermost scope. An inner scope sees the views of
// those around it, and ends the ones that it made itself.

import type { Ref } from "../../index.js";
import { Cell, cellOf } from "../cell.js";
import type { Kind } from "../heap/layout.js";
import { IdentityList } from "../heap/root-list.js";
import { numericOf } from "../heap/typed-arrays.js";
import type { Host } from "../host.js";
import { ArrayCell } from "./array.js";
import { CacheCell } from "./cache.js";
import { MapCell } from "./collections.js";
import { DateCell, DateViews } from "./date.js";
import { LockCell } from "./lock.js";
import { createObjectView, ObjectCell } from "./object.js";
import { QueueCell } from "./queue.js";
import { readsOf } from "./reads.js";
import type { Reads } from "./reads.js";
import { StructCell } from "./struct.js";
import { TypedArrayCell } from "./typed-array.js";

/** The depth of a view whose scope is over, but which has not been released yet. */
const ENDED = 2 ** 30 - 1;

/** The entries while no scope is open. */
export const NO_ENTRIES: never[] = [];

function createCell(host: Host, index: number, ref: Ref, kind: Kind): Cell {
  switch (kind) {
    case "object":
      return new ObjectCell(host, index, null);
    case "array":
      return new ArrayCell(host, index);
    case "struct":
      return new StructCell(host, index, host.model.schemas.schemaOf(host.m.typeOf(ref)));
    case "date":
      return new DateCell(host, index);
    case "typedArray":
      return new TypedArrayCell(host, index, numericOf(host.m, ref), host.m.length(ref));
    case "queue":
      return new QueueCell(host, index);
    case "lock":
      return new LockCell(host, index);
    case "cache":
      return new CacheCell(host, index);
    default:
      return new MapCell(host, index);
  }
}

export class ViewTable {
  /** The depth of the innermost open scope. The outermost has depth 0. */
  depth = -1;
  /** It is valid only while a scope is open. */
  objects = undefined as unknown as IdentityList;
  /** For each of `objects` this holds its cell, or its view if that has no cell yet. Removing an entry expires the view. */
  entries: (Cell | object | undefined)[] = NO_ENTRIES;
  readonly dates: DateViews;
  readonly reads: Reads;
  /** For each open scope, an index below which it has no views. */
  private readonly marks: number[] = [];
  /** No view below this index is waiting to be released. */
  private firstEnded = ENDED;

  constructor(private readonly host: Host) {
    this.dates = new DateViews(host.model);
    this.reads = readsOf(host, this);
  }

  /** Call this inside the `run` that lasts for a new scope, and then raise `depth`. */
  prepare(): void {
    if (this.depth < 0) {
      this.objects = new IdentityList(this.host.model);
      this.entries = [];
      this.firstEnded = ENDED;
    }
    this.marks[this.depth + 1] = this.objects.length;
  }

  /** Returns the object's one view, which it makes if there is none. May allocate. */
  viewFor(ref: Ref, kind: Kind): object {
    const { m, model } = this.host;
    if (m.typeOf(ref) === model.types.object) return this.viewOfPlain(ref);
    const index = this.objects.intern(ref);
    return this.viewOfCell((this.entries[index] as Cell | undefined) ?? this.add(index, kind), kind);
  }

  /** This is `viewFor` for an object with the usual prototype, whose view needs no cell at first. */
  viewOfPlain(ref: Ref, hash?: number): object {
    const { entries } = this;
    const index = this.objects.intern(ref, hash);
    const entry = index < entries.length ? entries[index] : undefined;
    if (entry === undefined) return (entries[index] = createObjectView(this.host, index));
    return Cell.is(entry) ? this.viewOfCell(entry, "object") : entry;
  }

  private viewOfCell(cell: Cell, kind: Kind): object {
    cell.keep(this.depth);
    if (cell.view === undefined) return (cell.view = cell.createView());
    if (kind === "date") (cell as DateCell).refresh();
    return cell.view;
  }

  /** Returns the cell of the object's view. May allocate. */
  cellFor(ref: Ref, kind: Kind): Cell {
    return cellOf(this.viewFor(ref, kind)) as Cell;
  }

  /** Gives a view that had no cell this one. Such a view belongs to the scope in whose part of the table it is. */
  attach(cell: Cell, view: object): void {
    let { depth } = this;
    while (this.marks[depth] > cell.index) depth--;
    cell.depth = depth;
    cell.view = view;
    this.entries[cell.index] = cell;
  }

  private cellAt(index: number): Cell | undefined {
    const entry = this.entries[index];
    return entry === undefined || Cell.is(entry) ? entry : cellOf(entry);
  }

  private add(index: number, kind: Kind): Cell {
    const cell = createCell(this.host, index, this.objects.at(index), kind);
    cell.depth = this.depth;
    return (this.entries[index] = cell);
  }

  /** How many views the inner scope at `depth` has made. */
  countOf(depth: number): number {
    return this.objects.length - this.marks[depth];
  }

  /** Leaves the views of an inner scope for a later call of `release`. */
  postpone(depth: number): void {
    const { entries, marks } = this;
    for (let index = marks[depth]; index < entries.length; index++) {
      const entry = entries[index];
      const cell = this.cellAt(index);
      if (cell && (cell !== entry || cell.depth >= depth)) cell.depth = ENDED;
    }
    this.firstEnded = Math.min(this.firstEnded, marks[depth]);
  }

  /** Leaves one view for a later call of `release`. */
  postponeOne(cell: Cell): void {
    cell.depth = ENDED;
    this.firstEnded = Math.min(this.firstEnded, cell.index);
  }

  /** Ends the views of an inner scope, and lets go of their objects. Those that must last longer move down. */
  release(depth: number): void {
    const { entries, marks, objects } = this;
    const first = Math.min(this.firstEnded, marks[depth]);
    for (let index = first; index < marks[depth]; index++) this.cellAt(index);
    // All expire in one step, so that a stack overflow further on leaves none with another object's index.
    const ending = entries.splice(first);
    const kept: [Cell, Ref][] = [];
    ending.forEach((entry, i) => {
      if (entry && Cell.is(entry) && entry.depth < depth) kept.push([entry, objects.at(first + i)]);
    });
    objects.truncate(first);
    for (const [cell, ref] of kept) entries[(cell.index = objects.intern(ref))] = cell;
    for (let outer = 0; outer < depth; outer++) marks[outer] = Math.min(marks[outer], first);
    this.firstEnded = ENDED;
    this.dates.forgetExpired(ending);
  }
}
