// Minimum mutator utilisation, in one pass. For any window length, some worst window ends at the end of a pause.

import { NS_PER_MS } from "../../protocol/time.js";
import type { LogStats } from "./types.js";

const WINDOWS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];

interface Link {
  readonly start: number;
  readonly end: number;
  /** The length of all earlier pauses. */
  readonly before: number;
  next?: Link;
}

/** Pauses are linked forwards only, so that those which are older than the longest window can be collected. */
export class UtilisationTracker {
  private last: Link = { start: 0, end: 0, before: 0 };
  private readonly windows = WINDOWS_MS.map((ms) => ({
    length: ms * NS_PER_MS,
    oldest: this.last,
    worst: 0,
  }));

  add(pauseStart: number, end: number): void {
    const { last } = this;
    const start = Math.max(pauseStart, last.end);
    if (end <= start) return;
    const before = last.before + last.end - last.start;
    this.last = last.next = { start, end, before };
    for (const window of this.windows) {
      const from = end - window.length;
      while (window.oldest.end <= from && window.oldest.next) window.oldest = window.oldest.next;
      const pausedBefore = window.oldest.before + Math.max(0, from - window.oldest.start);
      window.worst = Math.max(window.worst, before + end - start - pausedBefore);
    }
  }

  result(duration: number): LogStats["mmu"] {
    return this.windows
      .filter(({ length }) => length <= duration)
      .map(({ length, worst }) => ({ windowMs: length / NS_PER_MS, utilisation: 1 - worst / length }));
  }
}
