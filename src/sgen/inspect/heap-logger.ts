import { BLOCK_SIZE } from "../../abi/geometry.js";
import { ALIGNMENT, HAS_REFS, HEADER_SIZE, SLOT_SIZE } from "../../abi/object.js";
import { SlotKind, type VTable } from "../../client/vtable.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import {
  Ev,
  type EventSpec,
  type Field,
  type FieldValues,
  NO_OFFSET,
  RANGE_KINDS,
} from "../../protocol/events.js";
import type { LogWriter } from "../../protocol/log-writer.js";
import type { Logs } from "../../protocol/write/logs.js";
import type { Registry } from "../../threads/registry.js";
import type { RootRange } from "../api/mutator.js";
import type { Roots } from "../roots/roots.js";
import type { Cementing } from "../space/nursery/cementing.js";
import type { Spaces } from "../space/spaces.js";
import type { ObjectModel } from "../types/object-model.js";
import type { TypeTable } from "../types/type-table.js";
import type { FinalizerTable } from "../weak/finalizer-table.js";

type Write = <Fields extends readonly Field[]>(
  event: EventSpec<string, Fields>,
  ...values: FieldValues<Fields> & unknown[]
) => void;

/**
 * Logs what is in the heap, where a full log has no events from which replay could know it. It reads the objects
 * themselves, not what is traced, so that replay can catch a tracer that misses something. The world is stopped.
 */
