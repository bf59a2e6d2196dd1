import { Header, Signals, State, Stop, Thread } from "../../abi/heap-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { messageOf, SgenError, show } from "../../platform/errors.js";
import { isStackOverflow, requireLittleStackRoom, requireStackRoom } from "../../platform/stack.js";
import { isWebWorker, sleep } from "../../platform/threads.js";
import type { ThreadStatus } from "../../threads/status.js";
import type { Watchdog } from "../../threads/watchdog.js";
import type { World } from "../../threads/world.js";
import type { ClientRoots } from "../roots/client-roots.js";
import { ABOVE_ANY_WORD, type ThreadState } from "../roots/thread-state.js";
import type { TypeTable } from "../types/type-table.js";
import type { PauseJob, Pauses } from "./pauses.js";

/** Takes this thread into the heap and out of it, and through its safepoints. */
export class Session {
  private blockingDepth = 0;
  /** Calls of `stepIn` that found this thread inside already. */
  private extraSteps = 0;
  /** Calls of `stepIn` that took this thread inside. Only they can keep it there from one turn to the next. */
  private openSteps = 0;
  private needsTurnWatched = isWebWorker;
  /** What the root stacks are to be cut down to, by scopes that ended while this thread could not touch them. */
  private owedUnwind: [rootTop: number, frameWords: number] | undefined;
  /** The limit of inline allocation when this thread last left the heap. It holds unless a collection took the buffer. */
  private allocLimit = 0;
  private readonly afterCritical: (() => void)[] = [];
  private afterRun: (() => void) | undefined;
  private readonly header = this.memory.ints("header");
  private readonly signals = this.memory.ints("signals");
  private readonly words = this.memory.i32;
  private readonly record = this.thread.record;

  constructor(
    private readonly memory: LinearMemory,
    readonly status: ThreadStatus,
    private readonly watchdog: Watchdog,
    private readonly world: World,
    private readonly types: TypeTable,
    private readonly thread: ThreadState,
    private readonly clientRoots: ClientRoots | undefined,
    private readonly pauses: Pauses,
  ) {}

  /** Inside `run`, even if in a blocking section of it. */
  get isBusy(): boolean {
    return this.status.inside || this.blockingDepth > 0;
  }

  run<T>(fn: () => T): T {
    const { status, words, record } = this;
    requireSynchronous(fn, "run");
    if (status.inside) return this.scope(fn);
    // The client's roots would be lost if there were no room to ask for them on the way out.
    if (this.clientRoots) requireStackRoom();
    this.enter();
    let result: T;
    try {
      result = this.scope(fn);
    } finally {
      try {
        if (status.inside) this.leave(true);
      } catch (error) {
        // A thread that stayed inside would hold up every other, so this much calls no function of ours.
        words[record + Thread.allocLimit] = words[record + Thread.rootCeiling] = 0;
        words[record + Thread.rootFloor] = ABOVE_ANY_WORD;
        Atomics.store(words, record + Thread.state, State.OUTSIDE);
        // eslint-disable-next-line no-unsafe-finally -- it has to reach the caller, like any that `fn` threw
        throw error;
      } finally {
        status.inside = false;
      }
    }
    if (this.afterRun && this.blockingDepth === 0) this.runOwedTask();
    return result;
  }

  critical<T>(fn: () => T): T {
    const { status } = this;
    requireSynchronous(fn, "critical");
    if (!status.inside) return this.run(() => this.critical(fn));
    status.criticalDepth++;
    try {
      return fn();
    } finally {
      status.criticalDepth--;
      if (status.mayBlock) {
        this.poll();
        while (this.afterCritical.length > 0) {
          // A task that has left the list is never run again.
          requireStackRoom();
          this.afterCritical.shift()?.();
        }
      }
    }
  }

