// Argument checks for JavaScript callers, which the type checker does not protect.

import { SgenError, show } from "../../platform/errors.js";

export function checkArgument(isSound: boolean, rule: string, value: unknown): void {
  if (!isSound) throw new SgenError("BAD_ARGUMENT", `${rule}, not ${show(value)}`);
}

/** A string would otherwise be taken for a list of its letters. */
export function checkCommand(command: readonly string[]): void {
  checkArgument(Array.isArray(command), "A command is a list of a program and its arguments", command);
}
