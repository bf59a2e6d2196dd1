import { SgenError, show, type ErrorCode } from "./errors.js";
import { isSlipOf } from "./nearest.js";

/**
 * Checks an object of optional callbacks. It may hold state and methods of its own, so an unknown name is refused only
 * if it is a function's, and one slip away from a callback that the object lacks.
 */
export function checkCallbacks(
  owner: string,
  object: object,
  known: readonly string[],
  code: ErrorCode = "BAD_ARGUMENT",
): void {
  const methods = methodNames(object).filter((name) => !known.includes(name));
  for (const name of known) {
    const callback: unknown = Reflect.get(object, name);
    if (callback !== undefined && callback !== null && typeof callback !== "function")
      throw new SgenError(code, `${owner}.${name} must be a function, not ${show(callback)}`);
    const slip = name in object ? undefined : methods.find((method) => isSlipOf(method, name));
    if (slip === undefined) continue;
    const advice = `did you mean ${show(name)}? If not, set ${name} to undefined`;
    throw new SgenError(code, `${owner}.${slip} would never be called; ${advice}`);
  }
}

/** Inherited ones too. No getter is run. */
function methodNames(object: object | null): string[] {
  if (object === null || object === Object.prototype) return [];
  const own = Object.getOwnPropertyNames(object).filter(
    (name) => typeof Object.getOwnPropertyDescriptor(object, name)?.value === "function",
  );
  return [...own, ...methodNames(Object.getPrototypeOf(object) as object | null)];
}
