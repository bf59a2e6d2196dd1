import { requireHeadroom, Room } from "../platform/headroom.js";
import type { ProbeHub } from "../probes/probe-hub.js";
import type { Probes } from "../probes/probes.js";
import type { EventSpec, Field, FieldValues } from "../protocol/events.js";
import type { LogWriter } from "../protocol/log-writer.js";

/** Sends this thread's events to the log and to listeners. Hot emit points ask `wants` first. */
export class Events {
  /** Whether the log records every object and store. It is fixed for the heap's life. */
  readonly full = this.log?.level === "full";

  constructor(
    readonly log: LogWriter | undefined,
    readonly hub: ProbeHub<Probes>,
  ) {}

  wants(event: EventSpec): boolean {
    return this.logs(event) || (event.probe && this.hub.wants(event));
  }

  emit<Fields extends readonly Field[]>(
    event: EventSpec<string, Fields>,
    ...values: FieldValues<Fields> & unknown[]
  ): void {
    if (this.logs(event)) this.log?.write(event, values as (number | string)[]);
    if (event.probe && this.hub.wants(event)) this.hub.fire(event, values as (number | string)[]);
  }

  /** Before a change that a full log records afterwards, so that a full JS stack cannot come between the two. */
  requireRoomToLog(room: Room = Room.CALL): void {
    if (this.full) requireHeadroom(room);
  }

  private logs({ level }: EventSpec): boolean {
    return this.log !== undefined && (level === "light" || (this.full && level === "full"));
  }
}
