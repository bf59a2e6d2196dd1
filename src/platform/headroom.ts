import { SgenError } from "./errors.js";

// As arguments these take 72 KB of stack: the 40 KB that V8 wants before it compiles a function, and the
// collector's deepest calls with a listener on top.
const BALLAST: readonly number[] = Array.from({ length: 9000 }, () => 0);

function nothing(): void {}

/** Throws now, while nothing is half done, if the JS stack is too full for work that must not be cut short. */
export function requireHeadroom(): void {
  try {
    Reflect.apply(nothing, undefined, BALLAST);
  } catch (cause) {
    throw stackOverflow(cause);
  }
}

export function stackOverflow(cause: unknown): SgenError {
  return new SgenError(
    "STACK_OVERFLOW",
    "The JS stack would overflow: the recursion is too deep to allocate or collect",
    { cause },
  );
}

// With the stack full nothing can be compiled, so whatever reports that is run once here.
stackOverflow(undefined);
