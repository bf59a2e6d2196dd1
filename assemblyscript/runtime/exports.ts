// What the host calls. src/assemblyscript/boundary.ts describes each, and hides them from the program's user.

export {
  clearFilter as __sgen_clearFilter,
  enableBarrier as __sgen_enableBarrier,
  flushRemembered as __sgen_flushRemembered,
} from "./barrier";
export {
  foundAddress as __sgen_foundAddress,
  findMembers as __sgen_findMembers,
  findRoots as __sgen_findRoots,
} from "./visit";

export function __sgen_finalize(ptr: usize): void {
  if (isDefined(__finalize)) __finalize(ptr);
}

export function __sgen_stackPointer(): usize {
  return __stack_pointer;
}

export function __sgen_unwind(stackPointer: usize): void {
  __stack_pointer = stackPointer;
}
