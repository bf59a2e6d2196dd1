// Runs a script over a log, ours or Mono's.

import { OWN_PROVIDER } from "../../probes/catalog.js";
import { readLog, type LogInput, type ReadOptions } from "../input.js";
import { Feed, needsFullLog } from "./feed.js";
import { Tracer, type TraceOptions, type TraceResult } from "./tracer.js";

export async function traceLog(
  input: LogInput,
  script: string,
  options: TraceOptions & ReadOptions = {},
): Promise<TraceResult> {
  const tracer = new Tracer(script, options);
  let feed: Feed | undefined;
  const summary = await readLog(
    input,
    {
      start({ format, types }) {
        feed = new Feed(tracer, types);
        tracer.begin({ pid: 0, name: format });
      },
      event: (event) => feed?.event(event),
      get done() {
        return tracer.done;
      },
    },
    options,
  );

  if (summary.format === "sgen-gc" && summary.header.level === "light") {
    tracer.warnOfSilent(needsFullLog, "it needs a full log, and this one is light");
  } else if (summary.format === "mono" && !tracer.done) {
    const reason = "this Mono log has no such entry";
    tracer.warnOfSilent(({ provider, name }) => provider === OWN_PROVIDER && !feed?.fired.has(name), reason);
  }
  for (const warning of summary.warnings) tracer.warn(warning);
  tracer.checkClientProbes();
  return tracer.end();
}
