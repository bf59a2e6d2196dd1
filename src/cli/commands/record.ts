import type { LogLevel } from "../../protocol/log-writer.js";
import { isStream } from "../../protocol/write/claim.js";
import { recordAttached } from "../../tools/attach/record.js";
import { recordLog } from "../../tools/record/record.js";
import { DURATION_OPTION, HEAP_OPTION, PID_OPTION, untilStopped } from "../common/attaching.js";
import {
  defineCommand,
  forceOption,
  outputOption,
  single,
  SWITCH,
  wordsAfterDashes,
} from "../common/command.js";
import { diagnostics } from "../common/diagnostics.js";
import { reportWarnings } from "../common/logs.js";
import { passSignalsOn } from "../common/signals.js";

const NO_COMMAND = "Put the command to record after --, or give -p PID";

/** Runs before yargs validates, which would only call the command's words unknown. */
function checkDashes(args: { _: unknown[] }): void {
  if (args._.length > 1) throw new Error(NO_COMMAND);
}

export const recordCommand = defineCommand({
  command: "record",
  describe: "Log the heaps of a command, or of a running process",
  builder: (yargs) =>
    yargs
      .usage("$0 record -o FILE [options] (-p PID | -- COMMAND...)")
      .middleware(checkDashes, true)
      .options({
        output: outputOption("The log to write"),
        level: {
          choices: ["light", "full"] as const,
          requiresArg: true,
          coerce: single<LogLevel>("level"),
          describe: "How much to log [default: full]",
        },
        limit: {
          type: "string",
          requiresArg: true,
          coerce: single("limit"),
          describe: "Rotate at this size, such as 64m, keeping two files",
        },
        force: forceOption("not a log"),
        pid: PID_OPTION,
        heap: HEAP_OPTION,
        duration: DURATION_OPTION,
        past: {
          ...SWITCH,
          implies: "pid",
          conflicts: ["level", "limit", "duration"],
          describe: "Write the process's recent collections, as a light log",
        },
      }),
  async handler(args) {
    const { output, level, limit, force, pid, heap, past, duration } = args;
    const options = { output, level, limit, force };
    const command = wordsAfterDashes(args);
    if ((command.length === 0) === (pid === undefined)) throw new Error(NO_COMMAND);
    if (pid !== undefined) {
      if (output === "-") throw new Error("-o takes a file, not -");
      const result = await recordAttached(pid, {
        ...options,
        heap,
        past,
        ...untilStopped(`recording process ${pid}`, duration),
      });
      reportWarnings(result);
      return diagnostics.info(`recorded ${result.files.join(", ") || "nothing"}`);
    }

    if (output === "-") throw new Error("The command has stdout, so -o takes a file or a named pipe, not -");
    const { status, files } = await recordLog(command, { ...options, onSpawn: passSignalsOn() });
    if (files.length > 0) diagnostics.info(`recorded ${files.join(", ")}`);
    // There is no telling afterwards whether anything was written to a pipe.
    else if (!isStream(output))
      diagnostics.warn(`Nothing was written to ${output}: the command made no sgen-gc heap`);
    process.exitCode = status;
  },
});
