// Types that are declared by named fields: the kinds of field, where each goes, and the types of their accessors.

import { alignUp } from "../abi/geometry.js";
import { SLOT_SIZE } from "../abi/object.js";
import { show } from "../platform/errors.js";
import { nearestName } from "../platform/nearest.js";
import type { HeapType, Ref } from "./types.js";

const NUMBER_WIDTHS = { i8: 1, u8: 1, i16: 2, u16: 2, i32: 4, u32: 4, f32: 4, f64: 8, i64: 8, u64: 8 };
const SLOT_KINDS = ["ref", "weak", "value"];
const KIND_NAMES = [...SLOT_KINDS, ...Object.keys(NUMBER_WIDTHS)];

export type NumberKind = "i8" | "u8" | "i16" | "u16" | "i32" | "u32" | "f32" | "f64" | "i64" | "u64";

/**
 * A number, a reference, a weak reference, or a value in the encoding of the heap's `values` option. As an object, a
 * reference gives the `name` of the type that it refers to.
 */
export type FieldKind =
  NumberKind | "ref" | "weak" | "value" | { readonly ref: string } | { readonly weak: string };

export type Fields = Readonly<Record<string, FieldKind>>;
export type NoFields = Record<never, never>;

/** What a field of this kind reads as. A `"value"` gives the object that it points to, or 0. */
export type FieldValue<Kind> = Kind extends "i64" | "u64"
  ? bigint
  : Kind extends NumberKind
    ? number
    : Kind extends { ref: infer Name extends string } | { weak: infer Name extends string }
      ? Ref<Name>
      : Ref;

/** What a field of this kind is set to. A `"value"` takes the words that `setValue` does. */
export type FieldInput<Kind> = Kind extends "value"
  ? [low: number, high?: number]
  : [value: FieldValue<Kind>];

/** A type with an accessor for each field. Those of an array's elements take an index. They work when destructured. */
export interface FieldedType<
  Name extends string = string,
  Own extends Fields = NoFields,
  Elements extends Fields = NoFields,
> extends HeapType<Name> {
  readonly get: { readonly [F in keyof Own]: (ref: Ref<Name>) => FieldValue<Own[F]> } & {
    readonly [F in keyof Elements]: (ref: Ref<Name>, index: number) => FieldValue<Elements[F]>;
  };
  readonly set: { readonly [F in keyof Own]: (ref: Ref<Name>, ...input: FieldInput<Own[F]>) => void } & {
    readonly [F in keyof Elements]: (
      ref: Ref<Name>,
      index: number,
      ...input: FieldInput<Elements[F]>
    ) => void;
  };
  /** Payload offsets, for the mutator's other calls. For a field of the elements, it is that of the first element. */
  readonly offsets: Readonly<Record<keyof Own | keyof Elements, number>>;
}

export interface Field {
  readonly name: string;
  readonly kind: NumberKind | "ref" | "weak" | "value";
  /** The name of the type that a reference refers to, if it says. */
  readonly target?: string;
  readonly offset: number;
}

export interface Placement {
  /** In the order of the declaration. */
  readonly fields: readonly Field[];
  readonly size: number;
  /** The width of the widest field. */
  readonly alignment: number;
}

/** How a definition is refused, and how wide an encoded value is. */
export interface FieldRules {
  fail(problem: string): never;
  valueSize(field: string): number;
}

/**
 * Gives each field an offset. Slots come first, where the quickest descriptors can describe them, and then numbers from
 * the widest down. A narrower field goes ahead of its turn where a wider one would need padding.
 */
export function placeFields(path: string, declared: unknown, rules: FieldRules): Placement {
  if (typeof declared !== "object" || declared === null || Array.isArray(declared))
    rules.fail(`${path} must be an object of kinds by name, not ${show(declared)}`);
  const fields = Object.entries(declared).map(([name, kind]) => ({
    name,
    ...parseKind(`the field ${show(name)}`, kind, rules),
    offset: 0,
  }));
  const widthOf = ({ name, kind }: Field): number => {
    if (kind === "value") return rules.valueSize(`the field ${show(name)}`);
    return kind === "ref" || kind === "weak" ? SLOT_SIZE : NUMBER_WIDTHS[kind];
  };
  const isSlot = ({ kind }: Field): number => Number(SLOT_KINDS.includes(kind));
  const waiting = fields.toSorted((a, b) => isSlot(b) - isSlot(a) || widthOf(b) - widthOf(a));
  let [size, alignment] = [0, 1];
  while (waiting.length > 0) {
    const fitting = waiting.findIndex((field) => size % widthOf(field) === 0);
    const [field] = waiting.splice(Math.max(0, fitting), 1);
    field.offset = alignUp(size, widthOf(field));
    size = field.offset + widthOf(field);
    alignment = Math.max(alignment, widthOf(field));
  }
  return { fields, size, alignment };
}

function parseKind(subject: string, kind: unknown, rules: FieldRules): Pick<Field, "kind" | "target"> {
  if (typeof kind === "string") {
    if (KIND_NAMES.includes(kind)) return { kind: kind as Field["kind"] };
    const nearest = show(nearestName(kind, KIND_NAMES));
    rules.fail(`${subject} has the unknown kind ${show(kind)}; did you mean ${nearest}?`);
  }
  const [[key, target] = [], ...others] = Object.entries(kind ?? {});
  if ((key === "ref" || key === "weak") && typeof target === "string" && target && others.length === 0)
    return { kind: key, target };
  const kinds = `${KIND_NAMES.join(", ")}, { ref: "TypeName" } or { weak: "TypeName" }`;
  rules.fail(`${subject} has the kind ${show(kind)}, which is none of ${kinds}`);
}
