// A JS value in a slot is a word:
//
//   ...000   a reference; 0 is no value at all, such as a hole in an array or a deleted entry
//   .....1   a 31-bit integer
//   ...010   undefined, null, false or true

import type { Ref } from "../../index.js";

export type Word = Ref;

export const ABSENT = 0;
export const UNDEFINED = 0b00010 as Word;
export const NULL = 0b01010 as Word;
export const FALSE = 0b10010 as Word;
export const TRUE = 0b11010 as Word;

const TAG_BITS = 3;
export const TAG_MASK = 0b111;
const CONSTANTS = [undefined, null, false, true];

/** Something that knows where an object is now, however often it has moved. */
export interface Located {
  readonly ref: Ref;
}

/** A list of words that stays good across allocations. */
export interface Words {
  readonly length: number;
  at(index: number): Word;
}

export const NO_WORDS: Words = { length: 0, at: () => ABSENT };

export function oneWord(value: Located): Words {
  return { length: 1, at: () => value.ref };
}

export type Primitive = undefined | null | boolean | number | bigint | string;

/** A value that can be compared with a word without allocating. */
export type Comparable = Primitive | Located;

/** A write that has this as its expected value replaces whatever is there. */
export const ANYTHING: unique symbol = Symbol("anything");
export type Expected = Comparable | typeof ANYTHING;

class Found implements Located {
  constructor(private readonly find: () => Ref) {}

  get ref(): Ref {
    return this.find();
  }
}

export function locate(find: () => Ref): Located {
  return new Found(find);
}

export function isPrimitive(value: unknown): value is Primitive {
  return typeof value === "object"
    ? value === null
    : typeof value !== "function" && typeof value !== "symbol";
}

export function isReference(word: Word): boolean {
  return (word & TAG_MASK) === 0 && word !== ABSENT;
}

export function isSmallInteger(value: number): boolean {
  return (value << 1) >> 1 === value && (value !== 0 || 1 / value > 0);
}

export function integerWord(value: number): Word {
  return (((value << 1) | 1) >>> 0) as Word;
}

/** The value of a word that is no reference. */
export function immediateValue(word: Word): Primitive {
  return word & 1 ? word >> 1 : CONSTANTS[word >> TAG_BITS];
}

export function sameValueZero(a: unknown, b: unknown): boolean {
  return a === b || Object.is(a, b);
}
