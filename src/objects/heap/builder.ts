// Makes plain objects with a given list of keys.
//
// A loop over the keys looks each one up anew for every object. Code that names them is several times as fast, so a
// list that is used often gets code of its own, where the page's policy allows that.

export type Instance = Record<string, unknown>;

export interface Values {
  next(): unknown;
}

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

  /** Returns an object for `fill`. The two are separate steps because a value may refer back to the object. */
  create = (): Instance => {
    if (++this.uses === COMPILE_AFTER && mayCompile) this.compile();
    return {};
  };

  fill = (object: Instance, values: Values): void => {
    for (const key of this.keys) defineValue(object, key, values.next());
  };

  private compile(): void {
    if (this.keys.includes("__proto__")) return;
    const names = this.keys.map((key) => JSON.stringify(key));
    try {
      const fill = Function(
        "object",
        "values",
        names.map((name) => `object[${name}] = values.next();`).join(""),
      );
      const create = Function(`return { ${names.map((name) => `${name}: null`).join()} };`);
      this.fill = fill as Builder["fill"];
      this.create = create as Builder["create"];
    } catch (error) {
      if (error instanceof RangeError) throw error;
      mayCompile = false;
    }
  }
}
