import type { LogLevel } from "../../protocol/log-writer.js";
import { isStream } from "../../protocol/write/claim.js";
import { recordLog } from "../../tools/record.js";
import { defineCommand, forceOption, outputOption, single, wordsAfterDashes } from "../command.js";
import { diagnostics } from "../diagnostics.js";
import { passSignalsOn } from "../signals.js";

const NO_COMMAND = "Put the command to record after --";

/** Runs before yargs validates, which would only call the command's words unknown. */
function checkDashes(args: { _: unknown[] }): void {
  if (args._.length > 1) throw new Error(NO_COMMAND);
}

export const recordCommand = defineCommand({
  command: "record",
  describe: "Run a command and log its heaps",
  builder: (yargs) =>
    yargs
      .usage("$0 record -o FILE [options] -- COMMAND...")
      .middleware(checkDashes, true)
      .options({
        output: outputOption("The log to write"),
        level: {
          choices: ["light", "full"] as const,
          default: "full" as const,
          requiresArg: true,
          coerce: single<LogLevel>("level"),
          describe: "How much to log",
        },
        limit: {
          type: "string",
          requiresArg: true,
          coerce: single("limit"),
          describe: "Rotate at this size, such as 64m, keeping two files",
        },
        force: forceOption("not a log"),
      }),
  async handler(args) {
    const { output, level, limit, force } = args;
    const command = wordsAfterDashes(args);
    if (command.length === 0) throw new Error(NO_COMMAND);
    if (output === "-") throw new Error("The command has stdout, so -o takes a file or a named pipe, not -");
    const { status, files } = await recordLog(command, {
      output,
      level,
      limit,
      force,
      onSpawn: passSignalsOn(),
    });
    if (files.length > 0) diagnostics.info(`recorded ${files.join(", ")}`);
    // There is no telling afterwards whether anything was written to a pipe.
    else if (!isStream(output))
      diagnostics.warn(`Nothing was written to ${output}: the command made no sgen-gc heap`);
    process.exitCode = status;
  },
});
