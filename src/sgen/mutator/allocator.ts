import { ALIGNMENT, HEADER_SIZE, LENGTH_WORD, MAX_SMALL_SIZE, TYPE_WORD } from "../../client/layout.js";
import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import { BLOCK_SIZE, KIB, alignDown } from "../../memory/geometry.js";
import { dice } from "../../platform/dice.js";
import { OutOfMemoryError, SgenError, show } from "../../platform/errors.js";
import { requireHeadroom, Room, stackOverflow } from "../../platform/headroom.js";
import { Ev, type Outcome } from "../../protocol/events.js";
import type { Batch } from "../api/mutator.js";
import type { Collector } from "../collect/collector.js";
import type { Core } from "../core.js";
import { cellSizeOf, kindFor } from "../major/size-classes.js";
import { MAX_WASTE } from "../nursery/nursery.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";
import type { Session } from "./session.js";

export type Placement = "young" | "pinned" | "mature";

type AllocationEvent = (typeof Ev)[
  "allocNursery" | "allocLarge" | "allocPinned" | "allocMature" | "allocDegraded"];

/** A tick comes with the first allocation buffer past this, which makes it about 100 KiB. */
const TICK_BYTES = 88 * KIB;
const MAX_LENGTH = 2 ** 32 - 1;
/** The second major evacuates what the first found sparse. */
const MAJORS_BEFORE_GIVING_UP = 2;

