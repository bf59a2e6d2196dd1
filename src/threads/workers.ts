import { Header, Signals } from "../abi/heap-records.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import { sleep, sleepAsync } from "../platform/threads.js";
import type { Registry } from "./registry.js";
import type { Watchdog } from "./watchdog.js";

/** A sleeping worker wakes this often, to see whether the heap is broken. */
const IDLE_MS = 1000;

/** The words through which threads call on collector workers, and on each other's event loops. */
export class Workers {
  private readonly header = this.memory.ints("header");
  private readonly signals = this.memory.ints("signals");

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly watchdog: Watchdog,
  ) {}

  get wanted(): boolean {
    return Atomics.load(this.header, Header.workersWanted) !== 0;
  }

  get retired(): boolean {
    return Atomics.load(this.header, Header.workersRetired) !== 0;
  }

  /** A worker is ready once it is in the registry. One that died counts until a pause finds that out. */
  get anyReady(): boolean {
    return (
      this.wanted && !this.retired && this.registry.slots().some((slot) => this.registry.isCollector(slot))
    );
  }

  want(): void {
    this.raise(Header.workersWanted);
  }

  wake(): void {
    if (this.wanted) this.signal(Signals.work);
  }

  /** A worker's life: it calls `step` for as long as that finds work, and sleeps in between. */
  serve(step: () => boolean): void {
    while (!this.retired && !this.watchdog.broken) {
      const seen = Atomics.load(this.signals, Signals.work);
      if (!step() && !this.retired) sleep(this.signals, Signals.work, seen, IDLE_MS);
    }
  }

  /** Tells the workers to leave, and waits until they have, so that the log has all their events before its end. */
  retire(): void {
    Atomics.store(this.header, Header.workersRetired, 1);
    this.signal(Signals.work);
    const isOverdue = this.watchdog.startTimer();
    while (this.registry.living(true).length > 0 && !this.watchdog.broken && !isOverdue())
      this.watchdog.nap();
  }

  ring(): void {
    this.signal(Signals.doorbell);
  }

  /** Sets a flag of the header and rings, in one step. Returns false if it was set already. */
  raise(flag: number): boolean {
    const doorbell = this.signals.byteOffset + 4 * Signals.doorbell;
    return this.memory.kernels.exchangeAndWake(this.header.byteOffset + 4 * flag, 0, 1, doorbell) !== 0;
  }

  /** Calls `answer` from the event loop after each `ring`, for as long as it returns true. */
  async listen(answer: () => boolean): Promise<void> {
    for (let seen = 0, listening = true; listening; listening = answer()) {
      await sleepAsync(this.signals, Signals.doorbell, seen);
      seen = Atomics.load(this.signals, Signals.doorbell);
    }
  }

  private signal(word: number): void {
    Atomics.add(this.signals, word, 1);
    Atomics.notify(this.signals, word);
  }
}
