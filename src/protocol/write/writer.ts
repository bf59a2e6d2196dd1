// One thread's writer: an encoder for each level that some log has.

import { KIB } from "../../abi/geometry.js";
import { Ev, type EventSpec } from "../events.js";
import type { LogLevel, LogWriter, ThreadHost } from "../log-writer.js";
import { ChunkBuffer } from "./buffer.js";
import { Encoder } from "./encoder.js";
import { type HotEvents, hotEvents } from "./hot-events.js";
import type { LogSet } from "./log-set.js";
import type { SharedLog } from "./shared.js";

const CHUNK_SIZE = 64 * KIB;
const MIN_CHUNK_SIZE = KIB;
/** Files rotate between chunks, so a small limit needs small chunks. */
const MIN_CHUNKS_PER_FILE = 4;

/** A light log has none of the hot events. */
const ignore = (): void => undefined;

export class Writer implements LogWriter {
  readonly level: LogLevel;
  readonly allocNursery: HotEvents["allocNursery"];
  readonly store: HotEvents["store"];
  readonly rootPush: HotEvents["rootPush"];
  readonly rootPop: HotEvents["rootPop"];
  private readonly levels: LogLevel[];
  private readonly light: Encoder | undefined;
  private readonly full: Encoder | undefined;

  constructor(
    private readonly host: ThreadHost,
    private readonly shared: SharedLog,
    private readonly logs: LogSet,
  ) {
    this.levels = [...new Set(logs.plans.map((plan) => plan.level))];
    this.level = this.levels.includes("full") ? "full" : "light";
    // What the slot's last thread left behind must not be taken for this one's.
    this.drain(host.slot);
    this.light = this.encoderFor("light");
    this.full = this.encoderFor("full");
    const hot = this.full && hotEvents(this.full);
    this.allocNursery = hot?.allocNursery ?? ignore;
    this.store = hot?.store ?? ignore;
    this.rootPush = hot?.rootPush ?? ignore;
    this.rootPop = hot?.rootPop ?? ignore;
  }

  write(event: EventSpec, values: readonly (number | string)[]): void {
    if (event.level === "probe" || (event.level === "full" && !this.full)) return;
    const time = event.timed ? Math.round(this.host.now()) : 0;
    if (event === Ev.typeDefine) this.logs.rememberType(values[0] as number, values[1] as string);
    if (event.level === "light") this.light?.write(event, values, time);
    this.full?.write(event, values, time);
  }

  flush(): void {
    if (this.light) this.logs.send("light", this.light.buffer);
    if (this.full) this.logs.send("full", this.full.buffer);
  }

  drain(slot: number): void {
    for (const level of this.levels) this.logs.send(level, new ChunkBuffer(this.shared.buffer(slot, level)));
  }

  nextEpoch(isStopped: boolean): void {
    if (!isStopped && this.shared.epoch % 2 === 0) return;
    // Only replay needs a chunk to lie within one epoch. A light log makes do with one write for each pause.
    if (this.full) this.logs.send("full", this.full.buffer);
    this.shared.nextEpoch(isStopped);
  }

  forThread(host: ThreadHost): LogWriter {
    return new Writer(host, this.shared, this.logs);
  }

  release(): void {
    this.logs.release();
  }

  close(last: boolean): void {
    this.flush();
    this.logs.close(last);
  }

  private encoderFor(level: LogLevel): Encoder | undefined {
    const { host, logs } = this;
    const limits = logs.plans.filter((plan) => plan.level === level).map((plan) => plan.limit ?? Infinity);
    if (limits.length === 0) return undefined;
    const share = Math.floor(Math.min(...limits) / MIN_CHUNKS_PER_FILE);
    const chunkSize = Math.min(CHUNK_SIZE, Math.max(MIN_CHUNK_SIZE, share));
    return new Encoder(new ChunkBuffer(this.shared.buffer(host.slot, level)), chunkSize, host, {
      send: (buffer) => logs.send(level, buffer),
      lose: (reason) => logs.lose(level, reason),
    });
  }
}
