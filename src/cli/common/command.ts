import type { CommandModule } from "yargs";
import { SgenError, show } from "../../platform/errors.js";

/** A command reports a violation by setting `process.exitCode`, and reports bad input by throwing. */
export const EXIT_VIOLATION = 1;
export const EXIT_BAD_INPUT = 2;

export type Command = CommandModule<object, unknown>;

/** Infers the handler's arguments from the builder. */
export function defineCommand<Args>(command: CommandModule<object, Args>): Command {
  return command as Command;
}

/** The words after `--`, exactly as they were given. */
export function wordsAfterDashes(args: Record<string, unknown>): string[] {
  return (args["--"] as string[] | undefined) ?? [];
}

/** An option's `coerce`, for a whole number. */
export function wholeNumber(option: string, least = 0): (given: string | string[]) => number {
  return (given) => {
    const text = single(option)(given);
    const value = /^\d+$/.test(text) ? Number(text) : NaN;
    if (Number.isSafeInteger(value) && value >= least) return value;
    throw new SgenError(
      "BAD_ARGUMENT",
      `--${option} takes a whole number from ${least} up, not ${show(text)}`,
    );
  };
}

const MS_PER_UNIT: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** The milliseconds in text such as `250ms` or `1.5s`, or NaN. */
export function millisecondsOf(text: string): number {
  const [, count, unit] = /^(\d*\.?\d+)(ms|s|m|h)$/.exec(text) ?? [];
  return Number(count) * MS_PER_UNIT[unit];
}

/** An option's `coerce`, for a length of time. */
export function duration(option: string): (given: string | string[]) => number {
  return (given) => {
    const ms = millisecondsOf(single(option)(given));
    if (ms > 0) return ms;
    throw new SgenError(
      "BAD_ARGUMENT",
      `--${option} takes a time with its unit, such as 250ms, 30s or 2m, not ${show(given)}`,
    );
  };
}

/** An option's `coerce`, for text that may be given only once. */
export function single<Text extends string = string>(option: string): (text: Text | Text[]) => Text {
  const flag = option.length === 1 ? `-${option}` : `--${option}`;
  return (text) => {
    if (Array.isArray(text)) throw new SgenError("BAD_ARGUMENT", `${flag} can be given only once`);
    if (text === "") throw new SgenError("BAD_ARGUMENT", `${flag} needs a value`);
    return text;
  };
}

/** An option with no value. Without `nargs`, yargs would read `--json=yes` as false. */
export const SWITCH = { type: "boolean", nargs: 0 } as const;

/** `--force`, for a command that refuses to replace some kinds of file. */
export function forceOption(what: string): typeof SWITCH & { describe: string } {
  return { ...SWITCH, describe: `Replace the output even if it is ${what}` };
}

const OUTPUT = {
  alias: "o",
  type: "string",
  requiresArg: true,
  demandOption: true,
  coerce: single("output"),
} as const;

/** The `-o FILE` that a command cannot do without. */
export function outputOption(describe: string): typeof OUTPUT & { describe: string } {
  return { ...OUTPUT, describe };
}
