import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../log/support.js";
import { COMMAND } from "../support/cli.js";
import { writeMinors } from "./support.js";

/** Starts the command in a process group of its own, as a shell does. */
function start(args, cwd = scratchFolder()) {
  const child = spawn(process.execPath, [COMMAND, ...args], { cwd, detached: true });
  onTestFinished(() => child.kill("SIGKILL"));
  return child;
}

test.each([
  ["the process group, as from a terminal", -1],
  ["the tool alone", 1],
])("a recorded command gets one SIGINT when it is sent to %s", async (_, sign) => {
  const counting = `let count = 0;
    process.on("SIGINT", () => ++count === 1 && setTimeout(() => process.exit(count), 300));
    setTimeout(() => {}, 60000);
    console.log("ready");`;
  const child = start(["record", "-o", "log", "--", process.execPath, "-e", counting]);
  await once(child.stdout, "data");
  process.kill(sign * child.pid, "SIGINT");
  expect(await once(child, "exit")).toEqual([1, null]);
});

test("Ctrl-C runs the END of a script that waits for more of its log", async () => {
  const script = 'gc-end /++ends == 3/ { printf("ready"); } END { printf("%d", ends); }';
  const child = start(["trace", "-n", script, "--log", "-"]);
  child.stdin.write(writeMinors(3).subarray(0, -1));
  await once(child.stdout, "readable");
  child.kill("SIGINT");
  expect(await Promise.all([text(child.stdout), once(child, "exit")])).toEqual(["ready3\n", [0, null]]);
});

test.each([[["report"]], [["export", "--format", "perfetto"]]])(
  "Ctrl-C on %j leaves no temporary file",
  async (args) => {
    const cwd = scratchFolder();
    const child = start([...args, "-o", "out"], cwd);
    await vi.waitFor(() => expect(readdirSync(cwd)).toHaveLength(1), { timeout: 30_000 });
    child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([130, null]);
    expect(readdirSync(cwd)).toEqual([]);
  },
);
