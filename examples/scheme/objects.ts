// The layout of everything that lives in the heap, and the constructors.
//
// A constructor may collect. It roots its own arguments, but any other Value that its caller holds goes stale.

import type { Heap, HeapType, Mutator, Ref } from "sgen-gc";
import { fitsFixnum, fixnum, fixnumValue, isFixnum, NIL, type Value } from "./values.js";

const namespace = "Scheme";

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the definitions are the type
function defineTypes(heap: Heap) {
  return {
    Pair: heap.defineType({ namespace, name: "Pair", fields: { car: "ref", cdr: "ref" } }),
    Flonum: heap.defineType({ namespace, name: "Flonum", fields: { value: "f64" } }),
    String: heap.defineStringType({ namespace, name: "String", fields: {} }),
    Symbol: heap.defineType({ namespace, name: "Symbol", fields: { name: { ref: "String" } } }),
    Vector: heap.defineArrayType({ namespace, name: "Vector", elements: { item: "ref" } }),
    Closure: heap.defineType({
      namespace,
      name: "Closure",
      fields: { environment: { ref: "Environment" }, lambda: "i32" },
    }),
    Continuation: heap.defineType({ namespace, name: "Continuation", fields: { frame: { ref: "Frame" } } }),
    Environment: heap.defineArrayType({
      namespace,
      name: "Environment",
      fields: { parent: { ref: "Environment" } },
      elements: { variable: "ref" },
    }),
    Frame: heap.defineType({
      namespace,
      name: "Frame",
      fields: {
        next: { ref: "Frame" },
        environment: { ref: "Environment" },
        operands: "ref",
        node: "i32",
        part: "i32",
      },
    }),
    Table: heap.defineType({
      namespace,
      name: "Table",
      fields: { entries: { ref: "Entries" }, used: "i32" },
    }),
    Entries: heap.defineArrayType({
      namespace,
      name: "Entries",
      elements: { key: "ref", value: "ref" },
      ephemerons: true,
    }),
    Will: heap.defineType({
      namespace,
      name: "Will",
      fields: { thunk: { ref: "Closure" } },
      finalize: "executeWill",
    }),
    // Critical, so that a will can still write to a port that died with it.
    Port: heap.defineType({
      namespace,
      name: "Port",
      fields: { id: "i32" },
      finalize: "closePort",
      critical: true,
    }),
  };
}

export type Types = ReturnType<typeof defineTypes>;

export class Objects {
  readonly m: Mutator;
  readonly types: Types;

  constructor(readonly heap: Heap) {
    this.m = heap.mutator;
    this.types = defineTypes(heap);
  }

  cons(car: Value, cdr: Value): Ref<"Pair"> {
    const { alloc, push, pop } = this.m;
    const { Pair } = this.types;
    push(car);
    push(cdr);
    const pair = alloc(Pair);
    Pair.set.cdr(pair, pop());
    Pair.set.car(pair, pop());
    return pair;
  }

  /** A new object, whose field `set` is given `content`. */
  wrap<Name extends string, Content extends string>(
    type: HeapType<Name>,
    set: (object: Ref<Name>, content: Ref<Content>) => void,
    content: Ref<Content>,
  ): Ref<Name> {
    const slot = this.m.push(content);
    const object = this.m.alloc(type);
    set(object, this.m.getRoot(slot));
    this.m.pop();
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
    const { Vector } = this.types;
    const vector = this.m.allocArray(Vector, count);
    for (let i = count - 1; i >= 0; i--) Vector.set.item(vector, i, this.m.pop());
    return vector;
  }

  string(text: string): Ref<"String"> {
    return this.m.allocString(this.types.String, text);
  }

  /** Every number is a double. Those that are small integers are tagged, and the rest are boxed. */
  number(n: number): Value {
    if (fitsFixnum(n)) return fixnum(n);
    const { Flonum } = this.types;
    const box = this.m.alloc(Flonum);
    Flonum.set.value(box, n);
    return box;
  }

  numberValue(value: Value): number | undefined {
    if (isFixnum(value)) return fixnumValue(value);
    const { Flonum } = this.types;
    return this.m.is(value, Flonum) ? Flonum.get.value(value) : undefined;
  }

  symbolName(symbol: Ref<"Symbol">): string {
    return this.m.readString(this.types.Symbol.get.name(symbol));
  }
}
