import { type ErrorCode, SgenError, show } from "./errors.js";

/** Checks an object of optional callbacks. It may hold any other state and methods of its own. */
export function checkCallbacks(
  owner: string,
  object: object,
  known: readonly string[],
  code: ErrorCode = "BAD_ARGUMENT",
): void {
  for (const name of known) {
    const callback: unknown = Reflect.get(object, name);
    if (callback !== undefined && callback !== null && typeof callback !== "function")
      throw new SgenError(code, `${owner}.${name} must be a function, not ${show(callback)}`);
  }
}
