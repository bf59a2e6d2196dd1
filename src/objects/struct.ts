// Typed structs: the public face of schemas.

import { cellOf } from "./cell.js";
import { badArgument, checkCallback } from "./errors.js";
import { findLink } from "./links/links.js";
import { schemaFor } from "./schema.js";
import type { StructFields } from "./schema.js";
import { ArrayCell } from "./views/array.js";
import { eachStruct } from "./views/each-struct.js";

declare const target: unique symbol;

/** The kind `"ref"`, with the type of what it refers to. */
export type RefField<T> = "ref" & { readonly [target]: T };

type ValueOf<Kind> =
  Kind extends RefField<infer T>
    ? T
    : Kind extends "ref"
      ? unknown
      : Kind extends "string"
        ? string
        : Kind extends "i64" | "u64"
          ? bigint
          : number;

export type StructValue<F extends StructFields> = {
  -readonly [Name in keyof F]: F[Name] extends "self" ? StructValue<F> | undefined : ValueOf<F[Name]>;
};

export interface StructClass<T> {
  /** A struct outside the heap, to be stored. A field that is left out is 0, "" or undefined. */
  new (values?: Partial<T>): T;
  /** The fastest way through a shared array of these. Each view lasts for its one call, and is reused later. */
  each(array: readonly T[], visit: (struct: T, index: number) => void): void;
}

/** Declares a struct. The same name and fields give the same type, on any thread. */
export function struct<const F extends StructFields>(name: string, fields: F): StructClass<StructValue<F>> {
  const schema = schemaFor(name, fields);
  function each(array: unknown, visit: (view: never, index: number) => void): void {
    checkCallback(visit);
    const cell = cellOf(array);
    if (cell instanceof ArrayCell) return eachStruct(cell, schema, visit);
    if (!Array.isArray(array) || !findLink(array)) throw badArgument("the view of an array", array);
    array.forEach((element, index) => visit(element as never, index));
  }
  return Object.assign(schema.Class, { each }) as unknown as StructClass<StructValue<F>>;
}

/** A field that holds any value that a store can, typed as `T`. */
export function ref<T>(): RefField<T> {
  return "ref" as RefField<T>;
}
