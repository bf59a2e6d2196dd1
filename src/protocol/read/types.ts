// What reading a log yields.

import type { EventSpec, LoggedType } from "../events.js";
import type { HeapInfo, LogLevel } from "../log-writer.js";

/** One event. The reader reuses this record and its lists, so copy what you keep. */
export interface LogEvent {
  /** The same object for all events of one name. For an event of a newer release, it is made from the log. */
  readonly spec: EventSpec;
  /** One value for each of `spec.fields`, or 0 if the log lacks it. A newer log's index can lie beyond a list of names. */
  readonly values: Float64Array;
  /** The `string` fields, by the same index. */
  readonly texts: readonly string[];
  readonly thread: number;
  /** Nanoseconds since the heap was made. An event that is not `timed` has its thread's last timestamp. */
  readonly timestamp: number;
  /** Its place among the events that were read, from 1. */
  readonly number: number;
  /** In a full log, odd while the world is stopped. Within one epoch, only the events of one thread are in order. */
  readonly epoch: number;
}

export interface LogHeader {
  readonly version: { readonly major: number; readonly minor: number };
  /** The same in every file of one log. */
  readonly id: string;
  /** Rotated files count from 0. A later one lacks the heap's earlier history. */
  readonly file: number;
  readonly level: LogLevel;
  readonly heap: HeapInfo;
}

/**
 * The types defined so far, by id. It grows as the log is read, before each `gc-type-define` is visited. A type that took
 * over the id of an unloaded one has a new id, here and in events.
 */
export type TypeTable = ReadonlyMap<number, LoggedType>;

export interface LogVisitor {
  /** Called for each file, before its events. */
  header?(header: LogHeader, types: TypeTable): void;
  event(event: LogEvent): void;
  /** Events are missing at this point, through damage or because the writer lost them. */
  gap?(reason: string): void;
  /** Once this is true, nothing more is visited. */
  readonly done?: boolean;
}

export interface Damage {
  /** The index of the damaged file among those that were read. */
  readonly input: number;
  /** The bytes that were skipped. */
  readonly offset: number;
  readonly length: number;
}

export interface ReadResult {
  /** The first file's header. */
  readonly header: LogHeader;
  readonly types: TypeTable;
  readonly events: number;
  /** A file ended without its end marker. */
  readonly truncated: boolean;
  /** The first hundred damaged stretches. */
  readonly damaged: readonly Damage[];
  /** One line for each thing that a user should be told, truncation and damage included. */
  readonly warnings: readonly string[];
}
