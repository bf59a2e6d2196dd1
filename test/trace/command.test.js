import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { COLLECTOR_PROBES } from "../../dist/probes/catalog.js";
import { COMMAND, sgenGc } from "../support/cli.js";

const LOG = "test/fixtures/mono/trees-default.binprot";
const app = (mode) => ["--", process.execPath, "test/trace/app.js", mode];

let scratch;
beforeEach(() => void (scratch = mkdtempSync(join(tmpdir(), "sgen-gc-test-"))));
afterEach(() => rmSync(scratch, { recursive: true }));

const options = () => ({ env: { ...process.env, TMPDIR: scratch } });
const sgen = (...args) => sgenGc(args, options());

describe("trace over a command", () => {
  test("passes on its output and status, and cleans up", async () => {
    const script =
      'BEGIN { printf("begin\\n") } mono$target:::gc-obj-pinned /pid > 0/ { @[copyinstr(arg3)] = count() } app:::done { @[arg0] = count() }';
    const stdout = `begin\nfrom the command\n\n  ${"minors".padEnd(66)}1\n  ${"Pair".padEnd(66)}3\n`;
    expect(await sgen("trace", "-n", script, ...app("plain"))).toMatchObject({
      status: 7,
      stdout,
      stderr: "",
    });
    expect(readdirSync(scratch)).toEqual([]);
  });

  test("hears every heap of every process, closed or not, as threads of their own", async () => {
    const result = await sgen(
      "trace",
      "-n",
      'gc-end { @[tid] = count() } END { printa("%@d ", @) }',
      ...app("family"),
    );
    expect(result).toMatchObject({ status: 0, stdout: "1 2 4 \n", stderr: "" });
  });

  test("ends the command when the script exits", async () => {
    const result = await sgen(
      "trace",
      "-n",
      "gc-end /arg1 == 2/ { trace(arg1); exit(0) }",
      ...app("endless"),
    );
    expect(result).toMatchObject({ status: 0, stdout: "2\n", stderr: "" });
  });

  test("prints as the command runs, and runs END when interrupted", async () => {
    const script = 'gc-end /arg1 == 0/ { trace("running,") } END { trace("end") }';
    const child = spawn(process.execPath, [COMMAND, "trace", "-n", script, ...app("endless")], options());
    let stdout = "";
    child.stdout.on("data", (text) => (stdout += text));
    await once(child.stdout, "data");
    child.kill("SIGINT");
    const [status] = await once(child, "close");
    expect({ status, stdout, left: readdirSync(scratch) }).toEqual({
      status: 130,
      stdout: "running,end\n",
      left: [],
    });
  });

  test("gives up at a second signal, and ends a command that ignored the first", async () => {
    const stubborn =
      "process.on('SIGINT', () => console.log('no')); console.log('ready'); setTimeout(() => {}, 200_000)";
    const args = ["trace", "-n", "gc-end {}", "--", process.execPath, "-e", stubborn];
    const child = spawn(process.execPath, [COMMAND, ...args], options());
    for (let signals = 0; signals < 2; signals++) {
      await once(child.stdout, "data");
      child.kill("SIGINT");
    }
    // The command holds stdout too, so this waits for both.
    expect([await once(child, "close"), readdirSync(scratch)]).toEqual([[130, null], []]);
  });

  test("hands it its words untouched, and says if it made no heap", async () => {
    const result = await sgen(
      "trace",
      "-n",
      "gc-end {}",
      "--",
      process.execPath,
      "-p",
      "process.argv[1]",
      "$(echo x); 010",
    );
    expect(result).toMatchObject({
      status: 0,
      stdout: "$(echo x); 010\n\n",
      stderr: expect.stringContaining("made no sgen-gc heap"),
    });
  });
});

describe("trace over a log", () => {
  test("finds a shipped script by its name", async () => {
    expect((await sgen("trace", "-q", "-s", "pauses", "--log", LOG)).stdout).toMatch(
      /^minor +55 +617811 +24632$/m,
    );
  });

  test("takes rotated files as a shell lists them", async () => {
    const files = [0, 1].map((i) => `test/fixtures/mono/cache-rotated.binprot.${i}`);
    const { collectionsEnded } = JSON.parse(
      readFileSync("test/fixtures/mono/cache-rotated.expected.json", "utf8"),
    );
    const { stdout } = await sgen("trace", "-n", "gc-end { @ = count() }", "--log", ...files);
    expect(Number(stdout)).toBe(collectionsEnded.minor + collectionsEnded.major);
  });

  test("reads a file saved on Windows, and names it in an error", async () => {
    const file = join(scratch, "a b.d");
    writeFileSync(file, "\ufeff// é\r\ngc-end\r\n{ @ = cuont(); }\r\n");
    const stderr = `sgen-gc: error: ${file}: line 3, column 7: unknown aggregating function "cuont"; the nearest is "count"\n`;
    expect(await sgen("trace", "-s", file, "--log", LOG)).toMatchObject({ status: 2, stdout: "", stderr });
  });
});

test.each([
  [["--log", LOG], "Give a script"],
  [["-n", "BEGIN {}"], "one of -p PID, -c COMMAND, --log LOG or -- COMMAND"],
  [["-s", "absent.d", "--log", LOG], "The shipped scripts are"],
  [["-n", "gc-ned {}", ...app("plain")], 'the nearest is "sgen:::gc-end"'],
  [["-n", "gc-end", "--", "./absent"], "no such program"],
])("trace %j is bad usage", async (args, message) => {
  expect(await sgen("trace", ...args)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("probes lists them all, or those that match", async () => {
  expect(JSON.parse((await sgen("probes", "--json")).stdout).map(({ name }) => name)).toEqual(
    COLLECTOR_PROBES.map(({ name }) => name),
  );
  expect((await sgen("probes", "mono$target:::gc-obj-pin*")).stdout.split("\n").slice(1)).toEqual([
    "sgen      gc-obj-pinned  full  address, size, string namespace, string typeName, generation",
    "",
  ]);
});
