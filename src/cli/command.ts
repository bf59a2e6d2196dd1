import type { CommandModule } from "yargs";

/** Exit statuses besides 0. A command sets `process.exitCode` for the first, and throws for the second. */
export const EXIT_VIOLATION = 1;
export const EXIT_BAD_INPUT = 2;

/** Infers the handler's arguments from the builder. */
export function defineCommand<Args>(command: CommandModule<object, Args>): CommandModule<object, Args> {
  return command;
}

/** The words after `--`, exactly as they were given. */
export function wordsAfterDashes(args: Record<string, unknown>): string[] {
  return (args["--"] as string[] | undefined) ?? [];
}
