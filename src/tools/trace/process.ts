// Runs a script over a command: every heap in every one of its processes logs to a scratch folder, which is read as it fills.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { checkOptions } from "../../platform/options.js";
import { COLLECTOR_PROBES } from "../../probes/catalog.js";
import type { LogLevel } from "../../protocol/log-writer.js";
import { LogReader } from "../../protocol/read/reader.js";
import type { LogHeader, TypeTable } from "../../protocol/read/types.js";
import { NS_PER_MS } from "../../protocol/time.js";
import { parseDebug } from "../../sgen/options/debug.js";
import { checkCommand } from "../common/arguments.js";
import { recordLog, type RecordOptions } from "../record/record.js";
import { Feed, needsFullLog } from "./feed.js";
import { FolderReader } from "./folder-reader.js";
import { THREADS_PER_HEAP, TRACE_OPTIONS, Tracer, type TraceOptions, type TraceResult } from "./tracer.js";

const FILE_LIMIT = "128m";
const POLL_MS = 20;

/** The environment has one level for all its logs, so a full log that it already asks for stays full. */
function levelFor(tracer: Tracer): LogLevel {
  const { logs } = parseDebug(process.env.SGEN_GC_DEBUG ?? "", "SGEN_GC_DEBUG");
  const needsFull = COLLECTOR_PROBES.some((probe) => needsFullLog(probe) && tracer.wants(probe));
  return needsFull || logs.some(({ level }) => level === "full") ? "full" : "light";
}

/** One of the command's heaps. Its times count from when the trace started. */
class HeapFeed extends Feed {
  constructor(
    tracer: Tracer,
    private readonly index: number,
    private readonly startTime: number,
  ) {
    super(tracer);
  }

  header({ heap }: LogHeader, types: TypeTable): void {
    this.types = types;
    const timestamp = Math.max(heap.startTime - this.startTime, 0) * NS_PER_MS;
    this.origin = { thread: THREADS_PER_HEAP * this.index, timestamp };
  }
}

function readersFor(tracer: Tracer, startTime: number): () => LogReader {
  let heaps = 0;
  return () => new LogReader(new HeapFeed(tracer, heaps++, startTime));
}

/** Reads until the command has ended and every log is exhausted, or until the script exits. */
async function follow(
  tracer: Tracer,
  logs: FolderReader,
  command: Promise<unknown>,
  startTime: number,
): Promise<void> {
  let ended = false;
  const end = (): boolean => (ended = true);
  command.then(end, end);
  while (!tracer.done) {
    if (logs.step()) await setImmediate();
    else if (ended) return;
    else {
      tracer.reach((Date.now() - startTime) * NS_PER_MS);
      await setTimeout(POLL_MS);
    }
  }
}

/** `command` is a program and its arguments. If the script calls `exit`, it gets SIGTERM. */
export async function traceProcess(
  command: readonly string[],
  script: string,
  options: TraceOptions & Pick<RecordOptions, "onSpawn"> = {},
): Promise<TraceResult> {
  checkOptions("traceProcess", options, [...TRACE_OPTIONS, "onSpawn"]);
  checkCommand(command);
  const tracer = new Tracer(script, options);
  const level = levelFor(tracer);
  // The command has no process id yet, since what BEGIN prints must come before its own output.
  const target = { pid: 0, name: basename(command[0] ?? ""), startTime: Date.now() };
  tracer.begin(target);
  if (tracer.done) return tracer.end();

  const folder = mkdtempSync(join(tmpdir(), "sgen-gc-trace-"));
  const logs = new FolderReader(folder, readersFor(tracer, target.startTime));
  let stopCommand = (): unknown => undefined;
  const cleanUp = (): void => {
    stopCommand();
    logs.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  };
  process.once("exit", cleanUp);
  try {
    await setImmediate();
    const recording = recordLog(command, {
      output: join(folder, "log"),
      level,
      limit: FILE_LIMIT,
      onSpawn(child) {
        target.pid = child.pid;
        stopCommand = () => child.kill();
        options.onSpawn?.(child);
      },
    });
    try {
      await follow(tracer, logs, recording, target.startTime);
    } finally {
      stopCommand();
    }
    const { status } = await recording;

    const { readers } = logs;
    if (readers.length === 0) tracer.warn("The command made no sgen-gc heap");
    for (const reader of readers) for (const warning of reader.finish().warnings) tracer.warn(warning);
    // A long run's results are written even if the script also names a probe that never existed.
    const result = tracer.end(status);
    tracer.checkClientProbes();
    return result;
  } finally {
    process.off("exit", cleanUp);
    cleanUp();
  }
}
