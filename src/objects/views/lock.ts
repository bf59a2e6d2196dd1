// A user's lock is a mutex and a state. The mutex is always taken over from a thread that was cut short, and the state
// says whether that thread was in the user's code, which is the only case that needs a repair.

import { SgenError } from "../../index.js";
import { Binding, Cell } from "../cell.js";
import { Lock } from "../classes/lock.js";
import { LOCK, LOCK_STATE } from "../heap/layout.js";

const SOUND = 0;
const IN_USE = 1;
const ABANDONED = 2;

/** Passing these as arguments takes 4 KiB of the JS stack. */
const PADDING = new Array<number>(512).fill(0);

export class LockCell extends Cell {
  createView(): object {
    return Binding.set(new Lock(), this);
  }

  hold<T>(fn: () => T): T {
    let result: T | undefined;
    if (this.runIf(SOUND, "withLock", () => (result = fn()))) return result as T;
    throw new SgenError(
      "THREAD_DIED",
      "A thread died with this lock. Repair what it guards with lock.recover",
    );
  }

  tryHold(fn: () => unknown): boolean {
    return this.access(() => this.state) === SOUND && this.runIf(SOUND, "tryWithLock", fn);
  }

  /** It does not wait for a live holder of a sound lock, but does for a thread that is finding the lock abandoned. */
  recover(fn: () => unknown): boolean {
    const isAbandoned = this.access(() => this.state) === ABANDONED;
    return this.runIf(ABANDONED, isAbandoned ? "withLock" : "tryWithLock", fn);
  }

  private get state(): number {
    return this.host.m.loadI32(this.ref, LOCK_STATE);
  }

  private set state(state: number) {
    this.host.m.setI32(this.ref, LOCK_STATE, state);
  }

  /** Takes the mutex, and runs `fn` if the lock is in the state `wanted`. Returns whether it did. */
  private runIf(wanted: number, take: "withLock" | "tryWithLock", fn: () => unknown): boolean {
    let hasRun = false;
    const body = (): void => {
      if (this.state !== wanted) return;
      hasRun = true;
      if (wanted === SOUND) this.state = IN_USE;
      try {
        this.synchronized(fn);
        this.state = SOUND;
      } finally {
        // An exception leaves a sound lock sound, and an abandoned one abandoned.
        if (wanted === SOUND) this.state = SOUND;
      }
    };
    const takeOver = (): void => {
      if (this.state === IN_USE) this.state = ABANDONED;
    };
    // A thread with no stack left to step back into the heap after `fn` could not even abandon the mutex.
    Reflect.apply(Boolean, undefined, PADDING);
    this.change(() => this.host.m[take](this.ref, LOCK, body, takeOver));
    return hasRun;
  }

  /** Runs `fn` outside the heap. It sees what earlier holders wrote, and the next sees its writes to linked objects. */
  private synchronized(fn: () => unknown): void {
    const { host } = this;
    host.views.dates.refresh();
    host.links?.pullAll();
    try {
      host.m.blocking(() => fn());
    } catch (error) {
      try {
        host.links?.publishAll();
      } catch {
        // The first error is the one to report.
      }
      throw error;
    }
    host.links?.publishAll();
  }
}
