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

  schemaOf({ id, name }: HeapType): Schema {
    let schema = this.byTypeId.get(id);
    if (!schema) this.byTypeId.set(id, (schema = schemaFor(name, JSON.parse(this.signatureOf(name)))));
    return schema;
  }

  private signatureOf(name: string): string {
    return this.primitives.text(this.maps.get(this.declared.ref, name));
  }

  private declare(schema: Schema): HeapType {
    const { space } = this;
    const { name, signature, size, refs } = schema;
    space.m.run(() => {
      const word = space.root(this.primitives.encode(signature));
      this.maps.compareAndSet(this.declared, name, undefined, word);
    });
    const existing = this.signatureOf(name);
    if (existing !== signature) {
      const problem = `This heap already has a struct ${JSON.stringify(name)} with other fields: ${existing}`;
      throw new SgenError("TYPE_CONFLICT", problem);
    }
    const type = space.heap.defineType({ name, namespace: STRUCT_NAMESPACE, size, refs });
    this.types.set(schema, type);
    return type;
  }
}
