// Gives a module a heap and a host, and links it. The JavaScript that `--bindings` generates calls this too.

import { publicExports, unwinding } from "../compiled/exports.js";
import type { Call } from "../compiled/exports.js";
import { TRACE_ROOTS, checkHeapOptions, withNewHeap } from "../compiled/heap.js";
import type { Instance, ModuleHeapOptions } from "../compiled/heap.js";
import { pointerOf } from "../compiled/layout.js";
import { HOST_MODULE, compile, gatherImports, link, readManifest } from "../compiled/module.js";
import type { Imports, ModuleSource } from "../compiled/module.js";
import { SgenError } from "../index.js";
import type { Client } from "../index.js";
import type { RuntimeExports } from "./boundary.js";
import { TRACE_OBJECT } from "./class-types.js";
import { Host } from "./host.js";
import { namingStackOverflow, standardImports } from "./imports.js";
import type { Abort } from "./imports.js";
import { MANIFEST_FORMAT } from "./manifest.js";
import type { Manifest } from "./manifest.js";

export interface Loaded extends Instance {
  /** Runs the program's top-level code, unless the build named a start function of its own. */
  start(): void;
}

export async function load(
  source: ModuleSource,
  imports: Imports,
  options: ModuleHeapOptions,
): Promise<Loaded> {
  const module = await compile(source);
  const manifest = readManifest<Manifest>(module, MANIFEST_FORMAT, "was not compiled for sgen-gc");
  checkHeapOptions(options);
  let host: Host | undefined;
  const minor = options.minor ?? "none";
  const client = extendClient(options.client ?? {}, minor === "sticky", () => host);
  const { reserve, shared: sharedMemory } = manifest;

  return withNewHeap({ ...options, minor, reserve, sharedMemory, client }, async (heap) => {
    // Minors are not safe for every program, so a setting that may be meant for other heaps cannot turn them on.
    if (heap.traits.moving || heap.traits.generational !== (minor === "sticky")) {
      const rule = 'AssemblyScript objects cannot move, so the minor option must be "none" or "sticky"';
      throw new SgenError("BAD_OPTION", `${rule}, and params and SGEN_GC_PARAMS must not change it`);
    }
    host = new Host(heap, manifest);
    const defaults = { env: standardImports(heap.memory), [HOST_MODULE]: host.imports() };
    const gathered = gatherImports(module, imports, defaults);
    const { env } = gathered;
    if (typeof env?.abort === "function") env.abort = namingStackOverflow(env.abort as Abort, manifest);
    const all = await link(module, gathered);
    const runtime = all as unknown as RuntimeExports;
    host.attach(runtime);

    const exports = publicExports(all, (call) => unwinding(call, runtime));
    exports.memory = heap.memory.wasm;
    if (exports.__new) exports.__new = checkingClassId(exports.__new as Call, manifest);
    return { exports: Object.freeze(exports), heap, start: () => runtime.__sgen_start?.() };
  });
}

/** The caller's own callbacks, with those that the module needs. No worker can load the result. */
function extendClient(client: Client, hasMinors: boolean, host: () => Host | undefined): Client {
  const roots: Client["roots"] = (visitor) => {
    host()?.prepareForMinor();
    client.roots?.(visitor);
  };
  return {
    ...client,
    url: undefined,
    trace: {
      ...client.trace,
      [TRACE_OBJECT]: (ref, visitor) => host()?.traceMembers(pointerOf(ref), visitor),
      [TRACE_ROOTS]: (_, visitor) => host()?.traceRoots(visitor),
    },
    roots: hasMinors ? roots : client.roots,
  };
}

/** The runtime indexes a table by class id, and trusts the ids that the compiler passes it. */
function checkingClassId(allocate: Call, { classes }: Manifest): Call {
  return (size, id) => {
    if (id >>> 0 < classes.length) return allocate(size, id);
    throw new SgenError("BAD_ARGUMENT", `The module has no class with id ${id >>> 0}`);
  };
}
