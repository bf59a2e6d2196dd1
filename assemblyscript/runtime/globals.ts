// What the compiler and the standard library ask of a runtime.

export { __copyReferences, __new, __renew } from "./allocate";
export { __link } from "./barrier";
export { __collect, __pin, __unpin } from "./lifetime";
export { __alloc, __free, __realloc } from "./unmanaged";
export { __visit } from "./visit";
