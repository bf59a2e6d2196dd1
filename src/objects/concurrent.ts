// The types for many writers. An instance made with `new` is a value to put in a store; its view does the work.

import { badArgument, checkOptions, unsupported } from "./errors.js";

/** A map whose writers seldom wait for each other. Its order is not the order of insertion. */
export class ConcurrentMap<K = unknown, V = unknown> extends Map<K, V> {
  /** Replaces a value atomically, and returns the new one. After a race, `change` is called again. */
  update(key: K, change: (value: V | undefined) => V): V {
    const value = change(this.get(key));
    this.set(key, value);
    return value;
  }

  /** The key's value, which is computed if it is undefined. Threads that race all get the same one. */
  getOrCreate(key: K, create: (key: K) => V): V {
    const value = this.get(key);
    return value === undefined ? this.update(key, () => create(key)) : value;
  }
}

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

function notShared(name: string): never {
  unsupported(`This ${name} is not in a store: put it in one, and use its view`);
}

/** First in, first out, for any number of threads at either end. Its items are never undefined. */
export interface BlockingQueue<T = unknown> {
  /** Waits for room. False on a timeout. Throws `QUEUE_CLOSED` if the queue is closed. */
  put(item: T, options?: WaitOptions): boolean;
  putAsync(item: T, options?: WaitOptions): Promise<boolean>;
  /** Waits for an item. Undefined on a timeout, or once the queue is closed and empty. */
  take(options?: WaitOptions): T | undefined;
  /** Resolves to what `use` makes of the item's view, or without `use` to a copy of the item. */
  takeAsync<R = T>(options?: WaitOptions & { use?: (item: T) => R }): Promise<R | undefined>;
  /** Refuses further items, and wakes all that wait. The items in it can still be taken. */
  close(): void;
  readonly capacity: number;
  readonly closed: boolean;
  readonly size: number;
  /** The items that it holds now, first one first. */
  readonly items: T[];
}

class LocalQueue<T> implements BlockingQueue<T> {
  readonly capacity: number;
  readonly closed: boolean;
  readonly items: T[];

  constructor(options: QueueOptions<T> = {}) {
    checkOptions(options, ["capacity", "items", "closed"]);
    const { capacity = Infinity, items = [], closed = false } = options;
    if (capacity !== Infinity && !(Number.isInteger(capacity) && capacity > 0)) {
      throw badArgument("a capacity that is a whole number from 1 up", capacity);
    }
    if (typeof items?.[Symbol.iterator] !== "function") throw badArgument("items that are iterable", items);
    if (typeof closed !== "boolean") throw badArgument("true or false for closed", closed);
    this.capacity = capacity;
    this.closed = closed;
    this.items = Array.from(items, checkItem);
  }

  get size(): number {
    return this.items.length;
  }

  put(): never {
    notShared("queue");
  }

  putAsync(): never {
    notShared("queue");
  }

  take(): never {
    notShared("queue");
  }

  takeAsync(): never {
    notShared("queue");
  }

  close(): never {
    notShared("queue");
  }
}

export const BlockingQueue: new <T = unknown>(options?: QueueOptions<T>) => BlockingQueue<T> =
  Object.defineProperty(LocalQueue, "name", { value: "BlockingQueue" });

export function checkItem<T>(item: T): T {
  if (item === undefined) throw badArgument("an item for the queue", item);
  return item;
}

/** A mutex. It is not re-entrant. */
export interface Lock {
  /** Waits for the lock, and holds it while `fn` runs. */
  hold<T>(fn: () => T): T;
  /** Runs `fn` if the lock is free now, and says whether it did. */
  tryHold(fn: () => void): boolean;
}

class LocalLock implements Lock {
  hold(): never {
    notShared("lock");
  }

  tryHold(): never {
    notShared("lock");
  }
}

export const Lock: new () => Lock = Object.defineProperty(LocalLock, "name", { value: "Lock" });
