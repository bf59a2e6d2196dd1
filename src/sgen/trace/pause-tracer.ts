import { FORWARDED, HAS_REFS, STAYS, SURVIVOR, TYPE_WORD } from "../../client/layout.js";
import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Count, Flag } from "../counters.js";
import type { CellAllocator } from "../major/cell-allocator.js";
import { Move } from "../major/evacuation.js";
import { kindFor } from "../major/size-classes.js";
import type { Spaces } from "../spaces.js";
import { GrayPool } from "./gray-pool.js";
import * as L from "./layout.js";
import { Tracer } from "./tracer.js";

/** Traces with the world stopped: it copies young objects, and in a major also marks and evacuates old ones. */
export class PauseTracer extends Tracer {
  /** Ranges of ephemeron entries that have been reached, as start and end addresses. */
  readonly ephemerons: number[] = [];
  /** Whether old objects can die in this collection. */
  marksOld = false;
  /** This is a minor inside a concurrent major. */
  private feedsMarker = false;
  private parallel = false;
  private isHelper = false;
  private onReach: ((ref: number) => void) | undefined;
  private cells: CellAllocator = this.spaces.major.allocator(0);
  private readonly nurseryEnd = this.core.map.nurseryEnd;

  constructor(core: Core, spaces: Spaces) {
    const { pauseContexts, pauseStacks, overflowCards } = core.map;
    super(
      core,
      spaces,
      new GrayPool(
        core,
        spaces,
        pauseContexts,
        pauseStacks,
        core.cardTable(overflowCards),
        core.config.workers + 1,
      ),
    );
  }

  /** Context 0 is the collecting thread's. The others are for its parallel helpers. */
  begin(index: number, major: boolean): void {
    this.ctx = this.gray.contexts[index];
    this.cells = this.spaces.major.allocator(index);
    this.gray.set(this.ctx, L.CTX_ALLOCATOR, this.cells.address);
    this.marksOld = major || this.core.sticky;
    this.feedsMarker = !major && this.core.marks.marking;
    this.isHelper = index > 0;
    this.ephemerons.length = 0;
    this.setParallel(this.isHelper);
  }

  /** Adds up what every context copied. Returns the bytes promoted. */
  finish(): number {
    const { gray } = this;
    let promoted = 0;
    gray.contexts.forEach((ctx, index) => {
      promoted += gray.takeCount(ctx, L.CTX_PROMOTED_BYTES);
      this.spaces.major.allocator(index).addTakenBytes(gray.takeCount(ctx, L.CTX_CELL_BYTES));
    });
    this.core.counters[Count.promoted] += promoted;
    return promoted;
  }

  setParallel(parallel: boolean): void {
    this.parallel = parallel;
    this.chooseMode();
  }

  /** Has `listener` told of each object, by its old address, when it is first reached. That takes the slow path. */
  watch(listener: ((ref: number) => void) | undefined): void {
    this.onReach = listener;
    this.chooseMode();
  }

  get isWatching(): boolean {
    return this.onReach !== undefined;
  }

  /** Keeps a root's value alive, and returns what the root should hold now. */
  readonly trace = (value: number): number => {
    if (!this.core.objects.isRef(value)) return value;
    if (value < this.nurseryEnd) return this.rescue(value);
    return this.marksOld ? this.mark(value) : value;
  };

  /** The present address of an object that has been reached, or 0. Any other value stands for itself. */
  readonly survivor = (value: number): number => {
    const { objects, marks } = this.core;
    if (!objects.isRef(value)) return value;
    if (value < this.nurseryEnd) {
      const word = objects.typeWord(value);
      return word & FORWARDED ? word - FORWARDED : word & STAYS ? value : 0;
    }
    if (!this.marksOld) return value;
    const ref = this.spaces.major.evacuation.moveOf(value) === Move.NONE ? value : objects.resolve(value);
    return marks.isWhite(ref) ? 0 : ref;
  };

