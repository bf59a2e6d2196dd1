// The interpreter's own probes. They reach listeners, logs and trace scripts along with the collector's.

import type { ClientProbe, Heap } from "sgen-gc";

const PROBES = {
  "procedure-entry": { name: "string" },
  "port-open": { path: "string" },
  "port-close": { path: "string", by: "string" },
} as const;

export type SchemeProbes = Record<keyof typeof PROBES, ClientProbe>;

export function defineProbes(heap: Heap): SchemeProbes {
  return heap.probes.defineProvider("scheme", PROBES);
}
