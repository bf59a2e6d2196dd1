// Streams a log, ours or Mono's, to a listener.

import { checkOptions } from "../../platform/options.js";
import { HEADER_SIZE, type MonoFormat } from "../../protocol/mono/entries.js";
import { MonoReader } from "../../protocol/mono/reader.js";
import { LogReader } from "../../protocol/read/reader.js";
import type { LogEvent, LogHeader, LogVisitor, TypeTable } from "../../protocol/read/types.js";
import { checkArgument } from "../common/arguments.js";
import { naming, planReading, type Part } from "./identify.js";
import type {
  LogCondition,
  LogInfo,
  LogInput,
  LogListener,
  LogSummary,
  ReadOptions,
  WindowOptions,
} from "./listener.js";
import { expandRotated, filesOf, Source, warnOfNewerRotated, type LogFile } from "./sources.js";
import { TimeWindow } from "./window.js";

export type { LogCondition, LogFile, LogInfo, LogInput, LogListener, LogSummary, ReadOptions, WindowOptions };

/** @internal */
export const WINDOW_OPTIONS = ["from", "to", "onProgress"];

type Reading = LogInfo & LogCondition & { totalEntries: number };
/** Hands a file's bytes from `start` on to a reader. */
type Pump = (source: Source, start: number, reader: { push(bytes: Uint8Array): void }) => Promise<void>;

/** Throws `BAD_LOG` for input that cannot be read at all. Lesser problems become warnings in the result. */
export async function readLog(
  input: LogInput,
  listener: LogListener,
  options?: WindowOptions,
): Promise<LogSummary> {
  checkOptions("readLog", options, WINDOW_OPTIONS);
  checkArgument(
    typeof listener?.event === "function",
    "A listener is an object with an event method",
    listener,
  );
  return feedLog(input, listener, options);
}

/** Works like `readLog`, for a tool that has options of its own beside these. */
export async function feedLog(
  input: LogInput,
  given: LogListener,
  { onProgress, from, to }: WindowOptions = {},
): Promise<LogSummary> {
  const window = from === undefined && to === undefined ? undefined : new TimeWindow(given, from, to);
  const listener = window ?? given;
  const sources = filesOf(input)
    .flatMap(expandRotated)
    .map((file) => new Source(file));

  const pump: Pump = async (source, start, reader) => {
    for await (const bytes of source.bytes(start)) {
      reader.push(bytes);
      if (listener.done) return;
      const total = sources.reduce((sum, { size }) => sum + (size ?? NaN), 0);
      onProgress?.(
        sources.reduce((sum, { bytesRead }) => sum + bytesRead, 0),
        Number.isNaN(total) ? undefined : total,
      );
    }
  };

  try {
    const { parts, monoFormat, truncated, warnings } = await planReading(sources);
    const reading = await (monoFormat
      ? readMono(parts, monoFormat, listener, pump)
      : readOurs(parts, listener, pump));
    const broken = sources.filter((source) => source.gzipFailure !== undefined);
    return {
      ...reading,
      ...window?.info,
      files: parts.map(({ source }) => source.name),
      truncated: truncated || reading.truncated || broken.length > 0,
      warnings: [
        ...filesOf(input).flatMap(warnOfNewerRotated),
        ...warnings,
        ...broken.map(({ name, gzipFailure }) => `${name} is cut or damaged as gzip: ${gzipFailure}`),
        ...reading.warnings,
        ...(window?.isEmpty ? ["The log has no event in that stretch of time"] : []),
      ],
    };
  } finally {
    for (const source of sources) await source.close();
  }
}

/** This is a class because V8 stores an object literal that has a getter as a dictionary, which halves the speed. */
class Relay implements LogVisitor {
  private started = false;

  constructor(private readonly listener: LogListener) {}

  get done(): boolean | undefined {
    return this.listener.done;
  }

  header(header: LogHeader, types: TypeTable): void {
    if (!this.started) this.listener.start?.(infoOf(header, types));
    this.started = true;
  }

  event(event: LogEvent): void {
    this.listener.event(event);
  }

  gap(reason: string): void {
    this.listener.gap?.(reason);
  }
}

function infoOf(header: LogHeader, types: TypeTable): LogInfo {
  const from = header.file > 0 ? undefined : (header.heap.logStart ?? 0);
  return { format: "sgen-gc", header, types, isTail: from !== 0, window: { from, to: Infinity } };
}

async function readOurs(parts: readonly Part[], listener: LogListener, pump: Pump): Promise<Reading> {
  const names = parts.map(({ source }) => source.name);
  const reader = new LogReader(new Relay(listener), names);
  for (const { source } of parts) {
    if (listener.done) break;
    await naming(source, async () => {
      await pump(source, 0, reader);
      reader.endFile();
    });
  }
  const { events, ...result } = reader.finish();
  return { ...result, ...infoOf(result.header, result.types), totalEntries: events };
}

async function readMono(
  parts: readonly Part[],
  header: MonoFormat,
  listener: LogListener,
  pump: Pump,
): Promise<Reading> {
  const reader = new MonoReader(header, listener);
  const isTail = parts[0].kind === "none";
  const window = { from: isTail ? undefined : 0, to: Infinity };
  const info = { format: "mono", header, types: reader.types, isTail, window } as const;
  listener.start?.(info);
  let previous = NaN;
  for (const { source, kind, rotation = NaN } of parts) {
    if (rotation > previous + 1) reader.gap(`Rotated file ${previous + 1} is missing`);
    previous = rotation;
    const start = kind === "mono" ? HEADER_SIZE : 0;
    await naming(source, () => pump(source, start, reader));
    if (listener.done) break;
    reader.endFile(source.name, start);
  }
  if (!listener.done) reader.finish();
  const { entries, truncated, damaged, warnings } = reader;
  return { ...info, totalEntries: entries, truncated, damaged, warnings };
}
