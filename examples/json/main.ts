// npm start [-- FILE.json]
//
// Loads a JSON file into a shared heap, has two workers edit it in place, checks the result against a plain copy,
// and audits the collector by replaying its log.

import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Worker } from "node:worker_threads";
import { createHeap } from "sgen-gc";
import { openStore } from "sgen-gc/objects";
import { replayLog } from "sgen-gc/tools";
import { createJob, edit, sameJson, WORKERS, type Job } from "./job.js";
import { readJson } from "./read-json.js";
import type { Assignment } from "./worker.js";

const DURATION_MS = 2000;

function load(): { name: string; job: Job } {
  const [given, ...extra] = process.argv.slice(2);
  const name = given ?? "package-lock.json";
  try {
    if (extra.length > 0) throw new Error("give one file only: npm start [-- FILE.json]");
    // npm runs this in the package's folder, and says in INIT_CWD where the user is.
    return { name, job: createJob(readJson(given ? resolve(process.env.INIT_CWD ?? "", given) : name)) };
  } catch (error) {
    console.error(`${name}: ${(error as Error).message}`);
    process.exit(2);
  }
}

async function runWorker(workerData: Assignment): Promise<number> {
  const [steps] = await once(new Worker(new URL("worker.js", import.meta.url), { workerData }), "message");
  return steps;
}

function print(label: string, text: string): void {
  console.log(`${`${label}:`.padEnd(13)}${text}`);
}

const { name, job } = load();
const log = join(mkdtempSync(join(tmpdir(), "sgen-gc-")), "json.sgenlog");
// A small nursery, so that a short run has many collections to show.
const heap = createHeap({ nurserySize: "256k", log });
const store = openStore(heap);
let heard = 0;
heap.probes.on("gc-end", () => heard++, { allThreads: true });

store.set("job", job);
print("Loaded", `${name}, ${job.sites.length} values`);

const token = heap.share();
const steps = await Promise.all(
  Array.from({ length: WORKERS }, (_, worker) => runWorker({ token, worker, durationMs: DURATION_MS })),
);
heap.collect();
heap.verify();
print("Edits", `${steps.join(" + ")} by ${WORKERS} workers in ${DURATION_MS / 1000} s`);

steps.forEach((count, worker) => {
  for (let step = 0; step < count; step++) edit(job, worker, step);
  job.edits += count;
});
const shared = store.get<Job>("job");
const matches = shared.edits === job.edits && sameJson(shared.file, job.file);
print("Result", matches ? "matches the plain JS copy" : "DIFFERS from the plain JS copy");

heap.probes.flush();
const { collections, pauses } = heap.stats();
heap.close();
print(
  "Collections",
  `${collections.minor} minor, ${collections.major} major; the probe listener heard ${heard}`,
);
print(
  "Pauses",
  `${pauses.count}, ${pauses.totalMs.toFixed(1)} ms in all, the longest ${pauses.maxMs.toFixed(1)} ms`,
);
print("Log", log);

const audit = await replayLog(log);
const clean = audit.violationCount === 0 && !audit.truncated;
const findings = `${audit.violationCount} violations in ${audit.events} events${audit.truncated ? " of a log that ends early" : ""}`;
print("Audit", `${clean ? "passed" : "FAILED"}, ${findings}; ${audit.liveObjects} objects live`);
for (const { message } of audit.violations.slice(0, 10)) console.log(`  ${message}`);
process.exitCode = matches && clean ? 0 : 1;
