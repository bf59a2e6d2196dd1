// The operations of a queue's view. Each is a try that does not wait, repeated until it works or the time is up.

import type { Handle } from "../../index.js";
import { Binding, Cell } from "../cell.js";
import { BlockingQueue } from "../classes/queue.js";
import { QUEUE_CAPACITY } from "../heap/layout.js";
import type { Need } from "../heap/queues.js";
import { ABSENT, locate } from "../heap/words.js";
import type { Located } from "../heap/words.js";

const NOT_YET: unique symbol = Symbol("not yet");
/** A consumer that never has to wait lets the event loop run this often. */
const TURN_MS = 10;

type Use<R> = (item: unknown) => R;
/** Tries an operation once, without waiting. It is called inside `run`. */
type Attempt<T> = (queue: Located, item: Located) => T | typeof NOT_YET;

export class QueueCell extends Cell {
  createView(): object {
    return Binding.set(new BlockingQueue(), this);
  }

  get capacity(): number {
    return this.access((ref) => this.host.m.getF64(ref, QUEUE_CAPACITY));
  }

  get closed(): boolean {
    return this.access((ref) => this.host.model.queues.isClosed(ref));
  }

  get size(): number {
    const { guard, lists } = this.host.model;
    return this.access(() => guard.read([this], () => lists.length(this.ref)));
  }

  get items(): unknown[] {
    return this.access((ref) => (this.host.copyShallow(ref) as BlockingQueue).items);
  }

  close(): void {
    this.change(() => this.host.model.queues.close(this));
  }

  put(item: unknown, timeoutMs: number): boolean {
    return this.change(() => this.repeat("room", timeoutMs, this.tryPut, this.encodeItem(item))) ?? false;
  }

  putAsync(item: unknown, timeoutMs: number): Promise<boolean> {
    return this.change(() => this.repeatAsync("room", timeoutMs, this.tryPut, this.encodeItem(item))).then(
      Boolean,
    );
  }

  take(timeoutMs: number): unknown {
    const { host } = this;
    return this.change(() =>
      this.repeat("item", timeoutMs, (queue) => {
        let item: unknown;
        // A view may need memory, so it is made while a failure still changes nothing.
        const isTaken = host.model.queues.tryTake(queue, (word) => ((item = host.decodeAsIs(word)), true));
        host.views.dates.refresh();
        return isTaken ? item : this.nothingTaken(queue);
      }),
    );
  }

  takeAsync<R>(timeoutMs: number, use: Use<R> | undefined): Promise<unknown> {
    const attempt: Attempt<unknown> = (queue) => (use ? this.tryUse(queue, use) : this.tryCopy(queue));
    return this.change(() => this.repeatAsync("item", timeoutMs, attempt));
  }

  consume(fn: Use<unknown>, timeoutMs: number): number {
    const attempt: Attempt<true | undefined> = (queue) =>
      this.tryUse(queue, (item) => (fn(item), true as const));
    let count = 0;
    while (this.change(() => this.repeat("item", timeoutMs, attempt))) count++;
    return count;
  }

  consumeAsync(fn: Use<unknown>, timeoutMs: number): Promise<number> {
    const { host } = this;
    const attempt: Attempt<true | undefined> = (queue) =>
      this.tryUse(queue, (item) => (fn(item), true as const));
    const loop = async (handle: Handle): Promise<number> => {
      const queue = locate(() => host.model.held(handle));
      const next = (): Promise<unknown> => this.repeatAsync("item", timeoutMs, attempt, undefined, queue);
      try {
        let count = 0;
        for (let turn = performance.now(); await next(); count++) {
          if (performance.now() - turn < TURN_MS) continue;
          await new Promise((resolve) => setTimeout(resolve));
          turn = performance.now();
        }
        return count;
      } finally {
        host.model.release(handle);
      }
    };
    return loop(this.change(() => host.model.hold(this)));
  }

  /** The thread that takes the item must find it as it is now. */
  private encodeItem(item: unknown): Located {
    const { host } = this;
    const isLinked = host.links !== undefined;
    const stored = host.encode(item);
    if (isLinked) host.links?.publishFrom([item]);
    return stored;
  }

  private readonly tryPut: Attempt<true> = (queue, item) =>
    this.host.model.queues.tryPut(queue, item) || NOT_YET;

  /** Hands the first item to `use`, in a scope of its own. */
  private tryUse<R>(queue: Located, use: Use<R>): R | undefined | typeof NOT_YET {
    const { host } = this;
    const { model, m } = host;
    const taken = model.root(ABSENT);
    const open = (): unknown => {
      let item: unknown;
      const isTaken = model.queues.tryTake(queue, (word) => {
        taken.ref = word;
        item = host.decodeAsIs(word);
        return true;
      });
      host.views.dates.refresh();
      return isTaken ? item : this.nothingTaken(queue);
    };
    return host.scope(open, (item) => {
      if (item === undefined || item === NOT_YET) return item as undefined | typeof NOT_YET;
      try {
        return use(item);
      } catch (error) {
        m.run(() => model.queues.putBack(queue, taken));
        throw error;
      }
    });
  }

  /** The copy is made without the lock and before the item is removed, so it delays nobody and a failure loses nothing. */
  private tryCopy(queue: Located): unknown {
    const { host } = this;
    const { lists, queues } = host.model;
    const first = host.model.root(ABSENT);
    while ((first.ref = lists.read(queue, 0)) !== ABSENT) {
      const copy = host.copyOut(first.ref);
      if (queues.tryTake(queue, (word) => host.m.same(word, first.ref))) return copy;
    }
    return this.nothingTaken(queue);
  }

  private nothingTaken(queue: Located): undefined | typeof NOT_YET {
    return this.host.model.queues.isDrained(queue) ? undefined : NOT_YET;
  }

  /** Repeats `attempt` until it works, or returns undefined on a timeout. Call it inside `run`. */
  private repeat<T>(need: Need, timeoutMs: number, attempt: Attempt<T>, item: Located = this): T | undefined {
    const { m, queues } = this.host.model;
    for (let deadline; ;) {
      const result = m.run(() => attempt(this, item));
      if (result !== NOT_YET) return result;
      const remaining = (deadline ??= performance.now() + timeoutMs) - performance.now();
      if (remaining <= 0) return undefined;
      queues.wait(this, need, remaining);
    }
  }

  /** The first try is made at once. Later ones outlive the view's scope, so they find their objects by handles. */
  private async repeatAsync<T>(
    need: Need,
    timeoutMs: number,
    attempt: Attempt<T>,
    item?: Located,
    queue: Located = this,
  ): Promise<T | undefined> {
    const { model, m } = this.host;
    const deadline = performance.now() + timeoutMs;
    const handles: Handle[] = [];
    const keep = (value: Located): Located => {
      const handle = model.hold(value);
      handles.push(handle);
      return locate(() => model.held(handle));
    };
    try {
      for (;;) {
        const result = m.run(() => attempt(queue, item ?? queue));
        if (result !== NOT_YET) return result;
        const remaining = deadline - performance.now();
        if (remaining <= 0) return undefined;
        await m.run(() => {
          // Handles need memory, so only a call that waits has them.
          if (handles.length === 0) [queue, item] = [keep(queue), item && keep(item)];
          return model.queues.waitAsync(queue, need, remaining);
        });
      }
    } finally {
      for (const handle of handles) model.release(handle);
    }
  }
}
