import { NS_PER_MS } from "../../protocol/time.js";
import { listHeaps } from "../../tools/attach/find.js";
import { formatBytes, formatTable } from "../../tools/common/text.js";
import { defineCommand, SWITCH } from "../common/command.js";
import { reportWarnings } from "../common/logs.js";
import { printJson, printLines } from "../common/output.js";
import { exitOnSignal } from "../common/signals.js";

export const psCommand = defineCommand({
  command: "ps",
  describe: "List this user's processes that have heaps",
  builder: (yargs) => yargs.option("json", { ...SWITCH, describe: "Print JSON instead of a table" }),
  async handler({ json }) {
    exitOnSignal();
    const { heaps, warnings } = await listHeaps();
    const found = heaps.map(({ endpoint: { pid, heap }, status: { stats, now, command } }) => ({
      pid,
      heap,
      threads: stats.threads.mutators,
      usedBytes: stats.usedBytes,
      committedBytes: stats.committedBytes,
      ageMs: Math.round(now / NS_PER_MS),
      command,
    }));
    const rows = found.map(({ pid, heap, threads, usedBytes, committedBytes, command }) => [
      ...[pid, heap, threads].map(String),
      ...[usedBytes, committedBytes].map(formatBytes),
      command,
    ]);
    if (json) printJson(found);
    else
      printLines(
        formatTable([["PID", "HEAP", "THREADS", "USED", "COMMITTED", "COMMAND"], ...rows], "rlrrrl"),
      );
    reportWarnings({ warnings });
  },
});
