import { hasRoom, Room } from "../stack/probe.js";
import { SgenError } from "./errors.js";

export { hasRoom, Room };

/**
 * Throws now, while nothing is half done, if the JS stack is too full for work that must not be cut short. A `finally`
 * is no substitute: when V8 gives up optimised code its frames grow, and it checks the stack in loops as well as calls.
 */
export function requireHeadroom(room: Room = Room.COLLECT): void {
  if (!hasRoom(room)) throw stackOverflow();
}

export function stackOverflow(cause?: unknown): SgenError {
  const problem =
    "The JS stack has too little room left to use the heap: the recursion is too deep, or the stack too small";
  return new SgenError("STACK_OVERFLOW", problem, { cause });
}

// With the stack full nothing can be compiled, so whatever reports that is run once here.
stackOverflow();
