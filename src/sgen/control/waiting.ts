import { Counters } from "../../abi/heap-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError, show } from "../../platform/errors.js";
import type { Registry } from "../../threads/registry.js";
import type { Watchdog } from "../../threads/watchdog.js";
import type { World } from "../../threads/world.js";
import type { Awaitable } from "../api/heap.js";
import type { Collector } from "./collector.js";
import type { FinalizerRunner } from "./finalizer-runner.js";
import type { Requests } from "./requests.js";
import type { Session } from "./session.js";

/** How long a promised wait works at a cycle before it lets the event loop run. */
const TURN_MS = 2;

export function checkTimeout(timeoutMs: number): number {
  if (typeof timeoutMs === "number" && timeoutMs >= 0) return timeoutMs;
  throw new SgenError("BAD_ARGUMENT", `A timeout is milliseconds from 0 up, not ${show(timeoutMs)}`);
}

/** Serves `heap.waitFor` and its kin. Each wait returns false on a timeout. */
export class Waiting {
  private readonly counters = this.memory.floats("counters");

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly watchdog: Watchdog,
    private readonly world: World,
    private readonly session: Session,
    private readonly collector: Collector,
    private readonly requests: Requests,
    private readonly finalizers: FinalizerRunner,
  ) {}

  /** The pause of a thread that has died is over as far as a program can tell: the next to enter recovers the heap. */
  get isCollecting(): boolean {
    this.watchdog.throwIfBroken();
    return this.world.stopRequested && !this.world.collectorLock.isAbandoned;
  }

  waitFor(what: Awaitable, timeoutMs = Infinity): boolean {
    this.session.status.requireMayBlock("wait");
    const deadline = performance.now() + checkTimeout(timeoutMs);
    const isOver = this.progress(what);
    while (!isOver(deadline - performance.now())) {
      if (performance.now() >= deadline) return false;
      this.session.blocking(() => this.watchdog.nap());
    }
    return true;
  }

  async waitForAsync(what: Awaitable, timeoutMs = Infinity): Promise<boolean> {
    const deadline = performance.now() + checkTimeout(timeoutMs);
    const isOver = this.progress(what);
    // The caller may be inside `run`, holding Refs that it does not expect to move.
    this.session.watchTurn();
    await Promise.resolve();
    while (!isOver(Math.min(TURN_MS, deadline - performance.now()))) {
      if (performance.now() >= deadline) return false;
      await new Promise((resolve) => setTimeout(resolve, 1));
    }
    return true;
  }

  /** Returns a function that does what this thread can, for about so many milliseconds, and says whether it is over. */
  private progress(what: Awaitable): (ms: number) => boolean {
    const { counters, session, collector, watchdog } = this;
    const { collectorLock } = this.world;
    session.status.requireOpen();
    const pauses = counters[Counters.pauses];
    const { majors } = collector;
    const requireProgress = watchdog.watchProgress(collectorLock.doing);
    const steps: Record<Awaitable, (ms: number) => boolean> = {
      collection: () => {
        if (!this.isCollecting || counters[Counters.pauses] > pauses + 1) return true;
        const stopper = this.registry.slotOf(collectorLock.holder);
        if (stopper >= 0) requireProgress(stopper);
        return false;
      },
      // The count moves on before the finishing pause is over, so it is read from inside the heap.
      cycle: (ms) => !collector.isCycleRunning || session.run(() => this.requests.awaitCycle(ms, majors)),
      finalizers: () => this.finalizers.settle(),
    };
    if (!Object.hasOwn(steps, what))
      throw new SgenError(
        "BAD_ARGUMENT",
        `What to wait for is one of ${Object.keys(steps).join(", ")}; not ${show(what)}`,
      );
    return (ms) => {
      session.status.requireOpen();
      watchdog.throwIfBroken();
      return steps[what](ms);
    };
  }
}
