// What a process does for a tool. Each service uses the heap's public API only.

import type { Heap } from "../sgen/api/heap.js";
import { builtin } from "../platform/node.js";
import { OWN_PROVIDER } from "../probes/catalog.js";
import type { Channel } from "./channel.js";
import { streamFirings } from "./firings.js";
import { walkGraph } from "./heap-graph.js";
import type { ServiceName, Services, Status } from "./messages.js";
import { findSurvivors, sampleAllocations } from "./samples.js";

/** A service that goes on until the tool stops it. */
export interface Stream {
  /** Called about twenty times a second, at a safepoint. */
  advance?(): void;
  /** `isClosing` means that the thread is leaving the heap, while the tool may still be there. */
  stop?(isClosing: boolean): void;
}

export type Service<Name extends ServiceName> = (
  heap: Heap,
  parameters: Services[Name]["parameters"],
  channel: Channel<Services[Name]["data"]>,
) => Stream | undefined;

export const SERVICES: { readonly [Name in ServiceName]: Service<Name> } = {
  status(heap, { intervalMs }, channel) {
    let due = performance.now();
    const advance = (): void => {
      const now = performance.now();
      if (now < due) return;
      due = Math.max(due + intervalMs, now + intervalMs / 2);
      if (!channel.isFull) channel.send(statusOf(heap));
    };
    advance();
    return { advance };
  },
  trace: streamFirings,
  record: (heap, { path, level, limit }) => ({ stop: heap.startLog({ path, level, limit }) }),
  recent(heap, _, channel) {
    const pieces: Uint8Array[] = [];
    heap.writeRecent({ write: (bytes) => void pieces.push(bytes) });
    channel.send(Buffer.concat(pieces));
    return undefined;
  },
  snapshot: (heap, _, channel) => void walkGraph(heap, (batch) => channel.send(batch)),
  sample: sampleAllocations,
  survivors: (heap, { handles }, channel) => void channel.send(findSurvivors(heap, handles[heap.id] ?? [])),
};

function statusOf(heap: Heap): Status {
  return {
    command: [process.argv0, ...process.argv.slice(1)].join(" "),
    executable: process.argv0,
    isMainThread: builtin("node:worker_threads")?.isMainThread === true,
    namers: heap.namers.length,
    probes: heap.probes.list().filter(({ provider }) => provider !== OWN_PROVIDER),
    now: heap.probes.now(),
    wallTime: Date.now(),
    stats: heap.stats(),
  };
}
