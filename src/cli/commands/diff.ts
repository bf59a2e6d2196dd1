import { diffSnapshots, type Growth, type SnapshotDiff } from "../../tools/snapshot/diff.js";
import { formatBytes, formatCount, formatTable } from "../../tools/common/text.js";
import { defineCommand, SWITCH, wholeNumber } from "../common/command.js";
import { printJson, printLines } from "../common/output.js";

function signed(change: number, format: (size: number) => string): string {
  return (change < 0 ? "-" : "+") + format(Math.abs(change));
}

function pathRow({ bytes, members, path, example, root }: Growth): string[] {
  const counts = members ? `${formatCount(members.before)} -> ${formatCount(members.after)}` : "";
  return [signed(bytes, formatBytes), counts, path, example, root];
}

function linesOf({ bytes: { before, after }, paths, types }: SnapshotDiff): string[] {
  const typeRows = types.map(({ name, objects, bytes }) => [
    signed(bytes, formatBytes),
    signed(objects, formatCount),
    name,
  ]);
  return [
    `Reachable: ${formatBytes(before)} -> ${formatBytes(after)} (${signed(after - before, formatBytes)})`,
    "",
    ...(paths.length > 0
      ? formatTable([["GROWTH", "MEMBERS", "HELD BY", "FOR EXAMPLE", "ROOT"], ...paths.map(pathRow)], "rrlll")
      : ["Nothing has grown."]),
    ...(types.length > 0 ? ["", ...formatTable([["BYTES", "OBJECTS", "TYPE"], ...typeRows], "rrl")] : []),
  ];
}

export const diffCommand = defineCommand({
  command: "diff <before> <after>",
  describe: "Show what grew between two snapshots, and what holds it",
  builder: (yargs) =>
    yargs
      .positional("before", { type: "string", demandOption: true, describe: "The earlier .heapsnapshot" })
      .positional("after", { type: "string", demandOption: true, describe: "The later one" })
      .options({
        top: {
          type: "string",
          coerce: wholeNumber("top"),
          describe: "How many paths and types to list [default: 10]",
        },
        json: { ...SWITCH, describe: "Print JSON instead of tables" },
      }),
  async handler({ before, after, top = 10, json }) {
    const { bytes, paths, types } = await diffSnapshots(before, after);
    const shown = { bytes, paths: paths.slice(0, top), types: types.slice(0, top) };
    if (json) printJson(shown);
    else printLines(linesOf(shown));
  },
});
