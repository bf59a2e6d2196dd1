// Narrows a reading to a stretch of time.

import { SgenError } from "../../platform/errors.js";
import { fieldOf, type MonoEntry } from "../../protocol/mono/decoder.js";
import { NS_PER_TICK } from "../../protocol/mono/entries.js";
import type { LogEvent } from "../../protocol/read/types.js";
import { NS_PER_MS } from "../../protocol/time.js";
import { checkArgument } from "../common/arguments.js";
import type { LogInfo, LogListener } from "./listener.js";

/** A time on the log's own clock. `name` is that of the option, for errors. */
export function nanosecondsOf(time: number | Date, name: string, { format, header }: LogInfo): number {
  const isTime = time instanceof Date ? !Number.isNaN(time.getTime()) : typeof time === "number" && time >= 0;
  checkArgument(isTime, `${name} is a number of milliseconds or a Date`, time);
  if (typeof time === "number") return time * NS_PER_MS;
  if (format === "mono")
    throw new SgenError(
      "BAD_ARGUMENT",
      "A Mono log does not record the time of day: give a time since its start",
    );
  return (time.getTime() - header.heap.startTime) * NS_PER_MS;
}

export class TimeWindow implements LogListener {
  /** What the window changes of the log's description. */
  info: Pick<LogInfo, "isTail" | "window"> = { isTail: false, window: { from: 0, to: Infinity } };
  isEmpty = true;
  private first = 0;
  private last = Infinity;
  /** Most of Mono's entries have no time, and take that of the last stop or restart of the world. */
  private monoTime = 0;

  constructor(
    private readonly listener: LogListener,
    private readonly from: number | Date | undefined,
    private readonly to: number | Date | undefined,
  ) {}

  get done(): boolean | undefined {
    return this.listener.done;
  }

  start(log: LogInfo): void {
    this.first = nanosecondsOf(this.from ?? 0, "from", log);
    this.last = nanosecondsOf(this.to ?? Infinity, "to", log);
    if (this.from !== undefined && this.last < this.first)
      throw new SgenError("BAD_ARGUMENT", "The stretch of time ends before it begins");
    const from = log.window.from === undefined ? undefined : Math.max(log.window.from, this.first);
    this.info = { isTail: from !== 0, window: { from, to: this.last } };
    this.listener.start?.({ ...log, ...this.info });
  }

  event(event: LogEvent): void {
    if (this.holds(event.timestamp)) {
      this.isEmpty = false;
      return this.listener.event(event);
    }
    // A rotated tail turns out to reach back beyond the window's start.
    if (this.info.window.from === undefined && event.timestamp > 0 && event.timestamp < this.first)
      this.info = { isTail: true, window: { from: this.first, to: this.last } };
    this.listener.skipped?.(event);
  }

  monoEntry(entry: MonoEntry, number: number): void {
    if (entry.spec.name.startsWith("world_"))
      this.monoTime = Number(fieldOf(entry, "timestamp")) * NS_PER_TICK;
    if (this.holds(this.monoTime)) this.listener.monoEntry?.(entry, number);
  }

  gap(reason: string): void {
    this.listener.gap?.(reason);
  }

  private holds(time: number): boolean {
    return time >= this.first && time <= this.last;
  }
}
