// A heap that is shared or logged closes as its thread ends, which the program must not notice.

import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createHeap } from "sgen-gc";
import { replayLog } from "sgen-gc/tools";
import { expect, onTestFinished, test } from "vitest";

/** Runs a program that has a logged `heap`, and `keep` to make a live object. Returns its output and its replay. */
async function runLogged(body) {
  const folder = mkdtempSync(join(tmpdir(), "sgen-exit-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const log = join(folder, "run.sgenlog");
  const program = `
    import { createHeap } from "sgen-gc";
    const { emit } = process;
    const heap = createHeap({ log: process.argv[1] });
    const m = heap.mutator;
    const Cell = heap.defineType({ name: "Cell", size: 8 });
    const keep = () => m.run(() => m.createHandle(m.alloc(Cell)));
    keep();
    ${body}`;
  const output = execFileSync(process.execPath, ["--input-type=module", "-e", program, log], {
    encoding: "utf8",
  });
  const { liveObjects, truncated, violations } = await replayLog(log);
  return { output, liveObjects, truncated, violations };
}

test.each([
  ["runs out of work", ""],
  ["calls process.exit", "process.exit();"],
  ["calls process.exit inside run", "m.run(() => process.exit());"],
])("a program that %s can use the heap in its exit listeners, and that is logged", async (_, end) => {
  const listener = `process.on("exit", () => (keep(), heap.collect(), console.log(heap.stats().handles)));`;
  expect(await runLogged(listener + end)).toEqual({
    output: "2\n",
    liveObjects: 2,
    truncated: false,
    violations: [],
  });
});

test("an exit listener is still inside the run that exited, with its Refs", async () => {
  const body = `m.run(() => {
    const slot = m.push(m.alloc(Cell));
    m.setI32(m.getRoot(slot), 0, 42);
    process.on("exit", () => console.log(m.getI32(m.pop(), 0)));
    process.exit();
  });`;
  expect(await runLogged(body)).toMatchObject({ output: "42\n", truncated: false, violations: [] });
});

test.each(["on", "prependListener"])(
  "a listener added by %s that ends the process at once costs the log only its end marker",
  async (add) => {
    expect(await runLogged(`process.${add}("exit", () => process.exit());`)).toMatchObject({
      liveObjects: 1,
      truncated: true,
    });
  },
);

test("the log is whole though another library puts back process.emit", async () => {
  expect(await runLogged("process.emit = emit;")).toMatchObject({ liveObjects: 1, truncated: false });
});

test("a log that fails in its last flush says so on stderr", () => {
  const program = `
    import { createHeap } from "sgen-gc";
    let isFull = false;
    createHeap({ log: { sink: { write: () => isFull && JSON.parse("{") } } });
    isFull = true;`;
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", program]);
  expect([status, String(stderr)]).toEqual([0, expect.stringContaining("The log to the sink has stopped")]);
});

test("a listener may close the heap that it hears closing", () => {
  const errors = [];
  const heap = createHeap({ onError: (error) => errors.push(error) });
  let heard = 0;
  heap.probes.on("gc-thread-detach", () => (heard++, heap.close()));
  heap.close();
  expect([heard, errors, heap.closed]).toEqual([1, [], true]);
});
