// What probes cost on binary-trees: off, off again after having been on, and on. Then what attaching costs.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { Session } from "node:inspector/promises";
import type { Socket } from "node:net";
import { fileURLToPath } from "node:url";
import type { Heap } from "sgen-gc";
import type { Sample, ScriptContender, Suite } from "../harness/suite.js";
import { BINARY_TREES, onSgen } from "../workloads/contenders.js";

function ignore(): void {}

/** Every contender warms up alike, so that only its listeners differ. */
function warmUp(heap: Heap): void {
  const Warmup = heap.defineType({ name: "Warmup", size: 8, refs: [0] });
  const { run, alloc, push } = heap.mutator;
  run(() => {
    for (let i = 0; i < 10_000; i++) push(alloc(Warmup));
    heap.collect({ generation: 0 });
  });
}

function contender(name: string, prepare: (heap: Heap) => void): ScriptContender {
  return onSgen(BINARY_TREES, { name, prepare: async (heap) => prepare(heap) });
}

function after(name: string, attach: (heap: Heap) => unknown): ScriptContender {
  return contender(name, (heap) => {
    warmUp(heap);
    attach(heap);
  });
}

/** Every probe fires for a while, so that V8 has seen the paths that call listeners. */
function attachAndDetach(heap: Heap): void {
  const detach = heap.probes.on("*", ignore, { allThreads: true });
  warmUp(heap);
  detach();
}

const listening = [
  after("phases", ({ probes }) => probes.on(["gc-begin", "gc-end", "gc-world-*"], ignore)),
  after("sampler", ({ probes }) => probes.sampleAllocations()),
  after("moves", ({ probes }) => probes.on("gc-obj-moved", ignore)),
  after("allocations", ({ probes }) => probes.on("gc-nursery-obj-alloc", ignore)),
];

/** Resolves once `top` has printed its first line. It ends when this process does. */
async function attachTop(): Promise<void> {
  const command = fileURLToPath(new URL("cli/main.js", import.meta.resolve("sgen-gc")));
  const top = spawn(process.execPath, [command, "top", "-p", String(process.pid)]);
  await once(top.stdout, "data");
  process.on("exit", () => top.kill());
  top.unref();
  for (const pipe of [top.stdin, top.stdout, top.stderr]) (pipe as Socket).unref();
}

const SAMPLING_INTERVAL_US = 250;

/**
 * The flight recorder cannot be turned off, and 1% is below the noise of two runs. So this gives the shares of one
 * run's samples that fall in the recorder and in the code that looks for tools, with all that they call.
 */
function profiled(name: string, prepare?: () => Promise<void>): ScriptContender {
  async function run(): Promise<Sample> {
    const session = new Session();
    session.connect();
    await session.post("Profiler.enable");
    await session.post("Profiler.setSamplingInterval", { interval: SAMPLING_INTERVAL_US });
    const start = async (): Promise<void> => {
      await prepare?.();
      await session.post("Profiler.start");
    };
    const { check, metrics } = await onSgen(BINARY_TREES, { prepare: start }).run();
    const { nodes } = (await session.post("Profiler.stop")).profile;
    const byId = new Map(nodes.map((node) => [node.id, node]));
    type Frame = (typeof nodes)[number]["callFrame"];
    const samplesIn = (isPart: (frame: Frame) => boolean, node = nodes[0], isInside = false): number => {
      const counts = isInside || isPart(node.callFrame);
      return (node.children ?? []).reduce(
        (sum, id) => sum + samplesIn(isPart, byId.get(id), counts),
        counts ? (node.hitCount ?? 0) : 0,
      );
    };
    const percentIn = (part: string, isPart: (frame: Frame) => boolean): number => {
      const samples = samplesIn(isPart);
      if (samples === 0) throw new Error(`No sample fell in ${part}, so its code may have been renamed`);
      return (100 * samples) / samplesIn(() => true);
    };
    const recorderPercent = percentIn("the flight recorder", ({ functionName }) => functionName === "record");
    const attachPercent = percentIn("attaching", ({ url }) => url.includes("/dist/attach/"));
    return { check, metrics: { ms: metrics.ms, recorderPercent, attachPercent } };
  }
  return { name, run };
}

export default {
  benchmarks: [
    {
      name: "probe-cost",
      summary: "binary-trees with listeners that do nothing",
      contenders: [contender("off", warmUp), contender("detached", attachAndDetach), ...listening],
      figures: [
        { metric: "ms", of: "detached", over: "off", atMost: 1.01 },
        ...listening.map(({ name }) => ({ metric: "ms", of: name, over: "off" })),
      ],
    },
    {
      name: "attach-cost",
      summary: "binary-trees with attaching turned off, with nothing attached, and with top attached",
      contenders: [
        onSgen(BINARY_TREES, { name: "off", options: { attachable: false } }),
        onSgen(BINARY_TREES, { name: "unattached" }),
        onSgen(BINARY_TREES, { name: "top", prepare: attachTop }),
      ],
      figures: [
        { metric: "ms", of: "unattached", over: "off", atMost: 1.01 },
        { metric: "ms", of: "top", over: "off" },
      ],
    },
    {
      name: "attach-share",
      summary: "the shares of binary-trees' time that go on the flight recorder and on attaching",
      contenders: [profiled("unattached"), profiled("top", attachTop)],
      figures: [
        { metric: "recorderPercent", of: "unattached", atMost: 1 },
        { metric: "attachPercent", of: "unattached", atMost: 1 },
        { metric: "attachPercent", of: "top" },
      ],
    },
  ],
} satisfies Suite;