  blocking<T>(fn: () => T, scan = true): T {
    const { status, thread, extraSteps } = this;
    requireSynchronous(fn, "blocking");
    status.requireMayBlock("block");
    if (!status.inside) return fn();
    if (!scan && (thread.rootTop > thread.rootBase || thread.frameWords > 0)) {
      throw new SgenError("BAD_REQUEST", "A thread that has roots on its stacks cannot opt out of scanning");
    }
    // The caller goes on inside `run` even if it catches an error from here, so there has to be room to enter again.
    if (this.clientRoots) requireStackRoom();
    else requireLittleStackRoom();
    if (scan) this.publishRoots();
    this.blockingDepth++;
    this.extraSteps = 0;
    try {
      this.leave(false);
      return fn();
    } finally {
      this.blockingDepth--;
      this.extraSteps = extraSteps;
      // The caller goes on inside `run`, so with no stack to park on, this waits for the pause to end, and tries again.
      for (let tries = this.watchdog.timeoutMs; !status.inside && !status.closed; tries--) {
        try {
          this.enter();
        } catch (error) {
          if (
            tries <= 0 ||
            this.header[Header.stop] === Stop.BROKEN ||
            (error as SgenError).code === "THREAD_TIMEOUT"
          )
            // eslint-disable-next-line no-unsafe-finally -- the caller must learn that it is outside
            throw error;
          sleep(this.signals, Signals.nap, 0, 1);
        }
      }
    }
  }

  stepIn(): void {
    if (this.status.inside) this.extraSteps++;
    else {
      this.enter();
      this.openSteps++;
    }
  }

  stepOut(): void {
    if (this.extraSteps > 0) this.extraSteps--;
    else if (this.status.inside) {
      this.leave(true);
      if (this.openSteps > 0) this.openSteps--;
    }
  }

  /**
   * Chromium ends a busy worker by unwinding its stack, and then still runs its microtasks and its finalization
   * registries, which would find the collector's work half done. So a microtask of ours goes ahead of those that are
   * queued from here on. If this thread was cut short, it closes the heap to them, and leaves the rest to recovery.
   */
  watchTurn(): void {
    if (!this.needsTurnWatched) return;
    const { status } = this;
    queueMicrotask(() => {
      this.needsTurnWatched = true;
      if (status.mayBlock && (!status.inside || this.openSteps > 0)) return;
      status.closed = true;
      status.inside = false;
    });
    this.needsTurnWatched = false;
  }

  suspending<T>(fn: () => T): T {
    requireSynchronous(fn, "suspendCollection");
    this.words[this.record + Thread.suspensions]++;
    try {
      return fn();
    } finally {
      if (!this.status.closed) this.words[this.record + Thread.suspensions]--;
    }
  }

  /** Has `task` run when the outermost critical region ends. */
  deferPastCritical(task: () => void): void {
    this.afterCritical.push(task);
  }

  /** Has `task` run when the outermost `run` ends. */
  deferPastRun(task: () => void): void {
    this.afterRun = task;
  }

  /** Leaves every `run` at once, for a thread that is exiting from inside one. */
  abandon(): void {
    this.status.criticalDepth = this.status.callbackDepth = 0;
    if (this.status.inside) this.leave(true);
  }

  /** A safepoint. */
  poll(): void {
    const { status, pauses } = this;
    if (!this.world.stopRequested || !status.inside || !status.mayBlock) return;
    this.stopped(() => {
      pauses.noteArrival();
      pauses.park();
    });
  }

  /** Stops the world for a job. The caller is inside the heap, and may block. Returns false if it was unnecessary. */
  pause(job: PauseJob): boolean {
    return this.stopped(() => this.pauses.run(job));
  }

  /** Runs `task`, during which objects may move, with this thread's roots where a collector finds them. */
  private stopped<T>(task: () => T): T {
    requireStackRoom();
    this.watchTurn();
    this.publishRoots();
    try {
      return this.status.guarded(task);
    } finally {
      if (this.pauses.isAdrift && !this.watchdog.broken) this.leave(false);
      else this.resume();
    }
  }

