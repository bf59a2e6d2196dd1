import { hex, SgenError, show } from "../../platform/errors.js";
import { describeRoot } from "../../protocol/replay/model.js";
import type { ReplayedHeap, ReplayedReference, ReplayOptions } from "../../protocol/replay/types.js";
import { typeName } from "../../tools/input.js";
import { replayLog, type ReplaySummary } from "../../tools/replay.js";
import { formatBytes, formatCount, formatTable, plain } from "../../tools/text.js";
import { defineCommand, EXIT_BAD_INPUT, EXIT_VIOLATION } from "../command.js";
import { logFiles, LOGS_POSITIONAL, reportWarnings, WITH_PROGRESS } from "../logs.js";
import { printJson, printLines } from "../output.js";

export const replayCommand = defineCommand({
  command: "replay [logs..]",
  describe: "Rebuild the heap from a full log, and audit the collector",
  builder: (yargs) =>
    yargs
      .positional("logs", LOGS_POSITIONAL)
      .option("until", {
        type: "string",
        requiresArg: true,
        describe: "Stop after event N, or after collection:N, and show the heap by type",
      })
      .option("why", {
        type: "string",
        requiresArg: true,
        describe: "Print the path from a root to this address",
      })
      .option("json", { type: "boolean", describe: "Print JSON" }),
  async handler(args) {
    const until = args.until === undefined ? undefined : parseUntil(args.until);
    const address = args.why === undefined ? undefined : parseAddress(args.why);
    const summary = await replayLog(logFiles(args.logs), { ...WITH_PROGRESS, until });
    const { heap, ...figures } = summary;
    const types = until && heapByType(heap);
    const why = address === undefined ? undefined : explain(heap, address);

    // The status is set first, since a closed pipe ends the command while it prints.
    if (summary.violationCount > 0) process.exitCode = EXIT_VIOLATION;
    else if (summary.blocked) process.exitCode = EXIT_BAD_INPUT;
    if (args.json) printJson({ ...figures, types, why });
    else
      printLines([
        ...verdictLines(summary),
        ...(types ? typeLines(types) : []),
        ...(why ? whyLines(why) : []),
      ]);
    reportWarnings(summary);
  },
});

function parseUntil(text: string): ReplayOptions["until"] {
  const match = /^(?:(event|collection)[:=])?(\d+)$/.exec(text);
  if (!match)
    throw new SgenError("BAD_ARGUMENT", `--until takes N, event:N or collection:N, not ${show(text)}`);
  return match[1] === "collection" ? { collection: Number(match[2]) } : { event: Number(match[2]) };
}

function parseAddress(text: string): number {
  if (/^(0x[\da-f]+|\d+)$/i.test(text) && Number(text) < 2 ** 32) return Number(text);
  throw new SgenError("BAD_ARGUMENT", `--why takes a 32-bit address such as 0x40a8, not ${show(text)}`);
}

function verdictLines(summary: ReplaySummary): string[] {
  const { violations, violationCount, collections } = summary;
  const unlisted = violationCount - violations.length;
  return [
    ...violations.map(({ event, kind, message }) => plain(`event ${event}: ${kind}: ${message}`)),
    ...(unlisted > 0 ? [`and ${formatCount(unlisted)} more`] : []),
    ...(violationCount > 0 ? [""] : []),
    ...formatTable(
      [
        ["Events", formatCount(summary.events)],
        ["Collections", `${formatCount(collections.minor)} minor, ${formatCount(collections.major)} major`],
        ["Live objects", `${formatCount(summary.liveObjects)} (${formatBytes(summary.liveBytes)})`],
        ["Violations", violationCount === 0 ? "none" : formatCount(violationCount)],
      ],
      "ll",
    ),
  ];
}

interface TypeRow {
  readonly name: string;
  /** All that have not been freed, and those of them that are reachable. */
  objects: number;
  bytes: number;
  liveObjects: number;
  liveBytes: number;
}

function heapByType(heap: ReplayedHeap): TypeRow[] {
  const rows = new Map<number, TypeRow>();
  const rowOf = (type: number): TypeRow => {
    let row = rows.get(type);
    if (!row) {
      row = { name: typeName(heap.types, type), objects: 0, bytes: 0, liveObjects: 0, liveBytes: 0 };
      rows.set(type, row);
    }
    return row;
  };
  for (const { type, size } of heap.objects()) {
    rowOf(type).objects++;
    rowOf(type).bytes += size;
  }
  for (const { type, size } of heap.liveObjects()) {
    rowOf(type).liveObjects++;
    rowOf(type).liveBytes += size;
  }
  return [...rows.values()].sort((a, b) => b.liveBytes - a.liveBytes || b.bytes - a.bytes);
}

function typeLines(rows: readonly TypeRow[]): string[] {
  const cells = rows.map(({ name, objects, bytes, liveObjects, liveBytes }) => [
    name,
    formatCount(liveObjects),
    formatBytes(liveBytes),
    formatCount(objects),
    formatBytes(bytes),
  ]);
  return ["", ...formatTable([["Type", "Live", "Live bytes", "Not freed", "Bytes"], ...cells])];
}

interface Explanation {
  readonly address: number;
  readonly status: "reachable" | "unreachable" | "no-object";
  readonly root?: string;
  /** From the root's target to the object. `via` says how the step before refers to this one. */
  readonly path: readonly { address: number; type: string; via?: string }[];
}

function explain(heap: ReplayedHeap, address: number): Explanation {
  const found = heap.pathTo(address);
  if (!found) return { address, status: heap.objectAt(address) ? "unreachable" : "no-object", path: [] };
  const { kind, thread, index, handleKind } = found.root;
  return {
    address,
    status: "reachable",
    root: describeRoot(kind, thread, index) + (handleKind ? ` (${handleKind})` : ""),
    path: found.steps.map(({ object, via }) => ({
      address: object.address,
      type: typeName(heap.types, object.type),
      via: via && describeReference(via),
    })),
  };
}

function describeReference({ offset, key }: ReplayedReference): string {
  if (offset < 0) return "traced reference";
  return key === undefined ? `slot ${offset}` : `slot ${offset}, while the key at ${hex(key)} lives`;
}

function whyLines({ address, status, root, path }: Explanation): string[] {
  if (status === "no-object")
    return ["", `There is no object at ${hex(address)}. --until looks at an earlier moment.`];
  if (status === "unreachable") return ["", `No root reaches the object at ${hex(address)}: it is garbage.`];
  const steps = path.map((step) =>
    plain(`  ${step.via ? `${step.via} ` : ""}-> ${step.type} at ${hex(step.address)}`),
  );
  return ["", `${hex(address)} is kept by ${root}`, ...steps];
}