/** The slow paths of allocation. They serve any type anywhere, and are this thread's usual safepoint. */
export class Allocator {
  private readonly thread = this.roots.threads.own;
  private readonly cells = this.spaces.major.ownAllocator;
  private readonly u32 = this.core.memory.u32;
  private bytesSinceTick = 0;
  private allocationsSinceStress = 0;
  private readonly roll = dice(1);

  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
    private readonly session: Session,
    private readonly collector: Collector,
  ) {}

  /** `length` is undefined for a fixed-size type. */
  allocate(type: VTable, length: number | undefined, placement: Placement): Ref {
    try {
      this.prepare();
      const size = this.sizeFor(type, length);
      if (type.layout.finalizable && this.roots.finalizers.isFull) this.makeRoomForFinalizer();
      const ref = this.place(type, length ?? 0, size, placement);
      if (type.layout.finalizable) this.roots.finalizers.register(ref);
      return ref as Ref;
    } catch (error) {
      throw error instanceof RangeError && error.message.includes("call stack")
        ? stackOverflow(error)
        : error;
    }
  }

  allocateBatch(type: VTable, maxCount: number): Batch {
    const { cells, core } = this;
    this.prepare();
    if (type.inlineSize > MAX_SMALL_SIZE) {
      throw new SgenError(
        "BAD_ARGUMENT",
        `allocBatch takes a small fixed-size type with no finalizer, not ${type.label}`,
      );
    }
    if (!Number.isInteger(maxCount) || maxCount < 1) {
      throw new SgenError("BAD_LENGTH", `maxCount must be a whole number from 1 up, not ${show(maxCount)}`);
    }
    const size = type.inlineSize;
    const kind = kindFor(type, size, true);
    const stride = cellSizeOf(kind);
    const first = this.findCell(kind, size);
    const count = cells.freeCells(kind, core.config.debug.collectEvery > 0 ? 1 : maxCount);
    const { u32 } = this;
    const end = first + count * stride;
    core.memory.kernels.fill(first - HEADER_SIZE, 0, count * stride);
    for (let ref = first; ref < end; ref += stride) u32[(ref >>> 2) + TYPE_WORD] = type.address;
    cells.take(kind, count);
    this.thread.countAllocation(count * size, false);
    if (core.events.wants(Ev.allocPinned)) {
      for (let ref = first; ref < end; ref += stride) core.events.emit(Ev.allocPinned, ref, size, type.id);
    }
    this.tick(count * size, end - stride, size, type);
    return { first: first as Ref, stride, count };
  }

  /** Calls `take` until it finds memory, with complete collections in between. It returns 0 when there is none. */
  insist(size: number, take: () => number): number {
    let result = take();
    for (let majors = 0; result === 0; majors++) {
      if (this.session.criticalDepth > 0) {
        throw new SgenError(
          "CRITICAL_REGION",
          `Allocating ${size} bytes needs a collection, which a critical region forbids`,
        );
      }
      if (majors === MAJORS_BEFORE_GIVING_UP || size > this.core.map.poolLimit) throw this.outOfMemory(size);
      const work = (): Outcome => this.collector.collectMajor("hard-limit", true);
      const thenAlone = (): void => void (result = take());
      this.collector.submit({
        trigger: "hard-limit",
        generation: 1,
        requested: size,
        insistent: true,
        work,
        thenAlone,
      });
    }
    return result;
  }

  private prepare(): void {
    const { session, collector } = this;
    if (!session.inside || session.inCallback) {
      session.requireNotInCallback("allocate");
      session.requireInside("allocate");
    }
    this.core.events.requireRoomToLog(Room.COLLECT);
    const { collectEvery } = this.core.config.debug;
    if (collectEvery === 0 || ++this.allocationsSinceStress < collectEvery || !collector.mayCollect) return;
    this.allocationsSinceStress = 0;
    collector.pace(0);
    collector.collectAsDue("stress", 0);
  }

  private sizeFor(type: VTable, length: number | undefined): number {
    if (type.elementSize === 0) {
      if (length === undefined) return type.scan.baseSize;
      throw new SgenError(
        "BAD_ARGUMENT",
        `${type.label} is a fixed-size type, and takes no length: use alloc`,
      );
    }
    if (length !== undefined && Number.isInteger(length) && length >= 0 && length <= MAX_LENGTH)
      return type.objectSize(length);
    const problem = `must be a whole number from 0 to ${MAX_LENGTH}, not ${show(length)}`;
    throw new SgenError("BAD_LENGTH", `The length of the array ${type.label} ${problem}`);
  }

  private place(type: VTable, length: number, size: number, placement: Placement): number {
    const { core, cells } = this;
    if (size > MAX_SMALL_SIZE) {
      const ref = this.findLarge(size);
      this.stamp(ref, type, length);
      core.marks.add(ref);
      return this.announce(Ev.allocLarge, ref, size, type);
    }

    const wantsNursery = placement === "young" && !core.sticky;
    const kind = kindFor(type, size, placement === "pinned");
    const ref = wantsNursery ? this.findYoung(kind, size) : this.findCell(kind, size);
    if (ref < core.map.nurseryEnd) {
      this.stamp(ref, type, length);
      if (core.config.checked) core.marks.addBlack(ref);
      return this.announce(Ev.allocNursery, ref, size, type);
    }
    core.memory.kernels.fill(ref - HEADER_SIZE, 0, size);
    this.stamp(ref, type, length);
    cells.take(kind);
    return this.announce(
      wantsNursery ? Ev.allocDegraded : placement === "pinned" ? Ev.allocPinned : Ev.allocMature,
      ref,
      size,
      type,
    );
  }

  private stamp(ref: number, type: VTable, length: number): void {
    this.u32[(ref >>> 2) + LENGTH_WORD] = length;
    this.u32[(ref >>> 2) + TYPE_WORD] = type.address;
  }

  private announce(event: AllocationEvent, ref: number, size: number, type: VTable): number {
    const { events } = this.core;
    if (event !== Ev.allocNursery) this.thread.countAllocation(size, false);
    if (events.wants(event)) events.emit(event, ref, size, type.id);
    this.tick(event === Ev.allocNursery ? 0 : size, ref, size, type);
    return ref;
  }

  private tick(bytes: number, ref: number, size: number, type: VTable): void {
    if ((this.bytesSinceTick += bytes) < TICK_BYTES) return;
    const total = this.bytesSinceTick;
    this.bytesSinceTick = 0;
    this.core.events.emit(Ev.allocationTick, total, Number(size > MAX_SMALL_SIZE), ref, size, type.id);
  }

  /** Room in the nursery, or failing that a cell of `kind`. */
  private findYoung(kind: number, size: number): number {
    const { thread, collector } = this;
    const { nursery } = this.spaces;
    while (thread.bufferRoom < size) {
      this.session.poll();
      if (collector.mayCollect) collector.pace(nursery.bufferSize);
      const ref = nursery.degraded ? 0 : this.cutFromNursery(size);
      if (ref !== 0) return ref;
      if (
        !collector.mayCollect ||
        size > nursery.capacity ||
        (nursery.degraded && nursery.spendDegraded(size))
      ) {
        return this.findCell(kind, size, () => this.cutFromNursery(size));
      }
      // The thread that collects takes its buffer before the others can, so a nursery with none for it is truly full.
      collector.collectAsDue("nursery-full", size, () => this.refill(size) || nursery.degrade());
    }
    return thread.bump(size) + HEADER_SIZE;
  }

  /** An object that misses a buffer with plenty of room left gets a piece of its own. */
  private cutFromNursery(size: number): number {
    const { nursery } = this.spaces;
    if (this.thread.bufferRoom <= MAX_WASTE)
      return this.refill(size) ? this.thread.bump(size) + HEADER_SIZE : 0;
    const start = nursery.claim(size, size);
    if (start === 0) return 0;
    this.thread.countAllocation(size, true);
    this.bytesSinceTick += size;
    return start + HEADER_SIZE;
  }

  private refill(size: number): boolean {
    const { nursery } = this.spaces;
    const start = nursery.claim(size, Math.max(size, this.nextBufferSize()));
    if (start === 0) return false;
    this.session.shutInlineAllocation();
    this.thread.setBuffer(start, nursery.claimedEnd);
    this.bytesSinceTick += nursery.claimedEnd - start;
    this.session.arm();
    if (this.core.events.wants(Ev.tlabAlloc))
      this.core.events.emit(Ev.tlabAlloc, start, nursery.claimedEnd - start);
    return true;
  }

  /** Ticks fall on the ends of buffers. If all were of one size, a loop could have them all fall on the same call. */
  private nextBufferSize(): number {
    const { bufferSize } = this.spaces.nursery;
    if (!this.core.events.wants(Ev.allocationTick)) return bufferSize;
    return bufferSize - alignDown(this.roll() % (bufferSize / 4), ALIGNMENT);
  }

  /** `otherwise` is where else the object can go, once a collection has been tried. */
  private findCell(kind: number, size: number, otherwise?: () => number): number {
    const { cells } = this;
    const ref = cells.peek(kind);
    if (ref !== 0) return ref;
    this.session.poll();
    requireHeadroom();
    this.collector.checkpoint("allowance", BLOCK_SIZE);
    return this.insist(size, () => cells.find(kind) || (otherwise?.() ?? 0));
  }

  private findLarge(size: number): number {
    const { large, major } = this.spaces;
    requireHeadroom();
    this.session.poll();
    if (size <= this.core.map.poolLimit) this.collector.checkpoint("large-allocation", size);
    return this.insist(size, () => {
      const ref = large.allocate(size);
      if (ref !== 0 || !major.sweeper.pending) return ref;
      major.sweeper.finish();
      return large.allocate(size);
    });
  }

  private makeRoomForFinalizer(): void {
    const { collector } = this;
    if (this.session.criticalDepth === 0) {
      collector.submit({
        trigger: "hard-limit",
        generation: 1,
        work: () => collector.collectMajor("hard-limit", true),
      });
    }
    if (this.roots.finalizers.isFull) throw this.roots.finalizers.fullError();
  }

  private outOfMemory(size: number): OutOfMemoryError {
    const { pool, config, map } = this.core;
    const { pending } = this.roots.finalizers;
    const used = `${pool.usedBytes} of the ${map.poolLimit} bytes that maxHeapSize ${config.maxHeapSize} leaves for old objects are in use`;
    const advice = pending > 0 ? `, and ${pending} dead objects await runFinalizers()` : "";
    return new OutOfMemoryError(`Out of memory allocating ${size} bytes: ${used}${advice}`);
  }
}
