// Runs a script over a log, ours or Mono's.

import { checkOptions } from "../../platform/options.js";
import { OWN_PROVIDER } from "../../probes/catalog.js";
import { feedLog, type LogInfo, type LogInput, type ReadOptions } from "../input.js";
import { Feed, needsFullLog } from "./feed.js";
import { Tracer, type TraceOptions, type TraceResult } from "./tracer.js";

class LogFeed extends Feed {
  start({ format, types }: LogInfo): void {
    this.types = types;
    this.tracer.begin({ pid: 0, name: format });
  }
}

export async function traceLog(
  input: LogInput,
  script: string,
  options: TraceOptions & ReadOptions = {},
): Promise<TraceResult> {
  checkOptions("traceLog", options, ["write", "onProgress"]);
  const tracer = new Tracer(script, options);
  const feed = new LogFeed(tracer);
  const summary = await feedLog(input, feed, options);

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
