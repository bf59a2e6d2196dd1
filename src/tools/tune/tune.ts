// Re-executes a recorded program under other options, and ranks them.

import { checkOptions } from "../../platform/options.js";
import { checkArgument } from "../common/arguments.js";
import { feedLog, type LogInput, type ReadOptions } from "../input/input.js";
import { ScratchFile } from "../common/scratch-file.js";
import { formatCount } from "../common/text.js";
import { Compiler } from "./compiler.js";
import type { Program } from "./program.js";
import { medianOf, rank, TUNE_GOALS, type TuneCandidate, type TuneGoal } from "./ranking.js";
import { runInWorker, type Measurement } from "./run.js";
import { configOf, defaultSweep, overriding } from "./sweep.js";

/** From this count up, the weak handles that re-execution adds lengthen pauses noticeably. */
const MANY_HANDLES = 10_000;

export interface TuneOptions extends ReadOptions {
  /** The candidates, each of which overrides the recorded options. Those always run too. The default is a sweep. */
  params?: readonly string[];
  /** What to sort by. The default is `"balance"`. */
  goal?: TuneGoal;
  /** How often to run each candidate. The default is 3. */
  runs?: number;
  /** Re-executes only what the program did until this time: milliseconds since the heap was made, or a date. */
  to?: number | Date;
  /** Called before each run. */
  onRun?: (params: string, runsDone: number, runsInAll: number) => void;
}

export interface TuneResult {
  readonly recorded: {
    readonly params: string;
    readonly objects: number;
    readonly collections: Measurement["collections"];
  };
  /** The best candidate comes first. */
  readonly candidates: readonly TuneCandidate[];
  /** The candidates under which the program could not finish, for example for lack of memory. */
  readonly failures: readonly { readonly params: string; readonly error: string }[];
  readonly truncated: boolean;
  readonly warnings: readonly string[];
}

/** Throws `UNSUPPORTED`, with the reason, for a log that cannot be re-executed. */
export async function tuneLog(input: LogInput, options: TuneOptions = {}): Promise<TuneResult> {
  checkOptions("tuneLog", options, ["params", "goal", "runs", "to", "onRun", "onProgress"]);
  const { goal = "balance", runs = 3, onRun } = options;
  checkArgument(TUNE_GOALS.includes(goal), `The goal is one of ${TUNE_GOALS.join(", ")}`, goal);
  checkArgument(Number.isInteger(runs) && runs >= 1, "runs is a whole number from 1 up", runs);
  checkArgument(Array.isArray(options.params ?? []), "params is a list", options.params);

  const file = new ScratchFile();
  try {
    const compiler = new Compiler(file);
    const log = await feedLog(input, compiler, options);
    const { params, objects, collections } = compiler;
    const sweep = [...new Set(["", ...(options.params ?? defaultSweep(params))])];
    for (const candidate of sweep) configOf(overriding(params, candidate));

    const { measured, failures } = await runAll(compiler.finish(), params, sweep, runs, onRun);
    const candidates = rank(measured, goal);
    const recorded = { params, objects, collections };
    const warnings = [...log.warnings, ...caveats(recorded, candidates)];
    return { recorded, candidates, failures, truncated: log.truncated, warnings };
  } finally {
    file.close();
  }
}

/** Interleaves the candidates, so that other load on the machine affects them all alike. */
async function runAll(
  program: Program,
  recorded: string,
  sweep: readonly string[],
  runs: number,
  onRun: TuneOptions["onRun"],
): Promise<{ measured: (Measurement & { params: string })[]; failures: TuneResult["failures"] }> {
  const results = new Map(sweep.map((params): [string, Measurement[]] => [params, []]));
  const failures = [];
  let done = 0;
  for (let round = 0; round < runs; round++) {
    for (const [params, measurements] of results) {
      onRun?.(params, done++, runs * sweep.length);
      const report = await runInWorker({ program, params: overriding(recorded, params) });
      if ("error" in report) {
        failures.push({ params, error: report.error });
        results.delete(params);
      } else measurements.push(report);
    }
  }
  return {
    measured: [...results].map(([params, measurements]) => ({ params, ...medianOf(measurements) })),
    failures,
  };
}

function caveats(recorded: TuneResult["recorded"], candidates: readonly TuneCandidate[]): string[] {
  const baseline = candidates.find(({ params }) => params === "");
  if (!baseline) return [];
  const warnings = [];
  const [then, now] = [recorded, baseline].map(
    ({ collections: { minor, major } }) => `${minor} minor and ${major} major`,
  );
  if (then !== now) {
    warnings.push(
      `The recorded options now give ${now} collections, where the log has ${then}: ` +
        "concurrent work, a dynamic nursery and suspended collection do not repeat exactly",
    );
  }
  if (baseline.trackingHandles >= MANY_HANDLES) {
    warnings.push(
      `Times and pauses include up to ${formatCount(baseline.trackingHandles)} weak handles that the program did not have`,
    );
  }
  return warnings;
}
