import { BLOCK_SIZE, KIB } from "../../abi/geometry.js";
import {
  HAS_REFS,
  HEADER_SIZE,
  IMMOVABLE,
  LENGTH_WORD,
  MAX_SMALL_SIZE,
  TYPE_WORD,
} from "../../abi/object.js";
import { cellSizeOf, kindFor } from "../../abi/size-classes.js";
import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { dice } from "../../platform/dice.js";
import { SgenError, show } from "../../platform/errors.js";
import { asStackOverflow } from "../../platform/stack.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Batch } from "../api/mutator.js";
import type { Alarm } from "../control/alarm.js";
import type { Collector } from "../control/collector.js";
import type { Session } from "../control/session.js";
import type { Config } from "../options/config.js";
import type { ThreadState } from "../roots/thread-state.js";
import { MAX_WASTE } from "../space/nursery/nursery.js";
import type { Spaces } from "../space/spaces.js";
import type { TypeTable } from "../types/type-table.js";
import type { FinalizerTable } from "../weak/finalizer-table.js";
import type { Shortage } from "./shortage.js";
import type { Stress } from "./stress.js";

export type Placement = "young" | "pinned" | "mature";
type AllocationEvent = (typeof Ev)[
  "allocNursery" | "allocLarge" | "allocPinned" | "allocMature" | "allocDegraded"];

/** The bytes between ticks are drawn at random around this, so that no loop has them all fall on the same call. */
const TICK_BYTES = 100 * KIB;
/** What a thread takes of the budget for pretenuring at a time. */
const CREDIT = 256 * KIB;
const MAX_LENGTH = 2 ** 32 - 1;

