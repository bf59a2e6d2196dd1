import { SgenError } from "../../platform/errors.js";
import { checkOptions } from "../../platform/options.js";
import { checkArgument } from "../common/arguments.js";
import { exportMono } from "./mono.js";
import { exportPerfetto } from "./perfetto.js";
import { WINDOW_OPTIONS, type LogCondition, type LogInput, type WindowOptions } from "../input/input.js";
import { writeOutputFile, type Write } from "../output/output-file.js";
import { exportHeapSnapshot } from "../snapshot/snapshot.js";

type Exporter = (input: LogInput, write: Write, options: ExportOptions) => Promise<LogCondition>;

export type ExportFormat = "mono" | "perfetto" | "heapsnapshot";

const EXPORTERS: Record<ExportFormat, Exporter> = {
  mono: exportMono,
  perfetto: exportPerfetto,
  heapsnapshot: exportHeapSnapshot,
};

export const EXPORT_FORMATS = Object.keys(EXPORTERS) as ExportFormat[];

export interface ExportOptions extends WindowOptions {
  format: ExportFormat;
  /** A path, or a function that receives the output piece by piece. */
  output: string | Write;
  /** For a heapsnapshot: the heap after this many collections. Without it, the heap at the end of the log. */
  collection?: number;
  /** Replaces `output` even if it is a log. */
  force?: boolean;
}

/** Converts a log for another tool. */
export async function exportLog(input: LogInput, options: ExportOptions): Promise<LogCondition> {
  checkOptions("exportLog", options, ["format", "output", "collection", "force", ...WINDOW_OPTIONS]);
  const { format, output } = { ...options };
  checkArgument(EXPORT_FORMATS.includes(format), `The format is one of ${EXPORT_FORMATS.join(", ")}`, format);
  checkArgument(["string", "function"].includes(typeof output), "output is a path or a function", output);
  if (options.collection !== undefined && format !== "heapsnapshot") {
    throw new SgenError("BAD_ARGUMENT", "Only a heapsnapshot is taken at a collection");
  }
  if (options.from !== undefined && format === "heapsnapshot") {
    throw new SgenError("BAD_ARGUMENT", "A heapsnapshot shows one moment, so it takes --to but no --from");
  }
  const produce = (write: Write): Promise<LogCondition> => EXPORTERS[format](input, write, options);
  const { truncated, damaged, warnings } = await (typeof output === "string"
    ? writeOutputFile(output, { input, force: options.force }, produce)
    : produce(output));
  return { truncated, damaged, warnings };
}
