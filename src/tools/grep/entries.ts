// A search shows a log as it was written: our events as they are, and Mono's entries under Mono's names.

import { EVENTS, type EventSpec, type Field } from "../../protocol/events.js";
import { fieldOf, type MonoEntry } from "../../protocol/mono/decoder.js";
import { MONO_ENTRIES, NS_PER_TICK, type MonoEntrySpec } from "../../protocol/mono/entries.js";
import { exactValue, MonoEvent } from "../../protocol/mono/to-events.js";
import type { LogEvent, TypeTable } from "../../protocol/read/types.js";
import { typeName } from "../common/event-fields.js";
import {
  feedLog,
  type LogInfo,
  type LogInput,
  type LogListener,
  type LogSummary,
  type WindowOptions,
} from "../input/input.js";

/** The ids of these specs are Mono's entry type numbers. A `type` field holds the address of a vtable. */
export const MONO_SPECS: readonly EventSpec[] = MONO_ENTRIES.map(({ type, name, fields }) => ({
  id: type,
  name,
  level: "full",
  timed: name.startsWith("world_"),
  probe: false,
  fields: fields.map(monoField),
  summary: "",
}));

function monoField([name, kind]: MonoEntrySpec["fields"][number]): Field {
  if (kind === "ptr") return [name, name.endsWith("vtable") ? "type" : "address"];
  return [name, kind === "bool" ? "flag" : "uint"];
}

export const KNOWN_SPECS = { "sgen-gc": EVENTS, mono: MONO_SPECS };

/** Works like `feedLog`, but `event` hears every entry of a Mono log, as an event of `MONO_SPECS`. */
export function readEntries(
  input: LogInput,
  listener: LogListener,
  options: WindowOptions,
): Promise<LogSummary> {
  return feedLog(input, new EntryRelay(listener), options);
}

class EntryRelay implements LogListener {
  private timestamp = 0;

  constructor(private readonly listener: LogListener) {}

  get done(): boolean | undefined {
    return this.listener.done;
  }

  start(log: LogInfo): void {
    this.listener.start?.(log);
  }

  event(event: LogEvent): void {
    if (!(event instanceof MonoEvent)) this.listener.event(event);
  }

  skipped(event: LogEvent): void {
    if (!(event instanceof MonoEvent)) this.listener.skipped?.(event);
  }

  monoEntry(entry: MonoEntry, number: number): void {
    const spec = MONO_SPECS[entry.spec.type];
    if (spec.timed) this.timestamp = Number(fieldOf(entry, "timestamp")) * NS_PER_TICK;
    this.listener.event(new MonoEvent(spec, entry.values, entry.worker, number, this.timestamp, 0));
  }

  gap(reason: string): void {
    this.listener.gap?.(reason);
  }
}

export function fieldIndex(spec: EventSpec, name: string): number {
  return spec.fields.findIndex(([field]) => field === name);
}

export function exactHex(event: LogEvent, index: number): string {
  return `0x${exactValue(event, index).toString(16)}`;
}

/** The name in a `type` field. */
export function typeAt(event: LogEvent, index: number, types: TypeTable): string {
  return event instanceof MonoEvent ? exactHex(event, index) : typeName(types, event.values[index]);
}

/** Memoizes `work` for each kind of event. */
export function perSpec<T>(work: (spec: EventSpec) => T): (spec: EventSpec) => T {
  const known: T[] = [];
  return (spec) => (known[spec.id] ??= work(spec));
}
