// Says which JS call sites allocate. An allocation tick fires inside the allocating call, so its stack is the
// sample, and stands for all the bytes since the tick before.

import { qualifiedName } from "../client/definition.js";
import { callerFrames } from "../platform/call-site.js";
import { SgenError, show } from "../platform/errors.js";
import { checkOptions } from "../platform/options.js";
import type { AllocationSampler, AllocationSite, Probes, SamplerOptions } from "./probes.js";

export function sampleAllocations(probes: Probes, options: SamplerOptions = {}): AllocationSampler {
  checkOptions("sampleAllocations", options, ["depth", "interval"]);
  const { depth = 8, interval = 1 } = options;
  for (const [name, value] of Object.entries({ depth, interval })) {
    if (Number.isInteger(value) && value > 0) continue;
    throw new SgenError("BAD_ARGUMENT", `${name} is a whole number above 0, not ${show(value)}.`);
  }
  const found = new Map<string, AllocationSite>();
  let unsampled = 0;
  const detach = probes.on("gc-allocation-tick", (bytes, _large, _address, _size, namespace, name) => {
    if ((unsampled += bytes) < interval) return;
    const stack = callerFrames(depth);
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
