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

/** A misspelt option would otherwise leave a wait without its timeout, or a queue without its bound. */
export function checkOptions(options: unknown, known: readonly string[]): void {
  if (typeof options !== "object" || options === null)
    throw badArgument(`options such as { ${known.join(", ")} }`, options);
  const stray = Object.keys(options).find((key) => !known.includes(key));
  if (stray !== undefined) throw badArgument(`the option ${known.join(" or ")}`, stray);
}

export function checkLimit(name: string, limit: number): void {
  if (limit === Infinity || (Number.isInteger(limit) && limit > 0)) return;
  throw badArgument(`a ${name} that is a whole number from 1 up`, limit);
}

export function notShared(name: string): never {
  unsupported(`This ${name} is not in a store: put it in one, and use its view`);
}

export function unsupported(problem: string): never {
  throw new SgenError("UNSUPPORTED", problem);
}

/** Refuses a callback that could not finish inside the call that runs it. */
export function checkCallback(fn: unknown): void {
  if (typeof fn !== "function") throw badArgument("a function", fn);
  if ((fn as { [Symbol.toStringTag]?: string })[Symbol.toStringTag] === "AsyncFunction") {
    throw new SgenError(
      "BAD_ARGUMENT",
      "The callback must not be async: its views would end at its first await",
    );
  }
}
