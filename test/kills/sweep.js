// Stops a thread for good at point after point, and has a survivor check the heap after each. See docs/recovery.md.
//
//   node test/kills/sweep.js [--per site|scenario|mode] [--depth N] [--seed N] [--scenario REGEX] [--mode REGEX]
//     [--write REGEX]
//
// A point lies between two writes. For each write in the source it tries `depth` of the points that follow it: in all,
// or in each scenario, or in each mode of each. `--modes N` draws that many modes for each scenario, and
// `--stride N` keeps one death in N.
// `--at` gives the points instead, and `--plant` a seam's fault.

import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Script } from "node:vm";
import { seeded } from "../support/random.js";
import { CONTAINER_TRIALS } from "./container-trial.js";
import { GRAPH_TRIALS } from "./graph-trial.js";
import { sites } from "./victim.js";

const DEFAULTS = {
  per: "site",
  depth: "1",
  seed: "1",
  scenario: "",
  mode: "",
  write: "",
  at: "",
  plant: "",
  modes: "Infinity",
  stride: "1",
  failures: "10",
};
const { values: options } = parseArgs({
  options: Object.fromEntries(
    Object.entries(DEFAULTS).map(([name, value]) => [name, { type: "string", default: value }]),
  ),
});
/** A victim with this point is not stopped before its task ends. */
const NEVER = -1;
const HANG_MS = 20_000;

const scratch = mkdtempSync(join(tmpdir(), "sgen-sweep-"));
const watched = new Script("globalThis.watchedTask()");
const failures = new Map();
/** Deaths that came after another write than in the first run, because some heuristic read a clock. */
let strays = 0;
const random = seeded(Number(options.seed));

/** Returns the last victim, or undefined if a check failed. */
async function attempt(trial, points, site) {
  try {
    // Hash seeds decide where keys go.
    Math.random = (
      (roll) => () =>
        roll(2 ** 30) / 2 ** 30
    )(seeded(1));
    for (const name of readdirSync(scratch)) rmSync(join(scratch, name));
    globalThis.watchedTask = () => trial.run(points, scratch);
    const { victim, rest } = watched.runInThisContext({ timeout: HANG_MS, displayErrors: false });
    await rest;
    if (site !== undefined && victim.points.at(-1) !== site) strays++;
    return victim;
  } catch (error) {
    const kind = `${site ?? trial.scenario} ${error.message?.replace(/0x\w+|\d+/g, "").slice(0, 60)}`;
    if (!failures.has(kind)) {
      const again = `--scenario '^${trial.scenario}$' --mode '^${trial.mode}$' --at=${points}`;
      const detail = options.at ? error.stack : String(error.message).slice(0, 400);
      console.log(`FAILED after the write at ${sites[site]}: ${again}\n${detail}\n`);
    }
    failures.set(kind, (failures.get(kind) ?? 0) + 1);
  } finally {
    // V8 frees a shared memory only from the event loop.
    await setImmediate();
  }
}

/** Runs each trial to its end, and draws from the points that it passed. */
async function choose(trials) {
  const strata = new Map();
  let total = 0;
  for (const trial of trials) {
    const earlier = [];
    if (trial.after) {
      const first = GRAPH_TRIALS.find(
        ({ scenario, mode }) => scenario === trial.after && mode === trial.mode,
      );
      earlier.push(random((first.length ??= (await attempt(first, [NEVER]))?.points.length ?? 1)));
    }
    const points = (await attempt(trial, [...earlier, NEVER]))?.points ?? [];
    const group = { site: "", scenario: trial.scenario, mode: `${trial.scenario} ${trial.mode}` }[
      options.per
    ];
    trial.length = points.length;
    total += points.length;
    points.forEach((site, point) => {
      if (!sites[site].match(options.write)) return;
      const key = `${group} ${site}`;
      if (!strata.has(key)) strata.set(key, { seen: 0, chosen: [] });
      const stratum = strata.get(key);
      const place = stratum.seen++ < options.depth ? stratum.chosen.length : random(stratum.seen);
      if (place < options.depth) stratum.chosen[place] = { trial, points: [...earlier, point], site };
    });
  }
  const chosen = [...strata.values()].flatMap((stratum) => stratum.chosen);
  return { total, chosen: chosen.filter((_, i) => (i + Number(options.seed)) % options.stride === 0) };
}

/** Keeps each scenario in so many of its modes. */
function drawModes(trials, count) {
  const shuffled = trials.map((trial) => [random(2 ** 30), trial]).sort(([a], [b]) => a - b);
  const kept = {};
  return shuffled
    .map(([, trial]) => trial)
    .filter(({ scenario }) => (kept[scenario] = (kept[scenario] ?? 0) + 1) <= count);
}

const matching = [...GRAPH_TRIALS, ...CONTAINER_TRIALS].filter(
  ({ scenario, mode }) => new RegExp(options.scenario).test(scenario) && new RegExp(options.mode).test(mode),
);
const trials = drawModes(matching, options.modes);
if (options.plant) globalThis.sgenGcSeam = (name) => name === options.plant;
const { total, chosen } = await choose(trials);
const deaths = options.at
  ? trials.map((trial) => ({ trial, points: options.at.split(",").map(Number) }))
  : chosen;
let done = 0;
for (const { trial, points, site } of deaths) {
  if (failures.size >= options.failures) break;
  await attempt(trial, points, site);
  done++;
}
rmSync(scratch, { recursive: true });
const failed = [...failures.values()].reduce((sum, count) => sum + count, 0);
const writes = new Set(chosen.map(({ site }) => site)).size;
console.log(
  `${done} deaths of ${total} possible, after ${writes} different writes (${strays} strayed), with seed ${options.seed}: ${failed} failed`,
);
process.exit(failed > 0 ? 1 : 0);
