import { Thread } from "../abi/heap-records.js";
import { SgenError } from "../platform/errors.js";
import type { Registry } from "./registry.js";

/** What this thread is in the middle of, and so what it may not do. */
export class ThreadStatus {
  /** It may touch the heap: it is inside `run`, and not in a blocking section of it. */
  inside = false;
  closed = false;
  criticalDepth = 0;
  /** Nested callbacks and listeners, during which the heap may be half collected. */
  callbackDepth = 0;
  private readonly words = this.registry.words;
  private readonly allocLimit = this.registry.record + Thread.allocLimit;

  constructor(private readonly registry: Registry) {}

  get inCallback(): boolean {
    return this.callbackDepth > 0;
  }

  get mayBlock(): boolean {
    return this.callbackDepth === 0 && this.criticalDepth === 0;
  }

  /** Runs code that may read and write objects, but not allocate, collect or block. */
  guarded<T>(callback: () => T): T {
    this.shutInlineAllocation();
    this.callbackDepth++;
    try {
      return callback();
    } finally {
      this.callbackDepth--;
    }
  }

  /** Sends the next allocation down the slow path, which opens the inline one again if it may. */
  shutInlineAllocation(): void {
    if (!this.closed) this.words[this.allocLimit] = 0;
  }

  requireOpen(): void {
    if (this.closed) throw new SgenError("HEAP_CLOSED", "The heap has been closed on this thread");
  }

  requireInside(action: string): void {
    if (this.inside) return;
    this.requireOpen();
    throw new SgenError(
      "OUTSIDE_RUN",
      `Cannot ${action} outside run: wrap the code in mutator.run(() => ...)`,
    );
  }

  requireNotInCallback(action: string): void {
    this.requireOpen();
    if (this.callbackDepth === 0) return;
    throw new SgenError("IN_CALLBACK", `Cannot ${action} from a probe listener or a collector's callback`);
  }

  requireMayBlock(action: string): void {
    this.requireNotInCallback(action);
    if (this.criticalDepth > 0)
      throw new SgenError("CRITICAL_REGION", `Cannot ${action} inside a critical region`);
  }
}
