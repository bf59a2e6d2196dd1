// Logs that are written event by event, so that every expected figure can be worked out by hand.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { grepLog } from "sgen-gc/tools";
import { Ev, OUTCOMES, TRIGGERS } from "../../dist/protocol/events.js";
import { MonoEntries } from "../../dist/protocol/mono/entries.js";
import { memorySink, openLogs, PAIR } from "../log/support.js";

export function monoFixture(name) {
  return fileURLToPath(new URL(`../fixtures/mono/${name}`, import.meta.url));
}

export function monoBytes(name) {
  return readFileSync(monoFixture(`${name}.binprot`));
}

/** Hands `script` the means to write a log of ours. Returns its bytes, unless `target` has a path. */
export function writeLog(script, target = {}) {
  const sink = memorySink();
  const { log, attach, clock } = openLogs([{ level: "full", ...(target.path ? {} : { sink }), ...target }]);
  const counts = [0, 0];
  const at = (ms) => (clock.now = Math.round(ms * 1e6));
  const emit = (name, ...values) => log.write(Ev[name], values);
  const defineType = (id, name, more) => emit("typeDefine", id, JSON.stringify({ ...PAIR, name, ...more }));

  /** One whole collection in one pause. The world takes a tenth of it to stop. */
  function collect({ start, end, generation = 0, trigger = "nursery-full" }, inside = () => {}) {
    const reason = TRIGGERS.indexOf(trigger);
    at(start);
    emit("requested", generation, 0, 1, reason);
    emit("worldStopBegin");
    at(start + (end - start) / 10);
    emit("worldStopEnd");
    emit("begin", generation, counts[generation], reason);
    inside();
    at(end);
    emit("end", generation, counts[generation]++, reason);
    emit("worldRestartBegin", generation);
    emit("worldRestartEnd", generation);
    emit("outcome", generation, reason, OUTCOMES.indexOf("completed"));
    log.flush();
  }

  script({ log, attach, at, emit, defineType, collect });
  log.close(true);
  return sink.bytes();
}

/** `count` minors of 1 ms each, 10 ms apart, with an allocation before each. */
export function writeMinors(count, target) {
  return writeLog(({ emit, defineType, collect }) => {
    defineType(1, "Pair");
    for (let i = 0; i < count; i++) {
      emit("allocNursery", 0x100008, 16, 1);
      collect({ start: 10 * i + 9, end: 10 * i + 10 });
    }
  }, target);
}

/** A Mono log of `[name, values, worker]` entries, in any layout. */
export function writeMono(entries, { version = 2, pointerSize = 8, littleEndian = true } = {}) {
  const field = (value, width) => {
    const bytes = Buffer.alloc(8);
    bytes.writeBigUInt64LE(BigInt.asUintN(64, BigInt(value)));
    return littleEndian ? bytes.subarray(0, width) : bytes.subarray(0, width).reverse();
  };
  const widths = { int: 4, bool: 4, long: 8, size: pointerSize, ptr: pointerSize };
  const header = [
    field(61, 1),
    field(0x00de7ec7ab1ec0den, 8),
    field(version, 4),
    field(pointerSize, 4),
    field(littleEndian, 4),
  ];
  const body = entries.flatMap(([name, values, worker = 0]) => {
    const { type, fields } = MonoEntries[name];
    const start = version === 1 ? [worker ? type | 0x80 : type] : [type, worker];
    return [Buffer.from(start), ...fields.map(([, kind], i) => field(values[i], widths[kind]))];
  });
  return Buffer.concat([...header, ...body]);
}

export async function grep(input, options = {}) {
  const matches = [];
  await grepLog(input, options, (match) => matches.push(match));
  return matches;
}

export async function* inPieces(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}
