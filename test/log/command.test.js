// `sgen-gc replay`, on the committed version 1 log and on logs that it must refuse.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createHeap } from "sgen-gc";
import { logStats, replayLog } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { sgenGc } from "../support/cli.js";
import { defineTypes, client } from "./program.js";
import { memorySink, openLogs, read, scratchFolder, upTo } from "./support.js";

const fixture = (name) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));
const VERSION_1 = fixture("log/version-1.log");

async function replayJson(args, input) {
  const { status, stdout, stderr } = await sgenGc(["replay", ...args, "--json"], { input });
  return { status, stderr, ...JSON.parse(stdout) };
}

/** A handle keeps a vector, which keeps a pair. Another pair dies in the first of two collections. */
function smallLog(misuse = () => undefined, level = "full") {
  const sink = memorySink();
  const heap = createHeap({ maxHeapSize: "16m", client, log: { sink, level } });
  const { Pair, Vector } = defineTypes(heap);
  const Odd = heap.defineType({ name: "\x1b[2Jodd", size: 0 });
  const m = heap.mutator;
  const addresses = m.run(() => {
    const [vector, pair, garbage] = [m.allocPinned(Vector, 4), m.allocPinned(Pair), m.allocPinned(Pair)];
    m.createHandle(vector);
    m.setRef(vector, 8, pair);
    heap.collect({ generation: 0 });
    heap.collect();
    m.createHandle(m.alloc(Odd));
    misuse(m, garbage);
    return { vector, pair, garbage };
  });
  heap.close();
  return { input: sink.bytes(), ...addresses };
}

// Never write this file again: it stands for the logs that users have kept.
test("the version 1 fixture reads and replays as it did when it was written", async () => {
  const { eventCounts, ...figures } = JSON.parse(
    readFileSync(fixture("log/version-1.expected.json"), "utf8"),
  );
  const { header, events } = read(VERSION_1);
  const counts = {};
  for (const { name } of events) counts[name] = (counts[name] ?? 0) + 1;
  expect([header.version, counts]).toEqual([{ major: 1, minor: 0 }, eventCounts]);
  expect(await replayJson([VERSION_1])).toMatchObject({
    status: 0,
    violations: [],
    truncated: false,
    ...figures,
  });
});

// Release 0.1.0 wrote these logs, and its own `stats` and `replay` gave the expected figures.
test.each(["full", "light", "rotated"])("release 0.1.0's %s log opens whole", async (kind) => {
  const log = fixture(`log/release-0.1.0-${kind}.log`);
  const { stats, replay } = JSON.parse(readFileSync(fixture("log/release-0.1.0.expected.json"), "utf8"))[
    kind
  ];
  expect(await logStats(log)).toMatchObject({ ...stats, truncated: false, damaged: [], warnings: [] });
  if (replay) expect(await replayLog(log)).toMatchObject({ ...replay, violations: [] });
});

test("a stop inside a collection is put off until the heap is whole", async () => {
  const { events } = read(VERSION_1);
  const [move, end] = ["gc-obj-moved", "gc-reclaim-end"].map((wanted) =>
    events.find(({ name }) => name === wanted),
  );
  const result = await replayLog(VERSION_1, { until: { event: move.number } });
  expect(result).toMatchObject({ stopped: true, events: end.number, violations: [] });
});

test("a log that is cut anywhere replays clean", async () => {
  const bytes = readFileSync(VERSION_1);
  for (const eighths of upTo(7)) {
    const result = await replayLog(bytes.subarray(0, Math.floor((bytes.length * (eighths + 1)) / 8)));
    expect(result).toMatchObject({ truncated: true, blocked: false, violations: [] });
  }
});

describe.concurrent("the command", () => {
  const { input, vector, pair, garbage } = smallLog();

  test("shows the heap by type, and the path from a root", async () => {
    const { status, stdout } = await sgenGc(["replay", "--until", "collection:1", "--why", `${pair + 4}`], {
      input,
    });
    expect(status).toBe(0);
    expect(stdout).toMatch(/1 minor, 0 major\nLive objects +2 .*\nViolations +none/);
    expect(stdout).toMatch(/^Demo\.Pair +1 +24 B +2 +48 B$/m);
    const [from, to] = [vector, pair].map((ref) => `0x${ref.toString(16)}`);
    expect(stdout).toContain(`(normal)\n  -> Vector at ${from}\n  slot 8 -> Demo.Pair at ${to}\n`);
  });

  test("tells garbage from what has been freed", async () => {
    const why = ["--why", `0x${garbage.toString(16)}`];
    expect((await replayJson([...why, "--until", "collection:1"], input)).why.status).toBe("unreachable");
    expect((await replayJson(why, input)).why.status).toBe("no-object");
  });

  test("escapes type names, and says when the log ends before the stop", async () => {
    const { stdout, stderr } = await sgenGc(["replay", "--until", "1000000"], { input });
    expect(stdout).toContain("\\u001b[2Jodd");
    expect(stderr).toContain("ends before");
  });

  test("exits with 1 on a violation, and gives its event", async () => {
    const { input } = smallLog((m, freed) => m.setRef(freed, 0, 0));
    const { number } = read(input).events.findLast(({ name }) => name === "gc-store");
    const { status, stdout } = await sgenGc(["replay"], { input });
    expect([status, stdout]).toEqual([1, expect.stringMatching(`^event ${number}: stale-slot: `)]);
  });

  test("succeeds on a cut log, with a warning", async () => {
    const result = await replayJson([], input.subarray(0, -50));
    expect(result).toMatchObject({
      status: 0,
      truncated: true,
      stderr: expect.stringContaining("truncated"),
    });
  });

  test("stops at damage, and names its offset", async () => {
    const result = await replayJson([], input.with(-50, ~input.at(-50)));
    expect(result).toMatchObject({ status: 2, blocked: true, violations: [] });
    expect(result.stderr).toContain(`offset ${result.damaged[0].offset}`);
  });

  test.for([
    ["a light log", [], smallLog(undefined, "light").input, /light log/],
    ["a Mono log", [fixture("mono/trees-default.binprot")], "", /no per-object events/],
    ["a stop that is no number", ["--until", "soon"], input, /--until takes/],
    ["a stop at 0", ["--until", "0"], input, /count from 1/],
    ["an address that is none", ["--why", "0x1ffffffff"], input, /--why takes/],
  ])("refuses %s", async ([, args, input, message]) => {
    const { status, stdout, stderr } = await sgenGc(["replay", ...args], { input });
    expect([status, stdout, stderr.trimEnd().split("\n")]).toEqual([2, "", [expect.stringMatching(message)]]);
  });
});

test("a log whose first files have rotated away is refused", async () => {
  const path = join(scratchFolder(), "log");
  const { log } = openLogs([{ level: "full", path, limit: 20_000 }]);
  for (const value of upTo(30_000)) log.rootPush(value);
  log.close(true);
  await expect(replayLog(path)).rejects.toThrow(/lacks the heap's earlier history/);
});