  /** Keeps an object alive and where it is. Pins come before any tracing. Returns false if it was pinned already. */
  pin(ref: number): boolean {
    if (ref < this.nurseryEnd) return this.keepInNursery(ref, this.core.objects.typeWord(ref));
    this.spaces.major.evacuation.notePinned(ref);
    this.markInPlace(ref);
    return true;
  }

  /** The objects that stay in the nursery are gray by being on its list. */
  scanStayer(ref: number): void {
    this.scanObject(ref);
  }

  visit(slot: number): void {
    const value = this.u32[slot >>> 2];
    const target = this.trace(value);
    if (target !== value) this.rewrite(slot, target);
    if (slot < this.nurseryEnd || !this.core.objects.isRef(target)) return;
    if (target < this.nurseryEnd) this.remember(slot, target);
    else if (this.feedsMarker) this.tellMarker(slot, target);
  }

  visitValue(value: number): void {
    this.trace(value);
  }

  rewrite(slot: number, value: number): void {
    this.u32[slot >>> 2] = value;
    if (this.core.events.full) this.core.events.emit(Ev.slotUpdate, slot, value);
  }

  protected foundEphemerons(start: number, end: number): void {
    // Only the collecting thread keeps the list. It finds these when it takes the overflow cards.
    if (this.isHelper) return this.gray.postpone(start, end);
    this.ephemerons.push(start, end);
    if (this.feedsMarker && start >= this.nurseryEnd) this.core.deferredCards.dirtyRange(start, end);
  }

  protected scanByCallback(ref: number, type: VTable): void {
    this.core.objects.forEachEdge(ref, type, this);
  }

  private chooseMode(): void {
    const { config, events, marks } = this.core;
    const seesOld = this.marksOld || this.feedsMarker;
    const plainCopies = config.minor !== "split" && !events.wants(Ev.moved) && !this.onReach;
    const mode =
      (plainCopies ? L.MODE_PROMOTE : 0) |
      (marks.marking ? 0 : L.MODE_COPY_WHITE) |
      (seesOld ? L.MODE_SEE_OLD : 0) |
      (this.marksOld && !this.onReach ? L.MODE_MARK : 0) |
      (this.spaces.major.evacuation.movingCount > 0 ? L.MODE_MOVING : 0) |
      (this.feedsMarker ? L.MODE_FEED_MARKER : 0) |
      (this.parallel ? L.MODE_ATOMIC : 0);
    this.setMode(mode);
  }

  /** Copies a young object, unless it has been or must stay. Returns where it is now. */
  private rescue(ref: number): number {
    const { objects, config, flags } = this.core;
    const { nursery } = this.spaces;
    for (;;) {
      const word = objects.typeWord(ref);
      if (word & FORWARDED) return word - FORWARDED;
      if (word & STAYS) return ref;
      const type = this.core.types.byTypeWord(word) ?? objects.typeOf(ref);
      const size = objects.sizeOf(ref, type);
      const kind = kindFor(type, size, false);
      const young = config.minor === "split" ? nursery.placeSurvivor(ref, size) : 0;
      const copy = young || this.cells.find(kind);
      if (copy === 0) {
        Atomics.store(flags, Flag.PROMOTION_FAILED, 1);
        this.keepInNursery(ref, word);
        continue;
      }

      objects.copy(copy, ref, size);
      if (!this.replaceTypeWord(ref, word, copy + FORWARDED)) continue;
      if (young) {
        this.u32[(copy >>> 2) + TYPE_WORD] = word | STAYS | SURVIVOR;
        nursery.addStayer(copy);
      } else {
        this.cells.take(kind);
        this.gray.set(this.ctx, L.CTX_PROMOTED_BYTES, this.gray.get(this.ctx, L.CTX_PROMOTED_BYTES) + size);
        if (type.scan.flags & HAS_REFS) this.gray.push(this.ctx, copy);
      }
      this.announceMove(copy, ref, size, type);
      return copy;
    }
  }