export class HeapLogger {
  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly types: TypeTable,
    private readonly objects: ObjectModel,
    private readonly logs: Logs,
    private readonly cards: CardTable,
    private readonly spaces: Spaces,
    private readonly cementing: Cementing,
    private readonly roots: Roots,
    private readonly finalizers: FinalizerTable,
  ) {}

  /** Before a collection. A log that was started late has no stores at all, so it gets all that the collection reads. */
  logEdges(generation: number): void {
    const { first, late } = this.logs;
    if (first?.level === "full") {
      const write = writerFor(first);
      this.writeRanges(write, (range) => this.roots.ranges.isWrittenDirectly(range));
      if (this.types.hasUnloggedEdges)
        this.forEachObject((ref, type) => type.hasUnloggedEdges && this.writeEdges(write, ref, type));
    }
    if (late?.level !== "full") return;
    const write = writerFor(late);
    this.writeRoots(write);
    if (generation === 1) this.forEachObject((ref, type) => this.writeEdges(write, ref, type));
    else this.forEachYoungOrDirty((ref) => this.writeEdges(write, ref, this.objects.typeOf(ref)));
    this.writeCards(write);
  }

  /** Logs everything, so that replay can start afresh from here. */
  logState(only?: LogWriter): void {
    for (const log of only ? [only] : [this.logs.first, this.logs.late])
      if (log?.level === "full") this.writeState(writerFor(log));
  }

  private writeState(write: Write): void {
    const { objects, spaces } = this;
    const { handles, ranges } = this.roots;
    write(Ev.stateBegin);
    for (const { id, layout } of this.types.all) write(Ev.typeDefine, id, JSON.stringify(layout));
    const writeObject = (ref: number, type: VTable): void => {
      write(Ev.stateObject, ref, objects.sizeOf(ref, type), type.id, Number(spaces.frozen.contains(ref)));
      if (!spaces.major.sweeper.whitens && !spaces.marks.isWhite(ref)) write(Ev.stateOld, ref);
    };
    this.forEachObject(writeObject);
    for (const block of spaces.major.evacuation.movingBlocks) {
      spaces.major.blocks.forEachCell(block, (ref) => {
        if (objects.isForwarded(ref)) write(Ev.stateForwarder, ref, objects.resolve(ref));
      });
    }
    for (const range of ranges.all)
      write(
        Ev.rangeAdd,
        range.address,
        (ranges.endOf(range) - range.address) / SLOT_SIZE,
        RANGE_KINDS.indexOf(range.kind),
      );
    this.forEachObject((ref, type) => this.writeEdges(write, ref, type));
    this.writeRoots(write);
    this.writeCards(write);
    for (const [kind, indices] of Object.values(handles.gather(false, true)).entries()) {
      for (const index of indices)
        write(Ev.handleCreate, handles.handleAt(index), kind, handles.targetAt(index));
    }
    this.finalizers.forEachQueued((ref) => write(Ev.stateQueued, objects.resolve(ref)));
    for (const ref of this.cementing.cemented)
      write(Ev.cemented, ref, objects.sizeOf(ref), objects.typeOf(ref).id);
    write(Ev.stateEnd);
  }

  private forEachObject(visit: (ref: number, type: VTable) => void): void {
    this.spaces.makeWalkable();
    this.spaces.forEachObject((ref) => visit(ref, this.objects.typeOf(ref)));
  }

  private forEachYoungOrDirty(visit: (ref: number) => void): void {
    const { nursery, major, large, marks } = this.spaces;
    const isWanted = (start: number, size: number): boolean =>
      !nursery.exists || this.cards.anyDirty(start, start + size);
    const visitOld = (ref: number, size: number): void => {
      if (
        (!nursery.exists && marks.isWhite(ref)) ||
        this.cards.anyDirty(ref - HEADER_SIZE, ref - HEADER_SIZE + size)
      )
        visit(ref);
    };
    this.spaces.makeWalkable();
    nursery.forEachObject(visit);
    major.blocks.forEachBlock((block) => {
      if (isWanted(block * BLOCK_SIZE, BLOCK_SIZE))
        major.forEachObjectIn(block, (ref) => visitOld(ref, this.objects.sizeOf(ref)));
    });
    large.forEachObject(visitOld);
  }

  private writeEdges(write: Write, ref: number, type: VTable): void {
    const { objects } = this;
    if (!(type.scan.flags & HAS_REFS)) return;
    write(Ev.edges, ref);
    objects.forEachReference(ref, type, (value, slot, kind) => {
      const isGuess = kind === SlotKind.CONSERVATIVE;
      const target = isGuess ? this.spaces.keptBy(value) : value;
      if (objects.isRef(target)) write(Ev.edge, slot === 0 || isGuess ? NO_OFFSET : slot - ref, target);
    });
  }

  private writeRanges(write: Write, isWanted: (range: RootRange) => boolean): void {
    const { ranges } = this.roots;
    for (const range of ranges.all.filter(isWanted)) {
      write(Ev.rangeSnapshot, range.address);
      for (let slot = range.address; slot < ranges.endOf(range); slot += ranges.strideOf(range)) {
        const value = this.objects.read(slot, range.kind === "values");
        if (this.objects.isRef(value - (value % ALIGNMENT))) write(Ev.edge, slot - range.address, value);
      }
    }
  }

  private writeRoots(write: Write): void {
    const { u32 } = this.memory;
    this.writeRanges(write, () => true);
    for (const slot of this.registry.slots()) {
      const { rootBase, rootTop, frameBase, frameWords } = this.roots.threads.of(slot);
      write(Ev.stateStacks, this.registry.idOf(slot), rootTop - rootBase, frameWords);
      for (let i = rootBase; i < rootTop; i++) write(Ev.stateWord, u32[i]);
      for (let i = frameBase; i < frameBase + frameWords; i++) write(Ev.stateWord, u32[i]);
    }
  }

  private writeCards(write: Write): void {
    const { cards } = this;
    const runs = cards.take(this.spaces.pool.top);
    for (let i = 0; i < runs.length; i += 2) cards.dirtyRange(runs[i], runs[i + 1]);
    for (let i = 0; i < runs.length; i += 2) write(Ev.barrier, runs[i], runs[i + 1] - runs[i]);
  }
}

function writerFor(log: LogWriter): Write {
  return (event, ...values) => log.write(event, values as (number | string)[]);
}
