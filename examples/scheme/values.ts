// Every Scheme value is one 32-bit word. With its low three bits clear it is a reference; the collector leaves
// any other word alone. 0 is no value at all, and no tag is 111, so no value looks like TOMBSTONE.
//
//   …x10  a 30-bit integer      …001  a character      …011  a primitive      …100  a constant

import type { Ref } from "sgen-gc";

export type Value = Ref;

const TAG_BITS = 3;
const TAG_MASK = 7;
const CHARACTER = 1;
const PRIMITIVE = 3;
const CONSTANT = 4;
const FIXNUM_BITS = 2;
const FIXNUM_MASK = 3;
const FIXNUM = 2;

const tagged = (payload: number, tag: number): Value => ((payload << TAG_BITS) | tag) as Value;

export const FALSE = tagged(0, CONSTANT);
export const TRUE = tagged(1, CONSTANT);
export const NIL = tagged(2, CONSTANT);
export const UNSPECIFIED = tagged(3, CONSTANT);
export const EOF = tagged(4, CONSTANT);

export const boolean = (truth: boolean): Value => (truth ? TRUE : FALSE);
export const character = (code: number): Value => tagged(code, CHARACTER);
export const primitive = (index: number): Value => tagged(index, PRIMITIVE);
/** A character's code, or a primitive's index. */
export const payloadOf = (value: Value): number => value >>> TAG_BITS;

/** Slots read back unsigned, so a word is made unsigned before anything compares it with one. */
export const fixnum = (n: number): Value => (((n << FIXNUM_BITS) | FIXNUM) >>> 0) as Value;
export const fixnumValue = (value: Value): number => value >> FIXNUM_BITS;
export const fitsFixnum = (n: number): boolean => fixnumValue(fixnum(n)) === n;

export const isObject = (value: Value): boolean => (value & TAG_MASK) === 0;
export const isFixnum = (value: Value): boolean => (value & FIXNUM_MASK) === FIXNUM;
export const isCharacter = (value: Value): boolean => (value & TAG_MASK) === CHARACTER;
export const isPrimitive = (value: Value): boolean => (value & TAG_MASK) === PRIMITIVE;

/** A fault in the Scheme program. The interpreter stays usable. */
export class SchemeError extends Error {}
