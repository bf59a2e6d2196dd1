import { nodeProcess } from "./node.js";

type ExitListener = (isLastCall: boolean) => void;

let listeners: Set<ExitListener> | undefined;

/**
 * Calls the listener as this thread ends, unless it is terminated: before the program's own `exit` listeners, and again
 * after them, unless one ends the thread at once. Returns the function that cancels that.
 */
export function onThreadExit(listener: ExitListener): () => void {
  if (!listeners && nodeProcess) wrapExit(nodeProcess);
  (listeners ??= new Set()).add(listener);
  return () => void listeners?.delete(listener);
}

/** No listener can be made to come last, so this wraps the call that runs them all. */
function wrapExit(process: NodeJS.EventEmitter): void {
  const fire = (isLastCall: boolean): void => listeners?.forEach((each) => each(isLastCall));
  const { emit } = process;
  let isWrapped = false;
  process.emit = function (event, ...args): boolean {
    if (event !== "exit") return emit.call(this, event, ...args);
    isWrapped = true;
    try {
      fire(false);
      return emit.call(this, event, ...args);
    } finally {
      fire(true);
    }
  };
  // Another library may put back the `emit` that it found.
  process.on("exit", () => isWrapped || fire(true));
}
