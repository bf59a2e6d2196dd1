// Forwards the firings of probes to a tool, in batches.

import { fullName } from "../probes/catalog.js";
import type { ProbeFiring } from "../probes/firings.js";
import type { Heap } from "../sgen/api/heap.js";
import { programStack } from "./call-stack.js";
import type { Channel } from "./channel.js";
import { FiringPacker } from "./firing-batch.js";
import type { Firings, Services } from "./messages.js";
import type { Stream } from "./services.js";

export function streamFirings(
  { probes }: Heap,
  { probes: wanted, withStacks, allThreads }: Services["trace"]["parameters"],
  channel: Channel<Firings>,
): Stream {
  let packer = new FiringPacker();
  let dropped = 0;
  /** While the tool is behind, firings are only counted. */
  let isDropping = false;

  const send = (): void => {
    if (packer.count + dropped === 0) return;
    const batch = { firings: packer.finish(), dropped };
    // The batch counts as dropped unless the write succeeds.
    dropped += packer.count;
    packer = new FiringPacker();
    channel.send(batch);
    dropped = 0;
  };
  const flush = (): void => {
    isDropping = channel.isFull;
    if (!isDropping) send();
  };
  const hear = (firing: ProbeFiring): void => {
    if (isDropping) return void dropped++;
    const needsStack = withStacks.length > 0 && withStacks.includes(fullName(firing));
    packer.add(firing, needsStack ? programStack() : undefined);
    if (!packer.isFull) return;
    try {
      flush();
    } catch {
      // A listener's error would be reported to the program. The next `advance` meets the failure again.
      isDropping = true;
    }
  };

  const known = new Set(probes.list().map(fullName));
  const names = wanted.filter((name) => known.has(name));
  const options = { allThreads, onLost: (count: number) => (dropped += count) };
  const detach = names.length > 0 ? probes.on(names, hear, options) : undefined;
  return {
    advance() {
      probes.flush();
      flush();
    },
    stop() {
      detach?.();
      send();
    },
  };
}
