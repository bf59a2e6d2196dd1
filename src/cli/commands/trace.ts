import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { SgenError } from "../../platform/errors.js";
import { systemMessageOf } from "../../protocol/errors.js";
import { traceLog } from "../../tools/trace/log.js";
import { traceProcess } from "../../tools/trace/process.js";
import type { TraceResult } from "../../tools/trace/tracer.js";
import { defineCommand, single, SWITCH, wordsAfterDashes } from "../command.js";
import { logFiles, reportWarnings, WITH_PROGRESS } from "../logs.js";
import { print } from "../output.js";
import { abortOnSignal, passSignalsOn } from "../signals.js";

const SHIPPED = fileURLToPath(new URL("../../../probes", import.meta.url));

/** A name that is no file here may be that of a shipped script. */
function readScript(name: string): string {
  const shipped = readdirSync(SHIPPED);
  const fallback = shipped.find((file) =>
    [name, `${name}.d`].some((each) => each === file || each === `probes/${file}`),
  );
  try {
    const bytes = readFileSync(fallback && !existsSync(name) ? join(SHIPPED, fallback) : name);
    if (bytes.includes(0)) throw new Error("it is not UTF-8 text");
    return new TextDecoder().decode(bytes);
  } catch (cause) {
    const hint = existsSync(name) ? "" : `. The shipped scripts are ${shipped.join(", ")}`;
    throw new SgenError("BAD_SCRIPT", `Cannot read ${name}: ${systemMessageOf(cause)}${hint}`, { cause });
  }
}

/** The first signal is for the command, whose end runs END. A second one gives up on what is left to read. */
function traceWithSignals(command: string[], script: string): Promise<TraceResult> {
  abortOnSignal();
  return traceProcess(command, script, { write: print, onSpawn: passSignalsOn() });
}

export const traceCommand = defineCommand({
  command: "trace [more..]",
  describe: "Run a D script over a command or a log",
  builder: (yargs) =>
    yargs
      .usage("$0 trace (-n SCRIPT | -s FILE) (--log LOG... | -- COMMAND...)")
      .positional("more", {
        type: "string",
        array: true,
        describe: "With --log, the log's other rotated files",
      })
      .options({
        n: { type: "string", requiresArg: true, array: true, conflicts: "s", describe: "The script itself" },
        s: {
          type: "string",
          requiresArg: true,
          coerce: single("s"),
          describe: "A script's file, or the name of a shipped one",
        },
        log: {
          type: "string",
          requiresArg: true,
          array: true,
          describe: "A log, ours or Mono's. - is stdin",
        },
        q: { ...SWITCH, describe: "Accepted for DTrace's sake: the output is always quiet" },
      })
      .example("$0 trace -s pauses.d -- node app.js", "")
      .example("$0 trace -n 'gc-end { @[arg0] = count(); }' --log app.log", ""),
  async handler(args) {
    const { n: texts, s: file, log, more = [] } = args;
    const command = wordsAfterDashes(args);
    const script = file === undefined ? texts?.join("\n") : readScript(file);
    if (script === undefined) throw new Error("Give a script with -n SCRIPT or -s FILE");
    if (log ? command.length > 0 : command.length === 0 || more.length > 0)
      throw new Error("Give either --log LOG or -- COMMAND");

    const signal = log && abortOnSignal();
    const tracing = log
      ? traceLog(logFiles([...log, ...more]), script, { write: print, signal, ...WITH_PROGRESS })
      : traceWithSignals(command, script);
    const result = await tracing.catch((error: unknown) => {
      const isInFile = file !== undefined && error instanceof SgenError && error.code === "BAD_SCRIPT";
      throw isInFile ? new SgenError("BAD_SCRIPT", `${file}: ${error.message}`) : error;
    });
    reportWarnings(result);
    process.exitCode = result.status;
    // An abandoned read from a pipe would keep the process alive.
    if (signal?.aborted) process.exit();
  },
});
