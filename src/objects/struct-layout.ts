// Where each field of a struct lies in its object.

import { SLOT } from "./heap/layout.js";
import { NUMERICS } from "./heap/numeric.js";
import type { Numeric } from "./heap/numeric.js";

export type FieldKind = keyof typeof NUMERICS | "string" | "ref";

export interface Field {
  readonly name: string;
  /** It is undefined for a field that holds a word. */
  readonly numeric: Numeric | undefined;
  /** What `typeof` must say of its values. */
  readonly typeName: string | undefined;
  readonly offset: number;
}

export interface StructLayout {
  /** They are in the order of the declaration. */
  readonly fields: readonly Field[];
  readonly size: number;
  readonly refs: readonly number[];
}

function widthOf({ numeric }: Field): number {
  return numeric?.size ?? SLOT;
}

export function layOut(declared: Readonly<Record<string, FieldKind>>): StructLayout {
  const fields = Object.entries(declared).map(([name, kind]) => {
    const numeric = kind === "string" || kind === "ref" ? undefined : NUMERICS[kind];
    return { name, numeric, typeName: kind === "string" ? kind : numeric?.typeName, offset: 0 };
  });
  // Widest first, so that each is aligned with no padding.
  let size = 0;
  for (const field of fields.toSorted((a, b) => widthOf(b) - widthOf(a))) {
    field.offset = size;
    size += widthOf(field);
  }
  return { fields, size, refs: fields.filter((field) => !field.numeric).map((field) => field.offset) };
}
