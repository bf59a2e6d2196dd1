// A heap's logs, as one thread writes to them. A log that fails is stopped for every thread, with one report.

import { messageOf, SgenError, show } from "../../platform/errors.js";
import { later } from "../../platform/node.js";
import { encodeText } from "../bytes.js";
import { ChunkKind } from "../format.js";
import type { HeapInfo, LogLevel, LogSink, ThreadHost } from "../log-writer.js";
import type { ChunkBuffer } from "./buffer.js";
import { FileOutput } from "./file-output.js";
import { gapChunk, plainChunk } from "./framing.js";
import type { Output } from "./output.js";
import { STOPPED, type LogPlan, type SharedLog } from "./shared.js";
import { emptySpool, SinkOutput, SPOOL_FULL, SpoolOutput } from "./sink-output.js";

const SPOOL_POLL_MS = 20;

interface Log {
  readonly plan: LogPlan;
  readonly words: Float64Array;
  readonly output: Output;
}

export class LogSet {
  private readonly logs: Log[] = [];
  private hasSinks = false;
  private busy = false;
  private cancelPoll: (() => void) | undefined;
  /** They wait until the lock is given up, since a report runs the program's code. */
  private readonly failures: SgenError[] = [];

  constructor(
    private readonly host: ThreadHost,
    private readonly shared: SharedLog,
    private readonly heap: HeapInfo,
  ) {}

  get plans(): LogPlan[] {
    return this.logs.map((log) => log.plan);
  }

  /** Logs are added in the same order on every thread. The creating thread gives the sink, and the header. */
  add(plan: LogPlan, sink?: LogSink, header?: Uint8Array): void {
    const words = this.shared.logWords(this.logs.length);
    const log = { plan, words, output: this.outputFor(plan, words, sink) };
    this.logs.push(log);
    this.locked(() =>
      this.attempt(log, (output) => {
        if (header) output.write(header);
        else if (output instanceof FileOutput) output.open();
      }),
    );
    if (sink && !this.hasSinks) this.poll();
    this.hasSinks ||= sink !== undefined;
  }

  /** Writes the buffer's chunk, if it has one, to the logs of this level, and clears it. */
  send(level: LogLevel, buffer: ChunkBuffer): void {
    if (buffer.isEmpty) return;
    const chunk = buffer.seal(this.shared.epoch);
    this.locked(() => {
      this.broadcast(level, chunk);
      buffer.clear();
    });
  }

  lose(level: LogLevel, reason: string): void {
    this.failures.push(new SgenError("LOG_FAILED", `The log has a gap: ${reason}`));
    this.locked(() => this.broadcast(level, gapChunk(reason)));
  }

  /** Keeps a type's definition for the start of each later rotated file. */
  rememberType(id: number, definition: string): void {
    const rotating = this.logs.filter(({ plan }) => plan.level === "full" && plan.limit !== undefined);
    if (rotating.length === 0) return;
    this.locked(() => {
      if (this.shared.types.append(encodeText(`${id} ${definition}\n`))) return;
      for (const log of rotating)
        this.stop(log, "it has more type definitions than a rotated file can repeat");
    });
  }

  close(last: boolean): void {
    this.cancelPoll?.();
    this.locked(() => {
      this.deliverSpool();
      for (const log of this.logs) {
        if (last) this.attempt(log, (output) => output.write(plainChunk(ChunkKind.end)));
        else if (log.output instanceof SinkOutput)
          this.stop(log, "its thread closed the heap before the others");
        try {
          log.output.release();
        } catch (error) {
          this.stop(log, messageOf(error));
        }
        if (last) log.words[STOPPED] = 1;
      }
      this.logs.length = 0;
    });
  }

  private outputFor(plan: LogPlan, words: Float64Array, sink: LogSink | undefined): Output {
    const { path } = plan;
    if (path !== undefined) return new FileOutput({ ...plan, path }, this.heap, words, this.shared.types);
    if (sink) return new SinkOutput(sink);
    return new SpoolOutput(this.shared, this.logs.length, () =>
      this.failures.push(new SgenError("LOG_FAILED", `The log has a gap: ${SPOOL_FULL}`)),
    );
  }

  private poll(): void {
    this.cancelPoll = later(() => {
      this.poll();
      if (!this.shared.spool.isEmpty) this.locked(() => this.deliverSpool());
    }, SPOOL_POLL_MS);
  }

  private broadcast(level: LogLevel, chunk: Uint8Array): void {
    this.deliverSpool();
    for (const log of this.logs)
      if (log.plan.level === level) this.attempt(log, (output) => output.write(chunk));
  }

  private deliverSpool(): void {
    if (!this.hasSinks) return;
    emptySpool(this.shared, this.logs.length, (index, chunk) =>
      this.attempt(this.logs[index], (output) => output.write(chunk)),
    );
  }

  private attempt(log: Log, task: (output: Output) => void): void {
    try {
      if (!log.words[STOPPED]) task(log.output);
    } catch (error) {
      this.stop(log, messageOf(error), error);
    }
  }

  private stop({ plan, words }: Log, reason: string, cause?: unknown): void {
    if (words[STOPPED]) return;
    words[STOPPED] = 1;
    const name = plan.path === undefined ? "to the sink" : show(plan.path);
    this.failures.push(new SgenError("LOG_FAILED", `The log ${name} has stopped: ${reason}`, { cause }));
  }

  private locked(task: () => void): void {
    // A sink that ends the process comes back here, through the exit hook.
    if (this.busy) return;
    this.busy = true;
    try {
      this.host.locked(task);
    } finally {
      this.busy = false;
    }
    for (let failure; (failure = this.failures.shift());) this.host.report(failure);
  }
}
