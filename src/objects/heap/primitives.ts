// Strings, numbers and the other values without identity. In the heap they never change, so they cannot tear.

import type { HeapType, Mutator, Ref } from "../../index.js";
import { decodeUnits } from "../../platform/text.js";
import type { Kind } from "./layout.js";
import type { Space } from "./space.js";
import {
  FALSE,
  immediateValue,
  integerWord,
  isReference,
  isSmallInteger,
  NULL,
  sameValueZero,
  TRUE,
  UNDEFINED,
} from "./words.js";
import type { Comparable, Primitive, Word } from "./words.js";

const MAX_LATIN1 = 0xff;
const RECENT = 1024;
/** An array for each short length. Decoding through one takes a third of the time of making a subarray. */
const SHORT_TEXTS = Array.from({ length: 49 }, (_, length) => Array.from({ length }, () => 0));

export function isPrimitiveKind(kind: Kind): boolean {
  return kind === "latin1" || kind === "number" || kind === "utf16" || kind === "bigint";
}

export class Primitives {
  private readonly m: Mutator;
  /** A string never changes, so its bytes can be read at any address that it has had since the last safepoint. */
  private readonly bytes: Uint8Array;
  /** Short strings that were decoded lately, by their address, so that one that a document repeats is made once. */
  private readonly recent = new Array<string>(RECENT).fill("");

  constructor(private readonly space: Space) {
    this.m = space.m;
    this.bytes = space.bytes;
  }

  /** May allocate. */
  encode(value: Primitive): Word {
    if (typeof value === "number") return this.encodeNumber(value);
    if (typeof value === "string") return this.encodeText(value);
    if (typeof value === "boolean") return value ? TRUE : FALSE;
    if (typeof value === "bigint") return this.narrow(this.space.types.bigint, value.toString(16));
    return value === null ? NULL : UNDEFINED;
  }

  encodeText(text: string): Ref {
    const { types } = this.space;
    return this.narrow(types.latin1, text) || this.m.allocString(types.utf16, text);
  }

  encodeNumber(value: number): Word {
    return isSmallInteger(value) ? integerWord(value) : this.box(value);
  }

  decode(ref: Ref, kind: Kind): Primitive {
    if (kind === "number") return this.m.getF64(ref, 0);
    if (kind === "utf16") return this.m.readString(ref);
    const text = this.widen(ref);
    if (kind === "latin1") return text;
    return text.startsWith("-") ? -BigInt(`0x${text.slice(1)}`) : BigInt(`0x${text}`);
  }

  /** Decodes a word that is known to be a string. */
  text(ref: Ref): string {
    return this.decode(ref, this.space.kindOf(ref)) as string;
  }

  /** Compares as a Map compares keys. An absent word equals undefined. */
  equals(word: Word, value: Comparable): boolean {
    if (!isReference(word)) return immediateValue(word) === value;
    if (typeof value === "object") return value !== null && this.m.same(word, value.ref);
    const kind = this.space.kindOf(word);
    if (kind !== "latin1") return isPrimitiveKind(kind) && sameValueZero(this.decode(word, kind), value);
    return typeof value === "string" && this.spells(word, value);
  }

  private spells(ref: Ref, text: string): boolean {
    const { bytes } = this;
    if (text.length !== this.m.length(ref)) return false;
    for (let i = text.length - 1; i >= 0; i--) if (bytes[ref + i] !== text.charCodeAt(i)) return false;
    return true;
  }

  private box(value: number): Ref {
    const ref = this.m.alloc(this.space.types.number);
    this.m.setF64(ref, 0, value);
    return ref;
  }

  /** Stores a byte for each code unit, or returns 0 if one does not fit. */
  private narrow(type: HeapType, text: string): Ref {
    const { bytes } = this;
    const ref = this.m.allocArray(type, text.length);
    for (let i = 0; i < text.length; i++) {
      const code = text.charCodeAt(i);
      if (code > MAX_LATIN1) return 0;
      bytes[ref + i] = code;
    }
    return ref;
  }

  /** The text of a Latin-1 string. */
  widen(ref: Ref): string {
    const { bytes } = this;
    const length = this.m.length(ref);
    if (length >= SHORT_TEXTS.length) return decodeUnits(bytes, ref, length);
    const place = (ref >>> 4) % RECENT;
    if (this.spells(ref, this.recent[place])) return this.recent[place];
    const codes = SHORT_TEXTS[length];
    for (let i = 0; i < length; i++) codes[i] = bytes[ref + i];
    return (this.recent[place] = String.fromCharCode(...codes));
  }
}
