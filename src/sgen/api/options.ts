import type { Client } from "../../client/client.js";
import type { ValueEncoding } from "../../client/types.js";
import type { ErrorReporter } from "../../platform/errors.js";
import type { LogLevel, LogSink } from "../../protocol/log-writer.js";

/** Bytes, or text such as `"4m"`, `"4MB"` or `"4MiB"`. */
export type Size = number | string;

export type MajorKind = "marksweep" | "marksweep-conc" | "marksweep-conc-par";
export type MinorKind = "simple" | "simple-par" | "split" | "sticky" | "none";

export type LogOptions =
  | { path: string; level?: LogLevel; /** Rotates through `path.0`, `path.1`…, keeping two. */ limit?: Size }
  | { sink: LogSink; level?: LogLevel };

/** Stress and self-checks. They combine. */
export interface DebugOptions {
  /** Collects before every nth allocation. */
  collectEvery?: number;
  /** Verifies the whole heap before and after each collection. */
  verify?: boolean;
  /** Fills freed memory with 0xdb. */
  poison?: boolean;
  /** Checks before each minor that every old-to-young slot is remembered. */
  checkRemset?: boolean;
  /** Checks each major's marks against a second, stop-the-world trace. */
  checkMarks?: boolean;
  /** Refuses a store that lets an object outside a domain keep one of its objects. It implies `checked`. */
  checkDomains?: boolean;
  /** Makes threads sleep at random, from this seed, at each handshake. */
  yieldSeed?: number;
}

/** What each thread supplies for itself. */
export interface ThreadOptions {
  client?: Client;
  /** Hears of a finalizer or listener that threw, or a log that failed. The default prints a warning. */
  onError?: ErrorReporter;
  /** Milliseconds, for the time heuristics of `collect`. */
  clock?: () => number;
  /** What errors, statistics and logs call this thread. The default is its worker's name, where the host tells that. */
  name?: string;
}

export interface HeapOptions extends ThreadOptions {
  /** The hard limit on nursery, blocks and LOS together. */
  maxHeapSize?: Size;
  /** Above it the heap grows reluctantly, and majors stop the world. */
  softHeapLimit?: Size;
  /** A power of two. Without one, the nursery is from 1 to 8 MiB, by how much of it survives. */
  nurserySize?: Size;
  /** True steers the nursery's size by its pauses instead, from `nurserySize` on. False fixes it. */
  dynamicNursery?: boolean;
  major?: MajorKind;
  minor?: MinorKind;
  /** Overrides `major` and `minor`. `pause:N` aims at pauses of N ms. */
  mode?: "balanced" | "throughput" | "pause" | `pause:${number}`;
  /** Split nursery: the percentage that serves allocation. */
  allocRatio?: number;
  /** Split nursery: the collections that an object stays young for. */
  promotionAge?: number;
  /** The least that the old generation may grow between majors, in nurseries of the starting size. */
  defaultAllowanceRatio?: number;
  cementing?: boolean;
  lazySweep?: boolean;
  concurrentSweep?: boolean;
  precleaning?: boolean;

  compaction?: "stop-the-world" | "concurrent";
  /** Blocks less full than this percentage are evacuated. 0 turns evacuation off. */
  evacuationThreshold?: number;
  /** At most this percentage of all blocks is evacuated at once. */
  evacuationMaxFraction?: number;
  /** At most this many live bytes are evacuated at once. */
  evacuationMaxBytes?: Size;
  /** Selections that a block sits out after it was found pinned. */
  evacuationPinPenalty?: number;
  /** Majors without evacuation after one with it. */
  evacuationDelay?: number;

  /** Collector workers. With 0, concurrent work is done in slices by the mutators. */
  workers?: number;
  /** Collector workers start once the old generation is this big. */
  concurrentThreshold?: Size;
  /** Milliseconds to wait for a thread that does not reach a safepoint. */
  stopTimeout?: number;

  /** For each thread. A root takes four bytes. */
  rootStackSize?: Size;
  /** For each tracing thread. Overflowing it costs time only. */
  grayQueueSize?: Size;
  /** Addresses below this belong to the client, such as a Wasm module's own data. */
  reserve?: Size;

  /** Makes misuse throw, at a cost in speed. */
  checked?: boolean;
  /** False gives the heap an ordinary memory, for a Wasm module without threads. No other thread can then use it. */
  sharedMemory?: boolean;
  /** False keeps the `sgen-gc` command from attaching to this heap. So does `SGEN_GC_ATTACH=0`. */
  attachable?: boolean;
  /** How the slots that types declare as `values` are encoded. */
  values?: ValueEncoding;
  /** The options above in Mono's syntax: `"nursery-size=4m,major=marksweep"`. They override typed ones. */
  params?: string;
  /** As options, or in the syntax of `SGEN_GC_DEBUG`. */
  debug?: DebugOptions | string;
  /** A path gets the full log. */
  log?: string | LogOptions;
}
