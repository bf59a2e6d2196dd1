// Says which JS call sites allocate. An allocation tick fires inside the allocating call, so its stack is the
// sample, and stands for all the bytes since the tick before.

import { qualifiedName } from "../client/definition.js";
import { SgenError, show } from "../platform/errors.js";
import { checkOptions } from "../platform/options.js";
import { Dispatcher } from "./dispatcher.js";
import type { AllocationSampler, AllocationSite, Probes, SamplerOptions } from "./probes.js";

/** More frames than lie between an allocating call and the dispatcher. The store can add any number. */
const LIBRARY_DEPTH = 12;

/** Frames as text, from the caller of `below` down. Each costs microseconds, so no more are taken than `limit`. */
function frames(below: (...args: never[]) => unknown, limit: number): string[] {
  const holder = { stack: "" };
  const before = Error.stackTraceLimit;
  Error.stackTraceLimit = limit;
  Error.captureStackTrace(holder, below);
  Error.stackTraceLimit = before;
  const lines = String(holder.stack).split("\n");
  return lines
    .filter((line) => line && !/^Error\b[^(@]*$/.test(line))
    .map((line) => line.replace(/^\s*at /, ""));
}

/** The library's folder as stacks spell it, which source maps can change. In the program's own bundle there is none. */
function libraryFolder(): string | undefined {
  const [ownFrame = ""] = frames(frames, 1);
  return /([^(]*[\\/])(?:probes[\\/]allocation-sampler|sgen[\\/]heap\.bundle)\.[jt]s/
    .exec(ownFrame)?.[1]
    .replace(/^libraryFolder@/, "");
}

function callerStack(depth: number, folder: string | undefined): string[] {
  for (let limit = depth + LIBRARY_DEPTH; ; limit *= 3) {
    const all = frames(Dispatcher.prototype.fire, limit);
    if (folder === undefined) return all;
    // A frame with no place is one of the engine's own functions.
    const first = all.findIndex((frame) => !frame.includes(folder) && /:\d+|wasm/.test(frame));
    const stack = first < 0 ? [] : all.slice(first, first + depth);
    if (stack.length === depth || all.length < limit) return stack;
  }
}

export function sampleAllocations(probes: Probes, options: SamplerOptions = {}): AllocationSampler {
  checkOptions("sampleAllocations", options, ["depth", "interval"]);
  const { depth = 8, interval = 1 } = options;
  for (const [name, value] of Object.entries({ depth, interval })) {
    if (Number.isInteger(value) && value > 0) continue;
    throw new SgenError("BAD_ARGUMENT", `${name} is a whole number above 0, not ${show(value)}.`);
  }
  const folder = libraryFolder();
  const found = new Map<string, AllocationSite>();
  let unsampled = 0;
  const detach = probes.on("gc-allocation-tick", (bytes, _large, _address, _size, namespace, name) => {
    if ((unsampled += bytes) < interval) return;
    const stack = callerStack(depth, folder);
    const type = qualifiedName({ namespace, name });
    const key = JSON.stringify([type, stack]);
    const site = found.get(key) ?? { samples: 0, bytes: 0 };
    found.set(key, { stack, type, samples: site.samples + 1, bytes: site.bytes + unsampled });
    unsampled = 0;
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
