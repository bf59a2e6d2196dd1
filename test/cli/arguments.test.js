import * as tools from "sgen-gc/tools";
import { expect, test } from "vitest";
import { scratchFolder } from "../log/support.js";
import { sgenGc } from "../support/cli.js";

test.each([
  ["recordLog", ["node app.js", { output: "log" }], "A command is a list"],
  ["recordLog", [["node"]], "output is a path"],
  ["traceProcess", ["node app.js", "gc-end {}"], "A command is a list"],
  ["traceHeap", ["log", "gc-end {}"], "takes a heap"],
  ["tuneLog", ["log", { params: "nursery-size=1m" }], "params is a list"],
  ["grepLog", ["log", {}], "a function that gets each match"],
  ["readLog", ["log", () => {}], "an event method"],
  ["replayLog", ["log", { until: 5 }], "until is { event } or { collection }"],
  ["replayLog", ["log", { until: null }], "until is { event } or { collection }"],
  ["grepLog", ["log", { event: ["gc-end"] }, () => {}], 'no option "event"; did you mean "events"?'],
  ["readLog", ["log", { event() {} }, { progress() {} }], 'did you mean "onProgress"?'],
  ["logStats", ["log", 5], "The options of logStats are an object, not 5"],
  ["replayLog", ["log", { untill: {} }], 'did you mean "until"?'],
  ["exportLog", ["log", { out: "file" }], 'did you mean "output"?'],
  ["recordLog", [["node"], { output: "log", limits: 1 }], 'did you mean "limit"?'],
  ["tuneLog", ["log", { run: 1 }], 'did you mean "runs"?'],
  ["traceLog", ["log", "gc-end {}", { writer() {} }], 'did you mean "write"?'],
  ["traceProcess", [["node"], "gc-end {}", { spawn() {} }], 'did you mean "onSpawn"?'],
  ["traceHeap", [{ probes: {} }, "gc-end {}", { writer() {} }], 'did you mean "write"?'],
  ["exportLog", ["log"], "The format is one of"],
  ["exportLog", ["log", { format: "mono" }], "output is a path or a function"],
])("%s with %j names the argument that is wrong", async (name, args, message) => {
  await expect(async () => tools[name](...args)).rejects.toMatchObject({
    code: "BAD_ARGUMENT",
    message: expect.stringContaining(message),
  });
});

test("record says that its command goes after --", async () => {
  const { status, stderr } = await sgenGc(["record", "-o", "log", "node", "app.js"], {
    cwd: scratchFolder(),
  });
  expect({ status, stderr }).toEqual({
    status: 2,
    stderr: "sgen-gc: error: Put the command to record after --, or give -p PID\n",
  });
});
