// sgen-gc/assemblyscript: runs an AssemblyScript program on this collector.

import { SgenError, createHeap } from "../index.js";
import type { Heap, HeapOptions } from "../index.js";
import type { RuntimeExports } from "./boundary.js";
import { programExports, unwinding } from "./exports.js";
import { createHost } from "./host.js";
import { gatherImports, standardImports } from "./imports.js";
import { readManifest } from "./manifest.js";
import type { Manifest } from "./manifest.js";
import { Tracer } from "./tracer.js";

export interface Instance<Exports = Record<string, unknown>> {
  /** The program's exports, with `memory`, `__new`, `__pin`, `__unpin` and `__collect`. */
  readonly exports: Exports;
  /** The program's own heap. Close it when done. */
  readonly heap: Heap;
}

/** Instantiates a module that was compiled with this package's `asconfig.json`, and runs its top-level code. */
export async function instantiate<Exports = Record<string, unknown>>(
  bytes: ArrayBuffer | ArrayBufferView | WebAssembly.Module,
  imports?: Readonly<Record<string, object>>,
  heapOptions?: Omit<HeapOptions, "reserve">,
): Promise<Instance<Exports>> {
  const module = await compile(bytes);
  const manifest = readManifest(module);
  const tracer = new Tracer(manifest);
  const heap = createModuleHeap(manifest, tracer, heapOptions ?? {});
  try {
    const host = createHost(heap, manifest, tracer, (pointer) => finalize(pointer));
    const env = standardImports(heap.memory, manifest);
    const instance = await link(
      module,
      gatherImports(module, (imports ?? {}) as WebAssembly.Imports, host, env),
    );
    const runtime = instance.exports as unknown as RuntimeExports;
    const finalize = unwinding(runtime.__sgen_finalize, runtime);
    tracer.attach(heap, runtime);
    runtime.__sgen_start?.();
    return { exports: programExports(instance.exports, runtime) as Exports, heap };
  } catch (error) {
    heap.close();
    throw error;
  }
}

async function compile(bytes: unknown): Promise<WebAssembly.Module> {
  if (bytes instanceof WebAssembly.Module) return bytes;
  try {
    return await WebAssembly.compile(bytes as BufferSource);
  } catch (cause) {
    const message = `instantiate needs the bytes of a .wasm file, or a WebAssembly.Module (${String(cause)})`;
    throw new SgenError("BAD_MODULE", message, { cause });
  }
}

async function link(module: WebAssembly.Module, imports: WebAssembly.Imports): Promise<WebAssembly.Instance> {
  try {
    return await WebAssembly.instantiate(module, imports);
  } catch (cause) {
    if (!(cause instanceof WebAssembly.LinkError)) throw cause;
    const advice = "If it is the memory, compile without --initialMemory and --maximumMemory";
    throw new SgenError("BAD_ARGUMENT", `An import does not fit the module (${cause.message}). ${advice}`, {
      cause,
    });
  }
}

function createModuleHeap(manifest: Manifest, tracer: Tracer, options: HeapOptions): Heap {
  if (typeof options !== "object") throw new SgenError("BAD_OPTION", "The heap options must be an object");
  if (options.reserve !== undefined) {
    throw new SgenError("BAD_OPTION", "Leave out reserve: it follows from the module's own data");
  }
  const heap = createHeap({
    ...options,
    minor: options.minor ?? "none",
    reserve: manifest.reserve,
    client: tracer.extend(options.client),
  });
  if (!heap.traits.moving) return heap;
  heap.close();
  throw new SgenError(
    "BAD_OPTION",
    "AssemblyScript objects cannot move, so minor must be none or sticky. Check the options, params and SGEN_GC_PARAMS",
  );
}
