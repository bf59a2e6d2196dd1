// Concurrent compaction empties sparse blocks while the program runs. It follows Bartok's Chicken: a write wins.
//
// 1. Pin. The objects of the selected blocks are tagged COPYING, concurrently. A pause then untags those that roots
//    pin. It is also the handshake after which no write that missed a tag is still under way.
// 2. Copy. Each object that is still tagged is copied, and its type word swapped for a forwarding address. A write
//    clears the tag first, so that either the swap fails and the copy is dropped, or the write goes to the copy.
// 3. Fix-up. An ordinary concurrent mark, which also rewrites the slots that point at forwarding cells. Those cells
//    stay white, so the sweep frees them.
//
// A block is done in one step, by a thread that is inside the heap, so only a recovery ever sees half of one.

import { Compaction, Counters, Header } from "../../../abi/heap-records.js";
import { COPYING, FORWARDED, HEADER_SIZE, SLOW_COPY, TYPE_WORD } from "../../../abi/object.js";
import { Move } from "../../../abi/space-records.js";
import type { CardTable } from "../../../memory/card-table.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import { seam } from "../../../platform/assert.js";
import type { Clocks } from "../../../platform/clocks.js";
import type { Events } from "../../../probes/events.js";
import { COMPACTION_PHASES, type CompactionPhase, Ev } from "../../../protocol/events.js";
import type { Watchdog } from "../../../threads/watchdog.js";
import type { Handles } from "../../roots/handles.js";
import type { Spaces } from "../../space/spaces.js";
import type { ObjectModel } from "../../types/object-model.js";
import type { Pinning } from "../pinning.js";

export class Compactor {
  private readonly state = this.memory.words("compaction");
  private readonly header = this.memory.words("header");
  private readonly counters = this.memory.floats("counters");
  private readonly u32 = this.memory.u32;

  constructor(
    private readonly memory: LinearMemory,
    private readonly clocks: Clocks,
    private readonly watchdog: Watchdog,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    private readonly cards: CardTable,
    private readonly spaces: Spaces,
    private readonly handles: Handles,
    private readonly pinning: Pinning,
  ) {}

  get phase(): CompactionPhase | undefined {
    return this.state[Compaction.phase] === 0
      ? undefined
      : COMPACTION_PHASES[this.state[Compaction.phase] - 1];
  }

  /** Whether blocks are still to be tagged or copied. */
  get hasWork(): boolean {
    return Atomics.load(this.state, Compaction.next) < this.state[Compaction.end];
  }

  /** In a pause. Returns false if no block is worth it. */
  start(): boolean {
    const { state } = this;
    const { evacuation, sweeper } = this.spaces.major;
    const first = evacuation.movingCount;
    sweeper.finish();
    if (evacuation.select(Move.FORWARD, "worthwhile") === 0) return false;
    state.fill(0);
    state[Compaction.first] = state[Compaction.next] = first;
    state[Compaction.end] = evacuation.movingCount;
    this.enter("pin");
    return true;
  }

  /** In a pause, once every block is tagged. */
  pinAndStartCopying(): void {
    const { objects, spaces } = this;
    spaces.nursery.makeWalkable();
    this.pinning.forEachPinnedByRoots(this.handles.gather(false).pinned, this.memory.map.end, true, (ref) => {
      if (!objects.isYoung(ref)) spaces.major.evacuation.notePinned(objects.resolveForWrite(ref));
    });
    this.state[Compaction.next] = this.state[Compaction.first];
    this.enter("copy");
  }

  /** In a pause. If copying is not over, the objects that it has not reached stay where they are. */
  startFixUp(): void {
    const { state } = this;
    const first = state[this.phase === "copy" ? Compaction.next : Compaction.first];
    this.untag(this.spaces.major.evacuation.movingBlocks.subarray(first, state[Compaction.end]));
    state[Compaction.next] = state[Compaction.end];
    this.enter("fix-up");
  }

  /** In the pause that completes the major. */
  finish(): void {
    const { state, counters } = this;
    const [copied, bytes] = [state[Compaction.copied], state[Compaction.bytesCopied]];
    const aborted = state[Compaction.tagged] - copied;
    this.enter(undefined);
    counters[Counters.compactions]++;
    counters[Counters.objectsCopied] += copied;
    counters[Counters.objectsAborted] += aborted;
    counters[Counters.peakOverhead] = Math.max(counters[Counters.peakOverhead], bytes);
    this.events.emit(Ev.compactionEnd, copied, aborted, bytes);
  }

