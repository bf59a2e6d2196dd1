import { watchCounters, type TopLine } from "../../tools/attach/top.js";
import { formatBytes, formatMs, formatPercent, formatThread, plain } from "../../tools/common/text.js";
import { PID_OPTION } from "../common/attaching.js";
import { defineCommand, duration, SWITCH, wholeNumber } from "../common/command.js";
import { reportWarnings } from "../common/logs.js";
import { printLines } from "../common/output.js";
import { abortOnSignal } from "../common/signals.js";

const MIN_INTERVAL_MS = 100;
const LINES_PER_HEADING = 20;

/** Each column's title, width and text. The widths are fixed, since lines are printed as they come. */
const COLUMNS: readonly [string, number, (line: TopLine) => string | number][] = [
  ["TIME", 8, ({ time }) => new Date(time).toTimeString().slice(0, 8)],
  ["USED", 10, ({ usedBytes }) => formatBytes(usedBytes)],
  ["COMMITTED", 10, ({ committedBytes }) => formatBytes(committedBytes)],
  ["ALLOC/s", 10, (line) => formatBytes(line.allocatedBytesPerSecond)],
  ["PROMOTED/s", 10, (line) => formatBytes(line.promotedBytesPerSecond)],
  ["MINOR", 5, ({ collections }) => collections.minor],
  ["MAJOR", 5, ({ collections }) => collections.major],
  ["PAUSED", 6, ({ pauses, intervalMs }) => formatPercent(Math.min(pauses.totalMs / intervalMs, 1))],
  ["MEAN PAUSE", 10, ({ pauses }) => (pauses.count === 0 ? "-" : formatMs(pauses.totalMs / pauses.count))],
  ["THREADS", 7, ({ threads }) => threads],
];

function textOf(line: TopLine, hasHeading: boolean): string[] {
  const heading = `${COLUMNS.map(([title, width]) => title.padStart(width)).join(" ")} HEAP`;
  const cells = `${COLUMNS.map(([, width, cell]) => String(cell(line)).padStart(width)).join(" ")} ${line.heap}`;
  const late = line.lateThreads.map(
    (each) =>
      `  ${formatThread(each)} kept pauses waiting for ${formatMs(each.totalMs)}, at ${each.stack.split("\n")[0]}`,
  );
  return [...(hasHeading ? [heading] : []), cells, ...late];
}

export const topCommand = defineCommand({
  command: "top",
  describe: "Show a running process's sizes, rates, pauses and threads",
  builder: (yargs) =>
    yargs.options({
      pid: { ...PID_OPTION, demandOption: true },
      interval: {
        type: "string",
        requiresArg: true,
        coerce: duration("interval"),
        describe: "The time between lines [default: 1s]",
      },
      count: {
        type: "string",
        requiresArg: true,
        coerce: wholeNumber("count", 1),
        describe: "Stop after this many lines [default: at Ctrl-C]",
      },
      json: { ...SWITCH, describe: "Print each line as JSON" },
    }),
  async handler({ pid, interval = 1000, count = Infinity, json }) {
    if (interval < MIN_INTERVAL_MS) throw new Error(`--interval is at least ${MIN_INTERVAL_MS}ms`);
    const signal = abortOnSignal();
    let printed = 0;
    const onLine = (line: TopLine): void => {
      printLines(
        (json ? [JSON.stringify(line)] : textOf(line, printed % LINES_PER_HEADING === 0)).map(plain),
      );
      printed++;
    };
    reportWarnings({
      warnings: await watchCounters(pid, interval, onLine, () => signal.aborted || printed >= count),
    });
  },
});
