// What a listener hears. Names and argument types derive from the event table.

import type { Ev, Field } from "../protocol/events.js";

type ProbeSpec = Extract<(typeof Ev)[keyof typeof Ev], { readonly probe: true }>;

type ArgumentsOf<Kind> = Kind extends "type"
  ? [namespace: string, name: string]
  : Kind extends "flag"
    ? [0 | 1]
    : Kind extends readonly (infer Name)[]
      ? [Name]
      : Kind extends "string"
        ? [string]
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
