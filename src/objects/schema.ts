// A struct's fields, where each lies, and the class of its instances outside the heap.

import { SgenError } from "../index.js";
import { badArgument, describe } from "./errors.js";
import { SLOT } from "./heap/layout.js";
import { NUMERICS } from "./heap/numeric.js";
import type { Numeric } from "./heap/numeric.js";

type FieldKind =
  "i8" | "u8" | "i16" | "u16" | "i32" | "u32" | "f32" | "f64" | "i64" | "u64" | "string" | "ref";
export type StructFields = Readonly<Record<string, FieldKind>>;
export type Instance = Record<string, unknown>;

export interface Field {
  readonly name: string;
  /** Undefined for a field that holds a word. */
  readonly numeric: Numeric | undefined;
  /** What `typeof` must say of its values. */
  readonly typeName: string | undefined;
  readonly offset: number;
}

const KINDS: readonly string[] = [...Object.keys(NUMERICS), "string", "ref"];
const RESERVED = [...Object.getOwnPropertyNames(Object.prototype), "toJSON"];
const ZEROS: Record<string, unknown> = { number: 0, bigint: 0n, string: "" };

const bySignature = new Map<string, Schema>();
const byPrototype = new Map<unknown, Schema>();

export class Schema {
  readonly signature: string;
  /** In the order of the declaration. */
  readonly fields: readonly Field[];
  readonly size: number;
  readonly refs: readonly number[];
  readonly Class: new (values?: Instance) => Instance;
  private readonly byName: ReadonlyMap<unknown, Field>;

  constructor(
    readonly name: string,
    declared: StructFields,
  ) {
    this.signature = JSON.stringify(declared);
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
    this.size = size;
    this.fields = fields;
    this.refs = fields.filter((field) => !field.numeric).map((field) => field.offset);
    this.byName = new Map(fields.map((field) => [field.name, field]));
    this.Class = classFor(this);
  }

  field(name: unknown): Field {
    const field = this.byName.get(name);
    if (field) return field;
    const known = this.fields.map((each) => each.name).join(", ");
    throw new SgenError("BAD_VALUE", `${this.name} has no field ${describe(name)}; its fields are ${known}`);
  }

  check(field: Field, value: unknown): void {
    if (fits(field, value)) return;
    throw new SgenError(
      "BAD_VALUE",
      `${this.name}.${field.name} takes a ${field.typeName}, not ${describe(value)}`,
    );
  }
}

export function fits({ typeName }: Field, value: unknown): boolean {
  return typeName === undefined || typeof value === typeName;
}

function widthOf({ numeric }: Field): number {
  return numeric?.size ?? SLOT;
}

function classFor(schema: Schema): Schema["Class"] {
  function Struct(this: Instance | undefined, values: Instance = {}): void {
    if (!this || !new.target) throw new SgenError("BAD_ARGUMENT", `Call ${schema.name} with new`);
    if (typeof values !== "object" || values === null)
      throw badArgument(`the fields of a ${schema.name}`, values);
    for (const name of Object.keys(values)) schema.field(name);
    for (const field of schema.fields) {
      const given = values[field.name];
      const value = given === undefined && field.typeName ? ZEROS[field.typeName] : given;
      schema.check(field, value);
      this[field.name] = value;
    }
    Object.seal(this);
  }
  return Object.defineProperty(Struct, "name", { value: schema.name }) as unknown as Schema["Class"];
}

function checkDeclaration(name: string, fields: StructFields): void {
  if (typeof name !== "string" || name === "") throw badArgument("a name for the struct", name);
  if (typeof fields !== "object" || fields === null || Array.isArray(fields))
    throw badArgument(`the fields of ${name}`, fields);
  for (const [field, kind] of Object.entries(fields)) {
    const subject = `Struct ${describe(name)}: the field ${describe(field)}`;
    if (RESERVED.includes(field)) throw new SgenError("BAD_LAYOUT", `${subject} has a reserved name`);
    if (!KINDS.includes(kind)) {
      throw new SgenError(
        "BAD_LAYOUT",
        `${subject} is ${describe(kind)}, which is none of ${KINDS.join(", ")}`,
      );
    }
  }
}

/** The same declaration always gives the same schema, so `instanceof` holds for what is read from a heap. */
export function schemaFor(name: string, fields: StructFields): Schema {
  checkDeclaration(name, fields);
  const signature = JSON.stringify([name, fields]);
  let schema = bySignature.get(signature);
  if (!schema) {
    schema = new Schema(name, fields);
    bySignature.set(signature, schema);
    byPrototype.set(schema.Class.prototype, schema);
  }
  return schema;
}

export function schemaOfPrototype(prototype: unknown): Schema | undefined {
  return byPrototype.get(prototype);
}
