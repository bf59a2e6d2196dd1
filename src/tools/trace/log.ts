// Runs a script over a log, ours or Mono's.

import { once } from "node:events";
import { checkOptions } from "../../platform/options.js";
import { OWN_PROVIDER } from "../../probes/catalog.js";
import { feedLog, WINDOW_OPTIONS, type LogInfo, type LogInput, type WindowOptions } from "../input/input.js";
import { Feed, needsFullLog } from "./feed.js";
import { TRACE_OPTIONS, Tracer, type TraceOptions, type TraceResult } from "./tracer.js";

class LogFeed extends Feed {
  constructor(
    tracer: Tracer,
    private readonly signal?: AbortSignal,
  ) {
    super(tracer);
  }

  override get done(): boolean {
    return super.done || this.signal?.aborted === true;
  }

  start({ format, header, types }: LogInfo): void {
    this.types = types;
    const startTime = format === "mono" ? undefined : header.heap.startTime;
    if (!this.done) this.tracer.begin({ pid: 0, name: format, startTime });
  }
}

async function aborted(signal: AbortSignal): Promise<undefined> {
  if (!signal.aborted) await once(signal, "abort");
  return undefined;
}

/** Aborting `options.signal` stops the reading and runs `END`. */
export async function traceLog(
  input: LogInput,
  script: string,
  options: TraceOptions & WindowOptions & { signal?: AbortSignal } = {},
): Promise<TraceResult> {
  checkOptions("traceLog", options, [...TRACE_OPTIONS, ...WINDOW_OPTIONS, "signal"]);
  const tracer = new Tracer(script, options);
  const feed = new LogFeed(tracer, options.signal);
  const reading = feedLog(input, feed, options);
  // A read from a pipe can wait for ever, so an abort does not wait for the reading to notice it.
  const summary = await (options.signal ? Promise.race([reading, aborted(options.signal)]) : reading);
  if (!summary) return tracer.end();

  if (summary.format === "sgen-gc" && summary.header.level === "light") {
    tracer.warnOfSilent(needsFullLog, "it needs a full log, and this one is light");
  } else if (summary.format === "mono" && !tracer.done) {
    const reason = "this Mono log has no such entry";
    tracer.warnOfSilent(({ provider, name }) => provider === OWN_PROVIDER && !feed.fired.has(name), reason);
  }
  for (const warning of summary.warnings) tracer.warn(warning);
  tracer.checkClientProbes();
  return tracer.end();
}
