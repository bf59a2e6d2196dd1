import { Collection } from "../../abi/heap-records.js";
import { FORWARDED, HAS_REFS, RETAINED, SURVIVOR, TYPE_WORD } from "../../abi/object.js";
import { kindFor } from "../../abi/size-classes.js";
import { Mode, Move, NurseryState, Tracer } from "../../abi/space-records.js";
import type { VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { seam } from "../../platform/assert.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { Cementing } from "../space/nursery/cementing.js";
import type { Spaces } from "../space/spaces.js";
import type { ObjectModel } from "../types/object-model.js";
import type { GrayPool, TracerContext } from "./gray-pool.js";
import { type Cards, Scanner } from "./scanner.js";

/** Traces with the world stopped: it copies young objects, and in a major also marks and evacuates old ones. */
export class PauseTracer extends Scanner {
  /** The parts of objects with weak slots or ephemerons that have been reached: each an object, a start and an end. */
  readonly weakParts: number[] = [];
  /** Whether old objects can die in this collection. */
  marksOld = false;
  /** This is a minor inside a concurrent major. */
  private feedsMarker = false;
  private isRestarted = false;
  private parallel = false;
  private onReach: ((ref: number) => void) | undefined;
  private cells = this.spaces.major.allocator(0);
  private readonly collection = this.memory.words("collection");

  constructor(
    memory: LinearMemory,
    registry: Registry,
    objects: ObjectModel,
    spaces: Spaces,
    gray: GrayPool,
    private readonly cards: Cards,
    private readonly cementing: Cementing,
    private readonly events: Events,
  ) {
    super(memory, registry, objects, spaces, gray);
  }

  /** Takes up the collection that the shared record describes. The first context is the collecting thread's. */
  begin(context: TracerContext): void {
    const { collection, spaces } = this;
    const index = this.gray.contexts.indexOf(context);
    const isMajor = collection[Collection.generation] === 1;
    this.context = context;
    this.cells = spaces.major.allocator(index);
    context.words[Tracer.allocator] = this.cells.address;
    // Without a nursery, the young objects lie among the old, and are marked as those are.
    this.marksOld = isMajor || !spaces.nursery.exists;
    this.feedsMarker = !isMajor && spaces.marks.marking;
    this.isRestarted = collection[Collection.restartsTracing] !== 0;
    this.weakParts.length = 0;
    this.onReach = undefined;
    this.setParallel(index > 0);
  }

  /** Adds up what every context copied. Returns the bytes promoted. */
  finish(): number {
    let promoted = 0;
    this.gray.contexts.forEach(({ words }, index) => {
      promoted += words[Tracer.promotedBytes];
      this.spaces.major.allocator(index).addTakenBytes(words[Tracer.cellBytes]);
      words[Tracer.promotedBytes] = words[Tracer.cellBytes] = 0;
    });
    return promoted;
  }

  setParallel(parallel: boolean): void {
    this.parallel = parallel;
    this.chooseMode();
  }

  /** Has `listener` told of each object, by its old address, once it has been reached. That slows tracing down. */
  watch(listener: ((ref: number) => void) | undefined): void {
    this.flushRecords();
    this.onReach = listener;
    this.chooseMode();
  }

  get isWatching(): boolean {
    return this.onReach !== undefined;
  }

  /** Keeps a root's value alive, and returns what the root should hold now. */
  readonly trace = (value: number): number => {
    if (!this.objects.isRef(value)) return value;
    if (value < this.nurseryEnd) return this.rescue(value);
    return this.marksOld ? this.mark(value) : value;
  };

  /** The present address of an object that has been reached, or 0. Any other value stands for itself. */
  readonly survivor = (value: number): number => {
    if (!this.objects.isRef(value) || (value >= this.nurseryEnd && !this.marksOld)) return value;
    const ref = this.locate(value);
    if (ref < this.nurseryEnd) return this.objects.typeWord(ref) & RETAINED ? ref : 0;
    return this.marksOld && this.spaces.marks.isWhite(ref) ? 0 : ref;
  };

  /** Where an object is now. It reads the header only of one that may have moved. */
  locate(ref: number): number {
    const mayHaveMoved = ref < this.nurseryEnd || this.spaces.major.evacuation.moveOf(ref) !== Move.NONE;
    return mayHaveMoved ? this.objects.resolve(ref) : ref;
  }

  /** Keeps an object alive and where it is. Pins come before any tracing. Returns false if it was pinned already. */
  pin(ref: number): boolean {
    if (ref < this.nurseryEnd) return this.retain(ref, this.objects.typeWord(ref));
    this.spaces.major.evacuation.notePinned(ref);
    this.markInPlace(ref);
    return true;
  }

  visit(value: number, slot: number): void {
    const target = seam("misdirect a slot") ? slot : this.trace(value);
    if (slot === 0 || seam("leave a slot stale")) return;
    if (target !== value) {
      this.objects.redirect(slot, target);
      if (this.events.full) this.events.emit(Ev.slotUpdate, slot, target);
    }
    if (slot < this.nurseryEnd || !this.objects.isRef(target)) return;
    if (seam("forget an old slot")) return;
    if (target < this.nurseryEnd) this.remember(slot, target);
    else if (this.feedsMarker) this.tellMarker(slot, target);
  }

  /** Passes on the moves and the rewritten slots that the kernel has recorded. */
  override flushRecords(): void {
    const { objects, events, nurseryEnd } = this;
    const { words } = this.context;
    const end = Tracer.records + 2 * words[Tracer.recorded];
    words[Tracer.recorded] = 0;
    for (let at = Tracer.records; at < end; at += 2) {
      const [source, copy] = [words[at], words[at + 1]];
      if (source & 1) {
        if (events.full) events.emit(Ev.slotUpdate, source - 1, copy);
        continue;
      }
      if (events.wants(Ev.moved)) {
        const generations = [Number(copy >= nurseryEnd), Number(source >= nurseryEnd)] as const;
        events.emit(Ev.moved, copy, source, ...generations, objects.sizeOf(copy), objects.typeOf(copy).id);
      }
      this.onReach?.(source);
    }
  }

  protected foundWeak(ref: number, start: number, end: number): void {
    // Only the collecting thread keeps the list. It finds a helper's part when it takes the overflow cards.
    if (this.context !== this.gray.contexts[0]) return this.gray.postpone(start, end);
    this.weakParts.push(ref, start, end);
    if (this.feedsMarker && start >= this.nurseryEnd) this.cards.deferred.dirtyRange(start, end);
  }

  protected scanByCallback(ref: number, type: VTable, start: number, end: number): void {
    this.objects.forEachReference(ref, type, this.visitStrong, start, end);
  }

  private chooseMode(): void {
    const { spaces } = this;
    const records = this.events.wants(Ev.moved) || this.isWatching;
    const keepsSurvivors = this.memory.words("nursery")[NurseryState.survivorFragment] !== 0;
    this.setMode(
      (spaces.nursery.exists ? Mode.COPY : 0) |
        (records || keepsSurvivors || this.isRestarted ? 0 : Mode.PLAIN_COPY) |
        (spaces.marks.marking ? 0 : Mode.COPY_WHITE) |
        (this.marksOld || this.feedsMarker ? Mode.SEE_OLD : 0) |
        (this.marksOld && !this.isWatching ? Mode.MARK : 0) |
        (spaces.major.evacuation.movingCount > 0 ? Mode.MOVING : 0) |
        (this.feedsMarker ? Mode.FEED_MARKER : 0) |
        (this.parallel ? Mode.ATOMIC : 0) |
        (records ? Mode.RECORD : 0) |
        (this.isRestarted ? Mode.RESTARTED : 0),
    );
  }

  /** Copies a young object, unless it has been copied or must stay. Returns where it is now. */
  private rescue(ref: number): number {
    for (;;) {
      const word = this.objects.typeWord(ref);
      if (word & FORWARDED) return this.isRestarted ? this.trace(word - FORWARDED) : word - FORWARDED;
      if (word & RETAINED) return ref;
      const copy = this.relocate(ref, word);
      if (copy !== 0) return copy;
      if (this.objects.typeWord(ref) !== word) continue;
      Atomics.store(this.collection, Collection.promotionFailed, 1);
      this.retain(ref, word);
    }
  }

  /** Has the kernel move an object, and makes the copy gray. Returns 0 if there is no room, or another tracer won. */
  private relocate(ref: number, word: number): number {
    const { objects } = this;
    const type = objects.typeOf(ref);
    const size = objects.sizeOf(ref, type);
    const hasRefs = (type.scan.flags & HAS_REFS) !== 0;
    let copy;
    while ((copy = this.kernel.relocate(this.context.address, ref, word, size) >>> 0) === 0) {
      if (objects.typeWord(ref) !== word || this.cells.find(kindFor(size, hasRefs, false)) === 0) return 0;
    }
    if (hasRefs && copy >= this.nurseryEnd) this.gray.push(this.context, copy);
    return copy;
  }

  /** Keeps a young object in the nursery, where it is gray by being on the list of retained objects. */
  private retain(ref: number, word: number): boolean {
    const { events, objects } = this;
    if (
      word & RETAINED ||
      Atomics.compareExchange(this.u32, (ref >>> 2) + TYPE_WORD, word, word | RETAINED) !== word
    )
      return false;
    this.spaces.nursery.addRetained(ref);
    if (events.wants(Ev.pinned)) events.emit(Ev.pinned, ref, objects.sizeOf(ref), objects.typeOf(ref).id, 0);
    this.onReach?.(ref);
    return true;
  }

  /** Marks an old object, or moves it if its block is being emptied. Returns where it is now. */
  private mark(ref: number): number {
    if (this.spaces.major.evacuation.moveOf(ref) !== Move.NONE) {
      // The lock makes one choice, among parallel tracers, between copying an object and marking it in place.
      const copy = this.parallel ? this.gray.lock.run(() => this.evacuate(ref)) : this.evacuate(ref);
      if (copy !== 0) return copy;
      if (this.objects.isForwarded(ref)) return this.mark(this.objects.resolve(ref));
    }
    this.markInPlace(ref);
    return ref;
  }

  private markInPlace(ref: number): void {
    if (!this.spaces.marks.blacken(ref, this.parallel)) return;
    this.gray.push(this.context, ref);
    this.onReach?.(ref);
  }

  /** Returns the copy if this call made one. The original stays white, so the sweep frees it. */
  private evacuate(ref: number): number {
    const { major, marks } = this.spaces;
    const word = this.objects.typeWord(ref);
    if (major.evacuation.moveOf(ref) !== Move.EVACUATE || word & FORWARDED || !marks.isWhite(ref)) return 0;
    const copy = this.relocate(ref, word);
    if (copy === 0) major.evacuation.cancel(ref);
    return copy;
  }

  /** An old slot still points into the nursery. */
  private remember(slot: number, target: number): void {
    const { cards, events, objects, cementing } = this;
    if (cementing.isCemented(target)) {
      if (this.feedsMarker && cementing.isUnforced(target)) cards.deferred.dirty(slot);
      return;
    }
    cards.dirty.dirty(slot);
    if (events.wants(Ev.remsetAdd))
      events.emit(Ev.remsetAdd, slot, target, objects.sizeOf(target), objects.typeOf(target).id);
    if (objects.typeWord(target) & SURVIVOR) return;
    if (this.parallel) this.gray.lock.run(() => cementing.count(target, this.feedsMarker));
    else cementing.count(target, this.feedsMarker);
  }

  /** This minor has taken the slot's card, or made its holder black. The marker needs it if its target is not done. */
  private tellMarker(slot: number, target: number): void {
    if (this.spaces.major.evacuation.moveOf(target) === Move.EVACUATE) this.cards.deferred.dirty(slot);
    else if (this.spaces.marks.isWhite(target)) this.cards.modUnion.dirty(slot);
  }
}
