// Names the objects of this layer for heap snapshots, so that a path reads as JavaScript: `app.auditTrail[998].note`.

import type { HeapType, Namer, Ref } from "../index.js";
import { decodeUnits } from "../platform/text.js";
import {
  CONTENT,
  ELEMENTS_FIRST,
  ELEMENTS_START,
  ENTRY_KEY,
  ENTRY_SIZE,
  ENTRY_VALUE,
  ITEM_VALUE,
  OBJECT_VALUES,
  ROOT_SCHEMAS,
  ROOT_SHAPES,
  SLOT,
  STRUCT_NAMESPACE,
  TABLE_ENTRIES,
} from "./heap/layout.js";
import type { Model } from "./heap/model.js";
import { isPrimitiveKind } from "./heap/primitives.js";
import { entryAt } from "./heap/tables.js";
import { immediateValue, isReference } from "./heap/words.js";

/** The name of an edge to storage that belongs to its holder, such as a map's table. Paths leave such a step out. */
const INTERNAL = "";
const MAX_TEXT_LENGTH = 1024;
const ROOT_PARTS: Record<number, string> = { [ROOT_SCHEMAS]: "(structs)", [ROOT_SHAPES]: "(shapes)" };

/** It runs while the world is stopped, so it neither allocates nor takes a lock. */
export class ObjectNamer implements Namer {
  constructor(private readonly model: Model) {}

  node(ref: Ref, type: HeapType): { text: string } | undefined {
    const { heap, m, types } = this.model;
    if (type.id !== types.latin1.id) return undefined;
    return { text: decodeUnits(heap.memory.u8, ref, Math.min(m.length(ref), MAX_TEXT_LENGTH)) };
  }

  edge(ref: Ref, type: HeapType, offset: number): string | number | undefined {
    const { model } = this;
    if (type.namespace !== model.types.root.namespace && type.namespace !== STRUCT_NAMESPACE)
      return undefined;
    switch (model.kindOf(ref)) {
      case "object":
        if (offset === CONTENT) return INTERNAL;
        return model.records.shapeOf(ref)?.keys[(offset - OBJECT_VALUES) / SLOT] || undefined;
      case "struct":
        return model.schemas.schemaOf(type).fields.find((field) => field.offset === offset)?.name;
      case "elements":
        return Math.max((offset - ELEMENTS_FIRST) / SLOT - model.m.getI32(ref, ELEMENTS_START), 0);
      case "table":
        return offset < TABLE_ENTRIES ? INTERNAL : this.entry(ref, offset);
      case "cache":
        return offset === CONTENT ? INTERNAL : "(eviction order)";
      case "item":
        return offset === ITEM_VALUE ? INTERNAL : "(eviction order)";
      case "root":
        return ROOT_PARTS[offset] ?? INTERNAL;
      case "slots":
        return undefined;
      default:
        return INTERNAL;
    }
  }

  /** A value is named by its key. A key that is an object, or is all that its entry holds, is named by its position. */
  private entry(table: Ref, offset: number): string | number {
    const { model } = this;
    const index = Math.floor((offset - TABLE_ENTRIES) / ENTRY_SIZE);
    const [key, value] = [ENTRY_KEY, ENTRY_VALUE].map((part) => model.m.getRef(table, entryAt(index) + part));
    const kind = isReference(key) ? model.kindOf(key) : undefined;
    if (!isReference(value) || (kind && !isPrimitiveKind(kind))) return index;
    if (offset === entryAt(index) + ENTRY_KEY) return INTERNAL;
    const name = kind ? model.primitives.decode(key, kind) : immediateValue(key);
    return typeof name === "number" && !kind && name >= 0 ? name : String(name) || index;
  }
}
