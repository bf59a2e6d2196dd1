import { MIB } from "../../abi/geometry.js";
import { Header } from "../../abi/heap-records.js";
import { SgenError } from "../../platform/errors.js";
import { EVENTS, type EventSpec } from "../events.js";
import type { HeapInfo, LogTarget, LogWriter, ThreadHost } from "../log-writer.js";
import { attachLogs, createLogs } from "./open.js";
import { SharedLog } from "./shared.js";

/** One thread's way to all of a heap's logs: those that began with the heap, and one that was started later. */
export class Logs {
  private lateWriter: LogWriter | undefined;
  private lateVersion = 0;

  constructor(
    private readonly header: Uint32Array,
    readonly first: LogWriter | undefined,
    private readonly lateHost: ThreadHost,
  ) {}

  /** A late log starts and stops in a pause, and each thread finds that out when it next has an event. */
  get late(): LogWriter | undefined {
    const version = this.header[Header.lateLogVersion];
    if (version === this.lateVersion) return this.lateWriter;
    this.lateWriter?.release();
    this.lateWriter = undefined;
    this.lateVersion = version;
    return (this.lateWriter = version % 2 === 1 ? attachLogs(this.lateHost) : undefined);
  }

  get any(): boolean {
    return this.first !== undefined || this.late !== undefined;
  }

  write(event: EventSpec, values: readonly (number | string)[]): void {
    this.first?.write(event, values);
    this.late?.write(event, values);
  }

  flush(): void {
    this.first?.flush();
    this.late?.flush();
  }

  drain(slot: number): void {
    this.first?.drain(slot);
    this.late?.drain(slot);
  }

  nextEpoch(isStopped: boolean): void {
    this.first?.nextEpoch(isStopped);
    this.late?.nextEpoch(isStopped);
  }

  close(isLast: boolean): void {
    this.first?.close(isLast);
    this.late?.close(isLast);
  }

  /** The world is stopped. */
  startLate(target: LogTarget, info: HeapInfo): LogWriter {
    const { header, lateHost } = this;
    if (this.late)
      throw new SgenError(
        "LIMIT_REACHED",
        `Thread ${header[Header.lateLogOwner]} has started a log already, and only one can run at a time`,
      );
    new SharedLog(lateHost).clear();
    const writer = (this.lateWriter = createLogs(lateHost, [target], info));
    header[Header.lateLogOwner] = lateHost.threadId;
    this.lateVersion = ++header[Header.lateLogVersion];
    writer.nextEpoch(true);
    return writer;
  }

  /** Ends the late log, if this thread started it. The world is stopped, and every buffer drained. */
  stopLateOf(thread: number): void {
    const { header, late } = this;
    if (!late || header[Header.lateLogOwner] !== thread) return;
    late.close(true);
    header[Header.lateLogVersion]++;
  }
}

/** Writes a whole light log of events that have already happened, each with its thread and its time. */
export function writeLog(
  target: LogTarget,
  info: HeapInfo,
  events: Iterable<readonly [id: number, values: readonly (number | string)[], thread: number, time: number]>,
): void {
  const failures: SgenError[] = [];
  let now = 0;
  const region = { start: 0, size: 12 * MIB };
  const host: ThreadHost = {
    buffer: new ArrayBuffer(region.size),
    region,
    slot: 0,
    threadId: 0,
    now: () => now,
    locked: (task) => task(),
    report: (error) => failures.push(error),
  };
  const main = createLogs(host, [target], info);
  const writers = new Map<number, LogWriter>();
  let current = main;
  for (const [id, values, threadId, time] of events) {
    // All use one buffer, so it is written out whenever the thread changes, which also keeps the events in order.
    if (current !== writers.get(threadId)) current.flush();
    writers.set(threadId, (current = writers.get(threadId) ?? main.forThread({ ...host, threadId })));
    now = time;
    current.write(EVENTS[id], values);
  }
  main.close(true);
  if (failures.length > 0) throw failures[0];
}
