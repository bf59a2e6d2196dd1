// What the collector needs from the log. One writer serves one thread; all its shared state is in `region`.

import type { Region } from "../abi/geometry.js";
import type { ErrorReporter } from "../platform/errors.js";
import type { EventSpec } from "./events.js";

export type LogLevel = "light" | "full";

/** Receives a log's bytes, on the thread that made the heap. `bytes` is the sink's to keep. */
export interface LogSink {
  write(bytes: Uint8Array): void;
  close?(): void;
}

export type LogTarget =
  | {
      readonly level: LogLevel;
      readonly path: string;
      /** Bytes in a file before it rotates. */ readonly limit?: number;
    }
  | { readonly level: LogLevel; readonly sink: LogSink };

/** What a log's header says about its heap. */
export interface HeapInfo {
  /** Every collector option in effect, in `params` syntax. */
  readonly params: string;
  /** Addresses in [nurseryStart, nurseryEnd) are young, and those in [nurseryEnd, heapEnd) are old. */
  readonly nurseryStart: number;
  readonly nurseryEnd: number;
  readonly heapEnd: number;
  readonly cardSize: number;
  /** Nothing moves, and an object is young until it survives a collection. */
  readonly sticky: boolean;
  /** It has no write barrier, and no minors. */
  readonly barrierFree?: boolean;
  /** For a log that did not begin with its heap: when it begins, on the clock of its timestamps. */
  readonly logStart?: number;
  /** When the heap was made, in milliseconds since 1970. */
  readonly startTime: number;
}

/** What the log and the probes know about the thread that they serve. */
export interface ThreadHost {
  readonly buffer: ArrayBufferLike;
  /** Zero when the heap is made. Only touched pages cost memory. */
  readonly region: Region;
  /** This thread's index below `MAX_THREADS`. It is reused after the thread has gone. */
  readonly slot: number;
  /** This thread's number in events. It counts from 1 and is never reused. */
  readonly threadId: number;
  /** Nanoseconds since the heap was made, on a clock that all threads share. */
  now(): number;
  /** Runs `task` under this region's lock, which is not re-entrant. */
  locked<T>(task: () => T): T;
  readonly report: ErrorReporter;
}

export interface LogWriter {
  /** The highest level of any of the heap's logs. It never changes. */
  readonly level: LogLevel;
  /** Appends an event to this thread's buffer, and writes the buffer out when it is full. */
  write(event: EventSpec, values: readonly (number | string)[]): void;

  // The hottest events, specialised by hand. Each means the same as `write`.
  allocNursery(address: number, size: number, type: number): void;
  store(object: number, offset: number, value: number): void;
  rootPush(value: number): void;
  rootPop(count: number): void;

  /** Writes out this thread's buffer, so that it precedes whatever any thread logs later. */
  flush(): void;
  /** Writes out the buffer of a thread that is stopped or dead. */
  drain(slot: number): void;
  /** Begins an epoch, which is odd while the world is stopped. Every other thread's buffer has been drained. */
  nextEpoch(isStopped: boolean): void;
  /** A writer to the same logs, for another thread's events. */
  forThread(host: ThreadHost): LogWriter;
  /** Lets go of this thread's files, for a log that has ended. */
  release(): void;
  /** Flushes and releases this thread's files. The heap's last thread also writes the end marker. */
  close(last: boolean): void;
}