  private scope<T>(fn: () => T): T {
    const { rootTop, frameWords } = this.thread;
    try {
      return fn();
    } finally {
      if (this.status.inside) this.unwind(rootTop, frameWords);
      else this.owedUnwind = [rootTop, frameWords];
    }
  }

  private unwind(rootTop: number, frameWords: number): void {
    this.thread.popTo(rootTop);
    if (this.thread.frameWords > frameWords) this.thread.resizeFrames(frameWords);
  }

  private enter(): void {
    const { status, words, record, thread } = this;
    let hasEntered = false;
    status.requireOpen();
    if (this.needsTurnWatched) this.watchTurn();
    try {
      const mustPark = !this.world.enter();
      status.inside = true;
      if (mustPark) this.parkOnEntry();
      words[record + Thread.rootCeiling] = thread.rootLimit;
      words[record + Thread.rootFloor] = thread.rootBase;
      this.resume();
      hasEntered = true;
    } catch (error) {
      words[record + Thread.rootCeiling] = 0;
      words[record + Thread.rootFloor] = ABOVE_ANY_WORD;
      Atomics.store(words, record + Thread.state, State.OUTSIDE);
      throw error;
    } finally {
      // In JavaScriptCore a store to a property needs stack the first time that it runs, so it is not left to the catch.
      status.inside = hasEntered;
    }
    if (words[record + Thread.bufferEnd] !== 0 && status.callbackDepth === 0)
      words[record + Thread.allocLimit] = this.allocLimit;
  }

  private parkOnEntry(): void {
    requireStackRoom();
    this.status.guarded(() => this.pauses.park());
  }

  /** Takes up what may have changed while this thread was stopped or outside. */
  private resume(): void {
    this.types.refresh();
    this.callClientRoots("retract");
    if (this.owedUnwind) this.unwind(...this.owedUnwind);
    this.owedUnwind = undefined;
  }

  private leave(scan: boolean): void {
    const { status, words, record, pauses } = this;
    if (this.header[Header.stop] === Stop.REQUESTED && !pauses.isAdrift)
      status.guarded(() => pauses.noteArrival());
    this.allocLimit = words[record + Thread.allocLimit];
    if (scan) this.callClientRoots("publish");
    pauses.isAdrift = status.inside = false;
    words[record + Thread.allocLimit] = words[record + Thread.rootCeiling] = 0;
    words[record + Thread.rootFloor] = ABOVE_ANY_WORD;
    this.world.leave();
  }

  /** Makes the next allocation take the slow path, even if this thread is outside the heap now. */
  shutInlineAllocation(): void {
    this.allocLimit = 0;
    this.status.shutInlineAllocation();
  }

  private runOwedTask(): void {
    const task = this.afterRun;
    if (!this.status.mayBlock || this.status.closed) return;
    this.afterRun = undefined;
    task?.();
  }

  /** If this fails, the thread has not stopped yet and its roots are still safe. */
  private publishRoots(): void {
    const { clientRoots } = this;
    if (clientRoots) this.status.guarded(() => clientRoots.publish());
  }

  /** For where a failure would lose the client's roots. */
  private callClientRoots(step: "publish" | "retract"): void {
    const { clientRoots, watchdog } = this;
    if (!clientRoots || watchdog.broken) return;
    try {
      this.status.guarded(() => clientRoots[step]());
    } catch (cause) {
      if (step === "retract" && isStackOverflow(cause)) throw cause;
      throw watchdog.breakHeap(`the client's roots callback threw: ${messageOf(cause)}`, cause);
    }
  }
}

function requireSynchronous(fn: unknown, name: string): void {
  if (typeof fn !== "function")
    throw new SgenError("BAD_ARGUMENT", `${name} takes a function, not ${show(fn)}`);
  if ((fn as { [Symbol.toStringTag]?: string })[Symbol.toStringTag] === undefined) return;
  throw new SgenError(
    "BAD_ARGUMENT",
    `${name} cannot take an async function or a generator: it ends when the call returns`,
  );
}
