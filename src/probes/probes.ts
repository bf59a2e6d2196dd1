// The public face of the probes.

import type { ProbeArguments, ProbeEvent, ProbeFiring, ProbeName, ProbeValue } from "./firings.js";
import type { Profiler, ProfilerSession } from "./profiler.js";

export interface ProbeInfo {
  readonly provider: string;
  readonly name: string;
  /** In the order of the arguments. */
  readonly parameters: ProbeParameters;
  readonly summary: string;
}

export type ProbeParameters = Readonly<Record<string, "number" | "string">>;

export interface ListenOptions {
  /** Also hears other threads, collector workers included. The listener still runs on this thread only. */
  allThreads?: boolean;
  /** Hears how many events of other threads were dropped, in place of `onError`. */
  onLost?: (count: number) => void;
}

/** Fires a client's probe. Test `enabled` first if the arguments are costly to compute. */
export interface ClientProbe {
  (...args: ProbeValue[]): void;
  readonly enabled: boolean;
}

export interface SamplerOptions {
  /** How many frames tell one site from another. The default is 8. */
  depth?: number;
  /** The least bytes between samples. By default every tick is one, about every 100 KiB. */
  interval?: number;
}

export interface AllocationSite {
  /** Frames as the engine prints them, the allocating one first. */
  readonly stack: readonly string[];
  /** `Namespace.Name`. */
  readonly type: string;
  readonly samples: number;
  /** An estimate. */
  readonly bytes: number;
}

export interface AllocationSampler {
  /** The sites so far, with the most bytes first. */
  sites(): AllocationSite[];
  /** Stops sampling, and returns the sites. */
  stop(): AllocationSite[];
}

/** `heap.probes`. Each `on` returns the function that detaches. */
export interface Probes {
  /** A listener for one probe gets its arguments. */
  on<Name extends ProbeName>(
    name: Name,
    listener: (...args: ProbeArguments[Name]) => void,
    options?: ListenOptions,
  ): () => void;
  /** A listener for a list of probes, or for a pattern with `*` or `?`, gets each firing as an object. */
  on<Name extends ProbeName>(
    names: readonly Name[],
    listener: (event: ProbeEvent<Name>) => void,
    options?: ListenOptions,
  ): () => void;
  on(
    patterns: `${string}${"*" | "?"}${string}` | readonly string[],
    listener: (event: ProbeFiring) => void,
    options?: ListenOptions,
  ): () => void;
  /** A client's probe goes by `provider:name`. */
  on(name: `${string}:${string}`, listener: (...args: never[]) => void, options?: ListenOptions): () => void;

  /** The collector's probes, then those that any thread has declared. */
  list(): ProbeInfo[];
  /** Declares probes of the client's own, and returns a function to fire each. Every thread may declare the same. */
  defineProvider<Name extends string>(
    provider: string,
    probes: Readonly<Record<Name, ProbeParameters>>,
  ): Record<Name, ClientProbe>;

  /** Unless `allThreads` is false, a profiler hears every thread. */
  attach(profiler: Profiler, options?: ListenOptions): ProfilerSession;
  /** Records which JS call sites allocate on this thread. */
  sampleAllocations(options?: SamplerOptions): AllocationSampler;

  /** The time on the clock of `timestamp`. */
  now(): number;
  /** Delivers other threads' events now, without waiting for the event loop. */
  flush(): void;
  /** How many events of other threads this thread has missed because its queue was full. */
  readonly lost: number;
}
