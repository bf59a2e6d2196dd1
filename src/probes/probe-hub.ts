// What the collector needs from the probes. One hub serves one thread; all its shared state is in `region`.

import type { HeapType } from "../client/types.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import type { EventSpec } from "../protocol/events.js";
import type { ThreadHost } from "../protocol/log-writer.js";

export interface ProbeHost extends ThreadHost {
  readonly memory: LinearMemory;
  /** `heap.id`, for messages on diagnostics channels. A heap without one publishes none. */
  readonly heapId: string | undefined;
  isLogging(): boolean;
  /** Logs an event of a client's own provider, from inside the heap or outside. */
  log(event: EventSpec, values: readonly string[]): void;
  typeById(id: number): HeapType | undefined;
  /** Runs a listener. Meanwhile this thread can read objects, but allocating or collecting throws. */
  guarded(listener: () => void): void;
  /** Called once `wants` has changed for any thread, so that every allocation path looks again. */
  listenersChanged(): void;
}

export interface ProbeHub<PublicProbes> {
  /** `heap.probes`. */
  readonly probes: PublicProbes;
  /** Whether anyone, on any thread, listens to this thread's `event`. A plain load or two. */
  wants(event: EventSpec): boolean;
  /** Calls this thread's listeners now, and queues the event for other threads'. It never throws. */
  fire(event: EventSpec, values: readonly (number | string)[]): void;
  /** Forgets the listeners of a thread that died. */
  releaseThread(slot: number): void;
  /** Delivers what is queued for this thread, and detaches its listeners. */
  close(): void;
}
