// The errors of reading and writing logs.

import { messageOf, SgenError } from "../platform/errors.js";

export function badLog(message: string): SgenError {
  return new SgenError("BAD_LOG", message);
}

/** "no such file or directory", without the code before it or the call and path after it. */
export function systemMessageOf(error: unknown): string {
  const message = messageOf(error);
  return /^E[A-Z]+: ([^,]+)/.exec(message)?.[1] ?? message;
}

/** Runs `task`, and turns its failure into a `LOG_FAILED` that names `what`. */
export function writing<T>(what: string, task: () => T): T {
  try {
    return task();
  } catch (cause) {
    throw new SgenError("LOG_FAILED", `Cannot write ${what}: ${systemMessageOf(cause)}`, { cause });
  }
}
