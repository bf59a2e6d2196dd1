// A chunk in the making. Its cursor is beside it in shared memory, and moves only past whole events, so another
// thread can write it out whenever its owner is stopped, and however its owner died.

import * as F from "../format.js";
import { sealChunk } from "./framing.js";

/** The cursor has the last word to itself. */
const CURSOR_SIZE = 4;

export class ChunkBuffer {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  /** One word: where the next event goes, or 0 if no chunk has been begun. */
  readonly cursor: Int32Array;

  constructor(memory: Uint8Array) {
    this.bytes = memory.subarray(0, memory.length - CURSOR_SIZE);
    this.view = F.viewOf(this.bytes);
    this.cursor = new Int32Array(memory.buffer, memory.byteOffset + this.bytes.length, 1);
  }

  /** Room for a payload of this size, in memory of its own. */
  static unshared(payloadSize: number): ChunkBuffer {
    const words = Math.ceil((F.CHUNK_HEADER_SIZE + payloadSize) / CURSOR_SIZE) + 1;
    return new ChunkBuffer(new Uint8Array(words * CURSOR_SIZE));
  }

  get isEmpty(): boolean {
    return this.cursor[0] <= F.CHUNK_HEADER_SIZE;
  }

  /** Returns the cursor. */
  begin(thread: number, sequence: number, time: number): number {
    this.view.setUint32(F.CHUNK_THREAD, thread, true);
    this.view.setUint32(F.CHUNK_SEQUENCE, sequence, true);
    this.view.setFloat64(F.CHUNK_TIME, time, true);
    return (this.cursor[0] = F.CHUNK_HEADER_SIZE);
  }

  /** The finished chunk, which is good until the next is begun. */
  seal(epoch: number): Uint8Array {
    this.view.setUint32(F.CHUNK_EPOCH, epoch, true);
    return sealChunk(this.bytes.subarray(0, this.cursor[0]), F.ChunkKind.events, this.view);
  }

  clear(): void {
    this.cursor[0] = 0;
  }
}
