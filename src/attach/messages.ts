// What a tool can ask of a process, and what the process answers. A request is data, and never code.

import type { LogLevel } from "../protocol/log-writer.js";
import type { HeapStats } from "../sgen/api/inspection.js";
import type { StackFrame } from "./call-stack.js";
import type { FiringBatch } from "./firing-batch.js";
import type { GraphBatch } from "./heap-graph.js";

/** It goes up with any change to this file that an older process or tool would misread. */
export const PROTOCOL_VERSION = 1;

/** One thread's attachment to one heap. */
export interface Endpoint {
  readonly pid: number;
  readonly heap: string;
  readonly thread: number;
}

export interface Status {
  readonly command: string;
  readonly executable: string;
  readonly isMainThread: boolean;
  readonly namers: number;
  /** The clients' probes. */
  readonly probes: readonly { readonly provider: string; readonly name: string }[];
  /** Nanoseconds since the heap was made, and the same moment in milliseconds since 1970. */
  readonly now: number;
  readonly wallTime: number;
  readonly stats: HeapStats;
}

export interface Firings {
  readonly firings: FiringBatch;
  /** How many were dropped since the last message. */
  readonly dropped: number;
}

export interface Site {
  readonly type: string;
  /** The allocating frame comes first. */
  readonly stack: readonly StackFrame[];
}

export interface Samples {
  /** A thread's sites are numbered from 0, in the order in which they are sent. */
  readonly newSites: readonly Site[];
  /** Each stands for `bytes` of allocation, and has a weak handle to one object. */
  readonly samples: readonly { readonly handle: number; readonly site: number; readonly bytes: number }[];
  /** The handles of earlier samples whose objects have died. */
  readonly died: readonly number[];
  readonly dropped: number;
}

/** The parameters of each service, and the data that it sends. */
export interface Services {
  status: { parameters: { intervalMs: number }; data: Status };
  trace: {
    parameters: { probes: readonly string[]; withStacks: readonly string[]; allThreads: boolean };
    data: Firings;
  };
  record: { parameters: { path: string; level: LogLevel; limit?: number | string }; data: never };
  recent: { parameters: object; data: Uint8Array };
  snapshot: { parameters: object; data: GraphBatch };
  sample: { parameters: object; data: Samples };
  /** Collects, frees these weak handles, and sends those whose objects had survived. */
  survivors: {
    parameters: { handles: Readonly<Record<string, readonly number[]>> };
    data: readonly number[];
  };
}

export type ServiceName = keyof Services;

export interface Request<Name extends ServiceName = ServiceName> {
  readonly version: number;
  readonly service: Name;
  readonly parameters: Services[Name]["parameters"];
  /** Who is to serve it. Without this list, every thread serves it for each of its heaps. */
  readonly endpoints?: readonly Endpoint[];
}

/** A stream sends `started` once it runs. Every service sends `ended` or `failed` last. */
export type Message<Data = unknown> = { readonly from: Endpoint } & (
  | { readonly kind: "started" | "ended" }
  | { readonly kind: "data"; readonly data: Data }
  | { readonly kind: "failed"; readonly reason: string }
);
