import { Binding, INSPECT } from "../cell.js";
import { badArgument, checkCallback, checkLimit, checkOptions, notShared } from "../errors.js";
import type { NotAsync, Pending } from "../types.js";
import type { QueueCell } from "../views/queue.js";

export interface WaitOptions {
  /** How long to wait, in milliseconds. The default is for ever, and 0 does not wait. */
  timeoutMs?: number;
}

export interface QueueOptions<T> {
  /** `put` waits while the queue has this many items. The default is no limit. */
  capacity?: number;
  items?: Iterable<T>;
  closed?: boolean;
}

/** What a queue holds while it is not a view. */
export interface QueueState<T = unknown> {
  capacity: number;
  closed: boolean;
  items: T[];
}

function checkItem<T>(item: T): T {
  if (item === undefined) throw badArgument("an item for the queue", item);
  return item;
}

function timeoutOf(options: WaitOptions = {}, known = ["timeoutMs"]): number {
  checkOptions(options, known);
  const { timeoutMs = Infinity } = options;
  if (typeof timeoutMs === "number" && timeoutMs >= 0) return timeoutMs;
  throw badArgument("a timeoutMs from 0 up", timeoutMs);
}

/**
 * First in, first out, for any number of threads at either end. Its items are never undefined.
 *
 * One that is made with `new` only holds its items until it is stored. Its views are instances of this class too.
 */
export class BlockingQueue<T = unknown> {
  declare readonly capacity: number;
  declare readonly closed: boolean;
  /** The items that it holds now, first one first. */
  declare readonly items: T[];
  readonly #state: QueueState<T>;

  /** They are each instance's own, so that comparisons and clones see them. */
  static readonly #properties = (["capacity", "closed", "items"] as const).map((name) => {
    function get(this: BlockingQueue): unknown {
      return (this.#cell ?? this.#state)[name];
    }
    return [name, { get, enumerable: true }] as const;
  });

  constructor(options: QueueOptions<T> = {}) {
    checkOptions(options, ["capacity", "items", "closed"]);
    const { capacity = Infinity, items = [], closed = false } = options;
    checkLimit("capacity", capacity);
    if (typeof items?.[Symbol.iterator] !== "function") throw badArgument("items that are iterable", items);
    if (typeof closed !== "boolean") throw badArgument("true or false for closed", closed);
    this.#state = { capacity, closed, items: [...items].map(checkItem) };
    for (const [name, descriptor] of BlockingQueue.#properties) Object.defineProperty(this, name, descriptor);
  }

  /** @internal */
  static stateOf(queue: BlockingQueue): QueueState {
    return queue.#state;
  }

  get size(): number {
    return this.#cell?.size ?? this.#state.items.length;
  }

  /** Waits for room. False on a timeout. Throws `QUEUE_CLOSED` if the queue is closed. */
  put(item: T, options?: WaitOptions): boolean {
    return this.#shared.put(checkItem(item), timeoutOf(options));
  }

  putAsync(item: T, options?: WaitOptions): Pending<boolean> {
    return this.#shared.putAsync(checkItem(item), timeoutOf(options)) as Pending<boolean>;
  }

  /** Waits for an item. Undefined on a timeout, or once the queue is closed and empty. */
  take(options?: WaitOptions): T | undefined {
    return this.#shared.take(timeoutOf(options)) as T | undefined;
  }

  /**
   * Resolves to what `use` makes of the item's view, or without `use` to a copy of the item. If that throws, the
   * item stays first in the queue.
   */
  takeAsync<R = T>(options?: WaitOptions & { use?: (item: T) => NotAsync<R> }): Pending<R | undefined> {
    const timeoutMs = timeoutOf(options, ["timeoutMs", "use"]);
    const use = options?.use as ((item: unknown) => R) | undefined;
    if (use !== undefined) checkCallback(use);
    return this.#shared.takeAsync(timeoutMs, use) as Pending<R | undefined>;
  }

  /**
   * Hands `fn` one item after another, each in a scope of its own, until the queue is closed and empty or a wait
   * times out. Returns how many. If `fn` throws, its item stays first in the queue.
   */
  consume<R>(fn: (item: T) => NotAsync<R>, options?: WaitOptions): number {
    checkCallback(fn);
    return this.#shared.consume(fn as (item: unknown) => R, timeoutOf(options));
  }

  /** Does what `consume` does, but lets the thread's event loop run while it waits. */
  consumeAsync<R>(fn: (item: T) => NotAsync<R>, options?: WaitOptions): Pending<number> {
    checkCallback(fn);
    return this.#shared.consumeAsync(fn as (item: unknown) => R, timeoutOf(options)) as Pending<number>;
  }

  /** Refuses further items, and wakes all that wait. The items in it can still be taken. */
  close(): void {
    this.#shared.close();
  }

  /** @internal */
  [INSPECT](
    depth: number | null,
    options: object,
    inspect: (value: unknown, options: object) => string,
  ): unknown {
    return this.#cell?.inspect(depth) ?? `BlockingQueue ${inspect(this.#state, { ...options, depth })}`;
  }

  get #cell(): QueueCell | undefined {
    return Binding.cellOf(this) as QueueCell | undefined;
  }

  get #shared(): QueueCell {
    return this.#cell ?? notShared("queue");
  }
}
