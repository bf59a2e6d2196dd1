// Each thread builds its own parts over the same memory, from the bottom up.
// The three closures here are the only calls from a lower layer to a higher one.

import { wireControl } from "./control.js";
import { wireEvents } from "./events.js";
import { wirePlan } from "./plan.js";
import { type Parts, wireServices } from "./services.js";
import type { SharedHeap } from "./shared-heap.js";
import { wireSpaces } from "./spaces.js";
import { type Attachment, wireThreads } from "./threads.js";
import { wireTracing } from "./tracing.js";

export type { Parts };

/** Takes a slot in the registry, which the caller has to free in the end. */
export function buildParts(shared: SharedHeap, attachment: Attachment): Parts {
  const threads = wireThreads(shared, attachment, () => spaceParts.spaces.rebuild());
  const events = wireEvents(threads, attachment, () => parts.session);
  const spaceParts = wireSpaces(events);
  const plan = wirePlan(wireTracing(spaceParts));
  const parts: Parts = wireServices(wireControl(plan, (ref) => parts.stress.epitaphOf(ref)));
  return parts;
}
