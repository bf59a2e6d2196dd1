import { ProfilerMask } from "sgen-gc";
import { openStore } from "sgen-gc/objects";
import { describe, expect, test } from "vitest";
import { open, pushList, start } from "./support.js";

describe("a profiler", () => {
  test("goes through its states", async () => {
    const { heap, probes } = open();
    const seen = [];
    const profiler = {
      initialize(session) {
        this.session = session;
        heap.collect();
        seen.push(session.state);
      },
      collectionFinished() {
        seen.push(this.session.state);
      },
      detached() {
        seen.push(this.session.state);
      },
    };
    const session = probes.attach(profiler);
    heap.collect();
    await session.detach();
    await session.detach();
    heap.collect();
    expect([...seen, session.state]).toEqual(["initializing", "active", "detaching", "detached"]);
  });

  test("hears only what its mask allows, and the mask starts afresh", () => {
    const { heap, probes } = open();
    const heard = [];
    const hear = ({ name }) => heard.push(name);
    const profiler = { mask: ProfilerMask.collections, collectionStarted: hear, suspendStarted: hear };
    const session = probes.attach(profiler);
    heap.collect();
    session.mask = ProfilerMask.suspensions;
    heap.collect();
    expect(heard).toEqual(["gc-begin", "gc-world-stop-begin"]);
    expect(probes.attach(profiler).mask).toBe(ProfilerMask.collections);
    expect(() => (session.mask = -1)).toThrow(/ProfilerMask/);
  });

  test("gets moves in batches, all before the collection finishes", () => {
    const { heap, probes, m, Pair } = open();
    const calls = [];
    const places = new Map();
    probes.attach({
      objectsMoved({ sources, destinations, sizes }) {
        calls.push(sizes.filter((size) => size === 16).length);
        sources.forEach((source, i) => places.set(source, destinations[i]));
      },
      collectionFinished: () => calls.push("finished"),
    });
    m.run(() => {
      const slot = pushList(m, Pair, 2500);
      const before = m.getRoot(slot);
      heap.collect({ generation: 0 });
      expect(places.get(before)).toBe(m.getRoot(slot));
    });
    expect(calls).toEqual([1024, 1024, 452, "finished"]);
  });

  test("can detach inside a callback, which finishes first", async () => {
    const { heap, probes, m, Pair, errors } = open();
    const calls = [];
    let done;
    const session = probes.attach({
      objectsMoved() {
        done = session.detach();
        calls.push(session.state);
      },
      collectionFinished: () => calls.push("finished"),
      detached: () => calls.push("last"),
    });
    m.run(() => {
      pushList(m, Pair, 2500);
      heap.collect();
    });
    await done;
    expect({ calls, errors }).toEqual({ calls: ["detaching", "last"], errors: [] });
  });

  test("is silent once detached, while another thread goes on collecting", async () => {
    const { heap, probes } = open();
    let calls = 0;
    let session;
    const heard = new Promise((resolve) => {
      session = probes.attach({ collectionFinished: () => ++calls && resolve() });
    });
    const worker = start(heap, "collect", 500).next();
    await heard;
    await session.detach();
    const atDetach = calls;
    await worker;
    heap.collect();
    probes.flush();
    expect(calls).toBe(atDetach);
  });

  test("whose initialize throws or detaches is not attached", () => {
    const { heap, probes } = open();
    const calls = [];
    const collectionStarted = () => calls.push("started");
    expect(() => probes.attach({ collectionStarted, initialize: () => JSON.parse("{") })).toThrow(
      SyntaxError,
    );
    expect(probes.attach({ collectionStarted, initialize: (session) => session.detach() }).state).toBe(
      "detached",
    );
    heap.collect();
    expect(calls).toEqual([]);
  });

  test("that throws is reported, and is detached when the heap closes", () => {
    const { heap, probes, errors } = open();
    const session = probes.attach({ collectionStarted: () => JSON.parse("{") });
    expect(heap.collect().outcome).toBe("completed");
    expect(errors).toMatchObject([
      { code: "CALLBACK_FAILED", message: expect.stringContaining("collectionStarted") },
    ]);
    heap.close();
    expect(session.state).toBe("detached");
  });
});

describe("allocation", () => {
  test("ticks about every 100 KiB", () => {
    const { probes, m, Pair } = open();
    const ticks = [];
    probes.on("gc-allocation-tick", (bytes, large, _, size, __, name) =>
      ticks.push({ bytes, large, size, name }),
    );
    m.run(() => {
      for (let i = 0; i < 64_000; i++) m.alloc(Pair);
    });
    expect(ticks.length).toBeGreaterThanOrEqual(8);
    for (const { bytes, ...rest } of ticks) {
      expect(bytes / 102_400).toSatisfy((ratio) => ratio > 0.8 && ratio < 1.4);
      expect(rest).toEqual({ large: 0, size: 16, name: "Pair" });
    }
  });

  test("is shared fairly between sites that take turns", () => {
    const { probes, m, Pair } = open();
    const sampler = probes.sampleAllocations({ depth: 1 });
    m.run(() => {
      for (let i = 0; i < 1_000_000; i++) {
        m.alloc(Pair);
        m.alloc(Pair);
      }
    });
    const [first, second] = sampler.stop();
    expect(first.bytes / (first.bytes + second.bytes)).toBeLessThan(0.65);
  });

  test("is sampled no more often than asked", () => {
    const { probes, m, Pair } = open();
    const sampler = probes.sampleAllocations({ interval: 1_000_000 });
    m.run(() => {
      for (let i = 0; i < 250_000; i++) m.alloc(Pair);
    });
    expect(sampler.stop()).toMatchObject([
      { samples: 3, bytes: expect.toSatisfy((bytes) => bytes >= 3_000_000) },
    ]);
    expect(() => probes.sampleAllocations({ depth: 0 })).toThrow("depth is a whole number above 0, not 0");
  });

  test("is traced through any number of the library's frames", () => {
    const { heap, probes } = open();
    const store = openStore(heap);
    const sampler = probes.sampleAllocations({ depth: 1 });
    (function save() {
      for (let i = 0; i < 20; i++) store.set("a", { list: [{ text: "x".repeat(50_000) }] });
    })();
    const stacks = new Set(sampler.stop().map(({ stack }) => stack.join()));
    expect([...stacks]).toEqual([expect.stringContaining("save")]);
  });

  test("is traced to its call sites, in proportion", () => {
    const { probes, m, Pair } = open();
    const limit = Error.stackTraceLimit;
    function heavy() {
      for (let i = 0; i < 600_000; i++) m.alloc(Pair);
    }
    function light() {
      for (let i = 0; i < 200_000; i++) m.alloc(Pair);
    }
    const sampler = probes.sampleAllocations({ depth: 1 });
    m.run(light);
    m.run(heavy);
    const sites = sampler.stop();
    m.run(light);
    expect(sites).toMatchObject([
      { type: "Test.Pair", stack: [expect.stringMatching(/^heavy .*profilers\.test\.js:\d+/)] },
      { type: "Test.Pair", stack: [expect.stringMatching(/^light /)] },
    ]);
    expect(sites[0].bytes / (600_000 * 16)).toBeCloseTo(1, 1);
    expect(sites[1].bytes / (200_000 * 16)).toBeCloseTo(1, 1);
    expect([sampler.sites(), Error.stackTraceLimit]).toEqual([sites, limit]);
  });
});
