// A blocking queue: a list, its lock, and one condition variable that is signalled on every change.
//
// A writer signals before it makes its change. Those that it wakes then wait for the lock, so they see the change even
// if the writer dies right after making it.

import { SgenError } from "../../index.js";
import type { Mutator, Ref } from "../../index.js";
import type { Guard } from "./guard.js";
import { LOCK, QUEUE_CAPACITY, QUEUE_CHANGED, QUEUE_CLOSED } from "./layout.js";
import type { Lists } from "./lists.js";
import { ABSENT, NO_WORDS, oneWord } from "./words.js";
import type { Located, Word } from "./words.js";

/** What a thread waits for. */
export type Need = "item" | "room";

/** A writer that dies in the middle of signalling can leave a promise unwoken, so each looks again this often. */
const LONGEST_ASYNC_WAIT_MS = 1000;

/** All its methods are for use inside `run`. */
export class Queues {
  constructor(
    private readonly m: Mutator,
    private readonly lists: Lists,
    private readonly guard: Guard,
  ) {}

  isClosed(queue: Ref): boolean {
    return this.m.loadI32(queue, QUEUE_CLOSED) !== 0;
  }

  /** Returns false if the queue is full. */
  tryPut(queue: Located, item: Located): boolean {
    const outcome = this.guard.write(queue, () => {
      if (this.isClosed(queue.ref)) return "closed";
      if (!this.has(queue.ref, "room")) return "full";
      this.m.signal(queue.ref, QUEUE_CHANGED);
      this.lists.set(queue, this.lists.length(queue.ref), item);
      return "done";
    });
    if (outcome === "closed") throw new SgenError("QUEUE_CLOSED", "The queue is closed to new items");
    return outcome === "done";
  }

  /** Removes the first item if there is one and `accept`, which runs under the lock and may allocate, agrees. */
  tryTake(queue: Located, accept: (item: Word) => boolean): boolean {
    return this.guard.write(queue, () => {
      const item = this.lists.get(queue.ref, 0);
      if (item === ABSENT || !accept(item)) return false;
      this.m.signal(queue.ref, QUEUE_CHANGED);
      this.lists.splice(queue, 0, 1, NO_WORDS);
      return true;
    });
  }

  /** Undoes a take, even if the queue has been filled or closed since. The list keeps a few places free for this. */
  putBack(queue: Located, item: Located): void {
    this.guard.write(queue, () => {
      this.m.signal(queue.ref, QUEUE_CHANGED);
      this.lists.splice(queue, 0, 0, oneWord(item));
    });
  }

  /** Whether the queue is closed and empty. */
  isDrained(queue: Located): boolean {
    return this.isClosed(queue.ref) && this.lists.read(queue, 0) === ABSENT;
  }

  close(queue: Located): void {
    this.guard.write(queue, () => {
      this.m.signal(queue.ref, QUEUE_CHANGED);
      this.m.storeI32(queue.ref, QUEUE_CLOSED, 1);
    });
  }

  /** Returns when it is worth trying again, or at the timeout. */
  wait(queue: Located, need: Need, timeoutMs: number): void {
    try {
      this.guard.exclude(queue, () => {
        if (this.mustWait(queue.ref, need)) this.m.wait(queue.ref, QUEUE_CHANGED, LOCK, timeoutMs);
      });
    } catch (error) {
      // A writer died with the lock while this thread slept. The next try repairs the queue.
      if (!(error instanceof SgenError) || error.code !== "THREAD_DIED") throw error;
    }
  }

  waitAsync(queue: Located, need: Need, timeoutMs: number): Promise<unknown> | undefined {
    return this.guard.exclude(queue, () => {
      if (!this.mustWait(queue.ref, need)) return undefined;
      return this.m.waitAsync(queue.ref, QUEUE_CHANGED, Math.min(timeoutMs, LONGEST_ASYNC_WAIT_MS));
    });
  }

  private mustWait(queue: Ref, need: Need): boolean {
    return !this.isClosed(queue) && !this.has(queue, need);
  }

  private has(queue: Ref, need: Need): boolean {
    const size = this.lists.length(queue);
    return need === "item" ? size > 0 : size < this.m.getF64(queue, QUEUE_CAPACITY);
  }
}
