import type { Outcome, Trigger } from "../../protocol/events.js";

export type CollectPreset = "allocation" | "idle" | "end-of-task" | "out-of-memory" | "suspend";

export interface CollectRequest {
  /** Supplies defaults for the other fields. */
  preset?: CollectPreset;
  /** 0 is a minor; 1, the default, is a major. */
  generation?: 0 | 1;
  /**
   * - `"always"`, the default.
   * - `"bytes"`: if 1 MiB has been allocated since the last collection of this generation or an older one.
   * - `"time"`: if also 1.2 s have passed since then, or 64 MiB have been allocated.
   * - `"time-if-active"`: as `"time"` inside `run`, and as `"bytes"` outside.
   * - `"never"`: only notes that there may be garbage, so that an exhaustive collection goes round again.
   */
  when?: "always" | "bytes" | "time" | "time-if-active" | "never";

  /** Keeps the old generation's marks: a minor, followed by a major only if one is due. */
  partial?: boolean;
  /** Starts a concurrent major and returns. */
  concurrent?: boolean;
  /** Runs finalizers and collects again, for as long as that frees more. */
  exhaustive?: boolean;
  /** Calls the client's `cleanCaches` first. */
  cacheCleanup?: boolean;

  /** If a cycle is running, completes it instead: `"finish"` waits for its marking, `"force"` marks in the pause. */
  runningCycle?: "finish" | "force";
  /** With `runningCycle: "finish"`: milliseconds after which to give up. */
  timeout?: number;
  /** No collector worker takes part. */
  inThread?: boolean;
  /** The caller vouches that no conservative word is the only reference to an object, or needs it to stay put. */
  skipConservativeRoots?: boolean;
  /** Runs pending finalizers before returning. */
  allowFinalizers?: boolean;
  /** Gives every free page back to the system before returning. */
  decommit?: boolean;
}

export interface CollectResult {
  /** A request inside a critical region is `"skipped"` with `deferred` set: it runs when the region ends. */
  readonly outcome: Outcome;
  readonly trigger: Trigger;
  readonly deferred: boolean;
}

export interface IdleOptions {
  /** How long the heap and the event loop must have been quiet, in milliseconds. The default is 1000. */
  quietMs?: number;
}
