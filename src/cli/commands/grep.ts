import { existsSync } from "node:fs";
import { ticksOf } from "../../protocol/mono/entries.js";
import { NS_PER_MS } from "../../protocol/time.js";
import { grepLog } from "../../tools/grep/grep.js";
import { formatMatch, type GrepMatch } from "../../tools/grep/match.js";
import { readPauses, type Pause } from "../../tools/input/pauses.js";
import { plain } from "../../tools/common/text.js";
import { defineCommand, single, SWITCH, wholeNumber } from "../common/command.js";
import { logFiles, LOGS_POSITIONAL, reportWarnings, WINDOW_FLAGS, WITH_PROGRESS } from "../common/logs.js";
import { print } from "../common/output.js";

const LIST = { type: "string", array: true, requiresArg: true } as const;

export const grepCommand = defineCommand({
  command: "grep [logs..]",
  describe: "Show the events that fit, one object's life, or the pauses",
  builder: (yargs) =>
    yargs
      .positional("logs", LOGS_POSITIONAL)
      .options({
        address: { ...LIST, alias: "a", describe: "Events that hold or cover this address" },
        type: { ...LIST, alias: "t", describe: "Events that name this type, or Mono vtable" },
        event: { ...LIST, alias: "e", describe: "Events with this name; * and ? are wildcards" },
        thread: {
          ...LIST,
          coerce: (threads: string[]) => threads.map(wholeNumber("thread")),
          describe: "Events of this thread, or Mono worker",
        },
        collection: { ...LIST, describe: "Events during minor:N, major:N, or the Nth to end" },
        follow: {
          type: "string",
          requiresArg: true,
          coerce: single("follow"),
          describe: "The life of the first object at this address",
        },
        at: {
          type: "string",
          implies: "follow",
          coerce: wholeNumber("at"),
          describe: "Follow the object that is there at this event number",
        },
        "pause-times": {
          ...SWITCH,
          conflicts: ["address", "type", "event", "thread", "collection", "follow"],
          describe: "A line for each pause, as Mono's sgen-grep-binprot prints it",
        },
        ...WINDOW_FLAGS,
        json: { ...SWITCH, describe: "Print each line as JSON" },
      })
      .epilogue("An event must fit every kind of option given. Repeat an option to allow several values."),
  async handler({
    logs = [],
    address = [],
    type,
    event,
    thread,
    collection,
    follow,
    at,
    pauseTimes,
    json,
    from,
    to,
  }) {
    const reading = { ...WITH_PROGRESS, from, to };
    const printLine = (line: string): void => print(`${line}\n`);
    const asJson = (value: unknown): string => plain(JSON.stringify(value));
    if (pauseTimes) {
      const onPause = (pause: Pause): void => printLine(json ? asJson(inMs(pause)) : formatPause(pause));
      return reportWarnings(await readPauses(logFiles(logs), onPause, reading));
    }
    // Mono's reader takes addresses as bare arguments.
    const bare = logs.filter((word) => /^0x[0-9a-f]+$/i.test(word) && !existsSync(word));
    const files = logFiles(logs.filter((word) => !bare.includes(word)));
    const query = {
      addresses: [...address, ...bare],
      types: type,
      events: event,
      threads: thread,
      follow,
      at,
    };
    const onMatch = (match: GrepMatch): void => printLine(json ? asJson(match) : formatMatch(match));
    reportWarnings(await grepLog(files, { ...reading, ...query, collections: collection }, onMatch));
  },
});

function formatPause({ generation, concurrent, finish, start, end }: Pause): string {
  const length = ticksOf(end) - ticksOf(start);
  return `pause-time ${generation} ${Number(concurrent)} ${Number(finish)} ${length} ${ticksOf(start)}`;
}

function inMs({ generation, concurrent, finish, start, end }: Pause): object {
  return {
    generation,
    concurrent,
    finish,
    startMs: start / NS_PER_MS,
    durationMs: (end - start) / NS_PER_MS,
  };
}
