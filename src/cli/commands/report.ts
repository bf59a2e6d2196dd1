import { writeOutputFile, type Write } from "../../tools/output/output-file.js";
import { gatherReport } from "../../tools/report/gather.js";
import { renderReport } from "../../tools/report/html.js";
import type { Report } from "../../tools/report/model.js";
import { plain } from "../../tools/common/text.js";
import { defineCommand, forceOption, single } from "../common/command.js";
import { logFiles, LOGS_POSITIONAL, reportWarnings, WINDOW_FLAGS, WITH_PROGRESS } from "../common/logs.js";
import { printBytes, printLines } from "../common/output.js";
import { exitOnSignal } from "../common/signals.js";

export const reportCommand = defineCommand({
  command: "report [logs..]",
  describe: "Draw a log as one HTML page, and print its findings",
  builder: (yargs) =>
    yargs
      .positional("logs", LOGS_POSITIONAL)
      .option("output", {
        alias: "o",
        type: "string",
        requiresArg: true,
        default: "report.html",
        coerce: single("output"),
        describe: "The file to write, or - for stdout",
      })
      .option("force", forceOption("a log"))
      .options(WINDOW_FLAGS),
  async handler({ logs, output, force, from, to }) {
    const input = logFiles(logs);
    const produce = async (write: Write): Promise<Report> => {
      const report = await gatherReport(input, { ...WITH_PROGRESS, from, to });
      write(renderReport(report));
      return report;
    };
    if (output === "-") return reportWarnings(await produce((data) => printBytes(Buffer.from(data))));

    exitOnSignal();
    const report = await writeOutputFile(output, { input, force }, produce);
    const findings = report.findings.flatMap(({ title, evidence, advice, option, stack = [] }) => [
      `${title}. ${evidence} ${advice} ${option}`,
      ...stack.map((frame) => `    at ${frame}`),
    ]);
    printLines([...findings, `Wrote ${output}`].map(plain));
    reportWarnings(report);
  },
});
