import { IMMEDIATE_BITS } from "../abi/object.js";
import { hex, SgenError, show } from "../platform/errors.js";
import { TOMBSTONE, type ValueEncoding } from "./types.js";

/** The client's encoding of values in one form: it is a pointer if both its high word and its low three bits say so. */
export interface ValueFormat {
  /** Bytes, or 0 if the client has no encoding. */
  readonly valueSize: number;
  readonly boxMask: number;
  readonly boxTag: number;
  /** A bit for each of the eight tags. */
  readonly pointerTags: number;
}

const EXPONENT = 0x7ff00000;
/** The high words of the infinities, and of the NaNs that arithmetic makes. */
const SPECIAL_NUMBERS = [0x7ff00000, 0xfff00000, 0x7ff80000, 0xfff80000];

function refuse(problem: string): never {
  throw new SgenError("BAD_OPTION", `The values option ${problem}`);
}

/** Checks the `values` option. */
export function valueFormatOf(encoding: ValueEncoding | undefined): ValueFormat {
  if (encoding === undefined) return { valueSize: 0, boxMask: 0, boxTag: 0, pointerTags: 0 };
  if (encoding?.kind === "tagged") {
    const tags = encoding.pointerTags;
    if (!Array.isArray(tags) || tags.length === 0 || tags.some((tag) => (tag & IMMEDIATE_BITS) !== tag))
      refuse("needs pointerTags: a list of numbers from 0 to 7");
    return {
      valueSize: 4,
      boxMask: 0,
      boxTag: 0,
      pointerTags: tags.reduce((bits, tag) => bits | (1 << tag), 0),
    };
  }
  if (encoding?.kind !== "nan-box")
    refuse(`has the kind "nan-box" or "tagged", not ${show(Object(encoding).kind)}`);
  const { mask, tag } = encoding;
  if (mask >>> 0 !== mask || tag >>> 0 !== tag || (tag & ~mask) !== 0)
    refuse(
      "needs a mask and a tag for the high word, each an unsigned 32-bit number, with the tag's bits in the mask",
    );
  if ((tag & EXPONENT) === EXPONENT && SPECIAL_NUMBERS.some((high) => (high & mask) >>> 0 === tag))
    refuse(`has the tag ${hex(tag)}, which would take an infinity or an ordinary NaN for a pointer`);
  return { valueSize: 8, boxMask: mask, boxTag: tag, pointerTags: 1 };
}

/** The address in a value, or 0 if it is not a pointer. */
export function decodeValue(
  { boxMask, boxTag, pointerTags }: ValueFormat,
  low: number,
  high: number,
): number {
  const isPointer = (high & boxMask) >>> 0 === boxTag && (pointerTags >>> (low & IMMEDIATE_BITS)) & 1;
  return isPointer && low >>> 0 !== TOMBSTONE ? (low & ~IMMEDIATE_BITS) >>> 0 : 0;
}
