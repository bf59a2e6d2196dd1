import { SgenError, show } from "../../platform/errors.js";
import type { ReplayStop } from "../../protocol/replay/types.js";
import { replayLog, type ReplayResult } from "../../tools/replay/replay.js";
import { heapByType, typeLines } from "../../tools/replay/by-type.js";
import { explain, whyLines } from "../../tools/replay/why.js";
import { formatBytes, formatCount, formatTable, plain } from "../../tools/common/text.js";
import { defineCommand, EXIT_BAD_INPUT, EXIT_VIOLATION, single, SWITCH } from "../common/command.js";
import { logFiles, LOGS_POSITIONAL, reportWarnings, WINDOW_FLAGS, WITH_PROGRESS } from "../common/logs.js";
import { printJson, printLines } from "../common/output.js";

export const replayCommand = defineCommand({
  command: "replay [logs..]",
  describe: "Rebuild the heap from a full log, and audit the collector",
  builder: (yargs) =>
    yargs
      .positional("logs", LOGS_POSITIONAL)
      .option("until", {
        type: "string",
        requiresArg: true,
        coerce: single("until"),
        describe: "Stop after event N, or after collection:N, and show the heap by type",
      })
      .option("to", { ...WINDOW_FLAGS.to, describe: "Stop at this time, such as 90s" })
      .option("why", {
        type: "string",
        requiresArg: true,
        coerce: single("why"),
        describe: "Print the path from a root to this address",
      })
      .option("json", { ...SWITCH, describe: "Print JSON" }),
  async handler(args) {
    const until = args.until === undefined ? undefined : parseUntil(args.until);
    const address = args.why === undefined ? undefined : parseAddress(args.why);
    const result = await replayLog(logFiles(args.logs), { ...WITH_PROGRESS, until, to: args.to });
    const { heap, ...figures } = result;
    const types = (until ?? args.to) === undefined ? undefined : heapByType(heap);
    const why = address === undefined ? undefined : explain(heap, address);

    // The status is set first, since a closed pipe ends the command while it prints.
    if (result.violationCount > 0) process.exitCode = EXIT_VIOLATION;
    else if (result.blocked) process.exitCode = EXIT_BAD_INPUT;
    if (args.json) printJson({ ...figures, types, why });
    else
      printLines([
        ...verdictLines(result),
        ...(types ? typeLines(types) : []),
        ...(why ? whyLines(why) : []),
      ]);
    reportWarnings(result);
  },
});

function parseUntil(text: string): ReplayStop {
  const match = /^(?:(event|collection):)?(\d+)$/.exec(text);
  if (!match)
    throw new SgenError("BAD_ARGUMENT", `--until takes N, event:N or collection:N, not ${show(text)}`);
  return match[1] === "collection" ? { collection: Number(match[2]) } : { event: Number(match[2]) };
}

function parseAddress(text: string): number {
  if (/^(0x[\da-f]+|\d+)$/i.test(text) && Number(text) < 2 ** 32) return Number(text);
  throw new SgenError("BAD_ARGUMENT", `--why takes a 32-bit address such as 0x40a8, not ${show(text)}`);
}

function verdictLines(result: ReplayResult): string[] {
  const { violations, violationCount, collections } = result;
  const unlisted = violationCount - violations.length;
  return [
    ...violations.map(({ event, kind, message }) => plain(`event ${event}: ${kind}: ${message}`)),
    ...(unlisted > 0 ? [`and ${formatCount(unlisted)} more`] : []),
    ...(violationCount > 0 ? [""] : []),
    ...formatTable(
      [
        ["Events", formatCount(result.events)],
        ["Collections", `${formatCount(collections.minor)} minor, ${formatCount(collections.major)} major`],
        ["Live objects", `${formatCount(result.liveObjects)} (${formatBytes(result.liveBytes)})`],
        ["Violations", violationCount === 0 ? "none" : formatCount(violationCount)],
      ],
      "ll",
    ),
  ];
}
