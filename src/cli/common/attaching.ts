// What the commands that attach to a running process have in common.

import { duration, single, wholeNumber } from "./command.js";
import { diagnostics } from "./diagnostics.js";
import { abortOnSignal } from "./signals.js";

export const PID_OPTION = {
  alias: "p",
  type: "string",
  requiresArg: true,
  coerce: wholeNumber("pid", 1),
  describe: "The running process to attach to, as sgen-gc ps lists it",
} as const;

export const HEAP_OPTION = {
  type: "string",
  requiresArg: true,
  implies: "pid",
  coerce: single("heap"),
  describe: "Which of the process's heaps [default: the largest]",
} as const;

export const DURATION_OPTION = {
  type: "string",
  requiresArg: true,
  implies: "pid",
  coerce: duration("duration"),
  describe: "Stop after this long, such as 30s [default: at Ctrl-C]",
} as const;

/** A session that runs until a signal, or for `durationMs` from its start. `doing` is announced as it starts. */
export function untilStopped(
  doing: string,
  durationMs = Infinity,
): { onStart(): void; shouldStop(): boolean } {
  const signal = abortOnSignal();
  let deadline = Infinity;
  return {
    onStart() {
      deadline = performance.now() + durationMs;
      diagnostics.info(durationMs === Infinity ? `${doing} until Ctrl-C` : doing);
    },
    shouldStop: () => signal.aborted || performance.now() >= deadline,
  };
}
