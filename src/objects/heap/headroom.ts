import { SgenError } from "../../index.js";
import { probeStack, Room } from "../../stack/probe.js";

/** A write is many calls, and a full JS stack could stop it between any two, with a lock held or an element missing. */
export function requireHeadroom(): void {
  try {
    probeStack(Room.ANYTHING);
  } catch (cause) {
    const problem = "The JS stack would overflow: the recursion is too deep to use shared objects";
    throw new SgenError("STACK_OVERFLOW", problem, { cause });
  }
}

// With the stack full nothing can be compiled.
requireHeadroom();
