// What files and sinks have in common.

import { EVENTS } from "../events.js";
import { tableEntry } from "../format.js";
import type { HeapInfo } from "../log-writer.js";
import { fileHeader } from "./framing.js";
import type { LogPlan } from "./shared.js";

/** One thread's way to one log. It is called under the region's lock, and a throw stops the log. */
export interface Output {
  write(chunk: Uint8Array): void;
  /** Closes this thread's descriptor or sink. */
  release(): void;
}

export function headerOf({ id, owner, level }: LogPlan, heap: HeapInfo, file: number): Uint8Array {
  return fileHeader({ id, file, owner, level, heap, events: EVENTS.map(tableEntry) });
}
