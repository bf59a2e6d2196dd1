import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { matchesGlob } from "../../dist/probes/patterns.js";
import { open, pushList } from "./support.js";

const refusal = (code, text) => expect.objectContaining({ code, message: expect.stringContaining(text) });

describe("listeners", () => {
  test("hear a collection before it returns, until they detach", () => {
    const { heap, probes } = open();
    const heard = [];
    const detach = probes.on("gc-end", (...args) => heard.push(args));
    heap.collect({ generation: 0 });
    heap.collect();
    expect(heard).toEqual([
      [0, 0, "explicit"],
      [1, 0, "explicit"],
    ]);
    detach();
    detach();
    heap.collect();
    expect(heard).toHaveLength(2);
  });

  test("get SGen's arguments, and can attach inside run", () => {
    const { heap, probes, m, Pair } = open();
    const heard = [];
    m.run(() => {
      m.alloc(Pair);
      probes.on("gc-nursery-obj-alloc", (...args) => heard.push(args));
      probes.on("gc-obj-moved", (...args) => heard.push(args));
      const young = m.alloc(Pair);
      m.push(young);
      heap.collect({ generation: 0 });
      expect(heard).toEqual([
        [young, 16, "Test", "Pair"],
        [m.pop(), young, 1, 0, 16, "Test", "Pair"],
      ]);
    });
  });

  test("with a pattern or a list get firings, in order", () => {
    const { heap, probes } = open();
    const firings = [];
    probes.on(["gc-world-*", "gc-begin", "sgen:gc-e?d", "gc-*locked"], (firing) => firings.push(firing));
    heap.collect({ generation: 0 });
    expect(firings.map(({ name }) => name.slice(3))).toEqual([
      "locked",
      "world-stop-begin",
      "world-stop-end",
      "begin",
      "end",
      "world-restart-begin",
      "world-restart-end",
      "unlocked",
    ]);
    expect(firings[3]).toMatchObject({ provider: "sgen", args: [0, 0, "explicit"], thread: heap.threadId });
    const times = [...firings.map(({ timestamp }) => timestamp), probes.now()];
    expect(times).toEqual(times.toSorted((a, b) => a - b));
  });

  test("hear every collector probe that Mono has", () => {
    const { heap, probes, m, Pair } = open({
      nurserySize: "64k",
      major: "marksweep-conc",
      workers: 0,
      concurrentThreshold: 0,
    });
    const Bytes = heap.defineArrayType({ name: "Bytes", elementSize: 1 });
    const Mortal = heap.defineType({ name: "Mortal", size: 8, finalize() {} });
    const heard = new Set();
    probes.on("*", ({ name }) => heard.add(name));
    m.run(() => {
      const young = m.alloc(Pair);
      m.createHandle(young, "pinned");
      for (let i = 0; i < 2000; i++) m.setRef(m.getRoot(m.push(m.allocMature(Pair))), 0, young);
      m.createHandle(m.alloc(Mortal), "weak");
      m.allocArray(Bytes, 200_000);
      m.allocPinned(Pair);
      pushList(m, Pair, 10);
      heap.collect({ generation: 0 });
      heap.collect({ concurrent: true });
      heap.collect();
      for (let i = 0; i < 5000; i++) m.createHandle(m.alloc(Pair), "pinned");
    });
    heap.runFinalizers();
    heap.collect();
    const monos = `begin end requested sweep-begin sweep-end world-stop-begin world-stop-end world-restart-begin
      world-restart-end nursery-tlab-alloc nursery-swept major-swept nursery-obj-alloc major-obj-alloc-large
      major-obj-alloc-pinned major-obj-alloc-degraded major-obj-alloc-mature obj-moved obj-pinned obj-cemented
      finalize-enqueue finalize-invoke weak-update global-remset-add heap-alloc heap-free locked unlocked mark-begin
      mark-end reclaim-begin reclaim-end concurrent-start-begin concurrent-update-finish-begin`;
    expect(monos.split(/\s+/).filter((name) => !heard.has(`gc-${name}`))).toEqual([]);
  });

  test.each([
    ["gc-ned", 'The nearest is "gc-end"'],
    ["cg-*", "No probe matches"],
    ["gc-store", "No probe matches"],
    ["vm:step", "No probe matches"],
    [[], "empty"],
    [7, "is a string"],
  ])("%j is refused", (name, text) => {
    expect(() => open().probes.on(name, () => {})).toThrow(refusal("BAD_ARGUMENT", text));
  });

  test("need a function and an open heap", () => {
    const { heap, probes } = open();
    expect(() => probes.on("gc-end")).toThrow(refusal("BAD_ARGUMENT", "is a function"));
    heap.close();
    expect(() => probes.on("gc-end", () => {})).toThrow(refusal("HEAP_CLOSED", ""));
  });

  test("that throw are reported, and the collection completes", () => {
    const { heap, probes, m, Pair, errors } = open();
    const cause = new Error("boom");
    let later = 0;
    probes.on("gc-obj-moved", () => {
      throw cause;
    });
    probes.on("gc-obj-moved", () => later++);
    m.run(() => {
      pushList(m, Pair, 3);
      heap.collect();
      heap.verify();
    });
    expect(later).toBe(3);
    expect(errors).toMatchObject(Array(3).fill({ code: "CALLBACK_FAILED", cause }));
  });

  test("and profilers that reject are reported", async () => {
    const { heap, probes, errors } = open();
    const reject = () => Promise.reject(new Error("late"));
    probes.on("gc-end", reject);
    const session = probes.attach({ collectionFinished: reject, detached: reject });
    heap.collect();
    await session.detach();
    await setImmediate();
    expect(errors).toEqual(Array(3).fill(refusal("CALLBACK_FAILED", "threw: late")));
  });

  test("take true or false for allThreads", () => {
    expect(() => open().probes.on("gc-end", () => {}, { allThreads: "false" })).toThrow(
      refusal("BAD_ARGUMENT", 'allThreads is true or false, not "false"'),
    );
  });

  test("cannot allocate or collect", () => {
    const { heap, probes, m, Pair, errors } = open();
    probes.on("gc-begin", () => m.alloc(Pair));
    probes.on("gc-end", () => heap.collect());
    heap.collect();
    expect(errors.map(({ cause }) => cause.code)).toEqual(["IN_CALLBACK", "IN_CALLBACK"]);
    expect(heap.stats().collections.major).toBe(1);
  });

  test("can attach and detach others during a delivery", () => {
    const { heap, probes } = open();
    const heard = [];
    const first = probes.on("gc-end", () => {
      heard.push("first");
      first();
      second();
      probes.on("gc-end", () => heard.push("third"));
    });
    const second = probes.on("gc-end", () => heard.push("second"));
    heap.collect();
    heap.collect();
    expect(heard).toEqual(["first", "third"]);
  });

  test("patterns match as regular expressions do", () => {
    const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
    const agrees = (pattern, name) =>
      matchesGlob(pattern, name) ===
      new RegExp(`^${pattern.replaceAll("?", ".").replaceAll("*", ".*")}$`).test(name);
    fc.assert(fc.property(text("a", "b", "*", "?"), text("a", "b"), agrees), { seed: 1, numRuns: 2000 });
  });
});

