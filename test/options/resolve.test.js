import { availableParallelism } from "node:os";
import { describe, expect, test } from "vitest";
import { checkThreadOptions, resolveOptions } from "../../dist/sgen/options/resolve.js";

const [K, M, G] = [2 ** 10, 2 ** 20, 2 ** 30];
const configOf = (options, env = {}) => resolveOptions(options, env).config;
const logsOf = (options, debug) => resolveOptions(options, { SGEN_GC_DEBUG: debug }).logs;
const refusal = (message) =>
  expect.objectContaining({ code: "BAD_OPTION", message: expect.stringMatching(message) });

describe("defaults", () => {
  test("with no options", () => {
    expect(resolveOptions(undefined, {})).toEqual({
      logs: [],
      isSizeGiven: false,
      config: {
        maxHeapSize: G,
        softHeapLimit: 0,
        nurserySizing: "survival",
        nurserySize: 4 * M,
        minNurserySize: M,
        maxNurserySize: 8 * M,
        pauseTarget: 20,
        lowPause: false,
        major: "marksweep-conc",
        minor: "simple",
        allocRatio: 60,
        promotionAge: 2,
        defaultAllowanceRatio: 4,
        cementing: true,
        lazySweep: true,
        concurrentSweep: true,
        precleaning: true,
        compaction: "stop-the-world",
        evacuationThreshold: 66,
        evacuationMaxFraction: 100,
        evacuationMaxBytes: 4 * G,
        evacuationPinPenalty: 10,
        evacuationDelay: 0,
        workers: availableParallelism() > 2 ? 1 : 0,
        concurrentThreshold: 96 * M,
        stopTimeout: 10_000,
        rootStackSize: 0,
        grayQueueSize: M,
        reserve: 0,
        checked: false,
        sharedMemory: true,
        attachable: true,
        hunts: false,
        values: { valueSize: 0, boxMask: 0, boxTag: 0, pointerTags: 0 },
        debug: {
          collectEvery: 0,
          verify: false,
          poison: false,
          checkRemset: false,
          checkMarks: false,
          checkDomains: false,
          yieldSeed: -1,
        },
      },
    });
  });

  test.each([
    ["max-heap-size=1m", 64 * K, 64 * K, 64 * K],
    ["max-heap-size=15m", 512 * K, 512 * K, 512 * K],
    ["max-heap-size=128m", M, 4 * M, 4 * M],
    ["max-heap-size=256m", M, 4 * M, 8 * M],
    ["max-heap-size=4g", M, 4 * M, 8 * M],
    ["nursery-size=4m", 4 * M, 4 * M, 4 * M],
    ["no-dynamic-nursery", 4 * M, 4 * M, 4 * M],
    ["minor=split", 4 * M, 4 * M, 4 * M],
    ["dynamic-nursery", 512 * K, 4 * M, 32 * M],
    ["mode=balanced", 512 * K, 4 * M, 32 * M],
    ["mode=balanced,max-heap-size=40m", 512 * K, 4 * M, 8 * M],
    ["mode=pause", 256 * K, M, 32 * M],
    ["mode=pause,nursery-size=2m", 2 * M, 2 * M, 2 * M],
    ["mode=pause,no-dynamic-nursery", 4 * M, 4 * M, 4 * M],
    ["minor=sticky", 512 * K, 4 * M, 32 * M],
    ["dynamic-nursery,nursery-size=64m", 512 * K, 64 * M, 64 * M],
    ["dynamic-nursery,nursery-size=4k", 4 * K, 4 * K, 32 * M],
  ])("the nursery under %s", (params, minNurserySize, nurserySize, maxNurserySize) => {
    expect(configOf({ params })).toMatchObject({ minNurserySize, nurserySize, maxNurserySize });
  });

  const workers = Math.min(Math.max(availableParallelism() - 1, 1), 7);
  test.each([
    [
      "mode=pause",
      { lowPause: true, pauseTarget: 2, evacuationMaxBytes: 256 * K, concurrentThreshold: 4 * M },
    ],
    ["mode=pause:0.5,compaction=concurrent", { pauseTarget: 0.5, evacuationMaxBytes: 4 * G }],
    ["mode=pause", { workers: availableParallelism() > 2 ? 1 : 0 }],
    ["mode=pause,workers=1", { workers: 1 }],
    ["mode=throughput", { major: "marksweep-conc-par", minor: "simple-par", pauseTarget: 100, workers }],
    ["mode=balanced,major=marksweep,minor=split", { major: "marksweep-conc", minor: "simple" }],
    ["major=marksweep-conc", { concurrentThreshold: 4 * M }],
    ["minor=simple-par", { concurrentThreshold: 4 * M }],
    ["mode=balanced", { concurrentThreshold: 96 * M }],
    ["minor=sticky", { major: "marksweep", evacuationThreshold: 0 }],
    ["minor=sticky,mode=throughput", { major: "marksweep", minor: "sticky" }],
    ["root-stack-size=257,gray-queue-size=1000", { rootStackSize: 512, grayQueueSize: 1024 }],
  ])("%s", (params, expected) => expect(configOf({ params })).toMatchObject(expected));
});

