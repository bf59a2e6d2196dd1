import { messageOf, SgenError } from "../platform/errors.js";

/** A Wasm module that imports a shared memory. */
export interface KernelCode {
  readonly bytes: Uint8Array<ArrayBuffer>;
  /** The byte that says whether that memory is shared. */
  readonly memoryFlagsAt: number;
}

const UNSHARED_WITH_MAXIMUM = 1;

const compiled = {
  shared: new Map<KernelCode, WebAssembly.Module>(),
  unshared: new Map<KernelCode, WebAssembly.Module>(),
};

/** Compiles a kernel once for each thread and kind of memory. */
export function compileKernel(code: KernelCode, shared: boolean): WebAssembly.Module {
  const modules = shared ? compiled.shared : compiled.unshared;
  let module = modules.get(code);
  if (module) return module;
  try {
    module = new WebAssembly.Module(
      shared ? code.bytes : code.bytes.with(code.memoryFlagsAt, UNSHARED_WITH_MAXIMUM),
    );
  } catch (cause) {
    if (cause instanceof RangeError) throw cause;
    const needs =
      "It needs WebAssembly with threads and SIMD, which --jitless turns off, " +
      "and which a page's Content-Security-Policy has to allow with 'wasm-unsafe-eval'";
    throw new SgenError("UNSUPPORTED", `sgen-gc cannot run here: ${messageOf(cause)}. ${needs}`, { cause });
  }
  modules.set(code, module);
  return module;
}
