import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { traceHeap, traceLog } from "sgen-gc/tools";
import { describe, expect, onTestFinished, test } from "vitest";
import { Ev } from "../../dist/protocol/events.js";
import { LogReader } from "../../dist/protocol/read/reader.js";
import { FolderReader } from "../../dist/tools/trace/folder-reader.js";
import { open, pushList, start } from "../probes/support.js";

const shipped = (name) => readFileSync(`probes/${name}.d`, "utf8");

/** Three minors and a major, with two pins of one type and one of another. */
function workload({ heap, probes, m, Pair }) {
  const Cell = heap.defineType({ name: "Cell", size: 24 });
  probes.defineProvider("vm", { step: { label: "string", n: "number" } }).step("go", -2.5);
  m.run(() => {
    for (const type of [Pair, Pair, Cell]) m.createHandle(m.alloc(type), "pinned");
    pushList(m, Pair, 20_000);
    for (const generation of [0, 0, 0, 1]) heap.collect({ generation });
  });
}

function record(level) {
  const chunks = [];
  const opened = open({ log: { level, sink: { write: (bytes) => chunks.push(bytes) } } });
  return { ...opened, finish: () => (opened.heap.close(), Buffer.concat(chunks)) };
}

function logOf(level) {
  const recording = record(level);
  workload(recording);
  return recording.finish();
}

describe("over a live heap", () => {
  test("a script hears every thread until it is stopped", () => {
    const { heap } = open();
    const trace = traceHeap(
      heap,
      'BEGIN { me = tid } gc-end { @[tid == me ? "here" : "there"] = count() } END { printa("%s %@d,", @) }',
    );
    heap.collect();
    start(heap, "collect", 2).join();
    const result = trace.stop();
    heap.collect();
    expect(result).toEqual({ output: "here 1,there 2,\n", status: 0, warnings: [] });
    expect(trace.stop()).toBe(result);
  });

  test("output can stream, and exit detaches", () => {
    const { heap, probes } = open();
    const { ping } = probes.defineProvider("vm", { ping: {} });
    const pieces = [];
    const trace = traceHeap(heap, "vm:::ping { trace(++n) } vm:::ping /n == 2/ { exit(4) }", {
      write: (text) => pieces.push(text),
    });
    for (let i = 0; i < 3; i++) ping();
    expect([pieces, ping.enabled]).toEqual([["1", "2"], false]);
    heap.close();
    expect(trace.stop().status).toBe(4);
  });

  test("an unknown probe of a client's is refused with the nearest", () => {
    const { heap, probes } = open();
    probes.defineProvider("vm", { ping: {} });
    expect(() => traceHeap(heap, "\n vm:::pnig {}")).toThrow(
      'line 2, column 2: no probe matches "vm:::pnig"; the nearest is "vm:::ping"',
    );
  });
});

