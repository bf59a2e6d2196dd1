// Abuses the collector: `npm run soak -- [MINUTES] [SEED]`.
//
// The stages take turns until the time is up, each with a new seed and in a process of its own. A watchdog ends one
// that passes its limit on memory, disk or time, so a leak or a hang fails the soak and spares the machine.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const MIB = 2 ** 20;
const LIMITS = { "MiB of memory": 1536, "MiB of disk": 512, seconds: 300 };
const CHECK_INTERVAL_MS = 50;

const [minutes = 5, firstSeed = Math.floor(Math.random() * 1e4)] = process.argv.slice(2).map(Number);
if (!(minutes > 0) || !Number.isInteger(firstSeed)) fail("Usage: npm run soak -- [MINUTES] [SEED]");
if (process.platform !== "linux") fail("The soak's watchdog reads /proc, so it needs Linux");

/** A longer soak has longer stages, in which a slow leak shows. */
const scale = Math.min(minutes, 10);
const STAGES = {
  heaps: ["test/threads/soak-heaps.js"],
  model: ["test/threads/soak-model.js", "--seconds", 15 * scale],
  kills: ["test/kills/terminate.js", "--kills", Math.ceil(30 * scale)],
  sweep: ["test/kills/sweep.js", "--modes", 1, "--depth", Math.ceil(scale / 2)],
};

function fail(message) {
  console.error(message);
  process.exit(1);
}

/** It is read from outside, since a stage that leaks may never reach its event loop. */
function residentBytes(pid) {
  return 1024 * (/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
}

function diskBytes(folder) {
  const sizeOf = (name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  return readdirSync(folder, { recursive: true }).reduce((sum, name) => sum + sizeOf(name), 0);
}

/** Resolves to what went wrong, if anything did. */
async function runStage(name, seed) {
  const args = [...STAGES[name], "--seed", seed].map(String);
  console.log(`\nnode ${args.join(" ")}`);
  const scratch = mkdtempSync(join(tmpdir(), "sgen-soak-"));
  const cwd = fileURLToPath(new URL("..", import.meta.url));
  const child = spawn(process.execPath, args, {
    cwd,
    stdio: "inherit",
    env: { ...process.env, TMPDIR: scratch },
  });
  const start = performance.now();
  const gauges = {
    "MiB of memory": () => residentBytes(child.pid) / MIB,
    "MiB of disk": () => diskBytes(scratch) / MIB,
    seconds: () => (performance.now() - start) / 1000,
  };
  const peaks = {};
  let problem;
  const stop = (reason) => ((problem ??= reason), child.kill("SIGKILL"));
  const interrupt = () => stop("was interrupted");
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  const watchdog = setInterval(() => {
    for (const [unit, read] of Object.entries(gauges)) {
      try {
        peaks[unit] = Math.max(peaks[unit] ?? 0, read());
      } catch (error) {
        // The stage may remove a folder, or end, in the middle of a reading.
        if (error.code !== "ENOENT" && error.code !== "ESRCH") stop(`could not be watched: ${error.message}`);
      }
      if (peaks[unit] > LIMITS[unit]) stop(`took more than ${LIMITS[unit]} ${unit}`);
    }
  }, CHECK_INTERVAL_MS);
  const [status, signal] = await once(child, "exit");
  clearInterval(watchdog);
  process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  rmSync(scratch, { recursive: true });
  const usage = Object.entries(peaks).map(([unit, peak]) => `${Math.round(peak)} ${unit}`);
  console.log(`The stage took ${usage.join(", ")}`);
  return problem ?? (status === 0 ? undefined : `ended with ${signal ?? `status ${status}`}`);
}

const names = Object.keys(STAGES);
const deadline = performance.now() + minutes * 60_000;
let stages = 0;
for (; stages < names.length || performance.now() < deadline; stages++) {
  const name = names[stages % names.length];
  const problem = await runStage(name, firstSeed + stages);
  if (problem) fail(`The stage "${name}" ${problem}`);
}
console.log(`\n${stages} stages in ${(performance.now() / 60_000).toFixed(1)} minutes, with nothing wrong`);
