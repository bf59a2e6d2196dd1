// Snapshots for Chrome DevTools, of a live heap and of a logged one.

import { SgenError, show } from "../platform/errors.js";
import type { Heap } from "../sgen/api/heap.js";
import type { LogCondition, LogInput, ReadOptions } from "./input.js";
import { writeOutputFile, type Write } from "./output-file.js";
import { replayLog } from "./replay.js";
import type { ObjectGraph } from "./snapshot/graph.js";
import { serializeSnapshot } from "./snapshot/serialize.js";
import { graphOfHeap, graphOfReplay } from "./snapshot/sources.js";
import { TextBatch } from "./text-batch.js";

/** Writes a `.heapsnapshot` of the heap as it is at the call. Nothing is collected or moved. */
export async function writeHeapSnapshot(heap: Heap, path: string): Promise<void> {
  if (typeof heap?.walk !== "function" || typeof path !== "string") {
    throw new SgenError(
      "BAD_ARGUMENT",
      `A snapshot takes a heap and a path, not ${show(heap)} and ${show(path)}`,
    );
  }
  const graph = graphOfHeap(heap);
  await writeOutputFile(path, undefined, async (write) => writeGraph(graph, write));
}

export async function exportHeapSnapshot(
  input: LogInput,
  write: Write,
  { collection, onProgress }: ReadOptions & { collection?: number },
): Promise<LogCondition> {
  const until = collection === undefined ? undefined : { collection };
  const replay = await replayLog(input, { until, onProgress });
  if (until && !replay.stopped) {
    const { minor, major } = replay.collections;
    const reason = replay.blocked ? "events are missing" : "the log ends";
    throw new SgenError(
      "BAD_ARGUMENT",
      `There is no collection ${collection}: ${reason} after ${minor + major}`,
    );
  }
  writeGraph(graphOfReplay(replay.heap), write);
  const doubt =
    replay.violationCount > 0 ? ["Replay finds violations in this log, so the snapshot may be wrong"] : [];
  return { ...replay, warnings: [...replay.warnings, ...doubt] };
}

function writeGraph(graph: ObjectGraph, write: Write): void {
  const batch = new TextBatch(write);
  for (const piece of serializeSnapshot(graph)) batch.add(piece);
  batch.flush();
}