describe("sources", () => {
  test("the environment overrides params, which override typed options", () => {
    const options = { workers: 2, allocRatio: 2, promotionAge: 3, params: "workers=3,alloc-ratio=3" };
    expect(configOf(options, { SGEN_GC_PARAMS: "workers=4" })).toMatchObject({
      workers: 4,
      allocRatio: 3,
      promotionAge: 3,
    });
  });

  test("a later source's major overrides a mode, and sticky survives one", () => {
    expect(configOf({ mode: "pause" }, { SGEN_GC_PARAMS: "major=marksweep" })).toMatchObject({
      major: "marksweep",
      lowPause: true,
    });
    expect(configOf({ major: "marksweep" }, { SGEN_GC_PARAMS: "mode=pause" }).major).toBe("marksweep-conc");
    expect(configOf({ minor: "sticky" }, { SGEN_GC_PARAMS: "mode=pause" }).minor).toBe("sticky");
  });

  test("empty strings and undefined set nothing", () => {
    const options = { params: "", debug: "", nurserySize: undefined, log: undefined };
    expect(resolveOptions(options, { SGEN_GC_PARAMS: " ", SGEN_GC_DEBUG: "" })).toEqual(
      resolveOptions({}, {}),
    );
  });

  test.each(["8m", "8M", "8MB", "8MiB", "8 mib", "8192k", "8388608", "0.0078125g"])(
    "%s is a size",
    (size) => {
      expect(configOf({ nurserySize: size }).nurserySize).toBe(8 * M);
      expect(configOf({ params: `nursery-size=${size}` }).nurserySize).toBe(8 * M);
    },
  );

  test.each([
    " Nursery-Size = 8 MB , MAJOR=MarkSweep,\tNo-Cementing, ",
    "nursery-size=8m major=marksweep no-cementing",
  ])("params %j", (params) =>
    expect(configOf({ params })).toEqual(
      configOf({ nurserySize: 8 * M, major: "marksweep", cementing: false }),
    ),
  );
});

describe("debug and logs", () => {
  test("text and typed forms agree", () => {
    const debug = {
      collectEvery: 7,
      verify: true,
      poison: true,
      checkRemset: true,
      checkMarks: true,
      checkDomains: true,
      yieldSeed: 0,
    };
    const text =
      "collect-before-allocs=7, Verify-Before-Collections,poison,check-remset-consistency,check-mark-bits,xdomain-checks,yield-seed=0,";
    expect(configOf({ debug }).debug).toEqual(debug);
    expect(configOf({ debug: text }).debug).toEqual(debug);
    expect(configOf({}, { SGEN_GC_DEBUG: text }).debug).toEqual(debug);
  });

  test("the environment adds to what the code asks for", () => {
    const env = { SGEN_GC_DEBUG: "collect-before-allocs,checked,mod-union-consistency-check" };
    expect(configOf({ debug: { poison: true, collectEvery: 9 }, checked: false }, env)).toMatchObject({
      checked: true,
      debug: { poison: true, collectEvery: 1, checkMarks: true },
    });
  });

  test.each([
    ["binary-protocol=My Logs/A.log", { path: "My Logs/A.log" }],
    ["BINARY-PROTOCOL=a.log:10M", { path: "a.log", limit: 10 * M }],
    ["binary-protocol=C:\\x=1:y.log", { path: "C:\\x=1:y.log" }],
    ["binary-protocol=a:b:4k,poison", { path: "a:b", limit: 4 * K }],
    ["binary-protocol=123", { path: "123" }],
    ['binary-protocol="a,b:12"', { path: "a,b:12" }],
    ['binary-protocol = "a,b"', { path: "a,b" }],
    ['binary-protocol="a,b":1k', { path: "a,b", limit: K }],
    ["binary-protocol=a,binary-protocol-level=Light", { path: "a", level: "light" }],
  ])("%s", (debug, target) => expect(logsOf({}, debug)).toEqual([{ level: "full", ...target }]));

  test("logs add up", () => {
    const sink = { write() {} };
    expect(
      logsOf({ log: { sink, level: "light" }, debug: "binary-protocol=a" }, "binary-protocol=b"),
    ).toEqual([
      { level: "light", sink },
      { level: "full", path: "a" },
      { level: "full", path: "b" },
    ]);
    expect(logsOf({ log: "a:1k" })).toEqual([{ level: "full", path: "a:1k" }]);
    expect(logsOf({ log: { path: "a", limit: "1k" } })).toEqual([{ level: "full", path: "a", limit: K }]);
  });
});

