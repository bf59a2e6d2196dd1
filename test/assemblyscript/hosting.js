import { readFileSync } from "node:fs";
import { join } from "node:path";
import { OutOfMemoryError } from "sgen-gc";
import { instantiate } from "sgen-gc/assemblyscript";
import { replayLog, writeHeapSnapshot } from "sgen-gc/tools";
import { afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { census, createProject, readString, start } from "./build.js";

const ARRAY_BUFFER_ID = 1;
const STRING_ID = 2;
const STRESS = { checked: true, debug: { collectEvery: 1, poison: true, verify: true } };
const IMPORTS = { hosted: { callBack() {} } };

const project = createProject();
let module;

beforeAll(async () => {
  module = await WebAssembly.compile(await project.compileForSgen("hosted.ts"));
});
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

const hosted = (heapOptions, imports = IMPORTS) => start(module, imports, heapOptions);
const failure = (code, message) => expect.objectContaining({ code, message: expect.stringMatching(message) });

describe("instantiate", () => {
  test("runs top-level code, and shows the program's exports without the runtime's own", async () => {
    const { exports, heap } = await hosted(STRESS);
    expect(readString(exports.memory, exports.greeting.value)).toBe("made 42");
    expect(exports.memory).toBe(heap.memory.wasm);
    expect(exports.extend).toHaveLength(1);
    const reserved = Object.keys(exports).filter((name) => name.startsWith("__"));
    expect(reserved.sort()).toEqual(["__collect", "__new", "__pin", "__rtti_base", "__unpin"]);
  });

  test("gives each instance a heap of its own", async () => {
    const [first, second] = [await hosted(), await hosted()];
    first.exports.extend(3);
    second.exports.extend(5);
    expect([census(first.heap).Link, census(second.heap).Link]).toEqual([3, 5]);
  });

  test("supplies the standard library's imports", async () => {
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    expect((await hosted()).exports.useHost()).toBe(1);
    expect(log.mock.calls).toEqual([["100%d made 42"], ["%s", "traced", 1.5, 2]]);
  });

  test("prefers the caller's imports", async () => {
    const abort = () => {
      throw new RangeError("mine");
    };
    const { exports } = await hosted({}, { ...IMPORTS, env: { abort } });
    expect(() => exports.fail(false)).toThrow(new RangeError("mine"));
  });

  test("keeps the caller's client", async () => {
    let root = 0;
    const { exports, heap } = await hosted({ client: { roots: (visitor) => visitor.pin(root) } });
    root = exports.newLink();
    expect(census(heap).Link).toBe(2);
  });

  test.each([
    ["a missing import", {}, {}, "BAD_ARGUMENT", /"callBack" from "hosted"/],
    ["an import of the wrong kind", { hosted: { callBack: 5 } }, {}, "BAD_ARGUMENT", /not fit.*callBack/],
    ["a memory", { ...IMPORTS, env: { memory: {} } }, {}, "BAD_ARGUMENT", /env\.memory/],
    ["a reserve", IMPORTS, { reserve: "1m" }, "BAD_OPTION", /reserve/],
    ["options as text", IMPORTS, "minor=sticky", "BAD_OPTION", /object/],
    ["a moving nursery", IMPORTS, { minor: "split" }, "BAD_OPTION", /sticky/],
    ["a moving nursery in params", IMPORTS, { params: "minor=simple" }, "BAD_OPTION", /sticky/],
  ])("refuses %s", async (_, imports, options, code, message) => {
    await expect(instantiate(module, imports, options).then(Boolean)).rejects.toEqual(failure(code, message));
  });

  test.each(["simple", "sticky"])("refuses minor=%s from the environment", async (minor) => {
    vi.stubEnv("SGEN_GC_PARAMS", `minor=${minor}`);
    await expect(hosted().then(Boolean)).rejects.toEqual(failure("BAD_OPTION", /SGEN_GC_PARAMS/));
  });

  test.each([undefined, "app.wasm", new Uint8Array(4)])("refuses %o for a module", async (bytes) => {
    await expect(instantiate(bytes)).rejects.toEqual(failure("BAD_MODULE", /bytes of a \.wasm file/));
  });
});

describe("the heap", () => {
  test("names classes, by their paths only where two would clash", async () => {
    const { exports, heap } = await hosted();
    exports.extend(1000);
    exports.makeTwins();
    expect(census(heap)).toMatchObject({
      Link: 1000,
      "hosted/Twin": 1,
      "twin/Twin": 1,
      "Array<Twin>": 1,
      "String:32": 1,
    });
  });

  test("collects by itself, and frees what the program dropped", async () => {
    const { exports, heap } = await hosted({ maxHeapSize: "8m" });
    exports.extend(1000);
    exports.churn(500_000);
    expect(heap.stats().collections.major).toBeGreaterThan(2);
    expect(exports.lengthOf(exports.chain.value)).toBe(1000);
    exports.drop();
    expect(census(heap).Link).toBeUndefined();
  });

  test("calls out once for many objects", async () => {
    const { exports, heap } = await hosted();
    const allocList = vi.spyOn(heap.mutator, "allocList");
    exports.extend(10_000);
    expect(allocList.mock.calls.length).toBeGreaterThan(0);
    expect(allocList.mock.calls.length).toBeLessThan(50);
  });

  test("fires probes", async () => {
    const { exports, heap } = await hosted({ maxHeapSize: "8m" });
    let heard = 0;
    heap.probes.on("gc-end", () => heard++);
    exports.churn(300_000);
    exports.__collect();
    const { minor, major } = heap.stats().collections;
    expect(major).toBeGreaterThan(0);
    expect(heard).toBe(minor + major);
  });

  test("writes a snapshot with class names", async () => {
    const { exports, heap } = await hosted();
    exports.extend(3);
    const path = join(project.folder, "app.heapsnapshot");
    await writeHeapSnapshot(heap, path);
    expect(JSON.parse(readFileSync(path, "utf8")).strings).toContain("Link");
  });

  test("writes a log in which replay finds what the program kept", async () => {
    const log = join(project.folder, "app.sgenlog");
    const { exports, heap } = await hosted({ log, nurserySize: "256k" });
    exports.churn(10_000);
    exports.extend(500);
    const live = Object.values(census(heap)).reduce((sum, count) => sum + count);
    exports.extend(7);
    heap.close();
    const { violations, heap: replayed } = await replayLog(log);
    expect(violations).toEqual([]);
    expect([...replayed.objects()].length).toBeGreaterThanOrEqual(live + 7);
  });

  test("gives zeroed, 16-aligned objects of every size", async () => {
    const { exports, heap } = await hosted({ debug: { poison: true } });
    const { u8, u32 } = heap.memory;
    for (let size = 0; size < 9000; size += size < 7970 || size > 8010 ? 7 : 1) {
      const pointer = exports.__new(size, ARRAY_BUFFER_ID);
      const facts = [pointer % 16, u32[pointer / 4 - 2], u32[pointer / 4 - 1]];
      expect([...facts, u8.subarray(pointer, pointer + size).some(Boolean)]).toEqual([0, 1, size, false]);
      u8.fill(0xff, pointer, pointer + size);
    }
    heap.verify();
  });

  test("works above 2 GiB", async () => {
    const { exports, heap } = await hosted({ maxHeapSize: "3g" });
    for (let i = 0; i < 3; i++) exports.allocate(750 * 2 ** 20);
    let link;
    do link = exports.__pin(exports.newLink());
    while (link > 0);
    exports.extend(5000);
    heap.collect({ generation: 0 });
    exports.extend(5000);
    exports.__collect();
    expect([exports.lengthOf(link), exports.lengthOf(exports.chain.value)]).toEqual([2, 10_000]);
    exports.__unpin(link);
  });

  test("sees the stack of a program that calls its host, which collects and calls back", async () => {
    const callBack = () => {
      heap.collect();
      expect(() => exports.fail(true)).toThrow(WebAssembly.RuntimeError);
      exports.churn(5);
    };
    const { exports, heap } = await hosted(STRESS, { hosted: { callBack } });
    expect(exports.holdAcrossCall()).toBe(2);
  });
});

describe("the runtime's exports", () => {
  test("take a string from the host", async () => {
    const { exports, heap } = await hosted(STRESS);
    const pointer = exports.__new(4, STRING_ID);
    heap.memory.u16.set([104, 105], pointer / 2);
    expect(readString(exports.memory, exports.shout(pointer))).toBe("HI!");
  });

  test("pin an object and what it reaches, once", async () => {
    const { exports, heap } = await hosted(STRESS);
    const link = exports.__pin(exports.newLink());
    expect(census(heap).Link).toBe(2);
    expect(() => exports.__pin(link)).toThrow(failure("MODULE_ABORTED", /already pinned/));
    exports.__unpin(link);
    expect(() => exports.__unpin(link)).toThrow(failure("MODULE_ABORTED", /not pinned/));
    expect(census(heap).Link).toBeUndefined();
  });

  test("refuse an unknown class and an impossible size", async () => {
    const { exports, heap } = await hosted();
    for (const id of [500, 1e6, -1]) {
      expect(() => exports.__new(8, id)).toThrow(failure("BAD_ARGUMENT", /no class with id/));
    }
    expect(() => exports.__new(-1, STRING_ID)).toThrow(failure("MODULE_ABORTED", /too large/));
    heap.verify();
  });
});

describe("unmanaged memory", () => {
  test("is allocated without a collection, and given back when freed", async () => {
    const { exports, heap } = await hosted(STRESS);
    const before = heap.stats().collections;
    const blocks = [20_000, 30_000].map((size) => exports.allocate(size));
    expect(heap.stats().collections).toEqual(before);
    expect(census(heap)["(unmanaged)"]).toBe(2);
    blocks.forEach((block) => exports.free(block));
    expect(census(heap)["(unmanaged)"]).toBeUndefined();
  });

  test("is used again without a collection, but not once a collection has taken it", async () => {
    const { exports, heap } = await hosted(STRESS);
    const before = heap.stats().usedBytes;
    for (let i = 0; i < 30; i++) exports.free(exports.allocate(1_000_000 + i * 16));
    expect(heap.stats().usedBytes - before).toBeLessThan(2_000_000);
    heap.collect();
    exports.allocate(1_000_000);
    expect(census(heap)["(unmanaged)"]).toBe(1);
  });

  test.each([0, 100, 20_000])("of %i bytes cannot be freed twice", async (size) => {
    const { exports } = await hosted();
    const block = exports.allocate(size);
    expect(block % 16).toBe(0);
    exports.free(block);
    expect(() => exports.free(block)).toThrow(failure("MODULE_ABORTED", /freed already/));
  });
});

describe("the program and its heap stay usable after", () => {
  test.each([
    [
      "an abort",
      (exports) => exports.fail(false),
      failure("MODULE_ABORTED", /^failed with 2 in hosted\.ts:\d+/),
    ],
    ["a trap", (exports) => exports.fail(true), WebAssembly.RuntimeError],
    ["a stack overflow", (exports) => exports.recurse(0), failure("STACK_OVERFLOW", /--stackSize/)],
  ])("%s", async (_, fail, error) => {
    const { exports, heap } = await hosted({ debug: { collectEvery: 50, poison: true } });
    exports.extend(3);
    for (let i = 0; i < 3; i++) expect(() => fail(exports)).toThrow(error);
    exports.extend(3);
    expect(census(heap).Link).toBe(6);
    heap.verify();
  });

  test.each([0, 7])("a RangeError, with collectEvery %i", async (collectEvery) => {
    const { exports, heap } = await hosted({
      debug: { poison: true, ...(collectEvery && { collectEvery }) },
    });
    const kept = exports.__pin(exports.newLink());
    for (let i = 0; i < 3; i++) expect(() => exports.descend()).toThrow(/stack/);
    exports.drop();
    exports.extend(3);
    expect([exports.lengthOf(kept), census(heap).Link]).toEqual([2, 5]);
    heap.verify();
  });

  test("running out of memory", async () => {
    const { exports, heap } = await hosted({ maxHeapSize: "8m" });
    expect(() => exports.extend(1e6)).toThrow(OutOfMemoryError);
    exports.drop();
    exports.extend(10_000);
    expect(census(heap).Link).toBe(10_000);
  });
});

test("__finalize is called once for each object that is freed", async () => {
  const { exports } = await start(
    await project.compileForSgen("finalizing.ts", "--use", "__finalize=finalizing/release"),
  );
  exports.acquire(100);
  exports.__collect();
  expect(exports.released.value).toBe(300);
  exports.acquire(1);
  exports.__collect();
  expect(exports.released.value).toBe(303);
});
