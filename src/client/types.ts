import type { Field, Fields } from "./fields.js";

declare const brand: unique symbol;
declare const typeName: unique symbol;
/** A number that the type checker keeps apart from other kinds of number. */
export type Branded<Name extends string> = number & { readonly [brand]: Name };

/** Tells the type checker the `name` of the type that a Ref, a root or a handle refers to. */
export interface RefersTo<Name extends string> {
  readonly [typeName]: Name;
}

/** The address of an object's payload. 0 is null; a value with any of its low three bits set is an immediate. */
export type Ref<Name extends string = string> = (Branded<"Ref"> & RefersTo<Name>) | 0;

/** What a dead entry's key becomes in an ephemeron table. It is an immediate. */
export const TOMBSTONE = 0xffffffff as Ref;

/** Where the references are, as byte offsets. */
export interface Slots {
  refs?: readonly number[];
  /** Slots in the encoding that the heap's `values` option gives. */
  values?: readonly number[];
  /** Slots that do not keep their targets alive, and that become 0 when those die. */
  weak?: readonly number[];
}

/** Fixed fields before an array's elements: element `i` starts at `size + i * elementSize`. */
export interface Prefix extends Slots {
  size: number;
}

/**
 * How a VM encodes its values.
 *
 * - `nan-box`: 64 bits. If the high word, masked with `mask`, is `tag`, then the low word is a Ref.
 * - `tagged`: 32 bits. If the low three bits are one of `pointerTags`, then the rest is a Ref.
 */
export type ValueEncoding =
  { kind: "nan-box"; mask: number; tag: number } | { kind: "tagged"; pointerTags: readonly number[] };

interface CommonDefinition extends Slots {
  name: string;
  namespace?: string;
  /** Runs once for each dead instance: a function, or the name of one in `Client.finalize`. */
  finalize?: ((ref: Ref) => void) | string;
  /** The finalizer runs after all ordinary ones. */
  critical?: boolean;
  /** Each slot may hold any word, and keeps what it points at or into. Only for a heap where nothing moves. */
  conservative?: boolean;
  /** The name of a function in `Client.trace`, for a layout that `refs` cannot describe. */
  trace?: string;
  /** The name of a function in `Client.afterCopy`. */
  afterCopy?: string;
  /** Names for errors and snapshots, by offset. In an array they are of the prefix, and of the first element. */
  fieldNames?: Readonly<Record<number, string>>;
}

export interface TypeDefinition extends CommonDefinition {
  /** Payload bytes. */
  size: number;
}

/** Its `refs`, `values` and `weak` are offsets within one element. */
export interface ArrayTypeDefinition extends CommonDefinition {
  elementSize: number;
  prefix?: Prefix;
  /** The number of dimensions, for `allocGrid`. */
  rank?: number;
  /** Each element is a key slot and a value slot; the value is kept alive only while the key is. With `"values"`, both are encoded. */
  ephemerons?: boolean | "values";
  /** The name of a function in `Client.size`, for a payload that is not proportional to the length. */
  sizeOf?: string;
}

/** A string type is an array of UTF-16 code units with a zero after the last. */
export type StringTypeDefinition = Pick<ArrayTypeDefinition, "name" | "namespace" | "prefix" | "fieldNames">;

/** A fixed-size type whose fields have names and kinds. The heap gives them their offsets. */
export interface FieldsDefinition<Name extends string = string, Own extends Fields = Fields> extends Pick<
  CommonDefinition,
  "namespace" | "critical" | "afterCopy"
> {
  name: Name;
  fields: Own;
  /** Runs once for each dead instance: a function, or the name of one in `Client.finalize`. */
  finalize?: ((ref: Ref<Name>) => void) | string;
}

/** An array type whose elements have named fields. Its own `fields` come before the elements. */
export interface ElementsDefinition<
  Name extends string = string,
  Own extends Fields = Fields,
  Elements extends Fields = Fields,
> extends Omit<FieldsDefinition<Name>, "fields"> {
  fields?: Own;
  elements: Elements;
  /** The number of dimensions, for `allocGrid`. */
  rank?: number;
  /** `elements` is a key and then a value, which is kept alive only while the key is. */
  ephemerons?: boolean;
}

/** A string type with named fields before its code units. */
export type StringFieldsDefinition<Name extends string = string, Own extends Fields = Fields> = Pick<
  FieldsDefinition<Name, Own>,
  "name" | "namespace" | "fields"
>;

export type DescriptorKind =
  | "run-length"
  | "bitmap"
  | "small-pointer-free"
  | "complex"
  | "vector"
  | "complex-array"
  | "complex-pointer-free";

/** A defined type, as one thread sees it. Other threads get theirs from `findType` or by defining it too. */
export interface HeapType<Name extends string = string> {
  /** The same on every thread, and in the log. Ids count up from 1. */
  readonly id: number;
  readonly name: Name;
  readonly namespace: string;
  readonly descriptor: DescriptorKind;
  /** Payload bytes of a fixed-size type, or of an array's prefix. */
  readonly size: number;
  /** Reference slots of a fixed-size type, or of an array's prefix. */
  readonly refs: readonly number[];
  /** 0 for a fixed-size type. */
  readonly elementSize: number;
  readonly elementRefs: readonly number[];
  /** What compiled code allocates with: the vtable's address, which is the type word, and a fixed-size object's bytes. */
  readonly address: number;
  /** It is above any allocation buffer's size if the type has to take the slow path. */
  readonly inlineSize: number;
  /** The fields of a type that was declared by them, and the `fieldNames` of one that was declared by offsets. */
  readonly fields?: readonly Field[];
  readonly fieldNames?: Readonly<Record<number, string>>;
  /** The name of the field at this payload offset, such as `next` or `[3].key`, if the type has names. */
  fieldAt(offset: number): string | undefined;
}
