import { SgenError, show } from "../platform/errors.js";
import { exportMono } from "./export/mono.js";
import type { LogCondition, LogInput, ReadOptions } from "./input.js";
import { writeOutputFile } from "./output-file.js";
import type { Write } from "./output-file.js";

type Exporter = (input: LogInput, write: Write, options: ExportOptions) => Promise<LogCondition>;

export type ExportFormat = "mono";

const EXPORTERS: Record<ExportFormat, Exporter> = {
  mono: exportMono,
};

export const EXPORT_FORMATS = Object.keys(EXPORTERS) as ExportFormat[];

export interface ExportOptions extends ReadOptions {
  format: ExportFormat;
  /** A path, or a function that receives the output piece by piece. */
  output: string | Write;
}

/** Converts a log for another tool. */
export async function exportLog(input: LogInput, options: ExportOptions): Promise<LogCondition> {
  const { format, output } = options;
  if (!EXPORT_FORMATS.includes(format)) {
    throw new SgenError(
      "BAD_ARGUMENT",
      `The format is one of ${EXPORT_FORMATS.join(", ")}, not ${show(format)}`,
    );
  }
  const produce = (write: Write): Promise<LogCondition> => EXPORTERS[format](input, write, options);
  const { truncated, damaged, warnings } = await (typeof output === "string"
    ? writeOutputFile(output, input, produce)
    : produce(output));
  return { truncated, damaged, warnings };
}
