import type { Region } from "../memory/geometry.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import { sleep, sleepUnasked } from "../platform/threads.js";
import type { Registry } from "./registry.js";
import type { Watchdog } from "./watchdog.js";

// All atomic.
/** Bumped whenever there may be new work for the collector workers. */
const WORK = 0;
/** The heap is big enough to gain from workers. */
const WANTED = 1;
/** The thread that made the heap has left, so its workers must too. */
const RETIRED = 2;
/** Bumped whenever the mutators' event loops may have something to do. */
const DOORBELL = 3;

/** A sleeping worker looks up this often, to see whether the heap is broken. */
const IDLE_MS = 1000;

/** The words through which threads call on collector workers, and on each other's event loops. */
export class Workers {
  private readonly state: Int32Array;

  constructor(
    memory: LinearMemory,
    region: Region,
    private readonly registry: Registry,
    private readonly watchdog: Watchdog,
  ) {
    this.state = memory.ints(region);
  }

  get wanted(): boolean {
    return this.state[WANTED] !== 0;
  }

  get retired(): boolean {
    return Atomics.load(this.state, RETIRED) !== 0;
  }

  /** A worker is ready once it is in the registry. One that died counts until it is found out. */
  get anyReady(): boolean {
    return (
      this.wanted && !this.retired && this.registry.slots().some((slot) => this.registry.isCollector(slot))
    );
  }

  want(): void {
    if (Atomics.exchange(this.state, WANTED, 1) === 0) this.ring();
  }

  wake(): void {
    if (this.wanted) this.bump(WORK);
  }

  /** A worker's life: calls `step` for as long as that finds work, and sleeps in between. */
  serve(step: () => boolean): void {
    while (!this.retired && !this.watchdog.broken) {
      const seen = Atomics.load(this.state, WORK);
      if (!step() && !this.retired) sleep(this.state, WORK, seen, IDLE_MS);
    }
  }

  /** Tells the workers to leave, and waits until they have, since they are killed when their parent ends. */
  retire(): void {
    Atomics.store(this.state, RETIRED, 1);
    this.bump(WORK);
    const deadline = performance.now() + this.watchdog.timeoutMs;
    while (this.registry.living(true).length > 0 && !this.watchdog.broken && performance.now() < deadline) {
      this.watchdog.nap();
    }
  }

  ring(): void {
    this.bump(DOORBELL);
  }

  /** Calls `answer` from the event loop after each `ring`, for as long as it returns true. */
  async listen(answer: () => boolean): Promise<void> {
    for (let seen = 0, listening = true; listening; listening = answer()) {
      await sleepUnasked(this.state, DOORBELL, seen);
      seen = Atomics.load(this.state, DOORBELL);
    }
  }

  private bump(word: number): void {
    Atomics.add(this.state, word, 1);
    Atomics.notify(this.state, word);
  }
}
