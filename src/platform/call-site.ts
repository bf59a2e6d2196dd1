// Where in the program the library was called.

/** More frames than usually lie between the program and the place that asks. The store can add any number. */
const LIBRARY_DEPTH = 24;

let folder: string | undefined;

/** Each frame costs microseconds, so no more are taken than `limit`. */
export function captureStack(limit = 2 * LIBRARY_DEPTH): Error {
  const before = Error.stackTraceLimit;
  Error.stackTraceLimit = limit;
  const error = new Error();
  Error.stackTraceLimit = before;
  return error;
}

/** Up to `depth` of the program's frames as the engine prints them, the innermost first. */
export function programFrames(error: Error, depth: number): string[] {
  const all = framesOf(error);
  // The library's folder is read as stacks spell it, which source maps can change. A program's own bundle has none.
  folder ??=
    /([^(@]*[\\/])(?:platform[\\/]call-site|sgen[\\/]heap[\\/]heap[.\w]*)\.[jt]s/.exec(all[0] ?? "")?.[1] ??
    "";
  if (folder === "") return all;
  // A frame with no place is one of the engine's own functions.
  return all.filter((frame) => !frame.includes(folder as string) && /:\d+|wasm/.test(frame)).slice(0, depth);
}

/** As `programFrames`, of the present stack, however many of the library's frames lie on top. */
export function callerFrames(depth: number): string[] {
  for (let limit = depth + LIBRARY_DEPTH; ; limit *= 3) {
    const error = captureStack(limit);
    const frames = programFrames(error, depth);
    if (frames.length >= depth || framesOf(error).length < limit) return frames;
  }
}

function framesOf({ stack }: Error): string[] {
  return String(stack)
    .split("\n")
    .filter((line) => line && !/^Error\b[^(@]*$/.test(line))
    .map((line) => line.replace(/^\s*at /, ""));
}