describe("refusals", () => {
  test.each([
    [null, /options of createHeap must be an object, not null/],
    ["nursery-size=4m", /must be an object/],
    [{ nurserysize: 1 }, /"nurserysize" in the typed options; did you mean "nurserySize"/],
    [{ params: "nursry-size=4m" }, /"nursry-size" in params; did you mean "nursery-size"/],
    [{ params: "no-workers" }, /Unknown option "no-workers"/],
    [{ params: "constructor" }, /Unknown option/],
    [{ params: 4 }, /params .* must be a string/],
    [{ params: "major=marksweep-par" }, /major in params must be one of .* did you mean/],
    [{ params: "workers" }, /needs a value/],
    [{ params: "workers=0x2" }, /whole number from 0 to 8, not "0x2"/],
    [{ params: "cementing=false" }, /write cementing or no-cementing/],
    [{ params: "stack-mark=precise" }, /Mono's that has no use here/],
    [{ params: "mode=pause:0" }, /milliseconds of mode in params/],
    [{ mode: "paws" }, /did you mean "pause"/],
    [{ nurserySize: "3m" }, /nurserySize in the typed options must be a power of two/],
    [{ nurserySize: 256 }, /from 512 to 1g/],
    [{ nurserySize: "8m", params: "max-heap-size=8m" }, /more than half of max-heap-size in params \(8m\)/],
    [{ softHeapLimit: "2g" }, /more than the default maxHeapSize/],
    ...[-1, 0, 1.5, NaN, Infinity, "5g", "lots", "", null, 1n].map((maxHeapSize) => [
      { maxHeapSize },
      /size from 1m to 4g/,
    ]),
    [{ promotionAge: 15 }, /from 1 to 14/],
    [{ allocRatio: "60" }, /not "60"/],
    [{ defaultAllowanceRatio: NaN }, /from 1 to 10/],
    [{ checked: 1 }, /true or false/],
    [{ minor: "split", dynamicNursery: true }, /needs a simple nursery/],
    [{ minor: "sticky", major: "marksweep-conc" }, /must be marksweep because minor .* is sticky/],
    [{ minor: "sticky", evacuationThreshold: 1 }, /must be 0/],
    [{ minor: "sticky", compaction: "concurrent" }, /cannot be concurrent/],
    [{ major: "marksweep", compaction: "concurrent" }, /needs a concurrent major/],
    [{ debug: true }, /an object or a string/],
    [{ debug: { verfy: true } }, /did you mean "verify"/],
    [{ debug: { collectEvery: -1 } }, /debug.collectEvery/],
    [{ debug: "poison=1" }, /takes no value/],
    [{ debug: "yield-seed" }, /needs a value/],
    [{ debug: "nursery-canaries" }, /Mono's .* use poison/],
    [{ debug: "binary-protocol" }, /must be a file name/],
    [{ debug: "binary-protocol-level=light" }, /needs binary-protocol=FILE/],
    [{ debug: 'binary-protocol="a.log' }, /must be "FILE" or "FILE":LIMIT/],
    [{ debug: 'binary-protocol="a.log"1m' }, /must be "FILE" or "FILE":LIMIT/],
    [{ params: "poison" }, /"poison" in params belongs in debug or SGEN_GC_DEBUG/],
    [{ debug: "nursery-size=1m" }, /belongs in params or SGEN_GC_PARAMS/],
    [{ log: new URL("file:///a.log") }, /must be a path as a string, or an object with a path or a sink/],
    [{ log: "" }, /must be a file name/],
    [{ log: { path: "a", level: "all" } }, /one of light, full/],
    [{ log: { file: "a" } }, /Unknown option "file"/],
    [{ log: { sink: {} } }, /sink.write/],
    [{ log: { sink: { write() {} }, path: "a" } }, /takes no path/],
    [{ clock: 5 }, /clock .* must be a function/],
  ])("%o", (options, message) => expect(() => configOf(options)).toThrow(refusal(message)));

  test("an error names the variable", () => {
    expect(() => configOf({}, { SGEN_GC_PARAMS: "workers=9" })).toThrow(refusal(/workers in SGEN_GC_PARAMS/));
    expect(() => logsOf({}, "poisn")).toThrow(refusal(/in SGEN_GC_DEBUG; did you mean "poison"/));
  });
});

describe("a thread's options", () => {
  test("are passed through, with the client's own state", () => {
    const options = {
      client: { url: "file:///c.js", trace: { a() {} }, roots() {}, stack: [] },
      clock: () => 0,
    };
    expect(checkThreadOptions(options).client).toBe(options.client);
    expect(checkThreadOptions(options).clock).toBe(options.clock);
    expect(checkThreadOptions(undefined)).toEqual({});
  });

  test.each([
    [{ nurserySize: "4m" }, /give it to createHeap/],
    [{ clint: {} }, /did you mean "client"/],
    [{ onError: "log" }, /onError .* a function/],
    [{ client: null }, /client .* an object/],
    [{ client: { url: new URL("file:///c.js") } }, /client.url/],
    [{ client: { roots: [] } }, /client.roots/],
    [{ client: { trace() {} } }, /client.trace .* functions by name/],
    [{ client: { size: { row: 4 } } }, /client.size.row/],
  ])("%o is refused", (options, message) =>
    expect(() => checkThreadOptions(options)).toThrow(refusal(message)),
  );
});

test.each([
  ["0", false],
  ["false", false],
  ["Off", false],
  ["", true],
  ["1", true],
])("SGEN_GC_ATTACH=%s makes attachable %s", (value, attachable) => {
  expect(resolveOptions({}, { SGEN_GC_ATTACH: value }).config.attachable).toBe(attachable);
});
