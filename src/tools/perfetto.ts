import { readLog, type LogCondition, type LogInput, type ReadOptions } from "./input.js";
import type { Write } from "./output-file.js";
import { TraceWriter } from "./perfetto/trace-writer.js";
import { TextBatch } from "./text-batch.js";

export async function exportPerfetto(
  input: LogInput,
  write: Write,
  options: ReadOptions,
): Promise<LogCondition> {
  const batch = new TextBatch(write);
  const trace = new TraceWriter((text) => batch.add(text));
  const summary = await readLog(input, trace, options);
  trace.finish();
  batch.flush();
  return summary;
}
