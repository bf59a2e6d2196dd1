import { SgenError } from "../index.js";

/** A value as an error message names it. */
export function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value === "symbol") return "a symbol";
  if (typeof value !== "object" || value === null) return String(value);
  const name: unknown = Object.getPrototypeOf(value)?.constructor?.name;
  return typeof name === "string" && name !== "" ? `an instance of ${name}` : "an object";
}

export function badArgument(expected: string, actual: unknown): SgenError {
  return new SgenError("BAD_ARGUMENT", `Expected ${expected}, not ${describe(actual)}`);
}

export function unsupported(problem: string): never {
  throw new SgenError("UNSUPPORTED", problem);
}

/** Refuses a callback that could not finish inside the call that runs it. */
export function checkCallback(fn: unknown): void {
  if (typeof fn !== "function") throw badArgument("a function", fn);
  if (Object.prototype.toString.call(fn) === "[object AsyncFunction]") {
    throw new SgenError(
      "BAD_ARGUMENT",
      "The callback must not be async: its views would end at its first await",
    );
  }
}
