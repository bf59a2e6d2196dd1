// What happens to an error on its way out of a scope.

import { OutOfMemoryError } from "../index.js";
import { cellOf } from "./cell.js";
import { classify } from "./copy/classify.js";

const ADVICE =
  "A scope on any thread keeps every object that it has viewed until it ends, so give each round of a long loop " +
  "a store.scope of its own, or use queue.consume";

/** Names the commonest cause of a full heap. `viewed` is how many objects this thread's scopes keep. */
export function explainOutOfMemory(error: unknown, viewed: number): unknown {
  if (!(error instanceof OutOfMemoryError) || error.message.includes(ADVICE)) return error;
  return new OutOfMemoryError(`${error.message}. ${ADVICE}. This thread's scope keeps ${viewed}`);
}

/**
 * A failed assertion carries the values that it compared, and a test runner prints those after the scope has ended.
 * So each property of the error that leads to a view is replaced with a copy. Returns what to throw.
 */
export function detachViews(error: unknown, copy: (value: unknown) => unknown): unknown {
  const detached = (value: unknown): unknown => {
    try {
      return holdsView(value) ? copy(value) : value;
    } catch {
      // It holds an expired view, or something that cannot be copied. The error matters more than this value.
      return value;
    }
  };
  if (cellOf(error)) return detached(error);
  const errors = new Set([error]);
  for (const each of errors) {
    if (typeof each !== "object" || each === null) continue;
    for (const [key, { value }] of Object.entries(Object.getOwnPropertyDescriptors(each))) {
      const replacement = detached(value);
      if (!Object.is(replacement, value)) Reflect.defineProperty(each, key, { value: replacement });
      else if (value instanceof Error) errors.add(value);
    }
  }
  return error;
}

function holdsView(root: unknown): boolean {
  const values = new Set([root]);
  for (const value of values) {
    if (typeof value !== "object" || value === null) continue;
    if (cellOf(value)) return true;
    const kind = classify(value);
    if (kind === undefined || kind === "typedArray") continue;
    const parts =
      value instanceof Map || value instanceof Set ? [...value.entries()].flat() : Object.values(value);
    for (const part of parts) values.add(part);
  }
  return false;
}