describe("a client's probes", () => {
  const VM = { compile: { name: "string", size: "number" }, idle: {} };

  test("reach listeners by name and by a pattern that came first", () => {
    const { probes } = open();
    const heard = [];
    const detach = probes.on("vm:*", ({ provider, name, args }) => heard.push([provider, name, args]));
    const { compile, idle } = probes.defineProvider("vm", VM);
    probes.on("vm:compile", (...args) => heard.push(args));
    compile("main", -1.5);
    idle();
    expect(heard).toEqual([
      ["vm", "compile", ["main", -1.5]],
      ["main", -1.5],
      ["vm", "idle", []],
    ]);
    detach();
    expect([compile.enabled, idle.enabled]).toEqual([true, false]);
    expect(probes.list().at(-2)).toMatchObject({ provider: "vm", name: "compile", parameters: VM.compile });
  });

  test("can be declared again, but not differently", () => {
    const { probes } = open();
    probes.defineProvider("vm", VM);
    probes.defineProvider("vm", VM);
    expect(probes.list().filter(({ provider }) => provider === "vm")).toHaveLength(2);
    expect(() => probes.defineProvider("vm", { idle: { why: "string" } })).toThrow(
      refusal("TYPE_CONFLICT", "vm:idle"),
    );
  });

  test.each([
    ["sgen", VM, "is taken"],
    ["a:b", VM, "provider's name"],
    ["vm", { "a b": {} }, "probe's name"],
    ["vm", { a: ["number"] }, "given as an object"],
    ["vm", { a: { n: "int" } }, '"number" or "string"'],
  ])("%s %j is refused", (provider, declared, text) => {
    expect(() => open().probes.defineProvider(provider, declared)).toThrow(refusal("BAD_ARGUMENT", text));
  });

  test.each([
    ["a listener", undefined],
    ["a log", { sink: { write() {} } }],
  ])("report bad arguments, so that %s cannot make the program throw", (_, log) => {
    const { probes, errors } = open({ log });
    const { compile } = probes.defineProvider("vm", VM);
    const heard = [];
    if (!log) probes.on("vm:*", (firing) => heard.push(firing));
    compile("main", NaN);
    expect(errors).toEqual([refusal("BAD_ARGUMENT", 'takes (string, number), not ("main", NaN)')]);
    expect(heard).toEqual([]);
  });

  test("do not let onError collect, or fire them without end", () => {
    const codes = [];
    const onError = () => {
      compile();
      try {
        heap.collect();
      } catch ({ code }) {
        codes.push(code);
      }
    };
    const { heap, probes } = open({ onError });
    const { compile } = probes.defineProvider("vm", VM);
    probes.on("vm:*", () => {});
    compile();
    expect(codes).toEqual(["IN_CALLBACK"]);
  });

  test("are limited in number", () => {
    const many = Object.fromEntries(Array.from({ length: 1024 }, (_, i) => [`p${i}`, {}]));
    expect(() => open().probes.defineProvider("vm", many)).toThrow(refusal("LIMIT_REACHED", "no room"));
  });
});
