import { closeSync, existsSync, openSync, statSync, writeFileSync } from "node:fs";
import { SgenError } from "../../platform/errors.js";
import { writing } from "../../protocol/errors.js";
import { findHeaps } from "../../tools/attach/find.js";
import { isLogFile } from "../../tools/input/identify.js";
import { expandRotated } from "../../tools/input/sources.js";
import { formatTable } from "../../tools/common/text.js";
import { traceAttached } from "../../tools/trace/attached.js";
import { BUILT_IN_PROBES } from "../../tools/trace/language/descriptions.js";
import { traceLog } from "../../tools/trace/log.js";
import { traceProcess } from "../../tools/trace/process.js";
import { Tracer, type TraceOptions, type TraceResult } from "../../tools/trace/tracer.js";
import { PID_OPTION } from "../common/attaching.js";
import { defineCommand, single, SWITCH, wordsAfterDashes } from "../common/command.js";
import { diagnostics } from "../common/diagnostics.js";
import { logFiles, reportWarnings, WINDOW_FLAGS, WITH_PROGRESS } from "../common/logs.js";
import { print, printLines } from "../common/output.js";
import { joinClauses, readScript, splitCommand } from "../common/scripts.js";
import { abortOnSignal, passSignalsOn } from "../common/signals.js";

const TEXT = { type: "string", requiresArg: true } as const;
const TEXTS = { ...TEXT, array: true } as const;

/** DTrace's flags that have no meaning here. */
const UNSUPPORTED_FLAGS = /^-[aAbCDefFgGhHiILmSUvVwX]$/;

function refuseUnsupportedFlags(args: Record<string, unknown>): void {
  const flag = Object.keys(args).find((key) => key !== "h" && UNSUPPORTED_FLAGS.test(`-${key}`));
  if (flag) throw new Error(`DTrace's -${flag} is not supported (see sgen-gc trace --help)`);
}

/** Prints the probes that the script names, or without one all of them. */
async function listProbes(
  script: string | undefined,
  options: TraceOptions,
  pid: number | undefined,
): Promise<void> {
  const tracer = new Tracer(script ?? ":::", options, true);
  const declared = pid === undefined ? [] : (await findHeaps(pid)).flatMap(({ status }) => status.probes);
  const rows = [...BUILT_IN_PROBES, ...declared].flatMap((probe, i) =>
    tracer.wants(probe) ? [[String(i + 1), probe.provider, probe.name]] : [],
  );
  printLines(formatTable([["ID", "PROVIDER", "NAME"], ...rows], "rrl"));
}

/** Appends, as DTrace's `-o` does. */
async function appendingTo(
  path: string,
  trace: (write: (text: string) => void) => Promise<TraceResult>,
): Promise<TraceResult> {
  if (writing(path, () => statSync(path, { throwIfNoEntry: false }))?.isFile() && (await isLogFile(path)))
    throw new SgenError("BAD_ARGUMENT", `${path} is a log: write to another file`);
  const fd = writing(path, () => openSync(path, "a"));
  return trace((text) => writing(path, () => writeFileSync(fd, text))).finally(() => closeSync(fd));
}

export const traceCommand = defineCommand({
  command: "trace [more..]",
  describe: "Run a D script over a running process, a command or a log",
  builder: (yargs) =>
    yargs
      .usage("$0 trace (-n SCRIPT | -s FILE) [ARG...] (-p PID | -c COMMAND | --log LOG... | -- COMMAND...)")
      .middleware(refuseUnsupportedFlags, true)
      .positional("more", {
        type: "string",
        array: true,
        describe: "The script's $1, $2 and so on. With --log, the names of files are more of the log",
      })
      .options({
        n: { ...TEXTS, conflicts: "s", describe: "The script itself" },
        s: { ...TEXT, coerce: single("s"), describe: "A script's file, or the name of a shipped one" },
        P: { ...TEXTS, conflicts: "s", describe: "Print every firing of this provider's probes" },
        pid: PID_OPTION,
        c: { ...TEXT, coerce: single("c"), describe: "A command to run, as one word" },
        log: { ...TEXTS, describe: "A log, ours or Mono's. - is stdin" },
        from: { ...WINDOW_FLAGS.from, implies: "log" },
        to: { ...WINDOW_FLAGS.to, implies: "log" },
        l: { ...SWITCH, describe: "List the probes that match, and run nothing" },
        o: { ...TEXT, coerce: single("o"), describe: "Append the output to this file" },
        x: { ...TEXTS, describe: "Set an option, as #pragma D option does" },
        Z: { ...SWITCH, describe: "Allow descriptions that match no probe" },
        q: { ...SWITCH, describe: "Print nothing for a clause that has no statements" },
      })
      .example("$0 trace -s pauses.d -p 1234", "")
      .example("$0 trace -s pauses.d -c 'node app.js'", "")
      .example("$0 trace -n 'gc-end { @[arg0] = count(); }' --log app.log", ""),
  async handler(flags) {
    const { n = [], P = [], s: file, pid, c, log, from, to, x = [], more = [] } = flags;
    const texts = [...P.map((provider) => `${provider}:::`), ...n];
    const script = file !== undefined ? readScript(file) : texts.length > 0 ? joinClauses(texts) : undefined;
    const logs = more.filter((word) => log && expandRotated(word).some((part) => existsSync(part as string)));
    const args = more.filter((word) => !logs.includes(word));
    const options = [...x, ...(flags.Z ? ["zdefs"] : []), ...(flags.q ? ["quiet"] : [])];
    if (flags.l) return listProbes(script, { args, options }, pid);

    const dashed = wordsAfterDashes(flags);
    if (script === undefined) throw new Error("Give a script with -n SCRIPT or -s FILE");
    if ([pid, c, log, dashed[0]].filter((source) => source !== undefined).length !== 1)
      throw new Error("Give one of -p PID, -c COMMAND, --log LOG or -- COMMAND");

    // When a command is traced, the first signal goes to the command, and END runs once the command has exited.
    const signal = abortOnSignal();
    const trace = (write: (text: string) => void): Promise<TraceResult> => {
      const common = { write, args, options };
      if (log)
        return traceLog(logFiles([...log, ...logs]), script, {
          ...common,
          ...WITH_PROGRESS,
          from,
          to,
          signal,
        });
      const onAttach = (): void => diagnostics.info(`tracing process ${pid}`);
      if (pid !== undefined) return traceAttached(pid, script, { ...common, signal, onAttach });
      return traceProcess(c === undefined ? dashed : splitCommand(c), script, {
        ...common,
        onSpawn: passSignalsOn(),
      });
    };
    const result = await (
      flags.o === undefined || flags.o === "-" ? trace(print) : appendingTo(flags.o, trace)
    ).catch((error: unknown) => {
      const isInFile = file !== undefined && error instanceof SgenError && error.code === "BAD_SCRIPT";
      throw isInFile ? new SgenError("BAD_SCRIPT", `${file}: ${error.message}`) : error;
    });
    reportWarnings(result);
    process.exitCode = result.status;
    // An abandoned read from a pipe would keep the process alive.
    if (log && signal.aborted) process.exit();
  },
});
