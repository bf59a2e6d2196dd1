import {
  heapProfileOf,
  profileAttached,
  type Profile,
  type ProfiledSite,
} from "../../tools/attach/profile.js";
import { writeOutputFile, type Write } from "../../tools/output/output-file.js";
import { formatBytes, formatFrame, formatTable } from "../../tools/common/text.js";
import { DURATION_OPTION, PID_OPTION, untilStopped } from "../common/attaching.js";
import { defineCommand, forceOption, outputOption, SWITCH, wholeNumber } from "../common/command.js";
import { reportWarnings } from "../common/logs.js";
import { printJson, printLines } from "../common/output.js";

const FRAMES_SHOWN = 3;

function rowsOf({ liveBytes, allocatedBytes, type, stack }: ProfiledSite): string[][] {
  const [first = "", ...callers] = stack.slice(0, FRAMES_SHOWN).map(formatFrame);
  return [
    [formatBytes(liveBytes), formatBytes(allocatedBytes), type, first],
    ...callers.map((frame) => ["", "", "", `  ${frame}`]),
  ];
}

export const profileCommand = defineCommand({
  command: "profile",
  describe: "Rank a running process's allocation sites by the bytes that stay alive",
  builder: (yargs) =>
    yargs.options({
      pid: { ...PID_OPTION, demandOption: true },
      duration: DURATION_OPTION,
      top: { type: "string", coerce: wholeNumber("top"), describe: "How many sites to list [default: 10]" },
      json: { ...SWITCH, describe: "Print JSON instead of a table" },
      output: { ...outputOption("Also write a .heapprofile for DevTools"), demandOption: false },
      force: forceOption("a log"),
    }),
  async handler({ pid, duration, top = 10, json, output, force }) {
    if (output === "-") throw new Error("-o takes a file, not -");
    const produce = async (write?: Write): Promise<Profile> => {
      const result = await profileAttached(pid, untilStopped(`sampling process ${pid}`, duration));
      write?.(JSON.stringify(heapProfileOf(result)));
      return result;
    };
    const profile = await (output === undefined ? produce() : writeOutputFile(output, { force }, produce));
    const sites = profile.sites.slice(0, top);
    if (json) printJson(sites);
    else printLines(formatTable([["LIVE", "ALLOCATED", "TYPE", "SITE"], ...sites.flatMap(rowsOf)], "rrll"));
    reportWarnings(profile);
  },
});
