// The accessors of types that are declared by named fields.
//
// Each is a closure over an offset and one of the mutator's accessors. V8 inlines it with both as constants, so it
// costs what a call with a literal offset does, and no code has to be generated from text.

import type { Field } from "../../client/fields.js";
import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import type { Accessors } from "../api/mutator.js";
import type { Checks } from "./checks.js";

type Read = (ref: Ref, offset: number) => unknown;
type Write = (ref: Ref, offset: number, value: never, high?: number) => void;
type AccessorPair = [get: unknown, set: unknown];

/** Fills in a type's `get` and `set`, unless that has been done. `check` is for a checked heap. */
export function bindFields(type: VTable, accessors: Accessors, check: Checks | undefined): VTable {
  for (const field of type.layout.fields ?? []) {
    if (Object.hasOwn(type.get, field.name)) continue;
    const [read, write] = accessorsFor(field, accessors);
    const isEncoded = field.kind === "value";
    const [get, set] = check
      ? checkedField(read, write, type, field, check)
      : field.offset < type.size
        ? ownField(read, write, field.offset, isEncoded)
        : elementField(read, write, field.offset, type.elementSize, isEncoded);
    Object.defineProperty(type.set, field.name, { value: set, enumerable: true, configurable: true });
    Object.defineProperty(type.get, field.name, { value: get, enumerable: true });
  }
  return type;
}

function accessorsFor({ kind }: Field, accessors: Accessors): [Read, Write] {
  if (kind === "value") return [accessors.getValueRef, accessors.setValue];
  const suffix = kind === "ref" || kind === "weak" ? "Ref" : (kind.toUpperCase() as Uppercase<typeof kind>);
  return [accessors[`get${suffix}`], accessors[`set${suffix}`]];
}

function ownField(read: Read, write: Write, offset: number, isEncoded: boolean): AccessorPair {
  return [
    (ref: Ref) => read(ref, offset),
    isEncoded
      ? (ref: Ref, low: never, high?: number) => write(ref, offset, low, high)
      : (ref: Ref, value: never) => write(ref, offset, value),
  ];
}

function elementField(
  read: Read,
  write: Write,
  offset: number,
  stride: number,
  isEncoded: boolean,
): AccessorPair {
  return [
    (ref: Ref, index: number) => read(ref, offset + index * stride),
    isEncoded
      ? (ref: Ref, index: number, low: never, high?: number) => write(ref, offset + index * stride, low, high)
      : (ref: Ref, index: number, value: never) => write(ref, offset + index * stride, value),
  ];
}

function checkedField(read: Read, write: Write, type: VTable, field: Field, check: Checks): AccessorPair {
  const get = (ref: Ref, index: number): unknown => read(ref, check.field(ref, type, field, index));
  const set = (ref: Ref, index: number, value: never, high?: number): void => {
    const offset = check.field(ref, type, field, index);
    check.fieldValue(value, type, field);
    write(ref, offset, value, high);
  };
  return field.offset < type.size ? ownField(get, set, 0, true) : [get, set];
}
