// Struct types. Their fields are written down in the heap, so a thread can read a struct that it never declared.

import { SgenError } from "../../index.js";
import type { HeapType } from "../../index.js";
import { schemaFor } from "../schema.js";
import type { Schema } from "../schema.js";
import { STRUCT_NAMESPACE } from "./layout.js";
import type { Maps } from "./maps.js";
import type { Primitives } from "./primitives.js";
import type { Space } from "./space.js";
import type { Located } from "./words.js";

export class Schemas {
  private readonly types = new Map<Schema, HeapType>();
  private readonly byTypeId = new Map<number, Schema>();

  constructor(
    private readonly space: Space,
    private readonly primitives: Primitives,
    private readonly maps: Maps,
    private readonly declared: Located,
  ) {}

  /** May allocate. */
  typeFor(schema: Schema): HeapType {
    return this.types.get(schema) ?? this.declare(schema);
  }

  schemaOf(type: HeapType): Schema {
    const known = this.byTypeId.get(type.id);
    return known ?? this.pair(schemaFor(type.name, JSON.parse(this.signatureOf(type.name))), type);
  }

  private pair(schema: Schema, type: HeapType): Schema {
    for (const { name, offset } of type.fields ?? []) schema.field(name).offset = offset;
    this.types.set(schema, type);
    this.byTypeId.set(type.id, schema);
    return schema;
  }

  private signatureOf(name: string): string {
    return this.primitives.text(this.maps.get(this.declared.ref, name));
  }

  private declare(schema: Schema): HeapType {
    const { space } = this;
    const { name, signature } = schema;
    space.m.run(() => {
      const word = space.root(this.primitives.encode(signature));
      this.maps.compareAndSet(this.declared, name, undefined, word);
    });
    const existing = this.signatureOf(name);
    if (existing !== signature) {
      const problem = `This heap already has a struct ${JSON.stringify(name)} with other fields: ${existing}`;
      throw new SgenError("TYPE_CONFLICT", problem);
    }
    const kinds = Object.entries(schema.declared).map(
      ([field, kind]) => [field, kind === "string" ? "ref" : kind] as const,
    );
    const type = space.heap.defineType({
      name,
      namespace: STRUCT_NAMESPACE,
      fields: Object.fromEntries(kinds),
    });
    this.pair(schema, type);
    return type;
  }
}
