// What signals do while a command of the user's runs.

import { constants } from "node:os";
import { signalStatus, type RunningCommand } from "../tools/record.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** The command decides what a signal means, and this process stays until it has ended. */
export function passSignalsOn(command: RunningCommand): void {
  for (const signal of SIGNALS) {
    // A terminal sends Ctrl-C to the command itself.
    const isPassed = signal !== "SIGINT" || !process.stdin.isTTY;
    process.on(signal, () => isPassed && command.kill(constants.signals[signal]));
  }
}

export function exitAtSecondSignal(): void {
  let signals = 0;
  for (const signal of SIGNALS) process.on(signal, () => ++signals > 1 && process.exit(signalStatus(signal)));
}
