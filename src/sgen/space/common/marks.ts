import { CARD_SHIFT, CARD_SIZE, GRANULE_SHIFT } from "../../../abi/geometry.js";
import { Header } from "../../../abi/heap-records.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";

// What `freeWhite` found.
export const liveCount = (counts: number): number => counts & 0xffff;
export const deadCount = (counts: number): number => counts >>> 16;

/**
 * Two bits on the side for each old object: allocated, and white. Marking clears white, and it is set again for the
 * next major.
 *
 * So an object that is made while a major marks is black for free, and a marker never looks at one: it follows only
 * white bits, which were all set before its cycle began. That is why it tolerates any stale read, and why a frozen
 * object is never traced.
 */
export class Marks {
  private readonly header = this.memory.words("header");
  private readonly allocated = this.memory.ints("allocatedBits");
  private readonly white = this.memory.ints("whiteBits");

  constructor(private readonly memory: LinearMemory) {}

  get marking(): boolean {
    return this.header[Header.marking] !== 0;
  }

  isAllocated(ref: number): boolean {
    return (this.allocated[ref >>> CARD_SHIFT] & bitOf(ref)) !== 0;
  }

  isWhite(ref: number): boolean {
    return (this.white[ref >>> CARD_SHIFT] & bitOf(ref)) !== 0;
  }

  /** Returns whether it was this call that marked it. */
  blacken(ref: number, atomically: boolean): boolean {
    const bit = bitOf(ref);
    const bits = this.white[ref >>> CARD_SHIFT];
    if ((bits & bit) === 0) return false;
    if (atomically) return (Atomics.and(this.white, ref >>> CARD_SHIFT, ~bit) & bit) !== 0;
    this.white[ref >>> CARD_SHIFT] = bits ^ bit;
    return true;
  }

  /** Records a finished object, whose block or pages are the caller's alone. */
  add(ref: number): void {
    if (!this.marking) this.white[ref >>> CARD_SHIFT] |= bitOf(ref);
    this.addBlack(ref);
  }

  /** It is atomic because a precleaner may be reading this card, and must not see the bit before the header. */
  addBlack(ref: number): void {
    Atomics.or(this.allocated, ref >>> CARD_SHIFT, bitOf(ref));
  }

  /** Undoes `add`, when no major is marking. */
  remove(ref: number): void {
    const bit = bitOf(ref);
    this.allocated[ref >>> CARD_SHIFT] &= ~bit;
    this.white[ref >>> CARD_SHIFT] &= ~bit;
  }

  // The rest act on whole cards.

  /** Forgets every object. */
  clear(start: number, size: number): void {
    for (const bits of [this.allocated, this.white])
      this.memory.kernels.fill(addressIn(bits, start), 0, bytesFor(size));
  }

  copy(to: number, from: number, size: number): void {
    for (const bits of [this.allocated, this.white])
      this.memory.kernels.copy(addressIn(bits, to), addressIn(bits, from), bytesFor(size));
  }

  whiten(start: number, size: number): void {
    this.memory.kernels.copyWords(
      addressIn(this.white, start),
      addressIn(this.allocated, start),
      bytesFor(size),
    );
  }

  /** Frees the white objects without touching them, and leaves the rest black. Returns the counts. */
  freeWhite(start: number, size: number): number {
    return this.memory.kernels.freeWhite(
      addressIn(this.allocated, start),
      addressIn(this.white, start),
      bytesFor(size),
    );
  }
}

function bitOf(ref: number): number {
  return 1 << (ref >>> GRANULE_SHIFT);
}

/** From bytes of heap to bytes of bitmap. */
function bytesFor(size: number): number {
  return (size / CARD_SIZE) * 4;
}

function addressIn(bits: Int32Array, address: number): number {
  return bits.byteOffset + bytesFor(address);
}
