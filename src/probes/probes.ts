// The public face of the probes. Names and argument types derive from the event table.

import type { Ev, Field } from "../protocol/events.js";
import type { AllocationSampler, SamplerOptions } from "./allocation-sampler.js";
import type { Profiler, ProfilerSession } from "./profiler.js";

type ProbeSpec = Extract<(typeof Ev)[keyof typeof Ev], { readonly probe: true }>;

type ArgumentsOf<Kind> = Kind extends "type"
  ? [namespace: string, name: string]
  : Kind extends "flag"
    ? [0 | 1]
    : Kind extends readonly (infer Name)[]
      ? [Name]
      : [number];

type Flatten<Fields> = Fields extends readonly [infer First extends Field, ...infer Rest]
  ? [...ArgumentsOf<First[1]>, ...Flatten<Rest>]
  : [];

/** The arguments of each of the collector's probes. */
export type ProbeArguments = { [Spec in ProbeSpec as Spec["name"]]: Flatten<Spec["fields"]> };
export type ProbeName = keyof ProbeArguments;
export type ProbeValue = number | string;

/** One firing. It is the listener's to keep. */
export interface ProbeFiring<Name extends string = string, Args = readonly ProbeValue[]> {
  /** `"sgen"` for the collector's own probes. */
  readonly provider: string;
  readonly name: Name;
  readonly args: Args;
  /** The `heap.threadId` of the thread that fired it. */
  readonly thread: number;
  /** Nanoseconds since the heap was made. */
  readonly timestamp: number;
}

/** A firing of one of these collector probes. Testing its `name` narrows its `args`. */
export type ProbeEvent<Name extends ProbeName = ProbeName> = {
  [Each in Name]: ProbeFiring<Each, ProbeArguments[Each]>;
}[Name];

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
}

/** Fires a client's probe. Test `enabled` first if the arguments are costly to compute. */
export interface ClientProbe {
  (...args: ProbeValue[]): void;
  readonly enabled: boolean;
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
