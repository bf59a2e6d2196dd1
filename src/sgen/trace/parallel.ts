import { ParallelState, Tracer } from "../../abi/space-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { Events } from "../../probes/events.js";
import type { Lock } from "../../threads/lock.js";
import type { Watchdog } from "../../threads/watchdog.js";
import type { Workers } from "../../threads/workers.js";
import type { TracerContext } from "./gray-pool.js";
import type { PauseTracer } from "./pause-tracer.js";

const STEP = 256;

/** A tracer was cut short in a parallel drain, so the collection has to start again. */
export class TraceInterrupted extends Error {}

/** Drains the gray objects of a pause together with the collector workers, which steal from each other. */
export class ParallelDrain {
  private readonly state = this.memory.ints("parallel");
  private readonly gray = this.tracer.gray;

  constructor(
    private readonly memory: LinearMemory,
    private readonly watchdog: Watchdog,
    private readonly workers: Workers,
    private readonly events: Events,
    private readonly tracer: PauseTracer,
  ) {}

  get wantsHelp(): boolean {
    return (
      Atomics.load(this.state, ParallelState.open) !== 0 &&
      this.state[ParallelState.joined] < this.gray.contexts.length - 1
    );
  }

  /** On the collecting thread. It waits for no worker that has not joined. */
  lead(): void {
    const { state, tracer, gray } = this;
    const [own] = gray.contexts;
    // The log must have this thread's part so far before any helper's.
    tracer.flushRecords();
    if (this.events.full) this.events.logs.flush();
    tracer.setParallel(true);
    own.lock.run(() => {
      gray.lock.run(() => {
        state[ParallelState.joined] = state[ParallelState.busy] = 0;
        this.setBusy(own, true);
        Atomics.store(state, ParallelState.open, 1);
      });
      this.workers.wake();
      this.watchdog.jitter();
      this.work(own);
    });
    this.close();
    tracer.setParallel(false);
    if (this.hasFailed) throw new TraceInterrupted();
  }

  /** On a collector worker. Returns false if there was nothing to join. */
  help(): boolean {
    const helpWith = (context: TracerContext): boolean => {
      if (!this.gray.lock.run(() => this.join(context))) return false;
      this.tracer.begin(context);
      this.work(context);
      this.tracer.flushRecords();
      this.events.logs.flush();
      return true;
    };
    return (
      this.wantsHelp &&
      this.gray.contexts.slice(1).some((context) => context.lock.tryRun(() => helpWith(context)))
    );
  }

  /** In a recovery: sends away the helpers of a leader that was cut short, and forgets all gray objects. */
  abandon(): void {
    Atomics.store(this.state, ParallelState.failed, 1);
    this.announce();
    this.close();
    this.gray.contexts[0].lock.run(() => this.gray.discardAll());
    Atomics.store(this.state, ParallelState.failed, 0);
  }

  private get hasFailed(): boolean {
    return Atomics.load(this.state, ParallelState.failed) !== 0;
  }

  private close(): void {
    this.gray.lock.run(() => Atomics.store(this.state, ParallelState.open, 0));
    this.gray.awaitContexts(1);
  }

  private join(context: TracerContext): boolean {
    if (!this.wantsHelp || this.state[ParallelState.busy] === 0 || this.hasFailed) return false;
    this.state[ParallelState.joined]++;
    this.setBusy(context, true);
    return true;
  }

  private work(context: TracerContext): void {
    const { state, tracer } = this;
    do {
      while (!tracer.isEmpty) {
        tracer.drainSome(STEP);
        if (state[ParallelState.busy] <= state[ParallelState.joined] && this.gray.offer(context))
          this.announce();
      }
    } while (this.findWork(context));
  }

  /** Waits until there is something to steal, or every tracer is out of work, or one has been cut short. */
  private findWork(context: TracerContext): boolean {
    const { state, gray, watchdog } = this;
    const busyLock = (): Lock | undefined =>
      gray.contexts.find(({ words }) => words[Tracer.busy] !== 0)?.lock;
    for (;;) {
      watchdog.jitter();
      const news = Atomics.load(state, ParallelState.news);
      if (this.hasFailed) return false;
      const [stole, busy] = gray.lock.run(() => {
        const found = gray.steal(context);
        this.setBusy(context, found);
        return [found, state[ParallelState.busy]] as const;
      });
      if (stole) return true;
      if (busy === 0) break;
      if (
        watchdog.waitWhile(
          state,
          ParallelState.news,
          news,
          () => busyLock()?.holder ?? 0,
          "in the middle of a collection",
        )
      )
        continue;
      if (!gray.contexts.some(({ lock }) => lock.isAbandoned)) continue;
      Atomics.store(state, ParallelState.failed, 1);
      break;
    }
    this.announce();
    return false;
  }

  private setBusy({ words }: TracerContext, busy: boolean): void {
    this.state[ParallelState.busy] += Number(busy) - words[Tracer.busy];
    words[Tracer.busy] = Number(busy);
  }

  private announce(): void {
    Atomics.add(this.state, ParallelState.news, 1);
    Atomics.notify(this.state, ParallelState.news);
  }
}
