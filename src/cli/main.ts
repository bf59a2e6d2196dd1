#!/usr/bin/env node

import { createRequire } from "node:module";
import yargs from "yargs";
import { messageOf, SgenError } from "../platform/errors.js";
import { EXIT_BAD_INPUT, wordsAfterDashes, type Command } from "./common/command.js";
import { clearProgress, diagnostics } from "./common/diagnostics.js";
import { flushOutput } from "./common/output.js";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

const COMMANDS: Record<string, () => Promise<Command>> = {
  ps: async () => (await import("./commands/ps.js")).psCommand,
  top: async () => (await import("./commands/top.js")).topCommand,
  snapshot: async () => (await import("./commands/snapshot.js")).snapshotCommand,
  diff: async () => (await import("./commands/diff.js")).diffCommand,
  profile: async () => (await import("./commands/profile.js")).profileCommand,
  record: async () => (await import("./commands/record.js")).recordCommand,
  stats: async () => (await import("./commands/stats.js")).statsCommand,
  grep: async () => (await import("./commands/grep.js")).grepCommand,
  replay: async () => (await import("./commands/replay.js")).replayCommand,
  tune: async () => (await import("./commands/tune.js")).tuneCommand,
  export: async () => (await import("./commands/export.js")).exportCommand,
  report: async () => (await import("./commands/report.js")).reportCommand,
  trace: async () => (await import("./commands/trace.js")).traceCommand,
  probes: async () => (await import("./commands/probes.js")).probesCommand,
};

/** yargs drops a lone `-` from a list of positionals, so it is replaced by a NUL, which no argument can contain. */
const DASH = "\0";

function mendArguments(args: Record<string, unknown>): void {
  const mend = (value: unknown): unknown =>
    value === DASH ? "-" : Array.isArray(value) ? value.map(mend) : value;
  for (const key of Object.keys(args)) args[key] = mend(args[key]);
  // A log's name may start with a dash if it comes after `--`.
  const positionals = args.logs ?? args.patterns;
  if (Array.isArray(positionals)) positionals.push(...wordsAfterDashes(args));
}

/** yargs takes a positional's name as a flag too, and then drops it if there are positionals. */
function refusePositionalFlags(): true {
  const own = words.includes("--") ? words.slice(0, words.indexOf("--")) : words;
  const name = own.map((word) => /^--(logs|more|patterns)(=|$)/.exec(word)?.[1]).find(Boolean);
  if (name) throw new Error(`Unknown argument: ${name}`);
  return true;
}

/** DTrace lets a value touch its flag, as in `-xquiet` or `-qnBEGIN`, where yargs would see a flag in each letter. */
function separateValues(all: string[]): string[] {
  const end = all.includes("--") ? all.indexOf("--") : all.length;
  return all.flatMap((word, i) => (i < end && /^(-[lqZ]*[nsPpcox])([^=].*)$/s.exec(word)?.slice(1)) || word);
}

const given = process.argv.slice(2).map((word) => (word === "-" ? DASH : word));
const words =
  given[0] === "help"
    ? [...given.slice(1, 2), "--help"]
    : given[0] === "trace"
      ? separateValues(given)
      : given;
// Loading modules takes most of a short run, so all the commands are loaded only for help or for an unknown command.
const loaders = Object.hasOwn(COMMANDS, words[0]) ? [COMMANDS[words[0]]] : Object.values(COMMANDS);
const commands = await Promise.all(loaders.map((load) => load()));

const parser = yargs(words)
  .scriptName("sgen-gc")
  .usage("$0 <command>\n\nLooks into running heaps, and records, reads and audits their logs.")
  .command(commands)
  .middleware(mendArguments, true)
  .demandCommand(1, "Name a command")
  .recommendCommands()
  .strict()
  .check(refusePositionalFlags)
  .parserConfiguration({
    "populate--": true,
    "parse-numbers": false,
    "parse-positional-numbers": false,
    "greedy-arrays": false,
    "dot-notation": false,
    "boolean-negation": false,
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
