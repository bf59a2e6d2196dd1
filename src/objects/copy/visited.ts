/** V8 refuses a Set or a Map of more than 2^24 entries. */
const TABLE_LIMIT = 2 ** 23;
/** So many objects are found sooner by a search than by hashing. */
const FEW = 16;

/**
 * Numbers JS objects in the order in which they are first seen. Hashing them is the largest cost of a copy, and most
 * graphs are trees, so until an object is seen twice this takes one operation on a Set, and not two on a Map.
 */
export class Visited {
  private readonly few: object[] = [];
  private distinct: Set<object> | undefined = undefined;
  private readonly numbers: Map<object, number>[] = [];
  private count = 0;

  /** The object's number if it was seen before. Otherwise it gets the next one, and the result is undefined. */
  visit(object: object): number | undefined {
    const { few, distinct } = this;
    if (few.length < FEW) {
      const number = few.indexOf(object);
      if (number >= 0) return number;
      if (few.push(object) === FEW) this.distinct = new Set(few);
      return undefined;
    }
    if (distinct) {
      const { size } = distinct;
      if (size < TABLE_LIMIT && distinct.add(object).size > size) return undefined;
      this.distinct = undefined;
      for (const each of distinct) this.record(each);
    }
    for (const numbers of this.numbers) {
      const number = numbers.get(object);
      if (number !== undefined) return number;
    }
    this.record(object);
    return undefined;
  }

  private record(object: object): void {
    (this.numbers[Math.floor(this.count / TABLE_LIMIT)] ??= new Map()).set(object, this.count++);
  }
}
