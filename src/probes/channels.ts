// Each phase probe is also a node:diagnostics_channel, `sgen-gc:NAME`, published on the thread that fires it.

import type { Channel } from "node:diagnostics_channel";
import { builtin } from "../platform/node.js";
import { EVENTS } from "../protocol/events.js";
import type { Probe } from "./catalog.js";
import type { ProbeFiring } from "./firings.js";

const diagnostics = builtin("node:diagnostics_channel");

/** By event id. Per-object probes have none: allocation paths could not learn of a new subscriber. */
export const CHANNELS: readonly (Channel | undefined)[] = EVENTS.map(({ name, probe, timed }) =>
  probe && timed ? diagnostics?.channel(`sgen-gc:${name}`) : undefined,
);

export function channelMessage(heap: string, probe: Probe, firing: ProbeFiring): object {
  const { thread, timestamp, args } = firing;
  const named = Object.keys(probe.parameters).map((name, i) => [name, args[i]]);
  return { heap, firedBy: thread, timestamp, ...Object.fromEntries(named) };
}
