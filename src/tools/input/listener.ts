// The interface through which a tool receives a log's events, whether this collector or Mono wrote it.

import type { MonoEntry } from "../../protocol/mono/decoder.js";
import type { MonoFormat } from "../../protocol/mono/entries.js";
import type { Damage, LogEvent, LogHeader, TypeTable } from "../../protocol/read/types.js";
import type { LogFile } from "./sources.js";

/** One file, or the rotated files of one log in any order. */
export type LogInput = LogFile | readonly LogFile[];

export type LogInfo = {
  /** The table grows as the log is read. For Mono, each vtable is a type whose name is its address. */
  readonly types: TypeTable;
  /** The heap has a history before the first event: the log began late, or its first file or first events are left out. */
  readonly isTail: boolean;
  /** The stretch of time that is read, in nanoseconds. `from` is undefined if only the first event tells it. */
  readonly window: { readonly from: number | undefined; readonly to: number };
} & (
  | { readonly format: "sgen-gc"; readonly header: LogHeader }
  | { readonly format: "mono"; readonly header: MonoFormat }
);

export interface LogListener {
  /** Called once, before any event. What it throws ends the reading. */
  start?(log: LogInfo): void;
  /** Every event of our logs, and those entries of Mono's that correspond to one. Copy what you keep. */
  event(event: LogEvent): void;
  /** @internal Every entry of a Mono log, numbered from 0 as Mono's reader does. */
  monoEntry?(entry: MonoEntry, number: number): void;
  /** @internal An event outside the window of time that was asked for. */
  skipped?(event: LogEvent): void;
  /** Events are missing at this point. */
  gap?(reason: string): void;
  /** Once this is true, reading stops. */
  readonly done?: boolean;
}

export interface ReadOptions {
  /** The counts are of bytes as stored, before inflating. The total is unknown for a stream. */
  onProgress?: (bytesRead: number, totalBytes: number | undefined) => void;
}

/** Each time is in milliseconds since the heap was made, as `grep` prints it, or is a date. */
export interface WindowOptions extends ReadOptions {
  /** Leaves out the events before this time. */
  from?: number | Date;
  /** Leaves out the events after this time. */
  to?: number | Date;
}

/** What reading found wrong. */
export interface LogCondition {
  /** The log ends early. All that was whole has been read. */
  readonly truncated: boolean;
  readonly damaged: readonly Damage[];
  /** One line for each thing that a user should be told, truncation and damage included. */
  readonly warnings: readonly string[];
}

export type LogSummary = LogInfo &
  LogCondition & {
    /** The names of the files, in the order in which they were read. */
    readonly files: readonly string[];
    /** Our events, or Mono's entries. */
    readonly totalEntries: number;
  };
