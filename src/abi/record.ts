// The language in which the schema is written: a record is a list of fields, each with a width and a guard.

export const WIDTHS = { u8: 1, u16: 2, u32: 4, f64: 8 } as const;
export type Width = keyof typeof WIDTHS;

/**
 * What keeps two threads from racing on a field.
 *
 * - `constant`: written before any other thread can see it.
 * - `atomic`: accessed with atomics whenever the heap is shared.
 * - `pause`: written only by the thread that has stopped the world.
 * - `owner`: written by the one thread that owns the record, or in a pause.
 * - `hint`: any thread may write it, and a stale value costs only time.
 * - A lock: written under that lock. A read without it is a hint.
 */
export type Guard =
  | "constant"
  | "atomic"
  | "pause"
  | "owner"
  | "hint"
  | `${"tables" | "gray" | "space" | "probes" | "log"} lock`;

export interface Field {
  readonly width: Width;
  readonly guard: Guard;
  /** More than one makes the field a row. */
  readonly count: number;
}

interface PlacedField extends Field {
  readonly byteOffset: number;
}

export interface RecordLayout {
  readonly BYTES: number;
  readonly FIELDS: Readonly<Record<string, PlacedField>>;
}

function fieldOf(width: Width): (guard: Guard, count?: number) => Field {
  return (guard, count = 1) => ({ width, guard, count });
}

export const u8 = fieldOf("u8");
export const u16 = fieldOf("u16");
export const u32 = fieldOf("u32");
export const f64 = fieldOf("f64");

/** Processors fetch cache lines in pairs, so records that different threads write lie this far apart. */
export const LINE_PAIR = 128;

/**
 * Lays fields out in order, and pads the record to a multiple of `unit`. Each field's name maps to its index in a
 * typed array of its own width that starts where the record does.
 */
export function record<Name extends string>(
  fields: Record<Name, Field>,
  unit = LINE_PAIR,
): Readonly<Record<Name, number>> & RecordLayout {
  const indices: Record<string, number> = {};
  const FIELDS: Record<string, PlacedField> = {};
  let end = 0;
  for (const [name, field] of Object.entries<Field>(fields)) {
    const width = WIDTHS[field.width];
    indices[name] = Math.ceil(end / width);
    FIELDS[name] = { ...field, byteOffset: indices[name] * width };
    end = (indices[name] + field.count) * width;
  }
  const entries = [...Object.entries(indices), ["BYTES", Math.ceil(end / unit) * unit], ["FIELDS", FIELDS]];
  // V8 folds the properties of an object that was made in one piece, and not those of one that was built up.
  return Object.fromEntries(entries) as Record<Name, number> & RecordLayout;
}
