const PARTS = 32;

/** A map by address. A `Map` holds 2^24 entries at most, which is fewer than a heap has objects. */
export class AddressMap<Value> {
  private readonly parts: (Map<number, Value> | undefined)[] = [];

  get(address: number): Value | undefined {
    return this.parts[partOf(address)]?.get(address);
  }

  set(address: number, value: Value): void {
    (this.parts[partOf(address)] ??= new Map()).set(address, value);
  }

  delete(address: number): void {
    this.parts[partOf(address)]?.delete(address);
  }

  /** Visits every value, and empties the map. */
  drain(visit: (value: Value) => void): void {
    for (const part of this.parts.splice(0)) part?.forEach((value) => visit(value));
  }
}

function partOf(address: number): number {
  return (address >>> 20) % PARTS;
}
