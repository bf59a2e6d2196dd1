// The layout of everything that lives in the heap, and the constructors.
//
// A constructor may collect. It roots its own arguments, but any other Value that its caller holds goes stale.

import type { Heap, HeapType, Mutator } from "sgen-gc";
import { fitsFixnum, fixnum, fixnumValue, isFixnum, isObject, NIL, type Value } from "./values.js";

export const SLOT = 4;

// Payload offsets.
export const Pair = { car: 0, cdr: 4 } as const;
const Sym = { name: 0 } as const;
export const Closure = { environment: 0, lambda: 4 } as const;
export const Continuation = { frame: 0 } as const;
export const Environment = { parent: 0, variables: 4 } as const;
export const Frame = { next: 0, environment: 4, operands: 8, node: 12, part: 16 } as const;
export const Table = { entries: 0, used: 4 } as const;
export const Entry = { key: 0, value: 4, size: 8 } as const;
export const Port = { id: 0 } as const;
export const Will = { thunk: 0 } as const;

const namespace = "Scheme";

export type TypeName =
  | "pair"
  | "flonum"
  | "string"
  | "symbol"
  | "vector"
  | "closure"
  | "continuation"
  | "environment"
  | "frame"
  | "table"
  | "entries"
  | "port"
  | "will";

function defineTypes(heap: Heap): Record<TypeName, HeapType> {
  const fixed = (name: string, size: number, ...refs: number[]): HeapType =>
    heap.defineType({ namespace, name, size, refs });
  return {
    pair: fixed("Pair", 8, Pair.car, Pair.cdr),
    flonum: fixed("Flonum", 8),
    symbol: fixed("Symbol", 4, Sym.name),
    closure: fixed("Closure", 8, Closure.environment),
    continuation: fixed("Continuation", 4, Continuation.frame),
    frame: fixed("Frame", 20, Frame.next, Frame.environment, Frame.operands),
    table: fixed("Table", 8, Table.entries),
    string: heap.defineStringType({ namespace, name: "String" }),
    vector: heap.defineArrayType({ namespace, name: "Vector", elementSize: SLOT, refs: [0] }),
    environment: heap.defineArrayType({
      namespace,
      name: "Environment",
      prefix: { size: Environment.variables, refs: [Environment.parent] },
      elementSize: SLOT,
      refs: [0],
    }),
    entries: heap.defineArrayType({ namespace, name: "Entries", elementSize: Entry.size, ephemerons: true }),
    will: heap.defineType({ namespace, name: "Will", size: 4, refs: [Will.thunk], finalize: "executeWill" }),
    // Critical, so that a will can still write to a port that died with it.
    port: heap.defineType({ namespace, name: "Port", size: 4, finalize: "closePort", critical: true }),
  };
}

export class Objects {
  readonly m: Mutator;
  readonly types: Record<TypeName, HeapType>;

  constructor(readonly heap: Heap) {
    this.m = heap.mutator;
    this.types = defineTypes(heap);
  }

  is(value: Value, type: TypeName): boolean {
    return isObject(value) && this.m.typeOf(value) === this.types[type];
  }

  cons(car: Value, cdr: Value): Value {
    const { alloc, setRef, push, pop } = this.m;
    push(car);
    push(cdr);
    const pair = alloc(this.types.pair);
    setRef(pair, Pair.cdr, pop());
    setRef(pair, Pair.car, pop());
    return pair;
  }

  car(pair: Value): Value {
    return this.m.getRef(pair, Pair.car);
  }

  cdr(pair: Value): Value {
    return this.m.getRef(pair, Pair.cdr);
  }

  /** An object whose first field refers to `content`. */
  wrap(type: "symbol" | "closure" | "continuation" | "table" | "will", content: Value): Value {
    this.m.push(content);
    const object = this.m.alloc(this.types[type]);
    this.m.setRef(object, 0, this.m.pop());
    return object;
  }

  list(items: readonly Value[]): Value {
    for (const item of items) this.m.push(item);
    return this.popList(items.length, NIL);
  }

  /** Makes a list of the top `count` roots, and pops them. */
  popList(count: number, tail: Value): Value {
    let list = tail;
    for (let i = 0; i < count; i++) list = this.cons(this.m.pop(), list);
    return list;
  }

  /** Makes a vector of the top `count` roots, and pops them. */
  popVector(count: number): Value {
    const vector = this.m.allocArray(this.types.vector, count);
    for (let i = count - 1; i >= 0; i--) this.m.setRef(vector, i * SLOT, this.m.pop());
    return vector;
  }

  string(text: string): Value {
    return this.m.allocString(this.types.string, text);
  }

  /** Every number is a double. Those that are small integers are tagged, and the rest are boxed. */
  number(n: number): Value {
    if (fitsFixnum(n)) return fixnum(n);
    const box = this.m.alloc(this.types.flonum);
    this.m.setF64(box, 0, n);
    return box;
  }

  numberValue(value: Value): number | undefined {
    if (isFixnum(value)) return fixnumValue(value);
    return this.is(value, "flonum") ? this.m.getF64(value, 0) : undefined;
  }

  symbolName(symbol: Value): string {
    return this.m.readString(this.m.getRef(symbol, Sym.name));
  }
}
