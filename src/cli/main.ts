#!/usr/bin/env node

import { createRequire } from "node:module";
import yargs from "yargs";
import { messageOf, SgenError } from "../platform/errors.js";
import { EXIT_BAD_INPUT, wordsAfterDashes } from "./command.js";
import { exportCommand } from "./commands/export.js";
import { grepCommand } from "./commands/grep.js";
import { probesCommand } from "./commands/probes.js";
import { recordCommand } from "./commands/record.js";
import { replayCommand } from "./commands/replay.js";
import { reportCommand } from "./commands/report.js";
import { statsCommand } from "./commands/stats.js";
import { traceCommand } from "./commands/trace.js";
import { tuneCommand } from "./commands/tune.js";
import { clearProgress, diagnostics } from "./diagnostics.js";
import { flushOutput } from "./output.js";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

/** yargs drops a lone `-` from a list of positionals, so it is parsed as a word that no command line can hold. */
const DASH = "\0";

function mendArguments(args: Record<string, unknown>): void {
  const mend = (value: unknown): unknown =>
    value === DASH ? "-" : Array.isArray(value) ? value.map(mend) : value;
  for (const key of Object.keys(args)) args[key] = mend(args[key]);
  // A log's name may start with a dash if it comes after `--`.
  if (Array.isArray(args.logs)) args.logs.push(...wordsAfterDashes(args));
}

const parser = yargs(process.argv.slice(2).map((word) => (word === "-" ? DASH : word)))
  .scriptName("sgen-gc")
  .usage("$0 <command>\n\nRecords, reads and audits garbage collection logs.")
  .command(recordCommand)
  .command(statsCommand)
  .command(grepCommand)
  .command(replayCommand)
  .command(tuneCommand)
  .command(exportCommand)
  .command(reportCommand)
  .command(traceCommand)
  .command(probesCommand)
  .middleware(mendArguments, true)
  .demandCommand(1, "Name a command")
  .recommendCommands()
  .strict()
  .parserConfiguration({
    "populate--": true,
    "parse-numbers": false,
    "parse-positional-numbers": false,
    "greedy-arrays": false,
    "dot-notation": false,
  })
  .locale("en")
  .version(version)
  .alias("help", "h")
  .wrap(Math.min(process.stdout.columns || 100, 100))
  .exitProcess(false)
  .fail((message: string | null, error: Error | undefined) => {
    if (message === null) throw error;
    throw new SgenError("BAD_ARGUMENT", `${message.replace(/\s*\n\s*/g, " ")} (see sgen-gc --help)`);
  });

function fail(error: unknown): never {
  diagnostics.error(messageOf(error));
  process.exit(EXIT_BAD_INPUT);
}

process.on("uncaughtException", fail);
try {
  await parser.parseAsync();
} finally {
  clearProgress();
  flushOutput();
}
