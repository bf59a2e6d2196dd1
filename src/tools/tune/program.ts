// A recorded program with its addresses taken out, so that it runs on any heap: a stream of 32-bit words.
//
// An object must be found again wherever the new heap has moved it, without keeping it alive. An operand therefore
// names it as the program most likely did: by a root that holds it, or by a register, which holds a value that the
// program has seen since it last allocated. Only an object that is used in any other way gets a weak handle, from its
// allocation to its last use.

import type { LoggedType } from "../../protocol/events.js";

/** Each is followed by the words that its comment lists. `value` and `object` are operands. */
export const Op = {
  /** type. Like the next operation, it clears the registers and puts the new object in one. */
  alloc: 0,
  /** type, length, an index in `PLACEMENTS` */
  allocOther: 1,
  /** object, offset, value */
  store: 2,
  /** value */
  push: 3,
  /** count. The popped values go into registers. */
  pop: 4,
  /** value, index. The old value goes into a register. */
  setRoot: 5,
  /** words */
  resizeFrames: 6,
  /** index, value, a number to add to the value */
  setWord: 7,
  /** range, slots, an index in `RANGE_KINDS` */
  addRange: 8,
  /** range, index, value, a number to add to the value */
  setRange: 9,
  /** range */
  removeRange: 10,
  /** handle, an index in `HANDLE_KINDS`, value */
  createHandle: 11,
  /** handle */
  freeHandle: 12,
  /** object, whether it is to be finalized */
  wantFinalizer: 13,
  /** One object leaves the finalizer queue. */
  finalize: 14,
  /** an index in `REQUESTS` */
  collect: 15,
} as const;

export const PLACEMENTS = ["normal", "pinned", "mature"] as const;

export const REQUESTS = ["minor", "major", "concurrent", "finishCycle", "awaitCycle"] as const;
export type Request = (typeof REQUESTS)[number];

// An operand that is null or an immediate stands for itself. Any other has one of these kinds, and an index above it.
export const OPERAND_KIND_MASK = 0x1f;
export const OPERAND_INDEX_SHIFT = 5;
export const ON_ROOT_STACK = 0x08;
export const IN_REGISTER = 0x10;
/** The next word is the object's number. Objects count from 1 in the order of their allocation. */
export const TRACKED = 0x18;

/** The registers form a ring of this size. */
export const REGISTER_COUNT = 16;

/** The stream is stored in pieces of whole operations, each at most this many words. */
export const PIECE_WORDS = 1 << 18;

export interface Program {
  /** An open file that holds the pieces, and the number of words in each. */
  readonly fd: number;
  readonly pieces: readonly number[];
  readonly types: readonly LoggedType[];
  /** The numbers of the objects that need a weak handle, in order, and how many operands name each. */
  readonly trackedObjects: Uint32Array;
  readonly trackedUses: Uint32Array;
}
