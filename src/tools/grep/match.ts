import type { FieldKind } from "../../protocol/events.js";
import { exactValue } from "../../protocol/mono/to-events.js";
import type { LogEvent, TypeTable } from "../../protocol/read/types.js";
import { NS_PER_MS } from "../../protocol/time.js";
import { nameAt } from "../common/event-fields.js";
import { plain } from "../common/text.js";
import { exactHex, typeAt } from "./entries.js";

export interface GrepMatch {
  /** Our events count from 1, as in replay's messages. Mono's entries count from 0, as in Mono's reader. */
  readonly number: number;
  /** The last timestamp, for an event that has none. */
  readonly timeMs: number;
  /** For Mono, the worker's number, or 0 for an ordinary thread. */
  readonly thread: number;
  /** The collection under way, such as `minor:3`. */
  readonly collection: string | undefined;
  readonly event: string;
  /** Addresses are hexadecimal text, and numbers too big to be exact are decimal text. */
  readonly fields: Readonly<Record<string, string | number | boolean>>;
}

export function matchOf(event: LogEvent, collection: string | undefined, types: TypeTable): GrepMatch {
  const { spec, number, timestamp, thread } = event;
  const fields = Object.fromEntries(
    spec.fields.map(([name, kind], i) => [name, fieldAt(event, i, kind, types)]),
  );
  return { number, timeMs: timestamp / NS_PER_MS, thread, collection, event: spec.name, fields };
}

function fieldAt(
  event: LogEvent,
  index: number,
  kind: FieldKind,
  types: TypeTable,
): string | number | boolean {
  const value = event.values[index];
  if (typeof kind !== "string") return nameAt(kind, value);
  if (kind === "address") return exactHex(event, index);
  if (kind === "type") return typeAt(event, index, types);
  if (kind === "string") return event.texts[index];
  if (kind === "flag") return value !== 0;
  return kind === "uint" && !Number.isSafeInteger(value) ? String(exactValue(event, index)) : value;
}

/** One line: number, time, thread, collection, name and fields. */
export function formatMatch({ number, timeMs, thread, collection = "-", event, fields }: GrepMatch): string {
  let line = `${String(number).padStart(10)} ${timeMs.toFixed(3).padStart(11)} ${`t${thread}`.padEnd(3)}`;
  line += ` ${collection.padEnd(10)} ${event}`;
  for (const [name, value] of Object.entries(fields)) {
    line += ` ${name}=${typeof value === "string" && !/^[^\s"]+$/.test(value) ? JSON.stringify(value) : value}`;
  }
  return plain(line);
}
