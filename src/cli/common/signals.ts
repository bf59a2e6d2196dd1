// What Ctrl-C and the other ending signals do to each kind of command.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { signalStatus, type RunningCommand } from "../../tools/record/record.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Ends the process through `exit`, whose listeners remove temporary files. A signal's default action would not. */
export function exitOnSignal(): void {
  for (const signal of SIGNALS) process.on(signal, () => process.exit(signalStatus(signal)));
}

/** The first signal aborts the result, so that the command can finish in order. A second one ends the process. */
export function abortOnSignal(): AbortSignal {
  const controller = new AbortController();
  for (const signal of SIGNALS) {
    process.on(signal, () =>
      controller.signal.aborted ? process.exit(signalStatus(signal)) : controller.abort(),
    );
  }
  return controller.signal;
}

/**
 * Lets the user's command decide what a signal means, while this process waits for it to end. Call it before the
 * command starts, or a signal in between would leave the command running alone. Returns the function that takes it.
 */
export function passSignalsOn(): (command: RunningCommand) => void {
  let running: RunningCommand | undefined;
  let reachedGroup = watchProcessGroup();
  const early: number[] = [];
  const pass = async (signal: number): Promise<void> => {
    const answer = reachedGroup();
    reachedGroup = watchProcessGroup();
    if (!running) early.push(signal);
    else if (!(await answer)) running.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, () => void pass(constants.signals[signal]));
  return (command) => {
    running = command;
    for (const signal of early) command.kill(signal);
  };
}

/**
 * A terminal signals the whole process group, the user's command included, and that signal must not be passed on
 * again. Node does not say how a signal was addressed, so an idle `cat` in the same group serves as a witness: the
 * returned function closes its input, and resolves to whether a signal had killed it first.
 */
function watchProcessGroup(): () => Promise<boolean> {
  // Windows sends its console events to every process of the console.
  if (process.platform === "win32") return async () => true;
  const witness = spawn("cat", { stdio: ["pipe", "ignore", "ignore"] });
  const killed = new Promise<boolean>((resolve) => {
    witness.on("exit", (_, signal) => resolve(signal !== null));
    witness.on("error", () => resolve(process.stdin.isTTY === true));
  });
  witness.unref();
  return () => {
    witness.stdin.destroy();
    return killed;
  };
}
