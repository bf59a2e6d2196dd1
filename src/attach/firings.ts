// Forwards the firings of probes to a tool, in batches.

import { fullName } from "../probes/catalog.js";
import type { Heap, ProbeFiring } from "../index.js";
import { programStack } from "./call-stack.js";
import type { Channel } from "./channel.js";
import type { Firings, Services } from "./messages.js";
import type { Stream } from "./services.js";

const BATCH_SIZE = 4096;

export function streamFirings(
  { probes }: Heap,
  { probes: wanted, withStacks, allThreads }: Services["trace"]["parameters"],
  channel: Channel<Firings>,
): Stream {
  let firings: Firings["firings"][number][] = [];
  let dropped = 0;
  /** While the tool is behind, firings are only counted. */
  let isDropping = false;

  const send = (): void => {
    if (firings.length + dropped === 0) return;
    const batch = { firings, dropped };
    firings = [];
    // The batch counts as dropped unless the write succeeds.
    dropped += batch.firings.length;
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
    if (firings.push(needsStack ? { ...firing, stack: programStack() } : firing) < BATCH_SIZE) return;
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
  const detach = names.length > 0 ? probes.on(names, hear, { allThreads: options.allThreads }) : undefined;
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
