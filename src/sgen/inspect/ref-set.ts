/** A set of Refs that takes a bit for each that there could be. */
export class RefSet {
  private readonly bits: Uint8Array;

  constructor(
    private readonly start: number,
    end: number,
  ) {
    this.bits = new Uint8Array((end - start) / 64 + 1);
  }

  has(ref: number): boolean {
    return (this.bits[(ref - this.start) >>> 6] & (1 << ((ref >>> 3) & 7))) > 0;
  }

  add(ref: number): void {
    this.bits[(ref - this.start) >>> 6] |= 1 << ((ref >>> 3) & 7);
  }
}
