import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { COMMAND, sgenGc } from "../support/cli.js";

const TARGET = fileURLToPath(new URL("target.js", import.meta.url));

/**
 * A folder in which one test's processes and commands meet, so that the commands reach no other process on the machine.
 * `context` is the test's own, since these tests run concurrently.
 */
export function sandbox(context) {
  const cwd = mkdtempSync(join(tmpdir(), "sgen-attach-"));
  const env = { ...process.env, SGEN_GC_ATTACH_DIR: cwd, HOME: cwd };
  const children = [];
  context.onTestFinished(async () => {
    await Promise.all(children.map((child) => child.kill("SIGKILL") && once(child, "exit")));
    rmSync(cwd, { recursive: true });
  });
  const node = (args, more) => {
    const child = spawn(process.execPath, args, { cwd, env: { ...env, ...more } });
    children.push(child);
    child.text = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) child[name].on("data", (bytes) => (child.text[name] += bytes));
    /** Resolves once the stream has matched. */
    child.prints = async (name, pattern) => {
      while (!pattern.test(child.text[name])) await once(child[name], "data");
    };
    return child;
  };
  return {
    cwd,
    rendezvous: join(cwd, `sgen-gc-${process.geteuid()}`),
    node,
    run: (...args) => sgenGc(args.map(String), { cwd, env }),
    start: (...args) => node([COMMAND, ...args.map(String)]),
    async target(mode, more) {
      const child = node([TARGET, mode], more);
      await child.prints("stdout", /ready/);
      return child;
    },
  };
}
