// A struct's fields, and the class of its instances outside the heap.

import { SgenError } from "../index.js";
import { badArgument, describe } from "./errors.js";
import type { Instance } from "./heap/builder.js";
import { NUMERICS } from "./heap/numeric.js";
import type { Numeric } from "./heap/numeric.js";

export type FieldKind = keyof typeof NUMERICS | "string" | "ref";

export interface Field {
  readonly name: string;
  /** It is undefined for a field that holds a word. */
  readonly numeric: Numeric | undefined;
  /** What `typeof` must say of its values. */
  readonly typeName: string | undefined;
  /** It is set when a heap first has the struct's type, and is the same in every heap. */
  offset: number;
}

/** The kind `"self"` is a `"ref"` whose type is the struct's own. */
export type StructFields = Readonly<Record<string, FieldKind | "self">>;

const KINDS: readonly string[] = [...Object.keys(NUMERICS), "string", "ref", "self"];
const RESERVED = [...Object.getOwnPropertyNames(Object.prototype), "toJSON"];
const ZEROS: Record<string, unknown> = { number: 0, bigint: 0n, string: "" };

const bySignature = new Map<string, Schema>();
const byPrototype = new Map<unknown, Schema>();

export class Schema {
  readonly signature: string;
  /** They are in the order of the declaration. */
  readonly fields: readonly Field[];
  readonly Class: new (values?: Instance) => Instance;
  private readonly byName: ReadonlyMap<unknown, Field>;

  constructor(
    readonly name: string,
    readonly declared: Readonly<Record<string, FieldKind>>,
  ) {
    this.signature = JSON.stringify(declared);
    this.fields = Object.entries(declared).map(([name, kind]) => {
      const numeric = kind === "string" || kind === "ref" ? undefined : NUMERICS[kind];
      return { name, numeric, typeName: kind === "string" ? kind : numeric?.typeName, offset: 0 };
    });
    this.byName = new Map(this.fields.map((field) => [field.name, field]));
    this.Class = classFor(this);
  }

  find(name: unknown): Field | undefined {
    return this.byName.get(name);
  }

  field(name: unknown): Field {
    const field = this.find(name);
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
export function schemaFor(name: string, declared: StructFields): Schema {
  checkDeclaration(name, declared);
  const fields = Object.fromEntries(
    Object.entries(declared).map(([field, kind]) => [field, kind === "self" ? "ref" : kind]),
  );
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
