import { EXPORT_FORMATS, exportLog, type ExportFormat } from "../../tools/export/export.js";
import { defineCommand, forceOption, outputOption, single, wholeNumber } from "../common/command.js";
import { logFiles, LOGS_POSITIONAL, reportWarnings, WINDOW_FLAGS, WITH_PROGRESS } from "../common/logs.js";
import { printBytes } from "../common/output.js";
import { exitOnSignal } from "../common/signals.js";

export const exportCommand = defineCommand({
  command: "export [logs..]",
  describe: "Convert a log for another tool",
  builder: (yargs) =>
    yargs.positional("logs", LOGS_POSITIONAL).options({
      format: {
        choices: EXPORT_FORMATS,
        requiresArg: true,
        coerce: single<ExportFormat>("format"),
        demandOption: true,
        describe: "What to write",
      },
      collection: {
        type: "string",
        coerce: wholeNumber("collection", 1),
        describe: "For a heapsnapshot: take it after this collection, not at the end",
      },
      ...WINDOW_FLAGS,
      output: outputOption("The file to write, or - for stdout"),
      force: forceOption("a log"),
    }),
  async handler({ logs, format, collection, output, force, from, to }) {
    const toStdout = (data: Uint8Array | string): void => printBytes(Buffer.from(data));
    const options = {
      ...WITH_PROGRESS,
      format,
      from,
      to,
      collection,
      force,
      output: output === "-" ? toStdout : output,
    };
    if (output !== "-") exitOnSignal();
    reportWarnings(await exportLog(logFiles(logs), options));
  },
});
