// What signals do while a command of the user's runs.

import { constants } from "node:os";
import { signalStatus, type RunningCommand } from "../tools/record.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/**
 * The command decides what a signal means, and this process stays until it has ended. Call it before the command
 * starts, or a signal in between would leave that running alone. Returns the function that takes the command.
 */
export function passSignalsOn(): (command: RunningCommand) => void {
  let running: RunningCommand | undefined;
  const early: number[] = [];
  for (const signal of SIGNALS) {
    // A terminal sends Ctrl-C to the command itself.
    const isPassed = signal !== "SIGINT" || !process.stdin.isTTY;
    process.on(signal, () => {
      if (!running) early.push(constants.signals[signal]);
      else if (isPassed) running.kill(constants.signals[signal]);
    });
  }
  return (command) => {
    running = command;
    for (const signal of early) command.kill(signal);
  };
}

export function exitAtSecondSignal(): void {
  let signals = 0;
  for (const signal of SIGNALS) process.on(signal, () => ++signals > 1 && process.exit(signalStatus(signal)));
}
