import { COLLECTOR_PROBES, describe } from "../../probes/catalog.js";
import { select } from "../../probes/patterns.js";
import type { ProbeInfo } from "../../probes/probes.js";
import { formatTable } from "../../tools/common/text.js";
import { needsFullLog } from "../../tools/trace/feed.js";
import { defineCommand, SWITCH } from "../common/command.js";
import { printJson, printLines } from "../common/output.js";

function signature({ parameters }: ProbeInfo): string {
  const each = Object.entries(parameters).map(([name, kind]) =>
    kind === "string" ? `string ${name}` : name,
  );
  return each.join(", ");
}

export const probesCommand = defineCommand({
  command: "probes [patterns..]",
  describe: "List the probes and their arguments",
  builder: (yargs) =>
    yargs
      .positional("patterns", { type: "string", array: true, describe: "Names, with * and ? as wildcards" })
      .option("json", { ...SWITCH, describe: "Print JSON, with a summary of each probe" }),
  handler({ patterns, json }) {
    // A full description, as a script would write it, is accepted too.
    const names =
      patterns?.map((pattern) => pattern.replace(/^(sgen|mono)?(\$target|\*)?:::/, "") || "*") ?? [];
    const { matches } = select(names.length > 0 ? names : ["*"], COLLECTOR_PROBES);
    const probes = COLLECTOR_PROBES.filter(matches).map((probe) => ({
      ...describe(probe),
      log: needsFullLog(probe) ? "full" : "light",
    }));
    if (json) return printJson(probes);
    const rows = probes.map((probe) => [probe.provider, probe.name, probe.log, signature(probe)]);
    printLines(formatTable([["PROVIDER", "NAME", "LOG", "ARGUMENTS (arg0, arg1, ...)"], ...rows], "llll"));
  },
});
