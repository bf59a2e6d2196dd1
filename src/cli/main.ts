#!/usr/bin/env node

import { createRequire } from "node:module";
import yargs from "yargs";
import { messageOf, SgenError } from "../platform/errors.js";
import { EXIT_BAD_INPUT } from "./command.js";
import { replayCommand } from "./commands/replay.js";
import { clearProgress, diagnostics } from "./diagnostics.js";
import { flushOutput } from "./output.js";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

const parser = yargs(process.argv.slice(2))
  .scriptName("sgen-gc")
  .usage("$0 <command>\n\nRecords, reads and audits garbage collection logs.")
  // One `.command(…)` a line, in the order of the help text.
  .command(replayCommand)
  .demandCommand(1, "name a command")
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
