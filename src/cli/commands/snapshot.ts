import { snapshotAttached } from "../../tools/attach/snapshot.js";
import { HEAP_OPTION, PID_OPTION } from "../common/attaching.js";
import { defineCommand, forceOption, outputOption } from "../common/command.js";
import { diagnostics } from "../common/diagnostics.js";
import { reportWarnings } from "../common/logs.js";
import { exitOnSignal } from "../common/signals.js";

export const snapshotCommand = defineCommand({
  command: "snapshot",
  describe: "Write a heap snapshot of a running process",
  builder: (yargs) =>
    yargs.options({
      pid: { ...PID_OPTION, demandOption: true },
      heap: HEAP_OPTION,
      output: outputOption("The .heapsnapshot to write"),
      force: forceOption("a log"),
    }),
  async handler({ pid, heap, output, force }) {
    if (output === "-") throw new Error("-o takes a file, not -");
    exitOnSignal();
    reportWarnings({ warnings: await snapshotAttached(pid, { output, heap, force }) });
    diagnostics.info(`wrote ${output}`);
  },
});
