// Concurrent compaction empties sparse blocks while the program runs. It follows Bartok's Chicken: a write wins.
//
// 1. Pin. The objects of the selected blocks are tagged COPYING, concurrently. A pause then untags those that roots
//    pin. It is also the handshake after which no write that missed a tag is still under way.
// 2. Copy. Each object that is still tagged is copied, and its type word swapped for a forwarding address. A write
//    clears the tag first, so that either the swap fails and the copy is dropped, or the write goes to the copy.
// 3. Fix-up. An ordinary concurrent mark, which also rewrites the slots that point at forwarding cells. Those cells
//    stay white, so the sweep frees them.
//
// A block is done in one step, by a thread that is inside the heap, so no pause ever sees half of one.

import { COPYING, FORWARDED, HEADER_SIZE, SLOW_COPY, TYPE_WORD } from "../../client/layout.js";
import { COMPACTION_PHASES, Ev, type CompactionPhase } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Count } from "../counters.js";
import { Move } from "../major/evacuation.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";
import type { Pinning } from "./pinning.js";

// Written in pauses, except the atomic ones.
/** 0, or the phase's index + 1. */
const PHASE = 0;
/** This compaction's part of the list of moving blocks. */
const FIRST = 1;
const END = 2;
// Atomic.
const NEXT = 3;
const TAGGED = 4;
const COPIED = 5;
const BYTES_COPIED = 6;

export class Compaction {
  private readonly state = this.core.memory.words(this.core.map.compactionState);
  private readonly u32 = this.core.memory.u32;

  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
    private readonly pinning: Pinning,
  ) {}

  get phase(): CompactionPhase | undefined {
    return this.state[PHASE] === 0 ? undefined : COMPACTION_PHASES[this.state[PHASE] - 1];
  }

  /** Whether blocks are still to be tagged or copied. */
  get hasWork(): boolean {
    return Atomics.load(this.state, NEXT) < this.state[END];
  }

  /** In a pause. Returns false if no block is worth it. */
  start(): boolean {
    const { evacuation, sweeper } = this.spaces.major;
    const first = evacuation.movingCount;
    sweeper.finish();
    if (evacuation.select(Move.FORWARD, false) === 0) return false;
    this.state.fill(0);
    this.state[FIRST] = this.state[NEXT] = first;
    this.state[END] = evacuation.movingCount;
    this.enter("pin");
    return true;
  }

  /** In a pause, once every block is tagged. */
  pinAndStartCopying(): void {
    const { objects, map } = this.core;
    const { evacuation } = this.spaces.major;
    this.spaces.nursery.makeWalkable();
    this.pinning.forEachPinnedByRoots(this.roots.handles.gather(false).pinned, map.end, true, (ref) => {
      if (!objects.isYoung(ref)) evacuation.notePinned(objects.resolveForWrite(ref));
    });
    this.state[NEXT] = this.state[FIRST];
    this.enter("copy");
  }

  /** In a pause. If copying is not over, the objects that it has not reached stay where they are. */
  startFixUp(): void {
    const { blocks, evacuation } = this.spaces.major;
    const { state, u32 } = this;
    const untouched = evacuation.movingBlocks.subarray(
      state[this.phase === "copy" ? NEXT : FIRST],
      state[END],
    );
    for (const block of untouched)
      blocks.forEachCell(block, (ref) => (u32[(ref >>> 2) + TYPE_WORD] &= ~COPYING));
    state[NEXT] = state[END];
    this.enter("fix-up");
  }

  /** In the pause that completes the major. */
  finish(): void {
    const { state, core } = this;
    const { counters } = core;
    const aborted = state[TAGGED] - state[COPIED];
    this.enter(undefined);
    counters[Count.compactions]++;
    counters[Count.objectsCopied] += state[COPIED];
    counters[Count.objectsAborted] += aborted;
    counters[Count.peakOverhead] = Math.max(counters[Count.peakOverhead], state[BYTES_COPIED]);
    core.events.emit(Ev.compactionEnd, state[COPIED], aborted, state[BYTES_COPIED]);
  }

  /** Tags or copies one block. The caller is inside the heap. Returns false if none was left. */
  step(): boolean {
    const { state, core } = this;
    if (!this.hasWork) return false;
    core.registry.addFragile(1);
    const index = Atomics.add(state, NEXT, 1);
    if (index < state[END]) {
      const block = this.spaces.major.evacuation.movingBlocks[index];
      if (this.phase === "pin") this.tag(block);
      else this.copy(block);
    }
    core.registry.addFragile(-1);
    return index < state[END];
  }

  /** Copying must not call the client, which expects the world to be stopped. */
  private isMovable(ref: number): boolean {
    return (this.core.objects.typeOf(ref).scan.flags & SLOW_COPY) === 0;
  }

  private tag(block: number): void {
    let tagged = 0;
    this.spaces.major.blocks.forEachCell(block, (ref) => {
      if (!this.isMovable(ref)) return;
      Atomics.or(this.u32, (ref >>> 2) + TYPE_WORD, COPYING);
      tagged++;
    });
    Atomics.add(this.state, TAGGED, tagged);
  }

  private copy(block: number): void {
    const { objects, events } = this.core;
    const kind = this.spaces.major.blocks.kinds[block];
    let copied = 0;
    let bytes = 0;
    this.spaces.major.blocks.forEachCell(block, (ref) => {
      if (!this.isMovable(ref)) return;
      const type = objects.typeOf(ref);
      const size = objects.sizeOf(ref, type);
      const copy = this.copyObject(ref, size, kind);
      if (copy === 0) return events.emit(Ev.copyAborted, ref, size, type.id);
      copied++;
      bytes += size;
      if (events.wants(Ev.moved)) events.emit(Ev.moved, copy, ref, 1, 1, size, type.id);
      this.copyCards(copy - HEADER_SIZE, ref - HEADER_SIZE, size);
    });
    Atomics.add(this.state, COPIED, copied);
    Atomics.add(this.state, BYTES_COPIED, bytes);
  }

  /** Returns the copy, or 0 if the object stays. */
  private copyObject(ref: number, size: number, kind: number): number {
    const { u32, core } = this;
    const cells = this.spaces.major.ownAllocator;
    const typeWord = (ref >>> 2) + TYPE_WORD;
    const word = Atomics.load(u32, typeWord);
    if ((word & COPYING) === 0) return 0;
    const copy = cells.find(kind);
    if (copy === 0) {
      Atomics.and(u32, typeWord, ~COPYING);
      return 0;
    }
    core.objects.copy(copy, ref, size);
    u32[(copy >>> 2) + TYPE_WORD] = word & ~COPYING;
    cells.take(kind);
    core.watchdog.dawdle();
    if (Atomics.compareExchange(u32, typeWord, word, copy + FORWARDED) === word) return copy;
    cells.giveBack(kind);
    return 0;
  }

  private copyCards(to: number, from: number, size: number): void {
    const { cards, events } = this.core;
    if (!cards.anyDirty(from, from + size)) return;
    cards.dirtyRange(to, to + size);
    events.emit(Ev.barrier, to, size);
  }

  private enter(phase: CompactionPhase | undefined): void {
    const { state, core } = this;
    const now = core.now();
    if (state[PHASE] !== 0)
      core.counters[Count.phaseMs + state[PHASE] - 1] += now - core.counters[Count.phaseStart];
    core.counters[Count.phaseStart] = now;
    state[PHASE] = phase ? COMPACTION_PHASES.indexOf(phase) + 1 : 0;
    if (phase) core.events.emit(Ev.compactionPhase, state[PHASE] - 1, state[END] - state[FIRST]);
  }
}
