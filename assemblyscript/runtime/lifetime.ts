// The calls by which a program, or its host, decides how long objects live.

import { E_ALREADY_PINNED, E_NOT_PINNED } from "util/error";
import * as host from "./sgen";

export function __pin(ptr: usize): usize {
  if (ptr && !host.pin(ptr)) throw new Error(E_ALREADY_PINNED);
  return ptr;
}

export function __unpin(ptr: usize): void {
  if (ptr && !host.unpin(ptr)) throw new Error(E_NOT_PINNED);
}

export function __collect(): void {
  host.collect();
}
