import { OutOfMemoryError, messageOf } from "../platform/errors.js";
import { MIB, WASM_PAGE_SIZE, type Region } from "./geometry.js";
import kernelBytes from "./kernels.wasm.js";

/** See `kernels.wat`. */
interface Kernels {
  fill(start: number, byte: number, size: number): void;
  copy(to: number, from: number, size: number): void;
  findNonZero(table: number, index: number, end: number): number;
  subtractBits(keep: number, drop: number, size: number, refill: number): number;
}

const MAX_BALLAST = 128 * MIB;

const ballast = new WeakMap<WebAssembly.Memory, ArrayBuffer>();
const modules = new Map<Uint8Array, WebAssembly.Module>();

/** One thread's views of the shared memory. It is made at its full size, since a growable view is slow. */
export class LinearMemory {
  readonly buffer = this.wasm.buffer as unknown as SharedArrayBuffer;
  readonly u8 = new Uint8Array(this.buffer);
  readonly u16 = new Uint16Array(this.buffer);
  readonly i32 = new Int32Array(this.buffer);
  readonly u32 = new Uint32Array(this.buffer);
  readonly f64 = new Float64Array(this.buffer);
  readonly kernels = this.instantiate<Kernels>(kernelBytes, {});

  constructor(readonly wasm: WebAssembly.Memory) {}

  /** Only the pages that are touched cost anything. */
  static reserve(size: number): WebAssembly.Memory {
    const pages = size / WASM_PAGE_SIZE;
    try {
      return new WebAssembly.Memory({ initial: pages, maximum: pages, shared: true });
    } catch (error) {
      throw new OutOfMemoryError(`Could not reserve ${size} bytes of address space: ${messageOf(error)}`);
    }
  }

  /**
   * Only V8's own major collection gives a memory back, and V8 does not count shared memory toward starting one. So
   * a memory that is no longer needed gets an untouched buffer, which V8 does count, as big as the pages it used.
   */
  abandon(touchedBytes: number): void {
    ballast.set(this.wasm, new ArrayBuffer(Math.min(touchedBytes, MAX_BALLAST)));
  }

  instantiate<Exports>(bytes: Uint8Array<ArrayBuffer>, imports: WebAssembly.ModuleImports): Exports {
    let module = modules.get(bytes);
    if (!module) modules.set(bytes, (module = new WebAssembly.Module(bytes)));
    return new WebAssembly.Instance(module, { env: { memory: this.wasm, ...imports } }).exports as Exports;
  }

  bytes({ start, size }: Region): Uint8Array {
    return new Uint8Array(this.buffer, start, size);
  }

  words({ start, size }: Region): Uint32Array {
    return new Uint32Array(this.buffer, start, size / 4);
  }

  /** Signed words: the only kind that a thread can wait on. */
  ints({ start, size }: Region): Int32Array {
    return new Int32Array(this.buffer, start, size / 4);
  }

  floats({ start, size }: Region): Float64Array {
    return new Float64Array(this.buffer, start, size / 8);
  }
}
