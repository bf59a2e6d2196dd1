import { SgenError } from "./errors.js";

// As arguments these take 72 KB of stack: the 40 KB that V8 wants before it compiles a function, and the
// collector's deepest calls with a listener on top.
const BALLAST: readonly number[] = Array.from({ length: 9000 }, () => 0);

/** 2 KB: a dozen frames, at the size that they have once V8 has given up their optimised code. */
const LIGHT_BALLAST = BALLAST.slice(0, 256);

function nothing(): void {}

/** Throws now, while nothing is half done, if the JS stack is too full for work that must not be cut short. */
export function requireHeadroom(ballast = BALLAST): void {
  try {
    Reflect.apply(nothing, undefined, ballast);
  } catch (cause) {
    throw stackOverflow(cause);
  }
}

/**
 * The same at a thirtieth of the cost, for a short step that needs nothing compiled half way. Even one that makes no
 * call needs it if it has a loop, since V8 checks the stack there too.
 */
export function requireSomeHeadroom(): void {
  requireHeadroom(LIGHT_BALLAST);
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
