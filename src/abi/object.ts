// The bit layout of objects and vtables.
//
//   ref - 8   type word: the vtable's address with tags in its low bits, or the new Ref | FORWARDED
//   ref - 4   an array's length, or a fixed-size object's identity hash
//   ref       the payload. An array's is followed by its bounds or terminator, and ends with its hash.

import { record, u32 } from "./record.js";

export const HEADER_SIZE = 8;
/** From a Ref's word index to its header's words. */
export const TYPE_WORD = -2;
export const LENGTH_WORD = -1;

export const ALIGNMENT = 8;
export const SLOT_SIZE = 4;
/** A slot value with any of these bits is an immediate. */
export const IMMEDIATE_BITS = 7;
export const MIN_OBJECT_SIZE = 16;
/** Header included. Anything bigger goes to the large object space. */
export const MAX_SMALL_SIZE = 8000;

/** The byte with which `debug.poison` fills freed memory. As a slot it is an immediate, and as a header no type. */
export const POISON = 0xdb;

// The tags of a type word.
export const FORWARDED = 1;
/** During a collection: this young object is alive and remains in the nursery, because it is pinned or a survivor. */
export const RETAINED = 2;
/** With RETAINED: it is a fresh copy in a split nursery's survivor area, and is not pinned. */
export const SURVIVOR = 4;
/** In the major heap: concurrent compaction means to copy it, unless a write clears this tag first. */
export const COPYING = 4;
/** Its finalizer is to run, unless this tag is cleared by then. */
export const FINALIZE_WANTED = 8;
/** It is registered for finalization, or queued. */
export const FINALIZE_LISTED = 16;
/** A whole type word. It marks a gap in the nursery, whose length word is its size. */
export const FILLER = 32;
/** On a large object: it was allocated pinned. */
export const IMMOVABLE = 32;

export const VTABLE_SHIFT = 6;
export const VTABLE_SIZE = 1 << VTABLE_SHIFT;
export const VTABLE_MASK = -VTABLE_SIZE;
export const MAX_TYPES = 65536;

/** A type's descriptor. An object's size is `baseSize + length * elementSize`, aligned. */
export const Vtable = record(
  {
    flags: u32("constant"),
    baseSize: u32("constant"),
    elementSize: u32("constant"),
    /** A bit for each of the first 32 words that is a slot. */
    bitmap: u32("constant"),
    /** The bits of `pattern` repeat along a run of `runSize + length * elementSize` bytes from `runStart`. */
    pattern: u32("constant"),
    runStart: u32("constant"),
    runSize: u32("constant"),
    /** The bitmap if all slots are exact and in the first four words, and otherwise BEYOND_HEAD. */
    headSlots: u32("constant"),
    /** The bitmap if it alone gives all the slots and they are exact, and otherwise 0. */
    exactSlots: u32("constant"),
    /** The same for conservative slots. */
    conservativeSlots: u32("constant"),
    /** Those bits of `bitmap` and `pattern` that are the first words of values in the client's own encoding. */
    valueBitmap: u32("constant"),
    valuePattern: u32("constant"),
  },
  VTABLE_SIZE,
);
export const BEYOND_HEAD = 16;

// The flags of a vtable.
export const HAS_REFS = 1;
/** The bitmap and the run do not describe it, so scanning needs the whole layout or the client's callback. */
export const SLOW_SCAN = 2;
/** Sizing or copying it calls the client. */
export const SLOW_COPY = 4;
/** Its slots may hold any word, and keep what they point into. */
export const CONSERVATIVE = 8;
