// Where events go, and the types, which probes name.

import type { Region } from "../../abi/geometry.js";
import { createProbeHub } from "../../probes/create-hub.js";
import { Events } from "../../probes/events.js";
import { FlightRecorder } from "../../probes/flight-recorder.js";
import type { ThreadHost } from "../../protocol/log-writer.js";
import { Logs } from "../../protocol/write/logs.js";
import type { Lock } from "../../threads/lock.js";
import type { Session } from "../control/session.js";
import { ObjectModel } from "../types/object-model.js";
import { TypeTable } from "../types/type-table.js";
import type { Attachment, ThreadParts } from "./threads.js";

export type EventParts = ReturnType<typeof wireEvents>;

export function wireEvents(below: ThreadParts, { isRehearsal, openLog }: Attachment, session: () => Session) {
  const { shared, config, client, clocks, report, memory, registry, status } = below;
  const { lock, tablesLock } = below;

  const { map } = shared;
  const hostOf = (region: Region, guard: Lock): ThreadHost => ({
    buffer: memory.buffer,
    region,
    slot: registry.slot,
    threadId: registry.id,
    now: () => Math.round(clocks.shared() * 1e6),
    locked: (task) => guard.run(task),
    report,
  });
  const logLock = lock("log", "while writing the log");
  let logs: Logs;
  try {
    logs = new Logs(memory.words("header"), openLog(hostOf(map.log, logLock)), hostOf(map.lateLog, logLock));
  } catch (error) {
    registry.free(registry.slot);
    throw error;
  }
  const recorder = new FlightRecorder(memory, hostOf(map.recorder, logLock));
  const hub = createProbeHub({
    ...hostOf(map.probes, lock("probes", "while passing on probe events")),
    memory,
    heapId: isRehearsal ? undefined : shared.id,
    isLogging: () => logs.any,
    // A client may fire its own probes from anywhere, so the probes call back up to enter the heap.
    log: (event, values) => session().run(() => logs.write(event, values)),
    typeById: (id) => types.byId(id),
    guarded: (listener) => status.guarded(listener),
    listenersChanged: () => session().shutInlineAllocation(),
  });
  const events = new Events(logs, recorder, hub);

  const types: TypeTable = new TypeTable(memory, tablesLock, client, events);
  const { wasm, u8, u16, i32, u32, f64 } = memory;
  const raw = Object.freeze({
    wasm,
    u8,
    u16,
    i32,
    u32,
    f64,
    header: map.header.start,
    thread: map.threads.start + 4 * registry.record,
  });
  const objects = new ObjectModel(memory, raw, types, config.values);

  return { ...below, logLock, logs, recorder, events, types, objects };
}