describe("over a log", () => {
  test("a script prints what it prints live", async () => {
    const recording = record("full");
    const script = `gc-obj-*, gc-begin, gc-end, gc-*-alloc, gc-*-swept { @[probename, tid] = sum(arg0 + arg1) }
      gc-obj-pinned { printf("%s.%s %d\\n", copyinstr(arg2), copyinstr(arg3), arg4) }`;
    const trace = traceHeap(recording.heap, script);
    workload(recording);
    const live = trace.stop();
    expect(live.output).toContain("Test.Pair 0\n");
    expect(await traceLog(recording.finish(), script)).toEqual(live);
  });

  test.each(["light", "full"])("a %s log holds a client's probes", async (level) => {
    const log = logOf(level);
    expect((await traceLog(log, 'vm:::step { printf("%s %s %d", probeprov, arg0, arg1) }')).output).toBe(
      "vm go -2\n",
    );
    await expect(traceLog(log, "vm:::stop {}")).rejects.toThrow('the nearest is "vm:::step"');
    expect((await traceLog(log, "#pragma D option zdefs\nvm:::stop {}")).output).toBe("\n");
  });

  test("allocation ticks are counted out from allocations", async () => {
    const { output } = await traceLog(logOf("full"), 'gc-allocation-tick { printf("%d %s,", arg0, arg5) }');
    expect(output).toBe(`${"102400 Pair,".repeat(3)}\n`);
  });

  test("a light log and a cut one say what is missing", async () => {
    const { warnings } = await traceLog(logOf("light").subarray(0, -5), "gc-end {} gc-obj-moved {}");
    expect(warnings).toEqual([
      expect.stringMatching(/column 11: "gc-obj-moved" never fires: it needs a full log/),
      expect.stringContaining("truncated"),
    ]);
  });

  test.each(["trees-default", "threads-parallel", "compiler"])(
    "Mono's %s gives its known figures",
    async (name) => {
      const { collectionsEnded, pauses } = JSON.parse(
        readFileSync(`test/fixtures/mono/${name}.expected.json`, "utf8"),
      );
      const script = `mono$target:::gc-end { ended[arg0]++ }
      mono*:::gc-world-stop-begin { self->ts = timestamp }
      mono*:::gc-world-restart-end { total += timestamp - self->ts }
      END { printf("%d %d %d", ended[0], ended[1], total / 100) }`;
      const { output } = await traceLog(`test/fixtures/mono/${name}.binprot`, script);
      expect(output).toBe(`${collectionsEnded.minor} ${collectionsEnded.major} ${pauses.totalTicks}\n`);
    },
  );

  test("a probe that a Mono log lacks gets a warning", async () => {
    const { warnings } = await traceLog("test/fixtures/mono/compiler.binprot", "gc-locked {} gc-end {}");
    expect(warnings).toEqual([expect.stringContaining('"gc-locked" never fires')]);
  });
});

describe("the shipped scripts", () => {
  const outputOf = async (name) => {
    const { output, warnings } = await traceLog(logOf("full"), shipped(name));
    expect(warnings).toEqual([]);
    return output;
  };

  test("pauses", async () => {
    expect(await outputOf("pauses")).toMatch(/^major +1 +\d+ +\d+\nminor +3 +\d+ +\d+$/m);
  });

  test("lock-times", async () => {
    const histogram = (await outputOf("lock-times"))
      .split("\n\n")
      .find((part) => part.includes("to collect"));
    expect([...histogram.matchAll(/@ +(\d+)/g)].reduce((sum, [, count]) => sum + Number(count), 0)).toBe(4);
  });

  test("pins-by-type", async () => {
    expect(await outputOf("pins-by-type")).toMatch(/^Cell +4\nTest\.Pair +8$/m);
  });

  test("pinned-bytes", async () => {
    expect(await outputOf("pinned-bytes")).toMatch(/minor collection\n.*\n.*\n +64 \|@{40} 3 /);
  });
});

describe("following rotating logs", () => {
  function follow(stepEvery) {
    const folder = mkdtempSync(join(tmpdir(), "sgen-gc-test-"));
    let pushes = 0;
    const logs = new FolderReader(
      folder,
      () => new LogReader({ event: ({ spec }) => (pushes += spec === Ev.rootPush) }),
    );
    onTestFinished(() => (logs.close(), rmSync(folder, { recursive: true })));
    const { heap, m } = open({ log: { path: join(folder, "log"), limit: "32k" } });
    m.run(() => {
      for (let i = 0; i < 100_000; i++) {
        m.popTo(m.push(0));
        if (i % stepEvery === 0) logs.step();
      }
    });
    heap.close();
    while (logs.step());
    expect(readdirSync(folder)).not.toContain("log.2");
    return { pushes, warnings: logs.readers[0].finish().warnings };
  }

  test("loses nothing, though files are deleted", () => {
    expect(follow(4000)).toEqual({ pushes: 100_000, warnings: [] });
  });

  test("says so if it was too slow", () => {
    expect(follow(Infinity).warnings).toContainEqual(expect.stringContaining("missing"));
  });
});
