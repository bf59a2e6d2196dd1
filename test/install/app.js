// Uses each entry point as a project that has installed the package does, and leaves app.sgenlog behind.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createHeap } from "sgen-gc";
import { instantiate } from "sgen-gc/assemblyscript";
import { openStore } from "sgen-gc/objects";
import { replayLog, tuneLog } from "sgen-gc/tools";

const rows = Array.from({ length: 2000 }, (_, id) => ({ id, name: `row ${id}` }));

function filledHeap(options) {
  const heap = createHeap(options);
  openStore(heap).set("rows", rows);
  heap.collect({ generation: 0 });
  return heap;
}

const concurrent = filledHeap({ concurrentThreshold: 0 });
for (const deadline = Date.now() + 60_000; concurrent.stats().marking.workerObjects === 0;) {
  assert.ok(Date.now() < deadline, "no collector worker has marked anything");
  concurrent.collect({ concurrent: true });
  await sleep(20);
}
assert.deepEqual(openStore(concurrent).get("rows"), rows);
concurrent.close();

// This needs the optional dependency, at whichever version the install chose.
const spiked = createHeap();
const Bytes = spiked.defineArrayType({ name: "Bytes", elementSize: 1 });
spiked.mutator.run(() => spiked.mutator.allocArray(Bytes, 2 ** 26));
const { residentBytes } = spiked.stats();
spiked.collect({ decommit: true });
assert.ok(spiked.stats().residentBytes < residentBytes / 2, "no memory was given back");
spiked.close();

filledHeap({ major: "marksweep", log: "app.sgenlog" }).close();
assert.deepEqual((await replayLog("app.sgenlog")).violations, []);
const tuned = await tuneLog("app.sgenlog", { params: ["nursery-size=1m"], runs: 1 });
assert.deepEqual([tuned.candidates.length, tuned.failures], [2, []]);

const { exports, heap } = await instantiate(readFileSync("digits.wasm"));
assert.equal(exports.digits(1000), 2890);
heap.close();