  private keepInNursery(ref: number, word: number): boolean {
    const { events, objects } = this.core;
    if (word & STAYS || !this.replaceTypeWord(ref, word, word | STAYS)) return false;
    this.spaces.nursery.addStayer(ref);
    if (events.wants(Ev.pinned)) events.emit(Ev.pinned, ref, objects.sizeOf(ref), objects.typeOf(ref).id, 0);
    this.onReach?.(ref);
    return true;
  }

  private replaceTypeWord(ref: number, expected: number, word: number): boolean {
    const index = (ref >>> 2) + TYPE_WORD;
    if (this.parallel) return Atomics.compareExchange(this.u32, index, expected, word) === expected;
    this.u32[index] = word;
    return true;
  }

  /** Marks an old object, or moves it if its block is being emptied. Returns where it is now. */
  private mark(ref: number): number {
    const { objects, grayLock } = this.core;
    const { evacuation } = this.spaces.major;
    if (evacuation.moveOf(ref) !== Move.NONE) {
      // The lock makes one choice, among parallel tracers, between copying an object and marking it in place.
      const copy = this.parallel ? grayLock.run(() => this.evacuate(ref)) : this.evacuate(ref);
      if (copy !== 0) {
        const type = objects.typeOf(copy);
        this.gray.push(this.ctx, copy);
        this.announceMove(copy, ref, objects.sizeOf(copy, type), type);
        return copy;
      }
      if (objects.isForwarded(ref)) return this.mark(objects.resolve(ref));
    }
    this.markInPlace(ref);
    return ref;
  }

  private markInPlace(ref: number): void {
    if (!this.core.marks.blacken(ref, this.parallel)) return;
    this.gray.push(this.ctx, ref);
    this.onReach?.(ref);
  }

  /** Returns the copy if this call made one. The original stays white, so the sweep frees it. */
  private evacuate(ref: number): number {
    const { objects } = this.core;
    const { evacuation } = this.spaces.major;
    if (evacuation.moveOf(ref) !== Move.EVACUATE || objects.isForwarded(ref)) return 0;
    const size = objects.sizeOf(ref);
    const kind = kindFor(objects.typeOf(ref), size, false);
    const copy = this.cells.find(kind);
    if (copy === 0) {
      evacuation.cancel(ref);
      return 0;
    }
    objects.copy(copy, ref, size);
    this.cells.take(kind);
    Atomics.store(this.u32, (ref >>> 2) + TYPE_WORD, copy + FORWARDED);
    return copy;
  }

  private announceMove(copy: number, ref: number, size: number, type: VTable): void {
    const { events, objects } = this.core;
    type.afterCopy?.(copy as Ref, ref as Ref, objects.raw);
    if (events.wants(Ev.moved)) {
      events.emit(
        Ev.moved,
        copy,
        ref,
        Number(copy >= this.nurseryEnd),
        Number(ref >= this.nurseryEnd),
        size,
        type.id,
      );
    }
    this.onReach?.(ref);
  }

  /** An old slot still points into the nursery. */
  private remember(slot: number, target: number): void {
    const { cards, deferredCards, events, objects, grayLock } = this.core;
    const { cementing } = this.spaces;
    if (cementing.isCemented(target)) {
      if (this.feedsMarker && cementing.isUnforced(target)) deferredCards.dirty(slot);
      return;
    }
    cards.dirty(slot);
    if (events.wants(Ev.remsetAdd))
      events.emit(Ev.remsetAdd, slot, target, objects.sizeOf(target), objects.typeOf(target).id);
    if (objects.typeWord(target) & SURVIVOR) return;
    if (this.parallel) grayLock.run(() => cementing.count(target, this.feedsMarker));
    else cementing.count(target, this.feedsMarker);
  }

  /** This minor has taken the slot's card, or made its holder black. The marker needs it if its target is not done. */
  private tellMarker(slot: number, target: number): void {
    const { marks, modUnionCards, deferredCards } = this.core;
    if (this.spaces.major.evacuation.moveOf(target) === Move.EVACUATE) deferredCards.dirty(slot);
    else if (marks.isWhite(target)) modUnionCards.dirty(slot);
  }
}
