import { Binding, Cell } from "../cell.js";
import { Lock } from "../classes/lock.js";
import { LOCK } from "../heap/layout.js";

/** How a callback ended: a function that returns its result, or throws its error. */
type Outcome<T> = () => T;

export class LockCell extends Cell {
  createView(): object {
    return Binding.set(new Lock(), this);
  }

  hold<T>(fn: () => T): T {
    return this.change(() => this.host.m.withLock(this.ref, LOCK, () => this.whileHeld(fn)))();
  }

  tryHold(fn: () => unknown): boolean {
    const { m } = this.host;
    return this.change(() => {
      if (!m.tryLock(this.ref, LOCK)) return false;
      const outcome = this.whileHeld(fn);
      m.unlock(this.ref, LOCK);
      outcome();
      return true;
    });
  }

  recover(fn: () => unknown): boolean {
    return this.change(() => this.host.m.recoverLock(this.ref, LOCK, () => this.whileHeld(fn)()));
  }

  /**
   * Runs `fn` outside the heap. It sees what earlier holders wrote, and the next sees what it writes, also to linked
   * objects. An exception would abandon the mutex, so it is kept until the mutex is free.
   */
  private whileHeld<T>(fn: () => T): Outcome<T> {
    const { host } = this;
    const outcome = attempt(() => {
      host.views.dates.refresh();
      host.links?.pullAll();
      return host.m.blocking(() => fn());
    });
    const published = attempt(() => host.links?.publishAll());
    return () => {
      const result = outcome();
      published();
      return result;
    };
  }
}

function attempt<T>(fn: () => T): Outcome<T> {
  try {
    const result = fn();
    return () => result;
  } catch (error) {
    return () => {
      throw error;
    };
  }
}
