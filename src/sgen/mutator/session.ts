import type { Ref } from "../../client/types.js";
import { SgenError, messageOf, show } from "../../platform/errors.js";
import { requireHeadroom, Room } from "../../platform/headroom.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { ClientRoots } from "../roots/client-roots.js";
import type { ThreadState } from "../roots/thread-state.js";

// What the inline paths compare against. They are this thread's alone, and shut whenever it may not allocate or
// push, so that those paths need no other test.
export const ALLOC_LIMIT = 0;
export const ROOT_CEILING = 1;
export const ROOT_FLOOR = 2;
const ABOVE_ANY_WORD = 2 ** 30;

/** Where this thread stands: outside the heap or inside, in a critical region, or in a callback. */
export class Session {
  readonly limits = new Uint32Array(new ArrayBuffer(128));
  /** Inside `run`, and not in a blocking section of it. */
  inside = false;
  criticalDepth = 0;
  closed = false;
  /** Called when the outermost critical region ends. */
  afterCritical: (() => void) | undefined;
  /** Throws if a root that the client reports is no live object. */
  checkRoot: ((ref: Ref) => void) | undefined;
  /** Nested callbacks and listeners, during which the heap may be half collected. */
  private guards = 0;
  private blockingDepth = 0;
  private readonly clientRoots =
    this.core.client.roots && new ClientRoots(this.core, this.thread, (ref) => this.checkRoot?.(ref));
  private readonly allocatesInline = !this.core.config.checked && this.core.config.debug.collectEvery === 0;

  constructor(
    private readonly core: Core,
    private readonly thread: ThreadState,
  ) {
    this.limits[ROOT_FLOOR] = ABOVE_ANY_WORD;
  }

  get inCallback(): boolean {
    return this.guards > 0;
  }

  /** Inside `run`, even if in a blocking section of it. */
  get isBusy(): boolean {
    return this.inside || this.blockingDepth > 0;
  }

  run<T>(fn: () => T): T {
    requireSynchronous(fn, "run");
    if (this.inside) return this.scope(fn);
    // A thread that could enter but not leave would hold up every other.
    requireHeadroom(Room.CALL);
    this.enter();
    try {
      return this.scope(fn);
    } finally {
      if (!this.closed) this.leave(true);
    }
  }

  critical<T>(fn: () => T): T {
    requireSynchronous(fn, "critical");
    if (!this.inside) return this.run(() => this.critical(fn));
    requireHeadroom(Room.ANYTHING);
    this.core.registry.addFragile(1);
    this.criticalDepth++;
    try {
      return fn();
    } finally {
      this.criticalDepth--;
      this.core.registry.addFragile(-1);
      if (this.criticalDepth === 0 && this.guards === 0) {
        this.poll();
        this.afterCritical?.();
      }
    }
  }

  blocking<T>(fn: () => T, scan = true): T {
    requireSynchronous(fn, "blocking");
    this.requireMayBlock("block");
    const { thread } = this;
    if (!this.inside) return fn();
    if (!scan && (thread.rootTop > thread.rootBase || thread.frameWords > 0)) {
      throw new SgenError("BAD_REQUEST", "A thread that has roots on its stacks cannot opt out of scanning");
    }
    requireHeadroom();
    if (scan) this.publishRoots();
    this.blockingDepth++;
    const { steps } = this;
    this.steps = 0;
    try {
      this.leave(false);
      return fn();
    } finally {
      this.blockingDepth--;
      this.steps = steps;
      if (!this.closed && !this.inside) this.enter();
    }
  }

  private steps = 0;

  stepIn(): void {
    if (this.inside) this.steps++;
    else this.enter();
  }

  stepOut(): void {
    if (this.steps > 0) this.steps--;
    else this.leave(true);
  }

  suspending<T>(fn: () => T): T {
    requireSynchronous(fn, "suspendCollection");
    requireHeadroom(Room.CALL);
    this.thread.addSuspensions(1);
    try {
      return fn();
    } finally {
      if (!this.closed) this.thread.addSuspensions(-1);
    }
  }

  /** Leaves every `run` at once, for a thread that is exiting from inside one. */
  abandon(): void {
    this.criticalDepth = this.guards = 0;
    if (this.inside) this.leave(true);
  }

