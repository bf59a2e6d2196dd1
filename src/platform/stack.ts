import { SgenError } from "./errors.js";

/** Arguments take eight bytes each on the stack. Some engines put a longer list on the heap, so the calls nest. */
const ARGUMENTS = new Array<number>(2048).fill(0);
/** That makes 96 KiB. V8 alone wants 40 before it compiles a function. */
const CALLS = 6;

function descend(calls: number): void {
  ARGUMENTS[0] = calls - 1;
  if (calls > 0) Reflect.apply(descend, undefined, ARGUMENTS);
}

/**
 * Throws now if the JS stack has no room for a collection. Recovery mends a heap whose thread ran out of stack, but it
 * cannot run before that thread's program catches the error, and the plain accessors cannot tell the program to wait.
 * So a thread checks before it lets objects move, and before it takes a finalizer that it would otherwise lose.
 */
export function requireStackRoom(): void {
  try {
    descend(CALLS);
  } catch (cause) {
    throw stackOverflow(cause);
  }
}

const FEW_ARGUMENTS = new Array<number>(256).fill(0);

/** As `requireStackRoom`, for a few calls of code that has run before. It is a fiftieth of the cost. */
export function requireLittleStackRoom(): void {
  Reflect.apply(descend, undefined, FEW_ARGUMENTS);
}

/** V8 and JavaScriptCore throw a `RangeError`, and SpiderMonkey an `InternalError`. */
export function isStackOverflow(error: unknown): boolean {
  if (error instanceof SgenError) return error.code === "STACK_OVERFLOW";
  // An engine compiles a regular expression when it runs it, and with the stack full that throws a SyntaxError.
  const message = error instanceof Error ? error.message : "";
  return message.startsWith("Maximum call stack size") || message.startsWith("too much recursion");
}

/** Gives the engine's error for a full stack the library's code, and leaves any other as it is. */
export function asStackOverflow(error: unknown): unknown {
  return error instanceof SgenError || !isStackOverflow(error) ? error : stackOverflow(error);
}

function stackOverflow(cause?: unknown): SgenError {
  const problem =
    "The JS stack has too little room left to collect: the recursion is too deep, or the stack too small";
  return new SgenError("STACK_OVERFLOW", problem, { cause });
}

// With the stack full nothing can be compiled, so the code that reports that is run once here.
stackOverflow();
descend(0);
