import { alignUp, MIB, WASM_PAGE_SIZE } from "../abi/geometry.js";
import type { MemoryMap, TableName } from "../abi/regions.js";
import { messageOf, OutOfMemoryError } from "../platform/errors.js";
import { compileKernel, type KernelCode } from "./kernel-code.js";
import kernelCode from "./kernels.wasm.js";

/** See `assembly/kernels.ts`. */
interface Kernels {
  fill(start: number, byte: number, size: number): void;
  copy(to: number, from: number, size: number): void;
  copyWords(to: number, from: number, size: number): void;
  atomicLoad(address: number): number;
  storeThenLoad(address: number, value: number, other: number): number;
  compareExchange(address: number, expected: number, value: number): number;
  exchangeAndWake(address: number, expected: number, value: number, signal: number): number;
  takeEntry(entry: number, count: number): number;
  takeThread(thread: number, id: number, isCollector: number, ...proof: number[]): number;
  freeThread(thread: number): void;
  listFinalizable(ref: number, table: number, count: number): void;
  findNonZero(table: number, index: number, end: number): number;
  freeWhite(allocated: number, white: number, size: number): number;
  openRun(run: number, allocatedBits: number): void;
  closeRun(run: number, allocatedBits: number, whiteBits: number): number;
  makeObjects(
    run: number,
    vtable: number,
    count: number,
    chained: number,
    allocatedBits: number,
    whiteBits: number,
  ): number;
}

const MAX_BALLAST = 128 * MIB;

const ballast = new WeakMap<WebAssembly.Memory, ArrayBuffer>();

/** One thread's views of a heap's memory. That is made at its full size, since a growable view is slow. */
export class LinearMemory {
  readonly buffer: ArrayBufferLike = this.wasm.buffer;
  readonly isShared = !(this.buffer instanceof ArrayBuffer);
  readonly u8 = new Uint8Array(this.buffer);
  readonly u16 = new Uint16Array(this.buffer);
  readonly i32 = new Int32Array(this.buffer);
  readonly u32 = new Uint32Array(this.buffer);
  readonly f64 = new Float64Array(this.buffer);
  readonly kernels = this.instantiate<Kernels>(kernelCode, {});

  constructor(
    readonly wasm: WebAssembly.Memory,
    readonly map: MemoryMap,
  ) {}

  static reserve(map: MemoryMap, shared: boolean): WebAssembly.Memory {
    // This comes first, because its error names the cause if the host has no usable WebAssembly.
    compileKernel(kernelCode, shared);
    const size = alignUp(map.end + 1, WASM_PAGE_SIZE);
    const pages = size / WASM_PAGE_SIZE;
    try {
      return new WebAssembly.Memory({ initial: pages, maximum: pages, shared });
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

  instantiate<Exports>(code: KernelCode, imports: object): Exports {
    const env = { memory: this.wasm, ...imports };
    return new WebAssembly.Instance(compileKernel(code, this.isShared), { env }).exports as Exports;
  }

  // Views of one table of the schema.

  bytes(table: TableName): Uint8Array {
    return new Uint8Array(this.buffer, this.map[table].start, this.map[table].size);
  }

  halves(table: TableName): Uint16Array {
    return new Uint16Array(this.buffer, this.map[table].start, this.map[table].size / 2);
  }

  words(table: TableName): Uint32Array {
    return new Uint32Array(this.buffer, this.map[table].start, this.map[table].size / 4);
  }

  /** Signed words are the only kind that a thread can wait on. */
  ints(table: TableName): Int32Array {
    return new Int32Array(this.buffer, this.map[table].start, this.map[table].size / 4);
  }

  floats(table: TableName): Float64Array {
    return new Float64Array(this.buffer, this.map[table].start, this.map[table].size / 8);
  }
}
