import { Collection, Counters } from "../../abi/heap-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { Clocks } from "../../platform/clocks.js";
import type { Events } from "../../probes/events.js";
import { Ev, type Trigger, TRIGGERS } from "../../protocol/events.js";
import type { ThreadStates } from "../roots/thread-state.js";
import type { Spaces } from "../space/spaces.js";

/** Keeps the record of collections: the counters that policy and statistics read, and the events at their two ends. */
export class Ledger {
  private readonly counters = this.memory.floats("counters");
  private readonly collection = this.memory.floats("collection");

  constructor(
    private readonly memory: LinearMemory,
    private readonly clocks: Clocks,
    private readonly events: Events,
    private readonly spaces: Spaces,
    private readonly threads: ThreadStates,
  ) {}

  /** The bytes of old objects that survived the last major, once its sweep is over. */
  get survivingBytes(): number {
    return this.spaces.major.sweeper.survivingBytes + this.counters[Counters.largeSurvivors];
  }

  begin(generation: number, trigger: Trigger): void {
    const { counters } = this;
    this.reportMarked();
    counters[Counters.pendingStart + generation] = this.clocks.shared();
    counters[Counters.pendingTrigger + generation] = TRIGGERS.indexOf(trigger);
    this.events.emit(
      Ev.begin,
      generation,
      counters[Counters.collections + generation],
      TRIGGERS.indexOf(trigger),
    );
  }

  /** Counts the collection. `check` runs before anyone is told that it has ended. */
  end(generation: number, check: () => void): void {
    const { counters, events } = this;
    const { nursery, major, large, pool } = this.spaces;
    const { allocatedBytes, youngBytes } = this.threads;
    const trigger = counters[Counters.pendingTrigger + generation];
    const index = counters[Counters.collections + generation]++;
    counters[Counters.triggers + trigger]++;
    counters[Counters.lastTrigger + generation] = trigger;
    counters[Counters.lastStart + generation] = counters[Counters.pendingStart + generation];
    counters[Counters.lastDuration + generation] =
      this.clocks.shared() - counters[Counters.lastStart + generation];
    counters[Counters.youngAllocatedAtLast] = youngBytes;
    for (let younger = 0; younger <= generation; younger++) {
      counters[Counters.allocatedAtLast + younger] = allocatedBytes;
      counters[Counters.clockAtLast + younger] = this.clocks.client();
    }
    check();
    const [youngPins, youngPinBytes, oldPins, oldPinBytes] = this.collection.subarray(Collection.pinned);
    events.emit(Ev.pinStats, youngPins, youngPinBytes, oldPins, oldPinBytes);
    this.reportMarked();
    const committed = nursery.size + pool.usedBytes;
    events.emit(
      Ev.heapStats,
      generation,
      nursery.size,
      nursery.retainedBytes,
      major.blockBytes,
      large.bytes,
      committed,
      allocatedBytes,
      counters[Counters.promoted],
    );
    events.emit(Ev.end, generation, index, trigger);
  }

  /** What a major marked is known only once its sweep is over, which may be some collections later. */
  private reportMarked(): void {
    const { counters } = this;
    const majors = counters[Counters.collections + 1];
    if (counters[Counters.markedReported] === majors || this.spaces.major.sweeper.pending) return;
    counters[Counters.markedReported] = majors;
    this.events.emit(
      Ev.heapMarked,
      Math.max(0, this.survivingBytes - counters[Counters.bornMarked]),
      majors - 1,
    );
  }
}
