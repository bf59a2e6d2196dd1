// Chooses the nursery's next round, at the end of a minor that it filled up for: its size, and how much to pretenure.

import { MIB } from "../../../abi/geometry.js";
import type { Config } from "../../options/config.js";
import type { Spaces } from "../../space/spaces.js";

/** A dynamic nursery keeps its pauses under this share of the target. */
const PAUSE_MARGIN = 2 / 3;
/** Where pauses come first it leaves room for one that takes page faults, or that runs code for the first time. */
const LOW_PAUSE_MARGIN = 1 / 3;

/** Below this share of survivors, minors cost too little for a larger nursery to be worth its memory. */
const FEW_SURVIVORS = 1 / 32;
/** Above this, objects are not dying young, so the nursery shrinks, and pretenuring may begin. */
const MOST_SURVIVE = 3 / 4;
/** The size is steered so that a minor promotes no more than this, which takes a few milliseconds. */
const MAX_PROMOTED = 4 * MIB;
/** A pinned object, with the fragment after it, costs about as much as promoting this many bytes. */
const BYTES_PER_PIN = 512;

/** Pretenuring begins once survival has stayed high for this many bytes, so that one small structure does not set it off. */
const MIN_STREAK = 4 * MIB;
/** A program whose objects begin to die young leaves at most this much garbage in the major heap. */
const MAX_PRETENURED = 16 * MIB;

interface Minor {
  readonly pauseMs: number;
  readonly promotedBytes: number;
  /** Old memory on dirty cards. */
  readonly dirtyBytes: number;
}

export function nextNurserySize(config: Config, spaces: Spaces, minor: Minor): number {
  const { size } = spaces.nursery;
  if (config.nurserySizing === "fixed") return size;
  const factor =
    config.nurserySizing === "survival" ? bySurvival(config, spaces, minor) : byPause(config, spaces, minor);
  return Math.min(Math.max(size * factor, config.minNurserySize), config.maxNurserySize);
}

/** The longer that survival has stayed high, the more is pretenured before it is measured again. */
export function planPretenuring(config: Config, { nursery, pool }: Spaces, { promotedBytes }: Minor): void {
  if (config.nurserySizing === "fixed") return;
  const streak = promotedBytes > nursery.size * MOST_SURVIVE ? nursery.survivalStreak + nursery.size : 0;
  const room = (pool.limit - pool.usedBytes) / 4;
  const budget = streak < MIN_STREAK ? 0 : Math.min(streak, MAX_PRETENURED, room);
  nursery.pretenure(budget, Math.min(streak + budget, MAX_PRETENURED));
}

/** It reads no clock, so the same program always has the same collections. */
function bySurvival(config: Config, { nursery }: Spaces, { promotedBytes, dirtyBytes }: Minor): number {
  const { size } = nursery;
  if (promotedBytes > size * MOST_SURVIVE) return 1 / 4;
  if (size < config.nurserySize && promotedBytes < size / 2) return config.nurserySize / size;
  if (promotedBytes > MAX_PROMOTED) return 1 / 2;
  // Stores all over the old heap dirty the same cards in every round, so fewer rounds scan less.
  const wouldGain =
    dirtyBytes > size || promotedBytes + nursery.retainedCount * BYTES_PER_PIN > size * FEW_SURVIVORS;
  return wouldGain && 2 * promotedBytes <= MAX_PROMOTED ? 2 : 1;
}

function byPause(config: Config, { nursery, oldBytes }: Spaces, { pauseMs, promotedBytes }: Minor): number {
  const { size } = nursery;
  const budget = config.pauseTarget * (config.lowPause ? LOW_PAUSE_MARGIN : PAUSE_MARGIN);
  if (pauseMs > budget || size > Math.max(oldBytes / 4, config.nurserySize)) return 1 / 2;
  // Survival can jump at any time, so where pauses come first the size must suit a nursery that is all alive.
  const worstMs = config.lowPause ? pauseMs / Math.max(promotedBytes / size, 1 / 16) : pauseMs;
  return 2 * worstMs < budget && 2 * size <= oldBytes / 4 ? 2 : 1;
}
