// The bit layout of objects and vtables. The Wasm kernels take their offsets from here too.
//
//   ref - 8   type word: the vtable's address with tags in its low bits, or the new Ref | FORWARDED
//   ref - 4   an array's length, or a fixed-size object's identity hash
//   ref       the payload. An array's is followed by its bounds or terminator, and ends with its hash.

export const HEADER_SIZE = 8;
/** From a Ref's word index to its header's words. */
export const TYPE_WORD = -2;
export const LENGTH_WORD = -1;

export const ALIGNMENT = 8;
export const SLOT_SIZE = 4;
/** A slot value with any of these bits is an immediate. */
export const IMMEDIATE_BITS = 7;
export const MIN_OBJECT_SIZE = 16;
/** Header included. Anything bigger goes to the LOS. */
export const MAX_SMALL_SIZE = 8000;

export const FORWARDED = 1;
/** During a collection: this nursery object is alive and stays in the nursery. */
export const STAYS = 2;
/** With STAYS: it is a split nursery's fresh copy, and not pinned. */
export const SURVIVOR = 4;
/** In the major heap: concurrent compaction means to copy it, unless a write clears this first. */
export const COPYING = 4;
/** Its finalizer is to run, unless this is cleared by then. */
export const FINALIZE_WANTED = 8;
/** It is registered for finalization, or queued. */
export const FINALIZE_LISTED = 16;
/** A whole type word: not an object but a gap in the nursery, whose length word is its size. */
export const FILLER = 32;

export const VTABLE_SHIFT = 6;
export const VTABLE_SIZE = 1 << VTABLE_SHIFT;
export const VTABLE_MASK = -VTABLE_SIZE;

// A vtable's fields, as byte offsets. An object's size is BASE_SIZE + length * ELEMENT_SIZE, aligned.
export const VT_FLAGS = 0;
export const VT_BASE_SIZE = 4;
export const VT_ELEMENT_SIZE = 8;
/** A bit for each of the first 32 slots. */
export const VT_BITMAP = 12;
/** A run of slots: RUN_SIZE + length * ELEMENT_SIZE bytes from RUN_START. PATTERN's bits repeat along it. */
export const VT_PATTERN = 16;
export const VT_RUN_START = 20;
export const VT_RUN_SIZE = 24;
/** The bitmap if all its references are in the first four slots, and otherwise just BEYOND_HEAD. */
export const VT_HEAD_SLOTS = 28;
export const BEYOND_HEAD = 16;
/** The bitmap if it alone tells all the slots, and otherwise 0. */
export const VT_PLAIN_SLOTS = 32;

// VT_FLAGS
export const HAS_REFS = 1;
/** The bitmap and the run do not describe it: use the out-of-line layout, or the client's callback. */
export const SLOW_SCAN = 2;
/** Sizing or copying it calls the client. */
export const SLOW_COPY = 4;
