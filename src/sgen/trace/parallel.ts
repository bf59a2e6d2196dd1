import type { Workers } from "../../threads/workers.js";
import type { Core } from "../core.js";
import { CTX_BUSY } from "./layout.js";
import type { PauseTracer } from "./pause-tracer.js";

// Under the gray lock.
/** 0, or the generation + 1 of the collection that helpers may join. */
const OPEN = 0;
const JOINED = 1;
/** Tracers that are not out of work. Once it is 0 there is no offer either, since a tracer takes back its own. */
const BUSY = 2;
/** Atomic. Bumped by each offer and at the end, for idle tracers to wait on. */
const NEWS = 3;

const STEP = 256;

/** Drains the gray objects of a pause together with the collector workers, which steal from each other. */
export class ParallelDrain {
  private readonly state = this.core.memory.ints(this.core.map.parallelState);

  constructor(
    private readonly core: Core,
    private readonly tracer: PauseTracer,
    private readonly workers: Workers,
  ) {}

  get wantsHelp(): boolean {
    return Atomics.load(this.state, OPEN) !== 0 && this.state[JOINED] < this.core.config.workers;
  }

  /** On the collecting thread. It waits for no worker that has not joined. */
  lead(major: boolean): void {
    const { state, tracer, core } = this;
    const { gray } = tracer;
    const [own, ...helpers] = gray.contexts;
    gray.tryOwn(own);
    tracer.setParallel(true);
    // The log must have this thread's part so far before any helper's.
    if (core.events.full) core.events.log?.flush();
    core.grayLock.run(() => {
      state[JOINED] = state[BUSY] = 0;
      this.setBusy(own, true);
      Atomics.store(state, OPEN, Number(major) + 1);
    });
    this.workers.wake();
    core.watchdog.dawdle();
    this.work(own);
    core.grayLock.run(() => Atomics.store(state, OPEN, 0));
    for (const ctx of helpers) {
      for (let slot; (slot = gray.ownerOf(ctx)) >= 0;) {
        core.watchdog.waitWhile(
          core.memory.i32,
          gray.ownerWord(ctx),
          slot + 1,
          () => gray.ownerOf(ctx),
          "in the middle of a collection",
        );
      }
    }
    tracer.setParallel(false);
    gray.disown(own);
  }

  /** On a collector worker. Returns false if there was nothing to join. */
  help(): boolean {
    const { state, tracer, core } = this;
    if (!this.wantsHelp || core.types.unsupported) return false;
    const index = core.grayLock.run(() => {
      if (!this.wantsHelp || state[BUSY] === 0) return 0;
      const ctx = tracer.gray.contexts[++state[JOINED]];
      tracer.gray.tryOwn(ctx);
      this.setBusy(ctx, true);
      tracer.begin(state[JOINED], state[OPEN] === 2);
      return state[JOINED];
    });
    if (index === 0) return false;
    this.work(tracer.gray.contexts[index]);
    core.events.log?.flush();
    tracer.gray.disown(tracer.gray.contexts[index]);
    return true;
  }

  private work(ctx: number): void {
    const { state, tracer } = this;
    do {
      while (!tracer.isEmpty) {
        tracer.drainSome(STEP);
        if (state[BUSY] <= state[JOINED] && tracer.gray.offer(ctx)) this.announce();
      }
    } while (this.findWork(ctx));
  }

  /** Waits until there is something to steal, or every tracer is out of work. */
  private findWork(ctx: number): boolean {
    const { state, core } = this;
    const { gray } = this.tracer;
    for (;;) {
      core.watchdog.dawdle();
      const news = Atomics.load(state, NEWS);
      const [stole, busy] = core.grayLock.run(() => {
        const found = gray.steal(ctx);
        this.setBusy(ctx, found);
        return [found, state[BUSY]] as const;
      });
      if (stole) return true;
      if (busy === 0) {
        this.announce();
        return false;
      }
      const worker = (): number => {
        const other = gray.contexts.find((each) => gray.get(each, CTX_BUSY) !== 0);
        return other === undefined ? -1 : gray.ownerOf(other);
      };
      core.watchdog.waitWhile(state, NEWS, news, worker, "in the middle of a collection");
    }
  }

  private setBusy(ctx: number, busy: boolean): void {
    this.state[BUSY] += Number(busy) - this.tracer.gray.get(ctx, CTX_BUSY);
    this.tracer.gray.set(ctx, CTX_BUSY, Number(busy));
  }

  private announce(): void {
    Atomics.add(this.state, NEWS, 1);
    Atomics.notify(this.state, NEWS);
  }
}
