import type { Violation, ViolationKind } from "./types.js";

const MAX_LISTED = 1000;

/** The violations so far. One that later collections run into again is counted once. */
export class Violations {
  readonly listed: Violation[] = [];
  count = 0;
  /** The number of the event being replayed. */
  event = 0;
  private readonly seen = new Set<string>();

  add(kind: ViolationKind, address: number, message: string, event = this.event): void {
    if (this.seen.has(message)) return;
    if (this.count++ >= MAX_LISTED) return;
    this.seen.add(message);
    this.listed.push({ kind, event, address, message });
  }
}
