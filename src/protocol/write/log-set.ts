// A heap's logs, as one thread writes to them. A log that fails is stopped for every thread, with one report.
//
// A report runs the program's code, which must not happen in the middle of a store or under the heap's locks. So it
// waits in shared memory for a thread that returns to its event loop, as no collector worker does, or closes.

import { LogState } from "../../abi/table-records.js";
import { messageOf, SgenError, show } from "../../platform/errors.js";
import { later } from "../../platform/node.js";
import { isStackOverflow } from "../../platform/stack.js";
import { decodeText, encodeText } from "../bytes.js";
import { ChunkKind } from "../format.js";
import type { HeapInfo, LogLevel, LogSink, ThreadHost } from "../log-writer.js";
import type { ChunkBuffer } from "./buffer.js";
import { FileOutput } from "./file-output.js";
import { gapChunk, plainChunk } from "./framing.js";
import type { Output } from "./output.js";
import type { LogPlan, SharedLog } from "./shared.js";
import { emptySpool, SinkOutput, SPOOL_FULL, SpoolOutput } from "./sink-output.js";

const SPOOL_POLL_MS = 20;
const MAX_MESSAGE_LENGTH = 2000;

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
  private madeLogs = false;
  private reportQueued = false;
  /** By message, for the failures that this thread met. */
  private readonly causes = new Map<string, unknown>();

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
    this.madeLogs = header !== undefined;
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
    this.locked(() => {
      this.fail(`The log has a gap: ${reason}`);
      this.broadcast(level, gapChunk(reason));
    });
  }

  /** Keeps a type's definition for the start of each later rotated file. */
  rememberType(id: number, definition: string): void {
    const rotating = this.logs.filter(({ plan }) => plan.level === "full" && plan.limit !== undefined);
    if (rotating.length === 0) return;
    this.locked(() => {
      if (this.shared.types.add(id, definition)) return;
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
        if (last) log.words[LogState.stopped] = 1;
      }
      this.logs.length = 0;
    });
    if (last || this.reports) this.report();
  }

  release(): void {
    this.cancelPoll?.();
    for (const { output } of this.logs.splice(0)) output.release();
  }

  private outputFor(plan: LogPlan, words: Float64Array, sink: LogSink | undefined): Output {
    const { path } = plan;
    if (path !== undefined) return new FileOutput({ ...plan, path }, this.heap, words, this.shared.types);
    if (!sink)
      return new SpoolOutput(this.shared, this.logs.length, () =>
        this.fail(`The log has a gap: ${SPOOL_FULL}`),
      );
    // This comes from the event loop, and perhaps after the heap has closed.
    return new SinkOutput(sink, (cause) => {
      words[LogState.stopped] = 1;
      this.host.report(new SgenError("LOG_FAILED", stopMessage(plan, messageOf(cause)), { cause }));
    });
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
      if (!log.words[LogState.stopped]) task(log.output);
    } catch (error) {
      // The chunk stays in its buffer and is sent again, and a reader passes over one that it has seen.
      if (isStackOverflow(error)) throw error;
      this.stop(log, messageOf(error), error);
    }
  }

  private stop({ plan, words }: Log, reason: string, cause?: unknown): void {
    if (words[LogState.stopped]) return;
    words[LogState.stopped] = 1;
    this.fail(stopMessage(plan, reason), cause);
  }

  private fail(message: string, cause?: unknown): void {
    const text = message.slice(0, MAX_MESSAGE_LENGTH);
    this.causes.set(text, cause);
    this.shared.failures.append(encodeText(`${JSON.stringify(text)}\n`));
  }

  /** Any other thread may well have no `onError`. */
  private get reports(): boolean {
    return this.madeLogs || this.causes.size > 0;
  }

  private report(): void {
    const { failures } = this.shared;
    if (failures.isEmpty) return;
    let lines = "";
    this.locked(() => {
      lines = decodeText(failures.read());
      failures.clear();
    });
    for (const line of lines.split("\n").slice(0, -1)) {
      const message = JSON.parse(line) as string;
      this.host.report(new SgenError("LOG_FAILED", message, { cause: this.causes.get(message) }));
    }
  }

  private reportSoon(): void {
    queueMicrotask(() => {
      this.reportQueued = false;
      try {
        if (this.logs.length > 0) this.report();
      } catch {
        // Only a broken heap refuses the lock, and its next call says so.
      }
    });
    this.reportQueued = true;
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
    if (!this.shared.failures.isEmpty && this.reports && !this.reportQueued) this.reportSoon();
  }
}

function stopMessage({ path }: LogPlan, reason: string): string {
  return `The log ${path === undefined ? "to the sink" : show(path)} has stopped: ${reason}`;
}
