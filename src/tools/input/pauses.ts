import { Ev } from "../../protocol/events.js";
import type { LogEvent } from "../../protocol/read/types.js";
import { feedLog, type LogCondition, type LogInput, type WindowOptions } from "./input.js";

/** Times are in nanoseconds. */
export interface Pause {
  /** When other threads were asked to stop, when they all had, and when they could run again. */
  start: number;
  stopped: number;
  end: number;
  generation: number;
  /** Whether the pause starts, updates or finishes a concurrent major. */
  concurrent: boolean;
  finish: boolean;
}

/** Pairs the events of each pause. One whose start or end is not in the log is left out. */
export class PauseTracker {
  /** The pauses under way, keyed by the thread that stopped the world. */
  private readonly open = new Map<number, Pause>();

  /** Returns the pause that `event` ends, if any. */
  hear({ spec, thread, timestamp, values }: LogEvent): Pause | undefined {
    if (spec === Ev.worldStopBegin) {
      const pause = {
        start: timestamp,
        stopped: timestamp,
        end: timestamp,
        generation: 0,
        concurrent: false,
        finish: false,
      };
      this.open.set(thread, pause);
    }
    const pause = spec.timed ? this.open.get(thread) : undefined;
    if (!pause) return undefined;
    if (spec === Ev.worldStopEnd) pause.stopped = Math.max(timestamp, pause.start);
    if (spec === Ev.concurrentStart || spec === Ev.concurrentUpdateFinish) pause.concurrent = true;
    if (spec === Ev.concurrentUpdateFinish && values[2] !== 0) pause.finish = true;
    if (spec !== Ev.worldRestartEnd) return undefined;
    this.open.delete(thread);
    pause.end = Math.max(timestamp, pause.stopped);
    pause.generation = values[0];
    return pause;
  }

  /** Events are missing, so the next end may belong to another pause. */
  gap(): void {
    this.open.clear();
  }
}

/** Calls `onPause` for each complete pause of a log, ours or Mono's. */
export function readPauses(
  input: LogInput,
  onPause: (pause: Pause) => void,
  options?: WindowOptions,
): Promise<LogCondition> {
  const tracker = new PauseTracker();
  const event = (heard: LogEvent): void => {
    const pause = tracker.hear(heard);
    if (pause) onPause(pause);
  };
  return feedLog(input, { event, gap: () => tracker.gap() }, options);
}