  /** A safepoint. */
  poll(): void {
    const { world } = this.core;
    if (!world.stopSeen || !this.inside || this.criticalDepth > 0 || this.guards > 0) return;
    requireHeadroom();
    this.stopped(() => world.park());
  }

  /** Runs `task`, during which objects may move, with this thread's roots where a collector finds them. */
  stopped<T>(task: () => T): T {
    this.publishRoots();
    try {
      return this.guarded(task);
    } finally {
      this.callClientRoots("retract");
    }
  }

  guarded<T>(callback: () => T): T {
    this.shutInlineAllocation();
    this.guards++;
    try {
      return callback();
    } finally {
      this.guards--;
      if (this.guards === 0) this.arm();
    }
  }

  shutInlineAllocation(): void {
    this.limits[ALLOC_LIMIT] = 0;
  }

  /** Opens or shuts the inline paths, to suit the state that this thread is now in. */
  arm(): void {
    const { limits, thread } = this;
    const inside = this.inside && !this.closed;
    const inline =
      inside && this.guards === 0 && this.allocatesInline && !this.core.events.hub.wants(Ev.allocNursery);
    limits[ALLOC_LIMIT] = inline ? thread.bufferEnd : 0;
    limits[ROOT_CEILING] = inside ? thread.rootLimit : 0;
    limits[ROOT_FLOOR] = inside ? thread.rootBase : ABOVE_ANY_WORD;
  }

  requireOpen(): void {
    if (this.closed) throw new SgenError("HEAP_CLOSED", "The heap has been closed on this thread");
  }

  requireInside(action: string): void {
    if (this.inside && !this.closed) return;
    this.requireOpen();
    throw new SgenError(
      "OUTSIDE_RUN",
      `Cannot ${action} outside run: wrap the code in mutator.run(() => ...)`,
    );
  }

  requireNotInCallback(action: string): void {
    this.requireOpen();
    if (this.guards === 0) return;
    throw new SgenError("IN_CALLBACK", `Cannot ${action} from a probe listener or a collector's callback`);
  }

  requireMayBlock(action: string): void {
    this.requireNotInCallback(action);
    if (this.criticalDepth > 0)
      throw new SgenError("CRITICAL_REGION", `Cannot ${action} inside a critical region`);
  }

  private scope<T>(fn: () => T): T {
    const { thread } = this;
    const { rootTop, frameWords } = thread;
    try {
      return fn();
    } finally {
      if (!this.closed) {
        thread.popTo(rootTop);
        if (thread.frameWords > frameWords) thread.resizeFrames(frameWords);
      }
    }
  }

  private enter(): void {
    this.requireOpen();
    try {
      this.core.world.enter();
      this.inside = true;
      this.arm();
      this.callClientRoots("retract");
    } catch (error) {
      this.leave(false);
      throw error;
    }
  }

  private leave(scan: boolean): void {
    try {
      if (scan) this.callClientRoots("publish");
    } finally {
      this.inside = false;
      this.limits[ALLOC_LIMIT] = this.limits[ROOT_CEILING] = 0;
      this.limits[ROOT_FLOOR] = ABOVE_ANY_WORD;
      this.core.world.leave();
    }
  }

  /** If this fails, the thread has not stopped yet and its roots are still safe. */
  private publishRoots(): void {
    const { clientRoots } = this;
    if (clientRoots) this.guarded(() => clientRoots.publish());
  }

  /** For where a failure would lose the client's roots. */
  private callClientRoots(step: "publish" | "retract"): void {
    const { clientRoots, core } = this;
    if (!clientRoots || core.watchdog.broken) return;
    try {
      this.guarded(() => clientRoots[step]());
    } catch (cause) {
      throw core.watchdog.breakHeap(`the client's roots callback threw: ${messageOf(cause)}`, cause);
    }
  }
}

function requireSynchronous(fn: unknown, name: string): void {
  if (typeof fn !== "function")
    throw new SgenError("BAD_ARGUMENT", `${name} takes a function, not ${show(fn)}`);
  const kind: unknown = (fn as { [Symbol.toStringTag]?: string })[Symbol.toStringTag];
  if (kind === undefined) return;
  throw new SgenError(
    "BAD_ARGUMENT",
    `${name} cannot take an async function or a generator: it ends when the call returns`,
  );
}
