// Two ways to notice that a copy has reached a JS object before. Either is the largest cost of a copy.

/** V8 refuses a Set or a Map of more than 2^24 entries. */
const TABLE_LIMIT = 2 ** 23;
const FIRST_BATCH = 32;
const LARGEST_BATCH = 4096;

/** Numbers objects in the order in which they are first seen. */
export class Visited {
  private readonly numbers: Map<object, number>[] = [];
  private count = 0;

  /** The object's number if it was seen before. Otherwise it gets the next one, and the result is undefined. */
  visit(object: object): number | undefined {
    for (const numbers of this.numbers) {
      const number = numbers.get(object);
      if (number !== undefined) return number;
    }
    (this.numbers[Math.floor(this.count / TABLE_LIMIT)] ??= new Map()).set(object, this.count++);
    return undefined;
  }
}

export const NOT_A_TREE = new Error("An object was reached twice");

/**
 * Checks that no object is seen twice, as in most graphs, and otherwise throws NOT_A_TREE. It checks in batches, whose
 * cache misses overlap, and so takes about half the time of `Visited`.
 */
export class TreeCheck {
  private readonly seen = new Set<object>();
  private readonly batch: object[] = [];
  private batchSize = FIRST_BATCH;

  add(object: object): void {
    if (this.batch.push(object) < this.batchSize) return;
    this.batchSize = Math.min(2 * this.batchSize, LARGEST_BATCH);
    this.settle();
  }

  settle(): void {
    if (!this.holds()) throw NOT_A_TREE;
  }

  /** Checks what has been added since the last check. */
  holds(): boolean {
    const { seen, batch } = this;
    const size = seen.size + batch.length;
    for (let i = 0; i < batch.length; i++) seen.add(batch[i]);
    batch.length = 0;
    return seen.size === size && size <= TABLE_LIMIT;
  }
}
