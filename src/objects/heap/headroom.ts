import { SgenError } from "../../index.js";
import { hasRoom, Room } from "../../stack/probe.js";

/** A write is many calls, and a full JS stack could stop it between any two, with a lock held or an element missing. */
export function requireRoomToWrite(): void {
  if (hasRoom(Room.ANYTHING)) return;
  throw new SgenError("STACK_OVERFLOW", "The JS stack has too little room left to use shared objects");
}
