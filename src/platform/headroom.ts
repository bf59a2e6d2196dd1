import { probeStack, Room } from "../stack/probe.js";
import { SgenError } from "./errors.js";

export { Room };

/**
 * Throws now, while nothing is half done, if the JS stack is too full for work that must not be cut short. A `finally`
 * is no substitute: when V8 gives up optimised code its frames grow, and it checks the stack in loops as well as calls.
 */
export function requireHeadroom(room: Room = Room.COLLECT): void {
  try {
    probeStack(room);
  } catch (cause) {
    throw stackOverflow(cause);
  }
}

export function stackOverflow(cause: unknown): SgenError {
  return new SgenError(
    "STACK_OVERFLOW",
    "The JS stack would overflow: the recursion is too deep to use the heap",
    {
      cause,
    },
  );
}

// With the stack full nothing can be compiled, so the check and whatever reports its failure are run once here.
requireHeadroom(Room.STEP);
stackOverflow(undefined);
