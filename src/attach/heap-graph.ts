// Walks a heap, and describes it in batches of plain data, with the names that its clients give. A batch can go to
// another process, so that the heap's own process needs memory for only one.

import type { HeapType, Ref } from "../client/types.js";
import type { HandleKind } from "../protocol/events.js";
import type { Heap } from "../sgen/api/heap.js";
import type { Namer, RootKind } from "../sgen/api/inspection.js";

/** The words of an object's record, which the records of its references follow. */
export const OBJECT_WORDS = 5;
export const REFERENCE_WORDS = 3;
const BATCH_WORDS = 1 << 18;
const MAX_NAME_LENGTH = 1024;

/** A label is 0 for none, or one of these kinds in its low two bits, below an element's index or a place in `names`. */
export const Label = { index: 1, name: 2, text: 3 } as const;
export const LABEL_BITS = 2;
export const LABEL_MASK = 3;

/** What names an object and its slots, for a live type or a logged one. */
export type TypeShape = Pick<
  HeapType,
  "name" | "namespace" | "size" | "elementSize" | "elementRefs" | "fields" | "fieldNames"
>;

type Name = string | number | { text: string } | undefined;

export interface GraphRoot {
  readonly kind: RootKind | "finalizer-queue" | "handle";
  readonly target: number;
  readonly thread?: number;
  readonly handleKind?: HandleKind;
  readonly name?: string;
}

export interface GraphBatch {
  readonly types: Map<number, TypeShape>;
  readonly roots: GraphRoot[];
  readonly ephemerons: { table: number; key: number; value: number }[];
  /** For each object its address, type, size, label and reference count; then each one's target, offset and label. */
  readonly words: Uint32Array;
  readonly names: string[];
}

/** The world is stopped until this returns. */
export function walkGraph(heap: Heap, emit: (batch: GraphBatch) => void): void {
  const namers = [...heap.namers, stringNamer(heap)];
  let batch = new BatchBuilder();
  const flush = (): void => {
    emit(batch.finish());
    batch = new BatchBuilder();
  };
  heap.walk({
    root: (target, kind, thread) => batch.roots.push({ kind, target, thread }),
    finalizerQueue: (target) => batch.roots.push({ kind: "finalizer-queue", target }),
    handle: (_, handleKind, target, name) => batch.roots.push({ kind: "handle", target, handleKind, name }),
    ephemeron: (table, key, value) => batch.ephemerons.push({ table, key, value }),
    object(ref, type, size, references, offsets) {
      batch.noteType(type);
      const { words } = batch.reserve(OBJECT_WORDS + REFERENCE_WORDS * references.length);
      words[batch.length++] = ref;
      words[batch.length++] = type.id;
      words[batch.length++] = size;
      words[batch.length++] = batch.label(nameOf(namers, ref, type));
      words[batch.length++] = references.length;
      for (let i = 0; i < references.length; i++) {
        words[batch.length++] = references[i];
        words[batch.length++] = offsets[i];
        words[batch.length++] = offsets[i] < 0 ? 0 : batch.label(nameOf(namers, ref, type, offsets[i]));
      }
      if (batch.length >= BATCH_WORDS) flush();
    },
  });
  flush();
}

class BatchBuilder {
  readonly roots: GraphBatch["roots"] = [];
  readonly ephemerons: GraphBatch["ephemerons"] = [];
  words = new Uint32Array(BATCH_WORDS);
  length = 0;
  private readonly types: GraphBatch["types"] = new Map();
  private readonly names = new Map<string, number>();

  /** Makes room for the last object of a batch, which may be of any size. */
  reserve(count: number): this {
    if (this.length + count <= this.words.length) return this;
    const larger = new Uint32Array(this.length + count);
    larger.set(this.words);
    this.words = larger;
    return this;
  }

  noteType({ id, name, namespace, size, elementSize, elementRefs, fields, fieldNames }: HeapType): void {
    if (!this.types.has(id))
      this.types.set(id, { name, namespace, size, elementSize, elementRefs, fields, fieldNames });
  }

  label(name: Name): number {
    if (name === undefined) return 0;
    if (typeof name === "number") return (name << LABEL_BITS) | Label.index;
    const text = String(typeof name === "string" ? name : name.text).slice(0, MAX_NAME_LENGTH);
    const place = this.names.get(text) ?? this.names.set(text, this.names.size).size - 1;
    return (place << LABEL_BITS) | (typeof name === "string" ? Label.name : Label.text);
  }

  finish(): GraphBatch {
    const { types, roots, ephemerons } = this;
    return {
      types,
      roots,
      ephemerons,
      words: this.words.subarray(0, this.length),
      names: [...this.names.keys()],
    };
  }
}

/**
 * Returns the first name that a namer gives to an object, or with `offset` to one of its slots. Another thread may have
 * stopped in the middle of changing the object, so a namer that throws counts as having no name for it.
 */
function nameOf(namers: readonly Namer[], ref: Ref, type: HeapType, offset?: number): Name {
  for (const namer of namers) {
    try {
      const name = offset === undefined ? namer.node?.(ref, type) : namer.edge?.(ref, type, offset);
      if (name !== undefined && name !== null) return name;
    } catch {
      continue;
    }
  }
  return undefined;
}

/** Gives the objects of `defineStringType` their contents. `readString` refuses any other type, and is tried once. */
function stringNamer({ mutator }: Heap): Namer {
  const isString = new Map<HeapType, boolean>();
  return {
    node(ref, type) {
      if (type.elementSize !== 2 || isString.get(type) === false) return undefined;
      isString.set(type, false);
      const text = mutator.readString(ref);
      isString.set(type, true);
      return { text };
    },
  };
}
