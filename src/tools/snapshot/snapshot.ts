// Snapshots for Chrome DevTools, of a live heap and of a logged one.

import { setImmediate } from "node:timers/promises";
import { walkGraph } from "../../attach/heap-graph.js";
import { SgenError, show } from "../../platform/errors.js";
import type { Heap } from "../../sgen/api/heap.js";
import type { LogCondition, LogInput, WindowOptions } from "../input/input.js";
import { writeOutputFile, type Write } from "../output/output-file.js";
import { replayLog } from "../replay/replay.js";
import { ObjectGraph } from "./graph.js";
import { serializeSnapshot } from "./serialize.js";
import { addBatch, graphOfReplay } from "./sources.js";
import { TextBatch } from "../output/text-batch.js";

const PIECES_PER_TURN = 1 << 16;

/** Writes a `.heapsnapshot` of the heap as it is at the call. Nothing is collected or moved. */
export async function writeHeapSnapshot(heap: Heap, path: string): Promise<void> {
  if (typeof heap?.walk !== "function" || typeof path !== "string") {
    throw new SgenError(
      "BAD_ARGUMENT",
      `A snapshot takes a heap and a path, not ${show(heap)} and ${show(path)}`,
    );
  }
  const graph = new ObjectGraph();
  walkGraph(heap, (batch) => addBatch(graph, batch));
  await writeGraphFile(path, false, async () => graph);
}

/** @internal A live heap's snapshot holds the program's data, so a new file is private to this user. */
export function writeGraphFile(
  path: string,
  force: boolean | undefined,
  gather: () => Promise<ObjectGraph>,
): Promise<void> {
  return writeOutputFile(path, { force, isPrivate: true }, async (write) =>
    writeGraph(await gather(), write),
  );
}

export async function exportHeapSnapshot(
  input: LogInput,
  write: Write,
  { collection, to, onProgress }: WindowOptions & { collection?: number },
): Promise<LogCondition> {
  const until = collection === undefined ? undefined : { collection };
  const replay = await replayLog(input, { until, to, onProgress });
  if (until && !replay.stopped) {
    const { minor, major } = replay.collections;
    const reason = replay.blocked ? "events are missing" : "the log ends";
    throw new SgenError(
      "BAD_ARGUMENT",
      `There is no collection ${collection}: ${reason} after ${minor + major}`,
    );
  }
  await writeGraph(graphOfReplay(replay.heap), write);
  const doubt =
    replay.violationCount > 0 ? ["Replay finds violations in this log, so the snapshot may be wrong"] : [];
  return { ...replay, warnings: [...replay.warnings, ...doubt] };
}

/** Returns to the event loop now and then, so that a signal is handled during a long write. */
async function writeGraph(graph: ObjectGraph, write: Write): Promise<void> {
  const batch = new TextBatch(write);
  let pieces = 0;
  for (const piece of serializeSnapshot(graph)) {
    batch.add(piece);
    if (++pieces % PIECES_PER_TURN === 0) await setImmediate();
  }
  batch.flush();
}
