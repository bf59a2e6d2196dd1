import { once } from "node:events";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { serialize } from "node:v8";
import { logStats, replayLog } from "sgen-gc/tools";
import { describe, expect, test, vi } from "vitest";
import { sandbox } from "./support.js";

const PATIENTLY = { timeout: 60_000 };

describe.concurrent("attaching", () => {
  test("ps lists idle and busy processes, but not one that has it turned off", async (context) => {
    const { run, target, cwd, rendezvous } = sandbox(context);
    const [idle, busy] = await Promise.all([
      target("idle"),
      target("busy"),
      target("idle", { SGEN_GC_ATTACH: "0" }),
      target("idle", { OPTIONS: '{ "attachable": false }' }),
    ]);
    expect(readdirSync(cwd)).toEqual([]);
    const listed = JSON.parse((await run("ps", "--json")).stdout);
    expect(listed.map(({ pid }) => pid).sort()).toEqual([idle.pid, busy.pid].sort());
    expect(listed.find(({ pid }) => pid === idle.pid)).toMatchObject({
      threads: 1,
      command: expect.stringMatching(/target.js idle$/),
    });
    expect([readdirSync(rendezvous), statSync(rendezvous).mode & 0o777]).toEqual([[], 0o700]);
  });

  test("top gives the rates of a process that never returns to its event loop", async (context) => {
    const { run, target } = sandbox(context);
    const { pid } = await target("busy");
    const { stdout } = await run("top", "-p", pid, "--json", "--interval", "300ms", "--count", 2);
    const lines = stdout.trim().split("\n").map(JSON.parse);
    expect(lines).toHaveLength(2);
    for (const { allocatedBytesPerSecond, intervalMs, collections, pauses } of lines) {
      // Each minor follows one nursery of allocation.
      const nurseries = (allocatedBytesPerSecond * intervalMs) / 1000 / (256 * 1024);
      expect(Math.abs(collections.minor - nurseries)).toBeLessThan(2 + 0.1 * nurseries);
      expect(pauses.count).toBeGreaterThan(0);
    }
  });

  test("trace hears per-object and clients' probes of every thread, and the process goes on", async (context) => {
    const { run, target } = sandbox(context);
    const child = await target("workers");
    const script = `gc-nursery-obj-alloc /!seen[tid, arg3]++/ { @[arg3] = count(); kinds++; }
      app:::round /kinds == 4/ { trace(arg0); exit(5); } END { printa(" %s %@d", @); }`;
    expect(await run("trace", "-p", child.pid, "-n", script)).toMatchObject({
      status: 5,
      stdout: "done Garbage 2 Kept 2\n",
    });
    expect([child.exitCode, child.text.stderr]).toEqual([null, ""]);
  });

  test("ustack() names the caller, ticks fire, and Ctrl-C runs END", async (context) => {
    const { start, target } = sandbox(context);
    const { pid } = await target("busy");
    const script = `gc-begin { @[ustack(2)] = count(); seen = 1; } tick-50ms /seen/ { trace("."); } END { trace("end"); }`;
    const tool = start("trace", "-p", pid, "-n", script);
    await tool.prints("stdout", /\.\./);
    tool.kill("SIGINT");
    expect(await once(tool, "close")).toEqual([0, null]);
    expect(tool.text.stdout).toMatch(
      /^\.+end\n\n +waste \(.*target.js:\d+:\d+\)\n +\S*target.js:\d+:\d+\n +\d+\n$/,
    );
  });

  test("a stopped tool's events are dropped and counted, and the process does not wait", async (context) => {
    const { start, target, rendezvous } = sandbox(context);
    const child = await target("busy");
    const tool = start("trace", "-p", child.pid, "-n", "gc-nursery-obj-alloc { n++; }");
    await tool.prints("stderr", /tracing/);
    tool.kill("SIGSTOP");
    const waiting = () =>
      readdirSync(join(rendezvous, readdirSync(rendezvous)[0])).filter((name) => /\d$/.test(name));
    await vi.waitFor(() => expect(waiting()).toHaveLength(64), PATIENTLY);
    await setTimeout(300);
    expect(waiting()).toHaveLength(64);
    tool.kill("SIGINT");
    tool.kill("SIGCONT");
    await once(tool, "close");
    expect(tool.text.stderr).toMatch(/warning: [1-9]\d* events were dropped/);
    expect(child.text.stderr).toBe("");
  });

  test("profile ranks sites by live bytes, and a killed tool's samples and files are released", async (context) => {
    const { run, start, target, cwd, rendezvous } = sandbox(context);
    const child = await target("workers");
    const handles = async () => {
      child.stdin.write("\n");
      return JSON.parse((await once(child.stdout, "data"))[0]).handles;
    };
    const [kept, garbage] = JSON.parse(
      (await run("profile", "-p", child.pid, "--duration", "700ms", "--json", "-o", "out")).stdout,
    );
    expect([kept.type, kept.stack[0].name, kept.liveBytes]).toEqual(["Kept", "keep", kept.allocatedBytes]);
    expect([garbage.type, garbage.stack[0].name, garbage.liveBytes]).toEqual(["Garbage", "waste", 0]);
    expect(garbage.allocatedBytes).toBeGreaterThan(kept.allocatedBytes);
    const leaves = (node, path) =>
      node.selfSize > 0
        ? [[...path.slice(-1), node.callFrame.functionName, node.selfSize]]
        : node.children.flatMap((below) => leaves(below, [node.callFrame.functionName]));
    expect(leaves(JSON.parse(readFileSync(join(cwd, "out"), "utf8")).head)).toEqual([
      ["keep", "(Kept)", kept.liveBytes],
    ]);

    await vi.waitFor(async () => expect(await handles()).toBe(3), PATIENTLY);
    const tool = start("profile", "-p", child.pid);
    await vi.waitFor(async () => expect(await handles()).toBeGreaterThan(3), PATIENTLY);
    tool.kill("SIGKILL");
    await vi.waitFor(
      async () => expect([await handles(), readdirSync(rendezvous)]).toEqual([3, []]),
      PATIENTLY,
    );
    expect(child.text.stderr).toBe("");
  });

  test("record looks back, and replays from now on, in a process that never returns to its event loop", async (context) => {
    const { run, target, cwd } = sandbox(context);
    const child = await target("busy");
    expect(await run("record", "-p", child.pid, "--past", "-o", "past")).toMatchObject({ status: 0 });
    expect((await logStats(join(cwd, "past"))).triggers.major).toEqual({ explicit: 3 });
    expect(await run("record", "-p", child.pid, "--duration", "300ms", "-o", "now")).toMatchObject({
      status: 0,
    });
    const replay = await replayLog(join(cwd, "now"));
    // The one object that is kept was made before the recording began.
    expect(replay).toMatchObject({ violations: [], truncated: false, liveObjects: 1 });
    expect(replay.collections.minor).toBeGreaterThan(0);
    expect([child.exitCode, child.text.stderr]).toEqual([null, ""]);
  });

  test("a killed tool's recording is ended", async (context) => {
    const { start, target, cwd } = sandbox(context);
    const { pid } = await target("idle");
    const tool = start("record", "-p", pid, "-o", "log");
    await tool.prints("stderr", /recording/);
    tool.kill("SIGKILL");
    await vi.waitFor(async () => expect((await logStats(join(cwd, "log"))).truncated).toBe(false), PATIENTLY);
  });

  test("snapshot writes a private file of an idle process", async (context) => {
    const { run, target, cwd } = sandbox(context);
    const { pid } = await target("idle");
    expect(await run("snapshot", "-p", pid, "-o", "out")).toMatchObject({ status: 0 });
    expect(JSON.parse(readFileSync(join(cwd, "out"), "utf8")).strings).toContain("Kept");
    expect(statSync(join(cwd, "out")).mode & 0o777).toBe(0o600);
  });

  test.for([
    ["open to others", (path) => (mkdirSync(path), chmodSync(path, 0o777))],
    ["a link", (path) => (mkdirSync(`${path}-real`, { mode: 0o700 }), symlinkSync(`${path}-real`, path))],
  ])("both sides pass over a folder that is %s", async ([, make], context) => {
    const { run, target, cwd, rendezvous } = sandbox(context);
    make(rendezvous);
    const { pid } = await target("busy");
    const session = join(rendezvous, `${pid}.${process.pid}.x`);
    mkdirSync(session, { mode: 0o700 });
    const request = { version: 1, service: "status", parameters: { intervalMs: 1000 } };
    writeFileSync(join(session, "request"), serialize(request), { mode: 0o600 });
    expect(JSON.parse((await run("ps", "--json")).stdout)).toMatchObject([{ pid }]);
    expect(readdirSync(session)).toEqual(["request"]);

    chmodSync(join(cwd, `.${basename(rendezvous)}`), 0o777);
    expect(await run("top", "-p", pid)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("only this user can enter"),
    });
  });

  test("a process with a heap ends by itself, and one that has ended is named", async (context) => {
    const { run, target, cwd } = sandbox(context);
    const child = await target("idle", { SGEN_GC_ATTACH_DIR: join(cwd, "absent") });
    child.stdin.end();
    expect(await once(child, "exit")).toEqual([0, null]);
    expect(await run("snapshot", "-p", child.pid, "-o", "out")).toMatchObject({
      status: 2,
      stderr: `sgen-gc: error: There is no process ${child.pid}\n`,
    });
    expect([existsSync(join(cwd, "out")), child.text.stderr]).toEqual([false, ""]);
  });
});
