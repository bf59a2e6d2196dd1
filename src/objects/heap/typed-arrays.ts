// Bulk access to typed arrays in the heap.

import type { Mutator, Ref } from "../../index.js";
import { TYPED_ARRAYS } from "./numeric.js";
import type { Numeric, Scalars } from "./numeric.js";
import type { Space } from "./space.js";

export function numericOf(m: Mutator, ref: Ref): Numeric {
  return TYPED_ARRAYS.get(m.typeOf(ref).name) as Numeric;
}

function bytesOf({ buffer, byteOffset, byteLength }: Scalars): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}

export function createTypedArray({ m, typedArrays }: Space, className: string, source: Scalars): Ref {
  const ref = m.allocArray(typedArrays[className], source.length);
  if (source.length > 0) m.writeBytes(ref, 0, bytesOf(source));
  return ref;
}

// Another thread may be at work on the array, and a copy of bytes could tear its elements.

export function readScalars(m: Mutator, ref: Ref, start = 0, length = m.length(ref)): Scalars {
  const numeric = numericOf(m, ref);
  const copy = new numeric.array(length);
  const read = numeric.reader(m);
  if (numeric.size === 1) m.readBytes(ref, start, bytesOf(copy));
  else for (let i = 0; i < length; i++) copy[i] = read(ref, (start + i) * numeric.size);
  return copy;
}

export function writeScalars(m: Mutator, ref: Ref, start: number, source: Scalars): void {
  const numeric = numericOf(m, ref);
  const write = numeric.writer(m);
  if (numeric.size === 1) m.writeBytes(ref, start, bytesOf(source));
  else for (let i = 0; i < source.length; i++) write(ref, (start + i) * numeric.size, source[i]);
}
