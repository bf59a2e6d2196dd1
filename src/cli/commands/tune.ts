import { formatBytes, formatCount, formatMs, formatTable, plain } from "../../tools/common/text.js";
import { tuneLog, type TuneResult } from "../../tools/tune/tune.js";
import { TUNE_GOALS, type TuneGoal } from "../../tools/tune/ranking.js";
import { defineCommand, single, SWITCH, wholeNumber } from "../common/command.js";
import { showProgress } from "../common/diagnostics.js";
import { logFiles, LOGS_POSITIONAL, reportWarnings, WINDOW_FLAGS, WITH_PROGRESS } from "../common/logs.js";
import { printJson, printLines } from "../common/output.js";

export const tuneCommand = defineCommand({
  command: "tune [logs..]",
  describe: "Re-execute a full log under other options, and rank them",
  builder: (yargs) =>
    yargs.positional("logs", LOGS_POSITIONAL).options({
      params: {
        type: "string",
        array: true,
        requiresArg: true,
        describe: "A candidate, such as nursery-size=16m,minor=split. Repeat it for more [default: a sweep]",
      },
      goal: {
        choices: TUNE_GOALS,
        requiresArg: true,
        coerce: single<TuneGoal>("goal"),
        describe: "What to sort by [default: balance]",
      },
      runs: {
        type: "string",
        coerce: wholeNumber("runs", 1),
        describe: "Runs of each candidate [default: 3]",
      },
      to: WINDOW_FLAGS.to,
      json: { ...SWITCH, describe: "Print JSON instead of a table" },
    }),
  async handler({ logs, params, goal, runs, to, json }) {
    const onRun = (candidate: string, done: number, all: number): void =>
      showProgress(`run ${done + 1} of ${all}: ${labelOf(candidate)}`);
    const result = await tuneLog(logFiles(logs), { ...WITH_PROGRESS, params, goal, runs, to, onRun });
    if (json) printJson(result);
    else printLines(formatResult(result));
    reportWarnings(result);
    if (result.candidates.length === 0) throw new Error(`No run finished: ${result.failures[0].error}`);
  },
});

function labelOf(params: string): string {
  return params === "" ? "as recorded" : params;
}

function formatResult({ recorded, candidates, failures }: TuneResult): string[] {
  const { minor, major } = recorded.collections;
  const rows = candidates.map(
    ({ params, timeMs, maxPauseMs, totalPauseMs, peakCommittedBytes, collections, ranks }) => [
      labelOf(params),
      ...[formatMs(timeMs), `#${ranks.time}`],
      ...[formatMs(maxPauseMs), `#${ranks.pause}`],
      ...[formatBytes(peakCommittedBytes), `#${ranks.memory}`],
      formatMs(totalPauseMs),
      ...[collections.minor, collections.major].map(formatCount),
    ],
  );
  const title = ["Options", "time", "", "longest pause", "", "peak heap", "", "paused", "minor", "major"];
  return [
    `Recorded: ${formatCount(recorded.objects)} objects, ${minor} minor and ${major} major collections`,
    "",
    ...formatTable([title, ...rows], "lrlrlrl"),
    ...failures.map(({ params, error }) => plain(`${labelOf(params)} failed: ${error}`)),
  ];
}
