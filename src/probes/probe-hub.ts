// What the collector needs from the probes. One hub serves one thread; all its shared state is in `region`.

import type { HeapType } from "../client/types.js";
import type { EventSpec } from "../protocol/events.js";
import type { LogWriter, ThreadHost } from "../protocol/log-writer.js";

export interface ProbeHost extends ThreadHost {
  /** `heap.id`, for messages on diagnostics channels. */
  readonly heapId: string;
  /** For the events of a client's own providers. Write to it only inside `entered`. */
  readonly log: LogWriter | undefined;
  typeById(id: number): HeapType | undefined;
  /** Runs `task` inside the heap, as `run` does. */
  entered(task: () => void): void;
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
