// sgen-gc/c: runs a C program that uses gc.h or sgen.h.

import { PREFIX_SIZE } from "../abi/compiled.js";
import { publicExports, unwinding } from "../compiled/exports.js";
import type { Call } from "../compiled/exports.js";
import { TRACE_ROOTS, checkHeapOptions, withNewHeap } from "../compiled/heap.js";
import type { Instance, ModuleHeapOptions } from "../compiled/heap.js";
import { pointerOf } from "../compiled/layout.js";
import { HOST_MODULE, compile, gatherImports, link, readManifest } from "../compiled/module.js";
import { SgenError } from "../index.js";
import type { Heap, HeapOptions, HeapType, TraceVisitor } from "../index.js";
import { orNull } from "./full-heap.js";
import { GcHost } from "./gc-host.js";
import type { ModuleExports } from "./gc-host.js";
import { MANIFEST_FORMAT } from "./manifest.js";
import type { Manifest } from "./manifest.js";
import { insideHeap, sgenImports } from "./sgen-host.js";

export type { Instance, ModuleHeapOptions };

const NOT_SPILLED = "was not built by sgen-cc, whose pointer spilling keeps alive what only Wasm locals hold";

/** Instantiates a module that `sgen-cc` built. It is not started: WASI's `start` or `initialize` takes the result. */
export async function instantiate<Exports = Record<string, unknown>>(
  bytes: ArrayBuffer | ArrayBufferView | WebAssembly.Module,
  imports?: Readonly<Record<string, object>>,
  heapOptions?: ModuleHeapOptions,
): Promise<Instance<Exports>> {
  const module = await compile(bytes);
  const manifest = readManifest<Manifest>(module, MANIFEST_FORMAT, NOT_SPILLED);
  let gc: GcHost | undefined;
  const options = optionsFor(manifest, heapOptions ?? {}, (visitor) => gc?.traceRoots(visitor));

  return withNewHeap(options, async (heap) => {
    if (manifest.conservative && heap.traits.generational) {
      const problem = "gc.h has no write barrier and its blocks cannot move, so minor must be none";
      throw new SgenError("BAD_OPTION", `${problem}. Check the options, params and SGEN_GC_PARAMS`);
    }
    if (manifest.conservative) gc = new GcHost(heap, manifest.dataEnd);
    // A program that holds precise pointers does not expect malloc to collect.
    const allocateArena = arenaAllocator(heap, (allocate) =>
      gc ? gc.tryAllocating(allocate, !manifest.precise && gc.mayCollect) : orNull(heap, false, allocate),
    );
    const host = { ...gc?.imports(), ...sgenImports(heap), allocateArena };
    const defaults = { env: { memory: heap.memory.wasm }, [HOST_MODULE]: host };
    const all = await link(module, gatherImports(module, imports ?? {}, defaults));
    const runtime = all as unknown as ModuleExports;
    gc?.attach(runtime);

    const inside = manifest.precise ? insideHeap(heap) : (call: Call) => call;
    const exports = publicExports(all, (call) => unwinding(inside(call), runtime));
    exports.memory = heap.memory.wasm;
    return { exports: Object.freeze(exports) as Exports, heap };
  });
}

function optionsFor(
  { reserve, shared, conservative }: Manifest,
  options: ModuleHeapOptions,
  traceRoots: (visitor: TraceVisitor) => void,
): HeapOptions {
  checkHeapOptions(options);
  const common = { ...options, reserve, sharedMemory: shared };
  if (!conservative) return common;
  const trace = {
    ...options.client?.trace,
    [TRACE_ROOTS]: (_: number, visitor: TraceVisitor) => traceRoots(visitor),
  };
  // No worker can load this client.
  return { ...common, minor: options.minor ?? "none", client: { ...options.client, url: undefined, trace } };
}

/** Serves c/runtime/sbrk.c. */
function arenaAllocator(heap: Heap, tryAllocating: (allocate: () => number) => number): Call {
  const m = heap.mutator;
  let type: HeapType | undefined;
  return (size) =>
    tryAllocating(() => {
      type ??= heap.defineArrayType({ name: "(malloc)", prefix: { size: PREFIX_SIZE }, elementSize: 1 });
      const arena = m.allocPinned(type, size >>> 0);
      m.createHandle(arena);
      return pointerOf(arena);
    });
}
