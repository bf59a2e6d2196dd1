// The views of the scopes that are open on this thread. An object has one view, however it is reached.
//
// The objects are rooted in one list, which lasts as long as the outermost scope. An inner scope sees the views of
// those around it, and ends the ones that it made itself.

import type { Ref } from "../../index.js";
import { EXPIRED } from "../cell.js";
import type { Cell } from "../cell.js";
import type { Kind } from "../heap/layout.js";
import { IdentityList } from "../heap/root-list.js";
import type { Host } from "../host.js";
import { ArrayCell } from "./array.js";
import { CacheCell } from "./cache.js";
import { MapCell } from "./collections.js";
import { DateCell, DateViews } from "./date.js";
import { LockCell } from "./lock.js";
import { ObjectCell } from "./object.js";
import { QueueCell } from "./queue.js";
import { StructCell } from "./struct.js";
import { TypedArrayCell } from "./typed-array.js";

/** The depth of a view whose scope is over, but which has not been released yet. */
const ENDED = 2 ** 30 - 1;

function createCell(host: Host, index: number, ref: Ref, kind: Kind): Cell {
  switch (kind) {
    case "object":
      return new ObjectCell(host, index, ref);
    case "array":
      return new ArrayCell(host, index);
    case "struct":
      return new StructCell(host, index, host.model.schemas.schemaOf(host.m.typeOf(ref)));
    case "date":
      return new DateCell(host, index);
    case "typedArray":
      return new TypedArrayCell(host, index);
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
  /** Of the innermost scope. The outermost has depth 0. */
  depth = -1;
  objects!: IdentityList;
  /** Beside `objects`. */
  cells: (Cell | undefined)[] = [];
  readonly dates: DateViews;
  /** For each open scope, an index below which it has no views. */
  private readonly marks: number[] = [];
  /** No view below this index is waiting to be released. */
  private firstEnded = ENDED;

  constructor(private readonly host: Host) {
    this.dates = new DateViews(host.model);
  }

  /** Inside the `run` that lasts for the new scope. The caller then raises `depth`. */
  prepare(): void {
    if (this.depth < 0) {
      this.objects = new IdentityList(this.host.model);
      this.firstEnded = ENDED;
    }
    this.marks[this.depth + 1] = this.objects.length;
  }

  /** May allocate. */
  cellFor(ref: Ref, kind: Kind): Cell {
    const index = this.objects.intern(ref);
    const known = index < this.cells.length ? this.cells[index] : undefined;
    if (known === undefined) return this.add(index, kind);
    known.keep(this.depth);
    if (kind === "date") (known as DateCell).refresh();
    return known;
  }

  private add(index: number, kind: Kind): Cell {
    const cell = createCell(this.host, index, this.objects.at(index), kind);
    cell.depth = this.depth;
    cell.view = cell.createView();
    return (this.cells[index] = cell);
  }

  /** How many views the inner scope at `depth` has made. */
  countOf(depth: number): number {
    return this.objects.length - this.marks[depth];
  }

  /** Leaves the views of an inner scope for a later call of `release`. */
  postpone(depth: number): void {
    const { cells, marks } = this;
    for (let index = marks[depth]; index < cells.length; index++) {
      const cell = cells[index];
      if (cell && cell.depth >= depth) cell.depth = ENDED;
    }
    this.firstEnded = Math.min(this.firstEnded, marks[depth]);
  }

  /** Ends the views of an inner scope, and lets go of their objects. Those that must last longer move down. */
  release(depth: number): void {
    const { cells, marks, objects } = this;
    const first = Math.min(this.firstEnded, marks[depth]);
    const ending = cells.splice(first);
    // All expire first, so that a stack overflow further on leaves none with another object's index.
    for (let i = 0; i < ending.length; i++) {
      const cell = ending[i];
      if (cell) cell.index = EXPIRED;
    }
    const kept: [Cell, Ref][] = [];
    ending.forEach((cell, i) => cell && cell.depth < depth && kept.push([cell, objects.at(first + i)]));
    objects.truncate(first);
    for (const [cell, ref] of kept) cells[(cell.index = objects.intern(ref))] = cell;
    for (let outer = 0; outer < depth; outer++) marks[outer] = Math.min(marks[outer], first);
    this.firstEnded = ENDED;
    this.dates.forgetExpired(ending);
  }
}
