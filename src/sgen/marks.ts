import { CARD_SHIFT, CARD_SIZE, GRANULE_SHIFT } from "../memory/geometry.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import { Flag } from "./counters.js";
import type { MemoryMap } from "./memory-map.js";

/** What `sweep` found. */
export const liveCount = (counts: number): number => counts & 0xffff;
export const deadCount = (counts: number): number => counts >>> 16;

/**
 * Two bits on the side for each old object: allocated, and white. Marking clears white and sweeping sets it again.
 *
 * So an object that is made while a major marks is black for free, and a marker never looks at one: it follows only
 * white bits, which were all set before its cycle began. That is why it tolerates any stale read, and why a frozen
 * object is never traced. In a sticky heap sweeping leaves survivors black, and white means young.
 */
export class Marks {
  private readonly allocated: Int32Array;
  private readonly white: Int32Array;
  private readonly whiteAfterSweep: number;

  constructor(
    private readonly memory: LinearMemory,
    private readonly map: MemoryMap,
    private readonly flags: Int32Array,
    sticky: boolean,
  ) {
    this.allocated = memory.ints(map.allocatedBits);
    this.white = memory.ints(map.whiteBits);
    this.whiteAfterSweep = sticky ? 0 : -1;
  }

  get marking(): boolean {
    return this.flags[Flag.MARKING] !== 0;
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

  /** Records `count` finished objects, `stride` apart. Their block or pages are the caller's alone. */
  add(ref: number, count = 1, stride = 0): void {
    const { allocated, white, marking } = this;
    while (count > 0) {
      const word = ref >>> CARD_SHIFT;
      let bits = 0;
      for (; count > 0 && ref >>> CARD_SHIFT === word; count--, ref += stride) bits |= bitOf(ref);
      // A precleaner may be reading this card, and must not see a bit before its header.
      if (marking) Atomics.or(allocated, word, bits);
      else {
        allocated[word] |= bits;
        white[word] |= bits;
      }
    }
  }

  /** The start of the first granule from `ref`'s on that has an object, or `limit` if that is lower. */
  nextAllocated(ref: number, limit: number): number {
    let word = ref >>> CARD_SHIFT;
    let bits = this.allocated[word] & -bitOf(ref);
    while (bits === 0 && (word + 1) * CARD_SIZE < limit) bits = this.allocated[++word];
    return bits === 0
      ? limit
      : Math.min(limit, word * CARD_SIZE + ((31 - Math.clz32(bits & -bits)) << GRANULE_SHIFT));
  }

  addBlack(ref: number): void {
    Atomics.or(this.allocated, ref >>> CARD_SHIFT, bitOf(ref));
  }

  /** Undoes `add`, when no major is marking. */
  remove(ref: number): void {
    this.allocated[ref >>> CARD_SHIFT] &= ~bitOf(ref);
    this.white[ref >>> CARD_SHIFT] &= ~bitOf(ref);
  }

  /** Forgets every object in these whole cards. */
  clear(start: number, size: number): void {
    this.memory.kernels.fill(this.map.allocatedBits.start + offsetOf(start), 0, offsetOf(size));
  }

  whiten(start: number, size: number): void {
    const { allocatedBits, whiteBits } = this.map;
    this.memory.kernels.copy(
      whiteBits.start + offsetOf(start),
      allocatedBits.start + offsetOf(start),
      offsetOf(size),
    );
  }

  /** Frees the white objects of a block or a page, without touching them. Returns the counts. */
  sweep(start: number, size: number): number {
    const allocated = this.map.allocatedBits.start + offsetOf(start);
    const white = this.map.whiteBits.start + offsetOf(start);
    return this.memory.kernels.subtractBits(allocated, white, offsetOf(size), this.whiteAfterSweep);
  }
}

function bitOf(ref: number): number {
  return 1 << (ref >>> GRANULE_SHIFT);
}

/** From bytes of heap to bytes of bitmap. */
function offsetOf(address: number): number {
  return (address / CARD_SIZE) * 4;
}
