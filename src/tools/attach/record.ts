// Logs of a running process: from now on, or of what its flight recorder holds.

import { closeSync, openSync, readSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { SgenError } from "../../platform/errors.js";
import { writing } from "../../protocol/errors.js";
import { ChunkKind } from "../../protocol/format.js";
import { claim, isStream } from "../../protocol/write/claim.js";
import { plainChunk } from "../../protocol/write/framing.js";
import { checkRecording, protectOtherData, watchLogs, type RecordOptions } from "../record/record.js";
import { findHeap } from "./find.js";
import { Session } from "./session.js";

interface AttachedRecordOptions extends Omit<RecordOptions, "onSpawn"> {
  readonly heap?: string;
  /** Writes what has already happened, and returns at once. */
  readonly past?: boolean;
  readonly onStart?: () => void;
  readonly shouldStop: () => boolean;
}

export async function recordAttached(
  pid: number,
  options: AttachedRecordOptions,
): Promise<{ files: string[]; warnings: string[] }> {
  const { output, level = "full", limit, past, onStart, shouldStop } = options;
  checkRecording(options);
  if (isStream(output))
    throw new SgenError(
      "BAD_ARGUMENT",
      `${output} is not a file, and a slow reader of it would stall the process`,
    );
  const { endpoint, warnings } = await findHeap(pid, options.heap);
  protectOtherData(options, []);
  if (!limit) writing(output, () => releaseIfFinished(output));

  const path = resolve(output);
  const written = watchLogs(output);
  const endpoints = [endpoint];
  const save = (bytes: Uint8Array): void =>
    writing(output, () => claim(path, false, (free) => writeFileSync(free, bytes)));
  const more = await (past
    ? Session.run(pid, "recent", {}, { endpoints, onData: save })
    : Session.run(pid, "record", { path, level, limit }, { endpoints, onStart, shouldStop }));
  return { files: written(), warnings: [...warnings, ...more] };
}

/** A running process's log is never replaced, unless its end marker shows that it is an earlier recording. */
function releaseIfFinished(path: string): void {
  const marker = plainChunk(ChunkKind.end);
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size < marker.length) return;
  const tail = Buffer.alloc(marker.length);
  const fd = openSync(path, "r");
  try {
    readSync(fd, tail, 0, tail.length, size - tail.length);
  } finally {
    closeSync(fd);
  }
  if (tail.equals(marker)) truncateSync(path);
}
