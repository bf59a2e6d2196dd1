import { SgenError, show } from "./errors.js";
import { nearestName } from "./nearest.js";

/** Refuses a call's options if they are no object or have an unknown key, which would otherwise just do nothing. */
export function checkOptions(call: string, options: unknown, known: readonly string[]): void {
  if (options === undefined) return;
  if (typeof options !== "object" || options === null)
    throw new SgenError("BAD_ARGUMENT", `The options of ${call} are an object, not ${show(options)}`);
  const stray = Object.keys(options).find((key) => !known.includes(key));
  if (stray === undefined) return;
  const hint = `did you mean ${show(nearestName(stray, known))}?`;
  throw new SgenError("BAD_ARGUMENT", `${call} has no option ${show(stray)}; ${hint}`);
}
