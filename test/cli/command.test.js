import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { logStats } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../log/support.js";
import { COMMAND, sgenGc } from "../support/cli.js";
import { monoBytes, monoFixture, writeLog, writeMinors } from "./support.js";

const COMPILER = monoFixture("compiler.binprot");

test("stats --json prints the library's figures, and a cut log is a success with a warning", async () => {
  const file = monoFixture("trees-cut.binprot");
  const { status, stdout, stderr } = await sgenGc(["stats", "--json", file]);
  expect(status).toBe(0);
  expect(JSON.parse(stdout)).toEqual({ ...(await logStats(file)), truncated: true });
  expect(stderr).toMatch(/^sgen-gc: warning: The log is truncated[^\n]*\n$/);
});

test("- is stdin, also beside a file", async () => {
  const input = gzipSync(readFileSync(monoFixture("cache-rotated.binprot.0")));
  const { stdout, stderr } = await sgenGc(["stats", monoFixture("cache-rotated.binprot.1"), "-"], { input });
  expect(stdout).toMatch(/^Collections +65 minor, 21 major$/m);
  expect(stderr).toBe("");
});

test("grep --pause-times prints what Mono's reader does", async () => {
  const { stdout } = await sgenGc(["grep", "--pause-times"], { input: monoBytes("trees-default") });
  const lines = stdout.trimEnd().split("\n");
  expect(lines[0]).toBe("pause-time 0 0 0 104672 119466");
  expect(lines).toHaveLength(64);
  expect(lines.filter((line) => /^pause-time \d 1 1 /.test(line))).toHaveLength(9);
});

test("grep takes an address as a bare word, and an option before the log", async () => {
  const { stdout } = await sgenGc(["grep", "--json", "-e", "cement", COMPILER, "0x7efe72e0d400"]);
  const objects = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line).fields.obj);
  expect(new Set(objects)).toEqual(new Set(["0x7efe72e0d3f8"]));
});

test("export writes a file or stdout", async () => {
  const output = join(scratchFolder(), "out.binprot");
  const input = writeMinors(3);
  await sgenGc(["export", "--format", "mono", "-o", output], { input });
  const { stdout } = await sgenGc(["export", "--format", "mono", "-o", "-"], { input, encoding: "buffer" });
  expect(stdout).toEqual(readFileSync(output));
  expect((await logStats(output)).pauses).toMatchObject({ count: 3, totalMs: 3 });
});

test.each([
  [[], "Name a command"],
  [["stat"], "Did you mean stats?"],
  [["stats", COMPILER, "--jsno"], "Unknown argument: jsno"],
  [["stats"], "empty"],
  [["stats", COMMAND], "neither"],
  [["grep", COMPILER, "--thread", "1.5"], "--thread takes a whole number"],
  [["grep", COMPILER, "--pause-times", "-e", "cement"], "mutually exclusive"],
  [["export", COMPILER, "--format", "xml", "-o", "x"], "Invalid values"],
  [
    ["export", COMPILER, "--format", "mono", "--format", "perfetto", "-o", "x"],
    "--format can be given only once",
  ],
  [["trace", "-s", "", "--log", COMPILER], "-s needs a value"],
  [["record", "--level", "-o", "absent/x", "--", "node", "-v"], "following: level"],
  [["grep", COMPILER, "--no-event"], "no-event"],
  [["stats", COMPILER, "--json=yes"], "unexpected for: json"],
  [["stats", COMPILER, "--logs", COMPILER], "Unknown argument: logs"],
  [["probes", "--", "gc-ned"], "No probe matches"],
  [["replay", COMPILER], "per-object events"],
])("%j exits with 2 and one line", async (args, message) => {
  const { status, stdout, stderr } = await sgenGc(args);
  expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
  expect(stderr).toMatch(/^sgen-gc: error: [^\n]+\n$/);
  expect(stderr).toContain(message);
});

test("help takes a command's name", async () => {
  const { status, stdout } = await sgenGc(["help", "stats"]);
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^sgen-gc stats .*--top/s)]);
});

test("a reader that leaves early ends the command quietly", async () => {
  const child = spawn(process.execPath, [COMMAND, "grep"]);
  const [stderr, exit] = [text(child.stderr), once(child, "exit")];
  child.stdin.on("error", () => {}).end(writeMinors(3000));
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect([await exit, await stderr]).toEqual([[0, null], ""]);
});

describe("users' text stays text", () => {
  const NAME = "Evil\x1b[2J\x9b\u202e\n%s";
  const input = writeLog(({ emit, defineType }) => {
    defineType(1, NAME);
    emit("allocNursery", 0x100008, 16, 1);
  });

  test.each([[["stats"]], [["grep"]], [["grep", "--json"]], [["stats", NAME]]])("in %j", async (args) => {
    const { stdout, stderr } = await sgenGc(args, { input });
    expect(stdout + stderr).toMatch(/Evil\\u001b\[2J\\u009b\\u202e\\(n|u000a)%s/);
    expect((stdout + stderr).replaceAll("\n", "")).toMatch(/^[ -~]*$/);
  });

  test("and JSON gives it back whole", async () => {
    const { stdout } = await sgenGc(["stats", "--json"], { input });
    expect(stdout).not.toMatch(/[\x7f-\uffff]/);
    expect(JSON.parse(stdout).topTypes[0].name).toBe(NAME);
  });
});

test("a long read shows progress on a terminal, and erases it", async () => {
  const asTerminal = "data:text/javascript,process.stderr.isTTY=true";
  const child = spawn(process.execPath, ["--import", asTerminal, COMMAND, "stats"]);
  let stderr = "";
  child.stderr.on("data", (bytes) => (stderr += bytes));
  const closed = once(child, "close");
  child.stdin.write(monoBytes("compiler"));
  const cementReset = Buffer.of(43, 0);
  for (; stderr === ""; await setTimeout(20)) child.stdin.write(cementReset);
  child.stdin.end();
  await closed;
  expect(stderr.split("\r\x1b[K")).toEqual(["", ...(stderr.match(/reading: [\d.]+ KiB/g) ?? ["none"]), ""]);
});
