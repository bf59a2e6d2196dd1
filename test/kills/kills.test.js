// A short run of each way to kill threads. `npm run kills` and `npm run soak` are the long ones.

import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const SEED = process.env.SEED ?? "1";

function run(program, ...args) {
  const path = fileURLToPath(new URL(program, import.meta.url));
  const { status, stdout, stderr } = spawnSync(process.execPath, [path, "--seed", SEED, ...args], {
    encoding: "utf8",
    timeout: 110_000,
  });
  return { status, output: stdout + stderr };
}

test(`the heap survives a death after every other one of the library's writes (seed ${SEED})`, () => {
  const { status, output } = run("sweep.js", "--modes", "1", "--stride", "2");
  expect(output).toMatch(/^\d{3} deaths .* 0 failed\n$/);
  expect(status).toBe(0);
});

test.each([
  ["attach", "registry|Thread"],
  ["finalizers", "finalizer-table|takeEntry"],
  ["flight recorder", "flight-recorder"],
  ["freeze", "frozen-space"],
])("no death parts the writes that belong together in: %s", (scenario, file) => {
  const only = ["--scenario", `^${scenario}$`, "--mode", "^default$", "--write", file, "--depth", "2"];
  expect(run("sweep.js", ...only)).toEqual({
    status: 0,
    output: expect.stringMatching(/^[1-9]\d* deaths .* 0 failed\n$/),
  });
});

test.each([
  ["reclaim before saying so", "eager sweep", "nursery"],
  ["forget the first step of a sweep", "default", "sweeper"],
])("the sweep finds the fault: %s", (seam, mode, file) => {
  const only = ["--scenario", "^major$", "--mode", `^${mode}$`, "--write", file, "--depth", "4"];
  const { status, output } = run("sweep.js", ...only, "--plant", seam, "--failures", "1");
  expect([status, output]).toEqual([1, expect.stringMatching(/^FAILED after the write .*\n.*not an object/)]);
});

test(`the heap survives real terminations (seed ${SEED})`, () => {
  expect(run("terminate.js", "--mode", "compaction", "--kills", "16")).toEqual({
    status: 0,
    output: expect.stringMatching(/^compaction, seed \d+: 16 kills/),
  });
});
