// What the tools make of a collection that never ends, because its thread was cut short.

import { exportLog, logStats } from "sgen-gc/tools";
import { expect, test } from "vitest";
import { Ev } from "../../dist/protocol/events.js";
import { gatherReport } from "../../dist/tools/report/gather.js";
import { grep, writeLog } from "../cli/support.js";
import { traceOf } from "./support.js";

/** A minor is cut short at 11 ms, and thread 1 recovers from 1,000 ms to 1,010 ms. */
function interrupted(byDeath) {
  return writeLog(({ log, attach, at, emit, collect }) => {
    const victim = byDeath ? attach() : log;
    at(10);
    for (const name of ["locked", "worldStopBegin", "worldStopEnd"]) victim.write(Ev[name], []);
    victim.write(Ev.begin, [0, 0, 0]);
    at(11);
    victim.write(Ev.markBegin, [0]);
    victim.flush();
    at(1000);
    for (const name of ["locked", "worldStopBegin", "worldStopEnd"]) emit(name);
    emit("recovery", 1);
    emit("begin", 1, 0, 0);
    at(1010);
    emit("end", 1, 0, 0);
    emit("worldRestartEnd", 1);
    emit("unlocked");
    emit("degraded");
    collect({ start: 5000, end: 5001 });
  });
}

test.each([true, false])("a beginning without an end distorts nothing (by a death: %s)", async (byDeath) => {
  const log = interrupted(byDeath);
  expect(await logStats(log)).toMatchObject({
    collections: { minor: 2, major: 1 },
    collectionsEnded: { minor: 1, major: 1 },
    pauses: { count: 2, maxMs: 10 },
    warnings: [],
  });
  const { outcome, labels } = (await gatherReport(log)).collections;
  expect(outcome.map((label) => labels[label])).toEqual(["unfinished", "completed", "completed"]);
  expect((await grep(log, { events: ["degraded"] }))[0].collection).toBeUndefined();

  let text = "";
  await exportLog(log, { format: "perfetto", output: (piece) => (text += piece) });
  const pauses = traceOf(text).find("X", "Pause");
  expect(pauses.map(({ ts, dur, args }) => [ts / 1000, dur / 1000, args.unfinished])).toEqual([
    [10, 1, 1],
    [1000, 10, undefined],
    [5000, 1, undefined],
  ]);
});
