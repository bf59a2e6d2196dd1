// sgen-gc/assemblyscript: runs an AssemblyScript program on this collector.

import type { Instance, ModuleHeapOptions } from "../compiled/heap.js";
import { load } from "./load.js";

export type { Instance, ModuleHeapOptions };

/** Instantiates a module that was compiled with this package's `asconfig.json`, and runs its top-level code. */
export async function instantiate<Exports = Record<string, unknown>>(
  bytes: ArrayBuffer | ArrayBufferView | WebAssembly.Module,
  imports?: Readonly<Record<string, object>>,
  heapOptions?: ModuleHeapOptions,
): Promise<Instance<Exports>> {
  const { exports, heap, start } = await load(bytes, imports ?? {}, heapOptions ?? {});
  try {
    start();
  } catch (error) {
    heap.close();
    throw error;
  }
  return { exports: exports as Exports, heap };
}
