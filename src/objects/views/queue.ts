// A blocking queue: a list, its lock, and one condition variable that is signalled on every change.

import { SgenError } from "../../index.js";
import type { Handle } from "../../index.js";
import { Cell, receiverCell } from "../cell.js";
import type { Host } from "../cell.js";
import { BlockingQueue, checkItem } from "../concurrent.js";
import type { WaitOptions } from "../concurrent.js";
import { badArgument, checkCallback, checkOptions } from "../errors.js";
import { requireRoomToWrite } from "../heap/headroom.js";
import { LOCK, QUEUE_CAPACITY, QUEUE_CHANGED, QUEUE_CLOSED } from "../heap/layout.js";
import type { Model } from "../heap/model.js";
import { locate } from "../heap/words.js";
import type { Located } from "../heap/words.js";
import { ClassView, imitate } from "./class-view.js";

const NOT_YET: unique symbol = Symbol("not yet");

/** One try at an operation, under the queue's lock. `item` is the word that goes in. */
type Attempt<T> = (queue: Located, item: Located) => T | typeof NOT_YET;

function deadlineOf(options: WaitOptions = {}, known = ["timeoutMs"]): number {
  checkOptions(options, known);
  const { timeoutMs = Infinity } = options;
  if (typeof timeoutMs !== "number" || !(timeoutMs >= 0))
    throw badArgument("a timeoutMs from 0 up", timeoutMs);
  return performance.now() + timeoutMs;
}

/** A timeout as the mutator's waits take it. */
function timeoutOf(remaining: number): number | undefined {
  return remaining === Infinity ? undefined : remaining;
}

function tryPut({ m, lists }: Model, queue: Located, item: Located): true | typeof NOT_YET {
  if (m.getI32(queue.ref, QUEUE_CLOSED))
    throw new SgenError("QUEUE_CLOSED", "The queue is closed to new items");
  const size = lists.length(queue.ref);
  if (size >= m.getF64(queue.ref, QUEUE_CAPACITY)) return NOT_YET;
  lists.set(queue, size, item);
  m.signal(queue.ref, QUEUE_CHANGED);
  return true;
}

function tryTake(host: Host, queue: Located, form: "view" | "copy"): unknown {
  const { m, lists } = host.model;
  if (lists.length(queue.ref) === 0) return m.getI32(queue.ref, QUEUE_CLOSED) ? undefined : NOT_YET;
  // Either may need memory, so it comes first: once the lock is free, an item may have no place to go back to.
  const word = lists.get(queue.ref, 0);
  const item = form === "view" ? host.decode(word) : host.copyOut(word);
  lists.splice(queue, 0, 1, []);
  m.signal(queue.ref, QUEUE_CHANGED);
  return item;
}

export class QueueCell extends Cell {
  createView(): object {
    return new QueueView(this);
  }

  /** Undefined on a timeout. */
  repeat<T>(attempt: Attempt<T>, item: unknown, deadline: number): T | undefined {
    const { model } = this.host;
    let result = NOT_YET as T | typeof NOT_YET;
    this.change(() => {
      const word = this.host.encode(item);
      model.locked(this, () => {
        while ((result = attempt(this, word)) === NOT_YET) {
          const remaining = deadline - performance.now();
          if (remaining <= 0) return;
          model.m.wait(this.ref, QUEUE_CHANGED, LOCK, timeoutOf(remaining));
        }
      });
    });
    return result === NOT_YET ? undefined : result;
  }

  /** Outlives the view's scope: each try has a scope of its own, in which `finish` gets the result. */
  repeatAsync<T, R>(
    attempt: Attempt<T>,
    item: unknown,
    deadline: number,
    finish: (result?: T) => R,
  ): Promise<R> {
    const { host } = this;
    const { model } = host;
    const { m } = model;
    requireRoomToWrite();
    const handles: Handle[] = [];
    const keep = (value: Located): Located => {
      const handle = model.hold(value);
      handles.push(handle);
      return locate(() => model.held(handle));
    };

    const run = async (queue: Located, word: Located): Promise<R> => {
      const step = (): { wait: Promise<boolean> } | { done: R } => {
        let wait: Promise<boolean> | undefined;
        const result = model.locked(queue, () => {
          const outcome = attempt(queue, word);
          if (outcome !== NOT_YET) return outcome;
          const remaining = deadline - performance.now();
          if (remaining <= 0) return undefined;
          // Handles need memory, so only a call that waits has them.
          if (handles.length === 0) [queue, word] = [keep(queue), keep(word)];
          wait = m.waitAsync(queue.ref, QUEUE_CHANGED, timeoutOf(remaining));
          return undefined;
        });
        return wait ? { wait } : { done: finish(result) };
      };
      try {
        for (;;) {
          const state = host.enter(step);
          if ("done" in state) return state.done;
          await state.wait;
        }
      } finally {
        for (const handle of handles) model.release(handle);
      }
    };
    return this.change(() => run(this, host.encode(item)));
  }
}

class QueueView extends ClassView<QueueCell> implements BlockingQueue {
  get capacity(): number {
    const cell = receiverCell(this, QueueCell);
    return cell.host.model.m.getF64(cell.poll(), QUEUE_CAPACITY);
  }

  get closed(): boolean {
    const cell = receiverCell(this, QueueCell);
    return cell.host.model.m.loadI32(cell.poll(), QUEUE_CLOSED) !== 0;
  }

  get size(): number {
    const cell = receiverCell(this, QueueCell);
    return cell.host.model.lists.length(cell.poll());
  }

  get items(): unknown[] {
    const cell = receiverCell(this, QueueCell);
    const { host } = cell;
    const read = (): unknown[] =>
      Array.from({ length: this.size }, (_, i) => host.decode(host.model.lists.get(cell.ref, i)));
    return host.model.m.isFrozen(cell.poll()) ? read() : host.model.locked(cell, read);
  }

  put(item: unknown, options?: WaitOptions): boolean {
    const cell = receiverCell(this, QueueCell);
    return (
      cell.repeat(tryPut.bind(undefined, cell.host.model), checkItem(item), deadlineOf(options)) === true
    );
  }

  putAsync(item: unknown, options?: WaitOptions): Promise<boolean> {
    const cell = receiverCell(this, QueueCell);
    return cell.repeatAsync(
      tryPut.bind(undefined, cell.host.model),
      checkItem(item),
      deadlineOf(options),
      Boolean,
    );
  }

  take(options?: WaitOptions): unknown {
    const cell = receiverCell(this, QueueCell);
    return cell.repeat((queue) => tryTake(cell.host, queue, "view"), undefined, deadlineOf(options));
  }

  takeAsync<R>(options?: WaitOptions & { use?: (item: unknown) => R }): Promise<R | undefined> {
    const cell = receiverCell(this, QueueCell);
    const { host } = cell;
    const deadline = deadlineOf(options, ["timeoutMs", "use"]);
    const use = options?.use;
    if (use !== undefined) checkCallback(use);
    const finish = (item: unknown): R | undefined =>
      use && item !== undefined ? use(item) : (item as R | undefined);
    return cell.repeatAsync(
      (queue) => tryTake(host, queue, use ? "view" : "copy"),
      undefined,
      deadline,
      finish,
    );
  }

  close(): void {
    const cell = receiverCell(this, QueueCell);
    const { model } = cell.host;
    cell.poll();
    model.locked(cell, () => {
      model.m.storeI32(cell.ref, QUEUE_CLOSED, 1);
      model.m.signal(cell.ref, QUEUE_CHANGED);
    });
  }
}

imitate(QueueView, BlockingQueue);
