// Makes plain objects with a given list of keys.
//
// A loop over the keys looks each one up anew for every object. A literal is several times as fast, so a list that is
// used often is compiled to one, where the page's policy allows that.

export type Instance = Record<string, unknown>;

/** Makes an object whose values are `read(first)`, `read(first + 1)` and so on. */
type Build = (read: (index: number) => unknown, first: number) => Instance;

/** Compiling costs about as much as building this many objects with a loop. */
const COMPILE_AFTER = 256;

let mayCompile = true;

export function defineValue(target: Instance, key: string, value: unknown): void {
  if (key !== "__proto__") target[key] = value;
  else Reflect.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });
}

export class Builder {
  private uses = 0;

  constructor(private readonly keys: readonly string[]) {}

  build: Build = (read, first) => {
    if (++this.uses === COMPILE_AFTER && mayCompile) this.compile();
    const object = {};
    this.keys.forEach((key, i) => defineValue(object, key, read(first + i)));
    return object;
  };

  private compile(): void {
    if (this.keys.includes("__proto__")) return;
    const properties = this.keys.map((key, i) => `${JSON.stringify(key)}: read(first + ${i})`);
    try {
      this.build = Function("read", "first", `return { ${properties.join()} };`) as Build;
    } catch (error) {
      if (error instanceof RangeError) throw error;
      mayCompile = false;
    }
  }
}
