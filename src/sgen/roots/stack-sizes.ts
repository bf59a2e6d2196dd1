import { KIB, MAX_THREADS, MIB } from "../../abi/geometry.js";

/** The bytes of one thread's precise and conservative stacks. */
export interface StackSizes {
  readonly roots: number;
  readonly frames: number;
}

/** Full stacks for every slot would outweigh a small heap, so only the first slots have them. */
export interface StackPlan {
  readonly fullSlots: number;
  readonly full: StackSizes;
}

const SMALL: StackSizes = { roots: 32 * KIB, frames: 8 * KIB };
const FULL: StackSizes = { roots: MIB, frames: 256 * KIB };
const MIN_FULL_SLOTS = 3;

const total = ({ roots, frames }: StackSizes): number => roots + frames;

/** With a `rootStackSize`, every slot has it. With 0, as many have the default as `spareBytes` allow. */
export function planStacks(rootStackSize: number, spareBytes: number): StackPlan {
  if (rootStackSize > 0) return { fullSlots: MAX_THREADS, full: { ...FULL, roots: rootStackSize } };
  const affordable = MIN_FULL_SLOTS + Math.floor(Math.max(0, spareBytes) / (total(FULL) - total(SMALL)));
  return { fullSlots: Math.min(affordable, MAX_THREADS), full: FULL };
}

export function stackSizesOf({ fullSlots, full }: StackPlan, slot: number): StackSizes {
  return slot < fullSlots ? full : SMALL;
}

/** Where a slot's stacks start in their table. That of slot `MAX_THREADS` is the table's size. */
export function stackOffsetOf({ fullSlots, full }: StackPlan, slot: number): number {
  return Math.min(slot, fullSlots) * total(full) + Math.max(0, slot - fullSlots) * total(SMALL);
}
