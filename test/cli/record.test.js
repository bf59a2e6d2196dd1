import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { logStats, recordLog } from "sgen-gc/tools";
import { expect, test } from "vitest";
import { scratchFolder } from "../log/support.js";
import { COMMAND, sgenGc } from "../support/cli.js";
import { writeMinors } from "./support.js";

const LIBRARY = JSON.stringify(new URL("../../dist/index.js", import.meta.url));

/** A command that runs `code` with `collect(minors)`, which makes a heap, collects it and closes it. */
function program(code) {
  const collect = `import { createHeap } from ${LIBRARY};
    function collect(minors) {
      const heap = createHeap();
      for (let i = 0; i < minors; i++) heap.collect({ generation: 0 });
      heap.close();
    }`;
  return [process.execPath, "--input-type=module", "-e", `${collect}\n${code}`, "--"];
}

test("the command gets its words untouched, and its output and status come through", async () => {
  const cwd = scratchFolder();
  const output = "a log, with $(odd) name:4k";
  const words = ["--help", "-", "007", "1e3", "$HOME; exit", "--", ""];
  const command = program(
    "process.chdir('/'); collect(3); console.log(JSON.stringify(process.argv.slice(1))); process.exitCode = 7",
  );
  const { status, stdout, stderr } = await sgenGc(["record", "-o", output, "--", ...command, ...words], {
    cwd,
  });
  expect({ status, words: JSON.parse(stdout), stderr }).toEqual({
    status: 7,
    words,
    stderr: `sgen-gc: recorded ${output}\n`,
  });
  expect(await logStats(join(cwd, output))).toMatchObject({
    level: "full",
    collections: { minor: 3 },
    truncated: false,
  });
});

test("each heap of each process gets a file", async () => {
  const output = join(scratchFolder(), 'a "quoted" log');
  const [node, ...args] = program("collect(3)");
  const child = `(await import("node:child_process")).execFileSync(${JSON.stringify(node)}, ${JSON.stringify(args)})`;
  const { files } = await recordLog(program(`${child}; collect(1); collect(2)`), { output, level: "light" });
  const logs = await Promise.all(files.map((file) => logStats(file)));
  expect(logs.map(({ level, collections }) => `${level} ${collections.minor}`)).toEqual([
    "light 3",
    "light 1",
    "light 2",
  ]);
});

test("a limit rotates the log, beside one that the environment asks for", async () => {
  const cwd = scratchFolder();
  const env = { ...process.env, SGEN_GC_DEBUG: "binary-protocol=other" };
  await sgenGc(["record", "-o", "log", "--limit", "32k", "--", ...program("collect(600)")], { cwd, env });
  expect(readdirSync(cwd).map((name) => name.replace(/\d+$/, "N"))).toEqual(["log.N", "log.N", "other"]);
  expect((await logStats(join(cwd, "other"))).collections.minor).toBe(600);
  expect((await logStats(join(cwd, "log"))).collections.minor).toBeLessThan(600);
});

test("a signal is passed on, and a command that made no heap gets a warning", async () => {
  const waiting = [process.execPath, "-e", "console.log('ready'); setTimeout(() => {}, 60000)"];
  const child = spawn(process.execPath, [COMMAND, "record", "-o", "log", "--", ...waiting], {
    cwd: scratchFolder(),
  });
  let stderr = "";
  child.stderr.on("data", (bytes) => (stderr += bytes));
  await once(child.stdout, "data");
  child.kill("SIGTERM");
  expect(await once(child, "close")).toEqual([143, null]);
  expect(stderr).toMatch(/^sgen-gc: warning: Nothing was written to log/);
});

test.each([
  ["record", "-o", "log"],
  ["trace", "-n", "gc-end {}"],
])("%s passes on a signal that comes just as the command starts", async (...args) => {
  const signalling = ["sh", "-c", "kill -TERM $PPID; exec sleep 60"];
  const child = spawn(process.execPath, [COMMAND, ...args, "--", ...signalling], {
    cwd: scratchFolder(),
    stdio: "ignore",
  });
  expect(await once(child, "exit")).toEqual([143, null]);
});

test.each([
  [[], {}, "no command"],
  [["sgen-gc-no-such-program"], {}, "no such program"],
  [["node"], { limit: "lots" }, "limit"],
  [["node"], { level: "heavy" }, "level"],
  [["node"], { name: "absent/log" }, "no such file or directory"],
  [["node"], { name: "" }, "it is a directory"],
  [["node", "-v"], { name: "absent/" }, "it names a directory"],
  [["node"], { name: 'a",poison' }, "a comma and a quote"],
])("%j with %j is refused before anything runs", async (command, { name = "log", ...options }, message) => {
  const folder = scratchFolder();
  await expect(recordLog(command, { output: join(folder, name), ...options })).rejects.toThrow(message);
  expect(readdirSync(folder)).toEqual([]);
});

test("a command that fails to start is not handed over, since it has no process to signal", async () => {
  const handed = [];
  const options = { output: join(scratchFolder(), "log"), onSpawn: (command) => handed.push(command) };
  await expect(recordLog(["sgen-gc-no-such-program"], options)).rejects.toThrow("no such program");
  expect(handed).toEqual([]);
});

test("the log does not replace a file that the command names, unless that is an earlier log", async () => {
  const output = join(scratchFolder(), "data");
  const command = [...program("collect(1)"), output];
  writeFileSync(output, "precious");
  await expect(recordLog(command, { output })).rejects.toThrow("a file that the command uses");
  expect(readFileSync(output, "utf8")).toBe("precious");
  writeFileSync(output, writeMinors(3));
  await recordLog(command, { output });
  expect((await logStats(output)).collections.minor).toBe(1);
});

test.skipIf(process.platform === "win32")("a log that goes to a device is not taken for none", async () => {
  const { status, stderr } = await sgenGc(["record", "-o", "/dev/null", "--", ...program("collect(1)")]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
});

test("- is not taken for a file's name", async () => {
  const { status, stderr } = await sgenGc(["record", "-o", "-", "--", "node", "-v"], {
    cwd: scratchFolder(),
  });
  expect([status, stderr]).toEqual([2, expect.stringContaining("a file or a named pipe")]);
});

test("any other file that is not a log is replaced only by force", async () => {
  const cwd = scratchFolder();
  const record = (...flags) =>
    sgenGc(["record", "-o", "app.js", ...flags, "--", ...program("collect(1)")], { cwd });
  writeFileSync(join(cwd, "app.js"), "precious");
  expect(await record()).toMatchObject({ status: 2, stderr: expect.stringContaining("--force") });
  expect(readFileSync(join(cwd, "app.js"), "utf8")).toBe("precious");
  expect(await record("--force")).toMatchObject({ status: 0 });
  expect((await logStats(join(cwd, "app.js"))).collections.minor).toBe(1);
});
