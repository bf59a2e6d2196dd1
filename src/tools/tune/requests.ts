import { Ev, TRIGGERS, type EventSpec, type Trigger } from "../../protocol/events.js";
import type { LogEvent } from "../../protocol/read/types.js";
import type { Request } from "./program.js";

/** The collector starts collections with these triggers itself, so they are not replayed. */
const OWN_TRIGGERS: readonly Trigger[] = [
  "nursery-full",
  "allowance",
  "large-allocation",
  "hard-limit",
  "promotion-failed",
];

/** Picks out the pauses that the program asked for. Their events show which kind of major it asked for. */
export class RequestFinder {
  private asked: { generation: number; awaitsCycle: boolean } | undefined;
  private readonly held = new Set<EventSpec>();

  /** At the end of such a pause, returns the request. */
  hear({ spec, values }: LogEvent): Request | undefined {
    const { asked, held } = this;
    if (spec === Ev.requested) {
      const [generation, , waitToFinish, trigger] = values;
      const awaitsCycle = TRIGGERS[trigger] === "explicit" && waitToFinish === 0;
      this.asked = OWN_TRIGGERS.includes(TRIGGERS[trigger]) ? undefined : { generation, awaitsCycle };
      held.clear();
    }
    if (spec !== Ev.begin || values[0] === 1) held.add(spec);
    if (spec !== Ev.worldRestartEnd || !asked) return undefined;
    this.asked = undefined;
    if (asked.awaitsCycle) return "awaitCycle";
    if (asked.generation === 0) return "minor";
    if (held.has(Ev.begin)) return held.has(Ev.concurrentStart) ? "concurrent" : "major";
    return held.has(Ev.end) ? "finishCycle" : "concurrent";
  }
}