  /** In a recovery. What has been copied stays so, and the recovery's major fixes it up. */
  abandon(): void {
    if (this.phase) this.untag(this.spaces.major.evacuation.movingBlocks);
    this.state.fill(0);
  }

  /** Tags or copies one block. The caller is inside the heap. Returns false if none was left. */
  step(): boolean {
    const { state } = this;
    if (!this.hasWork) return false;
    const index = Atomics.add(state, Compaction.next, 1);
    if (index >= state[Compaction.end]) return false;
    try {
      const block = this.spaces.major.evacuation.movingBlocks[index];
      if (this.phase === "pin") this.tag(block);
      else this.copy(block);
    } catch (error) {
      this.header[Header.recoveryDue] = 1;
      throw error;
    }
    return true;
  }

  /** Copying must not call the client, which expects the world to be stopped. */
  private isMovable(ref: number): boolean {
    return (this.objects.typeOf(ref).scan.flags & SLOW_COPY) === 0;
  }

  private tag(block: number): void {
    let tagged = 0;
    this.spaces.major.blocks.forEachCell(block, (ref) => {
      if (!this.isMovable(ref)) return;
      Atomics.or(this.u32, (ref >>> 2) + TYPE_WORD, COPYING);
      tagged++;
    });
    Atomics.add(this.state, Compaction.tagged, tagged);
  }

  private untag(blocks: Uint32Array): void {
    for (const block of blocks)
      this.spaces.major.blocks.forEachCell(block, (ref) => (this.u32[(ref >>> 2) + TYPE_WORD] &= ~COPYING));
  }

  private copy(block: number): void {
    const { objects, events } = this;
    const { blocks } = this.spaces.major;
    let copied = 0;
    let bytes = 0;
    blocks.forEachCell(block, (ref) => {
      if (!this.isMovable(ref)) return;
      const type = objects.typeOf(ref);
      const size = objects.sizeOf(ref, type);
      const copy = this.copyObject(ref, size, blocks.kinds[block]);
      if (copy === 0) return events.emit(Ev.copyAborted, ref, size, type.id);
      copied++;
      bytes += size;
      if (events.wants(Ev.moved)) events.emit(Ev.moved, copy, ref, 1, 1, size, type.id);
    });
    Atomics.add(this.state, Compaction.copied, copied);
    Atomics.add(this.state, Compaction.bytesCopied, bytes);
  }

  /** Returns the copy, or 0 if the object stays. */
  private copyObject(ref: number, size: number, kind: number): number {
    const { u32, cards } = this;
    const cells = this.spaces.major.ownAllocator;
    const typeWord = (ref >>> 2) + TYPE_WORD;
    const word = Atomics.load(u32, typeWord);
    if ((word & COPYING) === 0) return 0;
    // A copy that is given up would leave a cell in an open run that is not zeroed.
    cells.close(kind);
    const copy = cells.find(kind);
    if (copy === 0) {
      Atomics.and(u32, typeWord, ~COPYING);
      return 0;
    }
    this.objects.copy(copy, ref, size);
    u32[(copy >>> 2) + TYPE_WORD] = word & ~COPYING;
    cells.take(kind);
    if (cards.anyDirty(ref - HEADER_SIZE, ref - HEADER_SIZE + size)) {
      cards.dirtyRange(copy - HEADER_SIZE, copy - HEADER_SIZE + size);
      this.events.emitMutation(Ev.barrier, copy - HEADER_SIZE, size);
    }
    this.watchdog.jitter();
    seam("copied concurrently");
    if (Atomics.compareExchange(u32, typeWord, word, copy + FORWARDED) === word) return copy;
    cells.giveBack(kind);
    return 0;
  }

  private enter(phase: CompactionPhase | undefined): void {
    const { state, counters } = this;
    const now = this.clocks.shared();
    if (this.phase)
      counters[Counters.phaseMs + state[Compaction.phase] - 1] += now - counters[Counters.phaseStart];
    counters[Counters.phaseStart] = now;
    state[Compaction.phase] = phase ? COMPACTION_PHASES.indexOf(phase) + 1 : 0;
    if (phase)
      this.events.emit(
        Ev.compactionPhase,
        state[Compaction.phase] - 1,
        state[Compaction.end] - state[Compaction.first],
      );
  }
}
