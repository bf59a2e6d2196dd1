// Scopes and the views that live in them.
//
// The objects that have views are rooted in one list, which lasts as long as the outermost scope. Scopes nest like
// a stack: an inner one sees the views of those around it, and ends the ones that it made itself.

import type { Ref } from "../index.js";
import { EXPIRED } from "./cell.js";
import type { Cell, Host } from "./cell.js";
import { copyIn } from "./copy/copy-in.js";
import { copyOut } from "./copy/copy-out.js";
import { requireRoomToWrite } from "./heap/headroom.js";
import type { Kind } from "./heap/layout.js";
import type { Model } from "./heap/model.js";
import { isPrimitiveKind } from "./heap/primitives.js";
import { IdentityList } from "./heap/root-list.js";
import type { Rooted } from "./heap/space.js";
import { immediateValue, isPrimitive, isReference, locate } from "./heap/words.js";
import type { Located, Word } from "./heap/words.js";
import { ArrayCell } from "./views/array.js";
import { MapCell } from "./views/collections.js";
import { DateCell } from "./views/date.js";
import { LockCell } from "./views/lock.js";
import { ObjectCell } from "./views/object.js";
import { QueueCell } from "./views/queue.js";
import { StructCell } from "./views/struct.js";
import { TypedArrayCell } from "./views/typed-array.js";

type CellClass = new (host: Host, index: number) => Cell & { createView(): object };

const CELL_CLASSES = new Map<Kind, CellClass>([
  ["object", ObjectCell],
  ["array", ArrayCell],
  ["struct", StructCell],
  ["map", MapCell],
  ["set", MapCell],
  ["concurrentMap", MapCell],
  ["date", DateCell],
  ["typedArray", TypedArrayCell],
  ["queue", QueueCell],
  ["lock", LockCell],
]);

export class Scopes implements Host {
  private list: IdentityList | undefined = undefined;
  /** Beside `list`. */
  private readonly cells: (Cell | undefined)[] = [];

  constructor(readonly model: Model) {}

  get objects(): IdentityList {
    return this.list as IdentityList;
  }

  enter<T>(fn: () => T): T {
    requireRoomToWrite();
    return this.model.m.run(() => {
      const { cells, list: outer } = this;
      const mark = outer?.length ?? 0;
      this.list ??= new IdentityList(this.model);
      try {
        return fn();
      } finally {
        // No call comes before the views have ended, so that not even a stack overflow leaves one alive.
        for (let index = mark; index < cells.length; index++) {
          const cell = cells[index];
          if (cell) cell.index = EXPIRED;
        }
        if (cells.length > mark) cells.length = mark;
        this.list = outer;
        outer?.truncate(mark);
      }
    });
  }

  decode(word: Word): unknown {
    if (!isReference(word)) return immediateValue(word);
    const kind = this.model.kindOf(word);
    return isPrimitiveKind(kind) ? this.model.primitives.decode(word, kind) : this.viewOf(word, kind);
  }

  encode(value: unknown, key?: unknown): Rooted {
    return this.model.root(copyIn(this.model, value, key));
  }

  encodeAll(values: readonly unknown[]): Located[] {
    if (values.length <= 1) return values.map((value) => this.encode(value));
    const list = this.encode(values);
    return values.map((_, index) => locate(() => this.model.lists.get(list.ref, index)));
  }

  /** As `encode`, but all that is not frozen is copied, so that no other thread can write to any of it. */
  encodePrivately(value: unknown, key: unknown): Rooted {
    const { model } = this;
    let isShared = false;
    const graph = model.root(copyIn(model, value, key, (ref) => (isShared ||= !model.m.isFrozen(ref))));
    if (!isShared) return graph;
    const snapshot = copyOut(model, graph.ref, Infinity, (ref) => this.decode(ref));
    return this.encode(snapshot, key);
  }

  place(value: unknown, key?: unknown): unknown {
    return isPrimitive(value) ? value : this.decode(copyIn(this.model, value, key));
  }

  copyOut(word: Word, depth?: number): unknown {
    return copyOut(this.model, word, depth);
  }

  private viewOf(ref: Ref, kind: Kind): object | undefined {
    const index = this.objects.intern(ref);
    const known = this.cells[index];
    if (known && kind === "date") (known as DateCell).refresh();
    if (known) return known.view;
    const cell = new (CELL_CLASSES.get(kind) as CellClass)(this, index);
    cell.view = cell.createView();
    this.cells[index] = cell;
    return cell.view;
  }
}