/** The slow paths of allocation. They serve any type anywhere, and are this thread's usual safepoint. */
export class ObjectAllocator {
  private readonly cells = this.spaces.major.ownAllocator;
  private readonly u32 = this.memory.u32;
  private readonly nurseryEnd = this.memory.map.nurseryEnd;
  private readonly status = this.session.status;
  /** These count the bytes that this thread has allocated. */
  private lastTickAt = 0;
  private nextTickAt = Infinity;
  private readonly roll = dice(1);

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly types: TypeTable,
    private readonly events: Events,
    private readonly spaces: Spaces,
    private readonly thread: ThreadState,
    private readonly finalizers: FinalizerTable,
    private readonly alarm: Alarm,
    private readonly session: Session,
    private readonly collector: Collector,
    private readonly stress: Stress,
    private readonly shortage: Shortage,
  ) {}

  /** `length` is undefined for a fixed-size type. */
  allocate(type: VTable, length: number | undefined, placement: Placement): Ref {
    try {
      this.prepare();
      const size = sizeFor(type, length);
      if (type.layout.finalizable) this.shortage.makeRoomForFinalizer();
      const ref =
        size > MAX_SMALL_SIZE
          ? this.placeLarge(type, length ?? 0, size, placement)
          : this.placeSmall(type, length ?? 0, size, placement);
      if (type.layout.finalizable) this.finalizers.register(ref);
      if (this.mayInline) this.thread.openBuffer(this.nextTickAt - this.allocatedBytes);
      return ref as Ref;
    } catch (error) {
      throw asStackOverflow(error);
    }
  }

  /** Pinned objects of one small type: side by side, or if `chained` is set linked through their first words. */
  allocateMany(type: VTable, maxCount: number, chained: boolean): Batch {
    const { events, u32 } = this;
    this.prepare();
    if (type.inlineSize > MAX_SMALL_SIZE) {
      throw new SgenError(
        "BAD_ARGUMENT",
        `${chained ? "allocList" : "allocBatch"} takes a small fixed-size type with no finalizer, not ${type.label}`,
      );
    }
    if (!Number.isInteger(maxCount) || maxCount < 1)
      throw new SgenError("BAD_LENGTH", `maxCount must be a whole number from 1 up, not ${show(maxCount)}`);
    const size = type.inlineSize;
    const kind = kindOf(type, size, true);
    const stride = cellSizeOf(kind);
    const first = this.findCell(type, 0, kind, size);
    const count = this.spaces.marks.isAllocated(first)
      ? 1
      : this.cells.make(kind, type, this.config.debug.collectEvery > 0 ? 1 : maxCount, chained);
    this.thread.countAllocation(count * size, false);
    for (
      let i = 0, ref = first;
      i < count && events.wants(Ev.allocPinned);
      i++, ref = chained ? u32[ref >>> 2] : ref + stride
    ) {
      events.emit(Ev.allocPinned, ref, size, type.id);
    }
    this.tick(first, size, type);
    return { first: first as Ref, stride, count };
  }

  private get mayInline(): boolean {
    return !this.config.checked && this.config.debug.collectEvery === 0 && !this.events.wantsEachAllocation;
  }

  private prepare(): void {
    const { status } = this;
    if (!status.inside || status.inCallback) {
      status.requireNotInCallback("allocate");
      status.requireInside("allocate");
    }
    this.stress.beforeAllocation();
  }

  private placeLarge(type: VTable, length: number, size: number, placement: Placement): number {
    const { large, major, marks, pool } = this.spaces;
    this.passSafepoint();
    if (size <= pool.limit) this.collector.checkpoint("large-allocation", size);
    const ref = this.shortage.insist(size, () => {
      const found = large.allocate(size);
      if (found !== 0 || !major.sweeper.pending) return found;
      major.sweeper.finish();
      return large.allocate(size);
    });
    this.stamp(ref, this.types.own(type).address | (placement === "pinned" ? IMMOVABLE : 0), length);
    marks.add(ref);
    return this.announce(Ev.allocLarge, ref, size, type);
  }

  private placeSmall(type: VTable, length: number, size: number, placement: Placement): number {
    const { marks, nursery } = this.spaces;
    const wantsNursery = placement === "young" && nursery.exists;
    const kind = kindOf(type, size, placement === "pinned");
    const isPretenured = wantsNursery && this.pretenures(size);
    const ref =
      wantsNursery && !isPretenured
        ? this.findYoung(type, length, kind, size)
        : this.findCell(type, length, kind, size, isPretenured ? () => this.cutFromNursery(size) : undefined);
    // Its domain may have been unloaded during a safepoint on the way here.
    this.types.own(type);
    if (ref < this.nurseryEnd) {
      this.stamp(ref, type.address, length);
      if (this.config.checked) marks.addBlack(ref);
      return this.announce(Ev.allocNursery, ref, size, type);
    }
    if (!marks.isAllocated(ref)) this.cells.make(kind, type, 1);
    this.u32[(ref >>> 2) + LENGTH_WORD] = length;
    if (isPretenured) {
      this.cells.open(kind);
      return this.announce(undefined, ref, size, type);
    }
    return this.announce(
      wantsNursery ? Ev.allocDegraded : placement === "pinned" ? Ev.allocPinned : Ev.allocMature,
      ref,
      size,
      type,
    );
  }

  private stamp(ref: number, typeWord: number, length: number): void {
    this.u32[(ref >>> 2) + LENGTH_WORD] = length;
    this.u32[(ref >>> 2) + TYPE_WORD] = typeWord;
  }

  private announce(event: AllocationEvent | undefined, ref: number, size: number, type: VTable): number {
    if (event !== Ev.allocNursery) this.thread.countAllocation(size, false);
    if (event && this.events.wants(event)) this.events.emit(event, ref, size, type.id);
    this.tick(ref, size, type);
    return ref;
  }

  private get allocatedBytes(): number {
    return this.thread.youngBytes + this.thread.oldBytes;
  }

  /** Inline allocation stops at the byte where a tick is due, so the object that has that byte is the one named. */
  private tick(ref: number, size: number, type: VTable): void {
    if (!this.events.wants(Ev.allocationTick)) return void (this.nextTickAt = Infinity);
    const { allocatedBytes, lastTickAt, nextTickAt } = this;
    if (allocatedBytes <= nextTickAt && nextTickAt < Infinity) return;
    this.lastTickAt = allocatedBytes;
    this.nextTickAt = allocatedBytes + Math.floor(TICK_BYTES * (0.85 + (0.3 * this.roll()) / 2 ** 16));
    if (nextTickAt < Infinity)
      this.events.emit(
        Ev.allocationTick,
        allocatedBytes - lastTickAt,
        Number(size > MAX_SMALL_SIZE),
        ref,
        size,
        type.id,
      );
    else if (size >= TICK_BYTES) this.events.emit(Ev.allocationTick, size, 1, ref, size, type.id);
  }

  /** Lets other threads collect, and gives this one a turn at its background work. */
  private passSafepoint(): void {
    this.session.poll();
    if (this.collector.mayCollect) this.alarm.offerBusyTurn();
  }

  /** Whether to allocate this object in the major heap. Never while a log or a probe sees each allocation, which should show it as young. */
  private pretenures(size: number): boolean {
    const { thread, memory } = this;
    if (thread.bufferRoom >= size || !this.mayInline || this.events.logsStores) return false;
    if (thread.pretenureCredit < size) {
      if (this.spaces.nursery.pretenureBudget < CREDIT) return false;
      this.passSafepoint();
      if (!this.spaces.nursery.spendPretenureBudget(CREDIT)) return false;
      // Credit can be spent only while `allocLimit` is not 0. An empty buffer sets that, and gives no room in the nursery.
      thread.setBuffer(memory.map.nurseryStart, memory.map.nurseryStart);
      thread.setCredit(CREDIT);
    }
    thread.setCredit(thread.pretenureCredit - size);
    return true;
  }

  /** Room in the nursery, or failing that a cell of `kind`. */
  private findYoung(type: VTable, length: number, kind: number, size: number): number {
    const { thread, collector } = this;
    const { nursery } = this.spaces;
    while (thread.bufferRoom < size) {
      this.passSafepoint();
      if (collector.mayCollect) collector.pace(nursery.bufferSize);
      const ref = nursery.degraded ? 0 : this.cutFromNursery(size);
      if (ref !== 0) return ref;
      if (
        !collector.mayCollect ||
        size > nursery.capacity ||
        (nursery.degraded && nursery.spendDegraded(size))
      ) {
        return this.findCell(type, length, kind, size, () => this.cutFromNursery(size));
      }
      // The thread that collects takes its buffer before the others can, so a nursery with none for it is truly full.
      collector.collectAsDue("nursery-full", size, () => {
        if (this.refill(size)) return;
        nursery.degrade();
        this.events.emit(Ev.degraded);
      });
    }
    return thread.bump(size) + HEADER_SIZE;
  }

  /** An object that misses a buffer with plenty of room left gets a piece of its own. */
  private cutFromNursery(size: number): number {
    if (this.thread.bufferRoom <= MAX_WASTE)
      return this.refill(size) ? this.thread.bump(size) + HEADER_SIZE : 0;
    const start = this.spaces.nursery.claim(size, size);
    if (start === 0) return 0;
    this.thread.countAllocation(size, true);
    return start + HEADER_SIZE;
  }

  private refill(size: number): boolean {
    const { nursery } = this.spaces;
    const start = nursery.claim(size, Math.max(size, nursery.bufferSize));
    if (start === 0) return false;
    this.thread.setBuffer(start, nursery.claimedEnd);
    if (this.events.wants(Ev.tlabAlloc)) this.events.emit(Ev.tlabAlloc, start, nursery.claimedEnd - start);
    return true;
  }

  /**
   * Returns a free cell, or what `otherwise` finds once a collection has been tried. A heap with no nursery can also
   * return a finished object, in a gap of another kind's block.
   */
  private findCell(
    type: VTable,
    length: number,
    kind: number,
    size: number,
    otherwise?: () => number,
  ): number {
    const { cells } = this;
    const { major, nursery } = this.spaces;
    const spares = this.config.hunts ? this.stress.spares : undefined;
    const ref = cells.peek(kind, spares);
    if (ref !== 0) return ref;
    this.passSafepoint();
    this.collector.checkpoint("allowance", BLOCK_SIZE, nursery.exists ? BLOCK_SIZE : size);
    const elsewhere = nursery.exists
      ? otherwise
      : (): number => major.allocateInGap(this.types.own(type), length, size);
    const take = (): number => {
      const prefersGap = !nursery.exists && !major.blocks.hasListed(kind) && this.spaces.isSparse;
      return (prefersGap && elsewhere?.()) || cells.find(kind, spares) || (elsewhere?.() ?? 0);
    };
    return this.shortage.insist(size, take);
  }
}

function kindOf(type: VTable, size: number, pinned: boolean): number {
  return kindFor(size, (type.scan.flags & HAS_REFS) !== 0, pinned);
}

function sizeFor(type: VTable, length: number | undefined): number {
  if (type.elementSize === 0) {
    if (length === undefined) return type.scan.baseSize;
    throw new SgenError("BAD_ARGUMENT", `${type.label} is a fixed-size type, and takes no length: use alloc`);
  }
  if (length !== undefined && Number.isInteger(length) && length >= 0 && length <= MAX_LENGTH)
    return type.objectSize(length);
  const problem = `must be a whole number from 0 to ${MAX_LENGTH}, not ${show(length)}`;
  throw new SgenError("BAD_LENGTH", `The length of the array ${type.label} ${problem}`);
}
