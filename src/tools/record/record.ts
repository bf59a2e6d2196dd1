// Runs a command with logging switched on through its environment.

import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, readdirSync, statSync, truncateSync } from "node:fs";
import { constants as os } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import spawn from "cross-spawn";
import { messageOf, SgenError, show } from "../../platform/errors.js";
import { checkOptions } from "../../platform/options.js";
import { writing } from "../../protocol/errors.js";
import type { LogLevel } from "../../protocol/log-writer.js";
import { holdsOtherData, rotatedName } from "../../protocol/write/claim.js";
import type { Size } from "../../sgen/api/options.js";
import { parseDebug } from "../../sgen/options/debug.js";
import { checkLogOption } from "../../sgen/options/logs.js";
import { checkArgument, checkCommand } from "../common/arguments.js";
import { isSameFile } from "../output/same-file.js";

export interface RunningCommand {
  readonly pid: number;
  kill(signal?: number): boolean;
}

export interface RecordOptions {
  output: string;
  /** The default is `"full"`. */
  level?: LogLevel;
  /** Rotates through `output.0`, `output.1`…, keeping two. */
  limit?: Size;
  /** Replaces `output` even if it is not a log. */
  force?: boolean;
  /** Receives the process as it starts, for example to pass signals to it. */
  onSpawn?: (command: RunningCommand) => void;
}

export interface RecordResult {
  /** The command's exit status, or 128 plus the number of the signal that ended it. */
  readonly status: number;
  /** The logs that it wrote: `output` for the first heap, and names beside it for the others. A pipe may be left out. */
  readonly files: readonly string[];
}

/** @internal The exit status that a shell gives a process that this signal ended. */
export function signalStatus(signal: NodeJS.Signals): number {
  return 128 + os.signals[signal];
}

/** `command` is a program and its arguments. They are passed as they are. It shares this process's stdin, stdout and stderr. */
export async function recordLog(command: readonly string[], options: RecordOptions): Promise<RecordResult> {
  checkOptions("recordLog", options, ["output", "level", "limit", "force", "onSpawn"]);
  checkCommand(command);
  const [program, ...args] = command;
  if (!program) throw new SgenError("BAD_ARGUMENT", "There is no command to record");
  checkRecording({ ...options });
  const { output, level = "full", limit } = options;

  const env = {
    ...process.env,
    SGEN_GC_DEBUG: debugSetting(resolve(output), level, limit),
    // All the command's processes are one run, so a later one leaves an earlier one's log alone.
    SGEN_GC_LOG_OWNER: String(process.pid),
  };
  protectOtherData(options, command);
  const written = watchLogs(output);
  const child = spawn(program, args, { env, stdio: "inherit" });
  // A command that failed to start has no process, and a signal for it would go to this one's whole group.
  if (child.pid !== undefined) options.onSpawn?.({ pid: child.pid, kill: (signal) => child.kill(signal) });
  return { status: await statusOf(child, program), files: written() };
}

/** @internal */
export function checkRecording({ output, level = "full", limit }: RecordOptions): void {
  checkArgument(typeof output === "string", "output is a path", output);
  checkLogOption({ path: output, level, limit }, "the recording");
  writing(output, () => checkWritable(output));
}

/** @internal Returns the function that lists the logs at or beside `output` that have been written since this call. */
export function watchLogs(output: string): () => string[] {
  const path = resolve(output);
  const before = logsAt(path);
  return () =>
    [...logsAt(path)]
      .flatMap(([name, stamp]) => (before.get(name) === stamp ? [] : join(dirname(output), name)))
      .sort();
}

function checkWritable(path: string): void {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing?.isDirectory()) throw new Error("it is a directory");
  if (path.endsWith("/") || path.endsWith(sep)) throw new Error("it names a directory");
  accessSync(existing ? path : dirname(path), constants.W_OK);
}

/** @internal The heap would refuse such a file too, but only after the command had started. */
export function protectOtherData(options: RecordOptions, command: readonly string[]): void {
  const output = options.limit ? rotatedName(options.output, 0) : options.output;
  if (!writing(output, () => holdsOtherData(output))) return;
  const existing = statSync(output, { bigint: true });
  if (command.some((word) => isSameFile(word, existing)))
    throw new SgenError(
      "BAD_ARGUMENT",
      `${output} is a file that the command uses: write the log to another`,
    );
  if (!options.force)
    throw new SgenError(
      "BAD_ARGUMENT",
      `${output} is not a log: write to another file, or use --force to replace it`,
    );
  writing(output, () => truncateSync(output));
}

/** Adds the log to whatever SGEN_GC_DEBUG already asks for. */
function debugSetting(path: string, level: LogLevel, limit: Size = 0): string {
  const inherited = process.env.SGEN_GC_DEBUG ?? "";
  parseDebug(inherited, "SGEN_GC_DEBUG");
  // Quotes protect commas, but cannot hold a quote.
  const file = path.includes('"') ? path : `"${path}"`;
  if (file === path && path.includes(",")) {
    throw new SgenError(
      "BAD_ARGUMENT",
      `A log's path cannot have both a comma and a quote, as ${show(path)} does`,
    );
  }
  return [inherited, `binary-protocol=${file}:${limit}`, `binary-protocol-level=${level}`]
    .filter(Boolean)
    .join(",");
}

/** The files that may be logs of `path`, each with a stamp that changes when it is written. */
function logsAt(path: string): Map<string, string> {
  const stem = basename(path);
  const names = readdirSync(dirname(path)).filter(
    (name) => name.startsWith(stem) && /^(-\d+-\d+)?(\.\d+)?$/.test(name.slice(stem.length)),
  );
  const stampOf = (name: string): string => {
    const stats = statSync(join(dirname(path), name), { bigint: true, throwIfNoEntry: false });
    return `${stats?.mtimeNs} ${stats?.size}`;
  };
  return new Map(names.map((name) => [name, stampOf(name)]));
}

async function statusOf(child: ChildProcess, program: string): Promise<number> {
  try {
    const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
    return code ?? signalStatus(signal);
  } catch (cause) {
    const isMissing = (cause as NodeJS.ErrnoException).code === "ENOENT";
    const reason = isMissing ? "there is no such program" : messageOf(cause);
    throw new SgenError("BAD_ARGUMENT", `Cannot run ${show(program)}: ${reason}`, { cause });
  }
}
