// Chooses the nursery's size for the next round, at the end of a minor that it filled up for.

import type { Config } from "../../options/config.js";
import type { Spaces } from "../../space/spaces.js";

/** A dynamic nursery keeps its pauses under this share of the target. */
const PAUSE_MARGIN = 2 / 3;
/** Where pauses come first it leaves room for one that takes page faults, or that runs code for the first time. */
const LOW_PAUSE_MARGIN = 1 / 3;

/** Below this share of survivors, minors cost too little for a larger nursery to be worth its memory. */
const FEW_SURVIVORS = 1 / 32;
/** Above this, objects are not dying young, and a larger nursery would only make for longer pauses. */
const MOST_SURVIVE = 3 / 4;
/** A pinned object, with the fragment after it, costs about as much as promoting this many bytes. */
const BYTES_PER_PIN = 512;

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
    config.nurserySizing === "survival" ? bySurvival(spaces, minor) : byPause(config, spaces, minor);
  return Math.min(Math.max(size * factor, config.minNurserySize), config.maxNurserySize);
}

/** It reads no clock, so the same program always has the same collections. */
function bySurvival({ nursery }: Spaces, { promotedBytes, dirtyBytes }: Minor): number {
  // Stores all over the old heap dirty the same cards in every round, so fewer rounds scan less, whatever survives.
  if (dirtyBytes > nursery.size) return 2;
  if (promotedBytes > nursery.size * MOST_SURVIVE) return dirtyBytes > nursery.size / 2 ? 1 : 1 / 2;
  return promotedBytes + nursery.retainedCount * BYTES_PER_PIN > nursery.size * FEW_SURVIVORS ? 2 : 1;
}

function byPause(config: Config, { nursery, oldBytes }: Spaces, { pauseMs, promotedBytes }: Minor): number {
  const { size } = nursery;
  const budget = config.pauseTarget * (config.lowPause ? LOW_PAUSE_MARGIN : PAUSE_MARGIN);
  if (pauseMs > budget || size > Math.max(oldBytes / 4, config.nurserySize)) return 1 / 2;
  // Survival can jump at any time, so where pauses come first the size must suit a nursery that is all alive.
  const worstMs = config.lowPause ? pauseMs / Math.max(promotedBytes / size, 1 / 16) : pauseMs;
  return 2 * worstMs < budget && 2 * size <= oldBytes / 4 ? 2 : 1;
}
