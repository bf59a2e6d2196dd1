declare const brand: unique symbol;
/** A number that the type checker keeps apart from other kinds of number. */
export type Branded<Name extends string> = number & { readonly [brand]: Name };

/** The address of an object's payload. 0 is null; a value with any of its low three bits set is an immediate. */
export type Ref = Branded<"Ref"> | 0;

/** What a dead entry's key becomes in an ephemeron table. It is an immediate. */
export const TOMBSTONE = 0xffffffff as Ref;

interface CommonDefinition {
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
}

export interface TypeDefinition extends CommonDefinition {
  /** Payload bytes. */
  size: number;
  /** Byte offsets of the reference slots. */
  refs?: readonly number[];
}

export interface ArrayTypeDefinition extends CommonDefinition {
  elementSize: number;
  /** Byte offsets of the reference slots within one element. */
  refs?: readonly number[];
  /** Fixed fields before the elements: element `i` starts at `prefix.size + i * elementSize`. */
  prefix?: { size: number; refs?: readonly number[] };
  /** The number of dimensions, for `allocGrid`. */
  rank?: number;
  /** Each element is a key slot and a value slot; the value is kept alive only while the key is. */
  ephemerons?: boolean;
  /** The name of a function in `Client.size`, for a payload that is not proportional to the length. */
  sizeOf?: string;
}

/** A string type is an array of UTF-16 code units with a zero after the last. */
export type StringTypeDefinition = Pick<CommonDefinition, "name" | "namespace">;

export type DescriptorKind =
  | "run-length"
  | "bitmap"
  | "small-pointer-free"
  | "complex"
  | "vector"
  | "complex-array"
  | "complex-pointer-free";

/** A defined type, as one thread sees it. Other threads get theirs from `findType` or by defining it too. */
export interface HeapType {
  /** The same on every thread, and in the log. Ids count up from 1. */
  readonly id: number;
  readonly name: string;
  readonly namespace: string;
  readonly descriptor: DescriptorKind;
  /** Payload bytes of a fixed-size type, or of an array's prefix. */
  readonly size: number;
  /** Reference slots of a fixed-size type, or of an array's prefix. */
  readonly refs: readonly number[];
  /** 0 for a fixed-size type. */
  readonly elementSize: number;
  readonly elementRefs: readonly number[];
}
