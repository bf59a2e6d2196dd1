// Says which JS call sites allocate. An allocation tick fires inside the allocating call, so its stack is the
// sample, and stands for all the bytes since the tick before.

import { SgenError, show } from "../platform/errors.js";
import type { Probes } from "./probes.js";

export interface SamplerOptions {
  /** How many frames tell one site from another. The default is 8. */
  depth?: number;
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

/** More than lie between an allocating call and a listener. */
const LIBRARY_DEPTH = 32;

function frames(limit: number): string[] {
  const before = Error.stackTraceLimit;
  Error.stackTraceLimit = limit;
  const { stack } = new Error();
  Error.stackTraceLimit = before;
  const lines = String(stack).split("\n");
  return lines.filter((line) => line && !/^Error:? *$/.test(line)).map((line) => line.replace(/^\s*at /, ""));
}

/** The library's folder as stacks spell it, which source maps can change. In a bundle there is none. */
function libraryFolder(ownFrame: string): string | undefined {
  return /([^\s(@]+[\\/])probes[\\/]allocation-sampler\.[jt]s/.exec(ownFrame)?.[1];
}

function callerStack(depth: number): string[] {
  const all = frames(depth + LIBRARY_DEPTH);
  const folder = libraryFolder(all[0] ?? "");
  if (folder === undefined) return all;
  const first = all.findIndex((frame) => !frame.includes(folder) && /:\d+|wasm/.test(frame));
  return first < 0 ? [] : all.slice(first, first + depth);
}

export function sampleAllocations(probes: Probes, { depth = 8 }: SamplerOptions = {}): AllocationSampler {
  if (!Number.isInteger(depth) || depth < 1) {
    throw new SgenError("BAD_ARGUMENT", `depth is a whole number of frames above 0, not ${show(depth)}.`);
  }
  const found = new Map<string, AllocationSite>();
  const detach = probes.on("gc-allocation-tick", (bytes, _large, _address, _size, namespace, name) => {
    const stack = callerStack(depth);
    const type = namespace ? `${namespace}.${name}` : name;
    const key = JSON.stringify([type, stack]);
    const site = found.get(key) ?? { samples: 0, bytes: 0 };
    found.set(key, { stack, type, samples: site.samples + 1, bytes: site.bytes + bytes });
  });
  const sites = (): AllocationSite[] => [...found.values()].sort((a, b) => b.bytes - a.bytes);
  return {
    sites,
    stop() {
      detach();
      return sites();
    },
  };
}
