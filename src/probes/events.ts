import { Ev, type EventSpec, type Field, type FieldValues } from "../protocol/events.js";
import type { Logs } from "../protocol/write/logs.js";
import type { FlightRecorder } from "./flight-recorder.js";
import type { ProbeHub } from "./probe-hub.js";
import type { Probes } from "./probes.js";

/** Sends this thread's events to the logs, the flight recorder and listeners. Hot emit points ask `wants` first. */
export class Events {
  /** Whether a log records every store. Only one that began with the heap can, so this is fixed for the heap's life. */
  readonly logsStores = this.logs.first?.level === "full";

  constructor(
    readonly logs: Logs,
    private readonly recorder: FlightRecorder,
    readonly hub: ProbeHub<Probes>,
  ) {}

  /** Whether any log records every object. */
  get full(): boolean {
    return this.logsStores || this.logs.late?.level === "full";
  }

  /** Whether young objects have to take the slow path to be reported. A log of stores has an inline path of its own. */
  get wantsEachAllocation(): boolean {
    return this.hub.wants(Ev.allocNursery) || this.logs.late?.level === "full";
  }

  wants(event: EventSpec): boolean {
    return (
      event.level === "light" ||
      (event.level === "full" && this.full) ||
      (event.probe && this.hub.wants(event))
    );
  }

  emit<Fields extends readonly Field[]>(
    event: EventSpec<string, Fields>,
    ...values: FieldValues<Fields> & unknown[]
  ): void {
    const fields = values as (number | string)[];
    if (event.level === "light") this.recorder.record(event, fields);
    this.logs.write(event, fields);
    if (event.probe && this.hub.wants(event)) this.hub.fire(event, fields);
  }

  /** For a change that the program made to a slot or a stack. */
  emitMutation<Fields extends readonly Field[]>(
    event: EventSpec<string, Fields>,
    ...values: FieldValues<Fields> & unknown[]
  ): void {
    if (this.logsStores) this.logs.first?.write(event, values as (number | string)[]);
  }
}
