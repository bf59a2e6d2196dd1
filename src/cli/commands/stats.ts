import { logStats } from "../../tools/stats/stats.js";
import { formatStats } from "../../tools/stats/table.js";
import { defineCommand, SWITCH, wholeNumber } from "../common/command.js";
import { logFiles, LOGS_POSITIONAL, reportWarnings, WINDOW_FLAGS, WITH_PROGRESS } from "../common/logs.js";
import { printJson, printLines } from "../common/output.js";

export const statsCommand = defineCommand({
  command: "stats [logs..]",
  describe: "Sum up a log: collections, pauses, rates, pins and types",
  builder: (yargs) =>
    yargs.positional("logs", LOGS_POSITIONAL).options({
      ...WINDOW_FLAGS,
      json: { ...SWITCH, describe: "Print JSON instead of tables" },
      top: { type: "string", coerce: wholeNumber("top"), describe: "How many types to list [default: 10]" },
    }),
  async handler({ logs, json, top, from, to }) {
    const stats = await logStats(logFiles(logs), { ...WITH_PROGRESS, top, from, to });
    if (json) printJson(stats);
    else printLines(formatStats(stats));
    reportWarnings(stats);
  },
});
