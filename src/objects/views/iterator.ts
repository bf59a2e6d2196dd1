/** What a step gives when there is nothing more. */
export const END: unique symbol = Symbol("end");

/** Not a generator, which a `break` or an error closes: the built-in iterators go on from where they were. */
export class ViewIterator<T> implements IterableIterator<T> {
  #step: (() => T | typeof END) | undefined;
  readonly #tag: string;

  constructor(tag: "Array" | "Map" | "Set", step: () => T | typeof END) {
    this.#tag = tag;
    this.#step = step;
  }

  get [Symbol.toStringTag](): string {
    return `${this.#tag} Iterator`;
  }

  next(): IteratorResult<T, undefined> {
    const value = this.#step ? this.#step() : END;
    if (value !== END) return { value, done: false };
    this.#step = undefined;
    return { value: undefined, done: true };
  }

  [Symbol.iterator](): this {
    return this;
  }
}

// Iterator.prototype, which has `map`, `take` and the rest where the runtime does.
Object.setPrototypeOf(ViewIterator.prototype, Object.getPrototypeOf(Object.getPrototypeOf([].values())));
