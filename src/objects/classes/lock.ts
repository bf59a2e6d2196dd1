import { Binding } from "../cell.js";
import { checkCallback, notShared } from "../errors.js";
import type { NotAsync } from "../types.js";
import type { LockCell } from "../views/lock.js";

/** A mutex for the user's own data. It is not re-entrant, and works only once it is stored. */
export class Lock {
  /** Waits for the lock, and holds it while `fn` runs. Throws `THREAD_DIED` if its last holder died with it. */
  hold<T>(fn: () => NotAsync<T>): T {
    return this.#cellFor(fn).hold(fn);
  }

  /** Runs `fn` if the lock is free now, and says whether it did. */
  tryHold<T>(fn: () => NotAsync<T>): boolean {
    return this.#cellFor(fn).tryHold(fn);
  }

  /**
   * If the lock's last holder died with it, takes the lock, runs `fn` to repair the data, and frees it. Says whether
   * it did. If `fn` throws, the lock stays abandoned.
   */
  recover<T>(fn: () => NotAsync<T>): boolean {
    return this.#cellFor(fn).recover(fn);
  }

  #cellFor(fn: unknown): LockCell {
    checkCallback(fn);
    return (Binding.cellOf(this) as LockCell | undefined) ?? notShared("lock");
  }
}
