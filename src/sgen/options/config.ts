import type { ValueFormat } from "../../client/value-format.js";
import type { DebugOptions, MajorKind, MinorKind } from "../api/options.js";

/** Options once they are checked and complete. Plain data, the same on every thread. Sizes are bytes. */
export interface Config {
  readonly maxHeapSize: number;
  /** 0 for none. */
  readonly softHeapLimit: number;
  /** What resizes the nursery: nothing, how much of it survives, or its pauses and the old generation's size. */
  readonly nurserySizing: "fixed" | "survival" | "dynamic";
  /** The size to start with. A fixed nursery has the same minimum and maximum. */
  readonly nurserySize: number;
  readonly minNurserySize: number;
  readonly maxNurserySize: number;
  /** The minor pause that a dynamic nursery steers to, in milliseconds. */
  readonly pauseTarget: number;
  /** Short pauses come before throughput: `mode=pause`. */
  readonly lowPause: boolean;
  readonly major: MajorKind;
  readonly minor: MinorKind;
  readonly allocRatio: number;
  readonly promotionAge: number;
  readonly defaultAllowanceRatio: number;
  readonly cementing: boolean;
  readonly lazySweep: boolean;
  readonly concurrentSweep: boolean;
  readonly precleaning: boolean;
  readonly compaction: "stop-the-world" | "concurrent";
  readonly evacuationThreshold: number;
  readonly evacuationMaxFraction: number;
  readonly evacuationMaxBytes: number;
  readonly evacuationPinPenalty: number;
  readonly evacuationDelay: number;
  readonly workers: number;
  readonly concurrentThreshold: number;
  readonly stopTimeout: number;
  /** 0 for the default, which depends on a thread's slot. */
  readonly rootStackSize: number;
  readonly grayQueueSize: number;
  readonly reserve: number;
  readonly checked: boolean;
  readonly sharedMemory: boolean;
  readonly attachable: boolean;
  readonly values: ValueFormat;
  /** The heap hunts for stale Refs: it is checked, poisons, and collects before every allocation. */
  readonly hunts: boolean;
  /** 0 stands for off in `collectEvery`, and -1 in `yieldSeed`. */
  readonly debug: Readonly<Required<DebugOptions>>;
}

/** Whether this choice of minor collector has no nursery, and never moves an object. */
export function movesNothing(minor: MinorKind | undefined): boolean {
  return minor === "sticky" || minor === "none";
}
