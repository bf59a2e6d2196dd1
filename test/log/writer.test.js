import { spawnSync } from "node:child_process";
import {
  closeSync,
  constants,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { crc32 as nodeCrc32 } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { crc32 } from "../../dist/protocol/checksum.js";
import { Ev, EVENTS } from "../../dist/protocol/events.js";
import { fileHeader } from "../../dist/protocol/write/framing.js";
import { firstValues, INFO, memorySink, openLogs, PAIR, read, scratchFolder, upTo } from "./support.js";

const SEED = 4;
const address = fc.oneof(
  fc.constantFrom(0, 1, 8, 2 ** 31, 2 ** 32 - 8, 2 ** 32 - 1),
  fc.integer({ min: 0, max: 2 ** 32 - 1 }),
  fc.integer({ min: 0, max: 2 ** 29 - 1 }).map((units) => units * 8),
  fc.integer({ min: 0x20000, max: 0x20040 }).map((units) => units * 8),
);
const uint = fc.oneof(fc.nat(300), fc.maxSafeNat());

function valueOf([, kind]) {
  if (typeof kind !== "string") return fc.nat(kind.length - 1);
  return { address, uint, flag: fc.nat(1), type: fc.nat(300), string: fc.string() }[kind];
}

function logToSink(level = "full") {
  const sink = memorySink();
  return { sink, ...openLogs([{ level, sink }]) };
}

describe("encoding", () => {
  test("every event comes back as it was written", () => {
    const specs = EVENTS.filter((spec) => spec.level !== "probe" && spec !== Ev.typeDefine);
    const event = fc.oneof(
      ...specs.map((spec) => fc.tuple(fc.constant(spec), fc.tuple(...spec.fields.map(valueOf)))),
    );
    const { log, sink } = logToSink();
    const written = fc.sample(event, { seed: SEED, numRuns: 20_000 });
    for (const [spec, values] of written) log.write(spec, values);
    log.close(true);
    const { events, warnings } = read(sink.bytes(), 1000);
    expect(warnings).toEqual([]);
    expect(events.map(({ spec, values }) => `${spec.id} ${values}`)).toEqual(
      written.map(([spec, values]) => `${spec.id} ${values}`),
    );
    expect(events.every(({ spec, number }, i) => spec === written[i][0] && number === i + 1)).toBe(true);
  });

  test("the hand-specialised events give the same bytes as `write`", () => {
    const [fast, slow] = [logToSink(), logToSink()];
    for (const [a, b, m, n] of fc.sample(fc.tuple(address, address, uint, fc.nat(300)), {
      seed: SEED,
      numRuns: 10_000,
    })) {
      const calls = { allocNursery: [a, m, n], store: [a, m, b], rootPush: [b], rootPop: [m] };
      for (const [name, values] of Object.entries(calls)) {
        fast.log[name](...values);
        slow.log.write(Ev[name], values);
      }
    }
    for (const { log } of [fast, slow]) log.close(true);
    const chunks = ({ sink }) => Buffer.concat(sink.pieces.slice(1));
    expect(chunks(fast).equals(chunks(slow))).toBe(true);
  });

  test("a timed event has its own time, and others share the last", () => {
    const { log, sink, clock } = logToSink();
    for (const [now, spec] of [
      [5, Ev.locked],
      [70, Ev.clientRoots],
      [2 ** 50, Ev.unlocked],
    ]) {
      clock.now = now;
      log.write(spec, []);
    }
    log.close(true);
    expect(read(sink.bytes()).events.map(({ timestamp }) => timestamp)).toEqual([5, 5, 2 ** 50]);
  });

  test("text of any length is kept", () => {
    const texts = ["\ufeffé😀\n", "", "x".repeat(300_000), "after"];
    const { log, sink } = logToSink("light");
    for (const text of texts) log.write(Ev.probeFire, ["app", "said", text]);
    log.close(true);
    const { events, warnings } = read(sink.bytes());
    expect(warnings).toEqual([]);
    expect(events.map(({ values }) => values[2])).toEqual(texts);
  });

  test("an event too big for any chunk leaves a gap and a report", () => {
    const { log, sink, reports } = logToSink();
    log.write(Ev.typeDefine, [1, "x".repeat(17 << 20)]);
    log.rootPop(7);
    log.close(true);
    const result = read(sink.bytes());
    expect(reports.map(({ code }) => code)).toEqual(["LOG_FAILED"]);
    expect(result.gaps).toEqual([expect.stringContaining("too big")]);
    expect(firstValues(result)).toEqual([7]);
  });

  test("the checksum is gzip's", () => {
    const property = fc.property(fc.uint8Array({ minLength: 2 }), fc.nat(2 ** 32 - 1), (bytes, previous) => {
      return crc32(bytes, 1, bytes.length, previous) === nodeCrc32(bytes.subarray(1), previous);
    });
    fc.assert(property, { seed: SEED });
  });
});

describe("threads", () => {
  test("a stopped thread's buffer is drained into the epoch that it was written in", () => {
    const path = join(scratchFolder(), "log");
    const { log, attach } = openLogs([{ level: "full", path }]);
    const other = attach();
    other.rootPush(0x1000);
    log.drain(1);
    log.nextEpoch(true);
    log.rootPush(0x2000);
    log.nextEpoch(false);
    other.rootPush(0x1008);
    log.close(false);
    other.close(true);
    const { events, truncated } = read(path);
    expect(events.map(({ thread, epoch, values }) => [thread, epoch, values[0]])).toEqual([
      [2, 0, 0x1000],
      [1, 1, 0x2000],
      [2, 2, 0x1008],
    ]);
    expect(truncated).toBe(false);
  });

  test("a thread that takes over a slot writes out what the last one left", () => {
    const path = join(scratchFolder(), "log");
    const { log, attach } = openLogs([{ level: "full", path }]);
    const dead = attach(1);
    dead.rootPop(1);
    const heir = attach(1);
    heir.rootPop(2);
    for (const writer of [heir, dead, log]) writer.close(writer === log);
    expect(read(path).events.map(({ thread }) => thread)).toEqual([2, 3]);
  });

  test("each log gets the events of its level", () => {
    const [light, full] = [memorySink(), memorySink()];
    const { log } = openLogs([
      { level: "light", sink: light },
      { level: "full", sink: full },
    ]);
    log.write(Ev.locked, []);
    log.rootPop(1);
    log.close(true);
    expect(log.level).toBe("full");
    expect(read(light.bytes()).events.map(({ name }) => name)).toEqual(["gc-locked"]);
    expect(read(full.bytes()).events.map(({ name }) => name)).toEqual(["gc-locked", "gc-root-pop"]);
    expect([light.closed, full.closed]).toEqual([1, 1]);
  });
});

describe("sinks", () => {
  test("other threads' chunks reach the sink in order, and from the event loop", async () => {
    const { log, attach, sink } = logToSink();
    const other = attach();
    for (const [writer, count] of [
      [other, 1],
      [log, 2],
      [other, 3],
    ]) {
      writer.rootPop(count);
      writer.flush();
    }
    await vi.waitFor(() => expect(firstValues(read(sink.bytes()))).toEqual([1, 2, 3]));
    log.close(true);
  });

  test("what the spool cannot hold is a marked gap", () => {
    const { log, attach, sink, reports } = logToSink();
    const other = attach();
    const definition = (id) => JSON.stringify({ ...PAIR, name: `${id}`.padEnd(1 << 20) });
    for (let id = 1; id <= 10; id++) other.write(Ev.typeDefine, [id, definition(id)]);
    log.close(true);
    const result = read(sink.bytes());
    expect(firstValues(result)).toEqual([1, 2, 3, 4, 5, 6, 7]);
    expect([result.gaps.length, reports.length]).toEqual([1, 1]);
  });

  test("a sink whose thread leaves first is told of, and has no end marker", () => {
    const { log, attach, sink, reports } = logToSink();
    const other = attach();
    log.close(false);
    other.close(true);
    expect(reports.map(({ message }) => message)).toEqual([expect.stringContaining("before the others")]);
    expect(read(sink.bytes()).truncated).toBe(true);
  });

  test.each([
    ["write", false],
    ["write", true],
    ["close", true],
  ])("a sink whose %s rejects is reported once (closed first: %s)", async (method, closesFirst) => {
    const cause = new Error("refused");
    const sink = { write() {}, [method]: () => Promise.reject(cause) };
    const { log, reports } = openLogs([{ level: "full", sink }]);
    log.rootPop(1);
    log.flush();
    if (closesFirst) log.close(true);
    await setImmediate();
    log.close(true);
    await setImmediate();
    expect(reports).toMatchObject([{ code: "LOG_FAILED", cause }]);
  });

  test("a sink that throws is stopped, and another log goes on", () => {
    const good = memorySink();
    const write = vi
      .fn()
      .mockReturnValueOnce()
      .mockImplementation(() => JSON.parse("{"));
    const { log, reports } = openLogs([
      { level: "full", sink: { write } },
      { level: "full", sink: good },
    ]);
    for (const count of upTo(3)) {
      log.rootPop(count);
      log.flush();
    }
    log.close(true);
    expect([write.mock.calls.length, reports.length]).toEqual([2, 1]);
    expect(firstValues(read(good.bytes()))).toEqual([0, 1, 2]);
  });
});

describe("files", () => {
  function writeLog(path, count, limit) {
    const { log, reports } = openLogs([{ level: "full", path, limit }], { ...INFO, startTime: Date.now() });
    log.write(Ev.typeDefine, [1, JSON.stringify(PAIR)]);
    for (let i = 0; i < count; i++) log.rootPop(i);
    log.close(true);
    return reports;
  }

  function logOf(owner, file = 0) {
    return fileHeader({ id: "x", file, owner, level: "full", heap: { ...INFO, startTime: 0 }, events: [] });
  }

  test("a second heap of this process gets a file of its own", () => {
    const folder = scratchFolder();
    for (const count of [1, 2]) writeLog(join(folder, "log"), count);
    const names = readdirSync(folder).sort();
    expect(names).toEqual(["log", expect.stringMatching(`^log-${process.pid}-\\d+$`)]);
    expect(names.map((name) => read(join(folder, name)).events.length)).toEqual([2, 3]);
  });

  test.each([
    ["a running process", () => logOf(process.ppid), 2],
    ["a process that has ended", () => logOf(spawnSync("true").pid), 1],
    ["an earlier process with this one's id", () => logOf(process.pid), 1],
    ["no process", () => "", 1],
  ])("where there is a file of %s", (_, contents, files) => {
    const folder = scratchFolder();
    const path = join(folder, "log");
    writeFileSync(path, contents());
    writeLog(path, 1);
    expect(readdirSync(folder)).toHaveLength(files);
    expect(read(path).events).toHaveLength(files === 1 ? 2 : 0);
  });

  test("a path that another process is claiming is left to it", () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, "log.sgen-lock"), "");
    writeLog(join(folder, "log"), 1);
    expect(readdirSync(folder).sort()).toEqual([expect.stringMatching(/^log-\d+-\d+$/), "log.sgen-lock"]);
  });

  test("a file that is not a log is never replaced", () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, "notes"), "precious");
    expect(() => writeLog(join(folder, "notes"), 1)).toThrow("a file that is not a log is in the way");
    expect([readdirSync(folder), readFileSync(join(folder, "notes"), "utf8")]).toEqual([
      ["notes"],
      "precious",
    ]);
  });

  test("another program's lock file is left alone", () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, "log.lock"), "");
    utimesSync(join(folder, "log.lock"), 0, 0);
    writeLog(join(folder, "log"), 1);
    expect(readdirSync(folder).sort()).toEqual(["log", "log.lock"]);
  });

  test.runIf(process.platform === "linux")("a file needs no room for a lock file beside it", () => {
    const path = join(scratchFolder(), "log");
    const fd = openSync(path, "w");
    writeLog(`/dev/fd/${fd}`, 1);
    closeSync(fd);
    expect(read(path).events).toHaveLength(2);
  });

  test("a path that ends as a directory's does is refused", () => {
    expect(() => writeLog(`${scratchFolder()}/logs/`, 1)).toThrow("it names a directory");
  });

  test.each([
    ["text", Buffer.from("not a log")],
    ["a whole log", Buffer.from(logOf(0))],
  ])("rotation does not replace %s that has one of its names", (_, contents) => {
    const folder = scratchFolder();
    writeFileSync(join(folder, "log.1"), contents);
    expect(writeLog(join(folder, "log"), 60_000, 40_000)).toMatchObject([
      { code: "LOG_FAILED", message: expect.stringContaining('log.1" is in the way') },
    ]);
    expect(readFileSync(join(folder, "log.1"))).toEqual(contents);
  });

  test("a rotating log does not begin in a file that is no log", () => {
    const path = join(scratchFolder(), "log");
    writeFileSync(`${path}.0`, "not a log");
    expect(() => writeLog(path, 1, 40_000)).toThrow('log.0" is in the way');
    expect(readFileSync(`${path}.0`, "utf8")).toBe("not a log");
  });

  test("a later thread does not write to a file that has taken the log's name", () => {
    const path = join(scratchFolder(), "log");
    const { log, attach, reports } = openLogs([{ level: "full", path }]);
    renameSync(path, `${path}.old`);
    writeFileSync(path, "another's");
    const other = attach();
    other.rootPop(1);
    other.close(false);
    log.close(true);
    expect(readFileSync(path, "utf8")).toBe("another's");
    expect(reports).toMatchObject([{ message: expect.stringContaining("another file has taken its name") }]);
  });

  test.runIf(process.platform === "linux")("a later thread does not wait for a pipe's lost reader", () => {
    const path = join(scratchFolder(), "log");
    spawnSync("mkfifo", [path]);
    const reader = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const { log, attach, reports } = openLogs([{ level: "full", path }]);
    closeSync(reader);
    attach().close(false);
    log.close(true);
    expect(reports).toMatchObject([{ code: "LOG_FAILED" }]);
  });

  test("a path that cannot be made is an error that names it", () => {
    const folder = scratchFolder();
    expect(() => writeLog(join(folder, "no", "log"), 1)).toThrow(
      /Cannot create the log ".*no.log": no such file or directory$/,
    );
    expect(() => writeLog(folder, 1)).toThrow(expect.objectContaining({ code: "LOG_FAILED" }));
  });

  test.runIf(existsSync("/dev/full"))("a full disk stops the log with one report", () => {
    expect(writeLog("/dev/full", 100_000).map(({ message }) => message)).toEqual([
      expect.stringContaining("ENOSPC"),
    ]);
  });

  test("rotation keeps two files, each within the limit and readable alone", () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, "log.99"), logOf(0, 99));
    writeFileSync(join(folder, "log.98"), "not a log");
    writeLog(join(folder, "log"), 60_000, 40_000);
    const numbers = readdirSync(folder)
      .map((name) => Number(name.slice("log.".length)))
      .sort((a, b) => a - b);
    expect(numbers).toEqual([numbers[0], numbers[0] + 1, 98]);
    expect(numbers[0]).toBeGreaterThan(0);
    const paths = numbers.slice(0, 2).map((number) => join(folder, `log.${number}`));
    for (const path of paths) {
      expect(statSync(path).size).toBeLessThanOrEqual(40_000);
      expect(read(path)).toMatchObject({ truncated: false, warnings: [], types: new Map([[1, PAIR]]) });
    }
    const counts = firstValues(read(paths));
    expect(counts).toEqual(upTo(60_000).slice(-counts.length));
    expect(firstValues(read(Buffer.concat(paths.map((path) => readFileSync(path)))))).toEqual(counts);
    expect(() => read(paths.toReversed())).toThrow(/in order/);
  });

  test.runIf(existsSync("/dev/full"))("a disk that fills at a rotation leaves a readable log", () => {
    const folder = scratchFolder();
    symlinkSync("/dev/full", join(folder, "log.1.new"));
    expect(writeLog(join(folder, "log"), 60_000, 40_000)).toHaveLength(1);
    expect(readdirSync(folder)).toEqual(["log.0"]);
    expect(read(join(folder, "log.0"))).toMatchObject({ truncated: true, damaged: [] });
  });

  test("a failure is reported by a thread that returns to its event loop", async () => {
    const folder = scratchFolder();
    const path = join(folder, "log");
    const { log, attach, reports, reporters } = openLogs([{ level: "full", path }]);
    renameSync(path, `${path}.old`);
    // As a collector worker does, this one meets the failure and runs no microtask.
    const queue = vi.spyOn(globalThis, "queueMicrotask").mockImplementation(() => {});
    attach();
    queue.mockRestore();
    log.rootPop(1);
    log.flush();
    await setImmediate();
    expect([reports.length, reporters]).toEqual([1, [1]]);
    log.close(true);
  });

  test("a thread that leaves does not take another's failure with it", () => {
    const write = vi
      .fn()
      .mockReturnValueOnce()
      .mockImplementation(() => JSON.parse("{"));
    const { log, attach, reporters } = openLogs([{ level: "full", sink: { write } }]);
    const other = attach();
    log.rootPop(1);
    log.flush();
    other.close(false);
    log.close(true);
    expect(reporters).toEqual([1]);
  });

  test("a thread follows a rotation that another made", () => {
    const folder = scratchFolder();
    const { log, attach } = openLogs([{ level: "full", path: join(folder, "log"), limit: 40_000 }]);
    const other = attach();
    for (const count of upTo(40_000)) log.rootPop(count);
    log.close(false);
    other.rootPop(7);
    other.close(true);
    const last = read(join(folder, readdirSync(folder).sort().at(-1)));
    expect(last.events.at(-1)).toMatchObject({ thread: 2, values: [7] });
    expect(last.warnings).toEqual([]);
  });
});
