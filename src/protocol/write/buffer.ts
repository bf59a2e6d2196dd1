// A chunk in the making. Its cursor is beside it in shared memory, and moves only past whole events, so another
// thread can write it out whenever its owner is stopped, and however its owner died.

import { alignUp } from "../../abi/geometry.js";
import { viewOf } from "../bytes.js";
import * as F from "../format.js";
import { sealChunk } from "./framing.js";

// The words of a buffer's state, which lies at its end.
/** Where the next event goes, or 0 if no chunk has been begun. */
export const CURSOR = 0;
/** What the next address is relative to. */
export const BASE = 1;
const STATE_WORDS = 2;
const STATE_SIZE = 4 * STATE_WORDS;

export class ChunkBuffer {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  readonly state: Int32Array;

  constructor(memory: Uint8Array) {
    this.bytes = memory.subarray(0, memory.length - STATE_SIZE);
    this.view = viewOf(this.bytes);
    this.state = new Int32Array(memory.buffer, memory.byteOffset + this.bytes.length, STATE_WORDS);
  }

  /** Room for a payload of this size, in memory of its own. */
  static unshared(payloadSize: number): ChunkBuffer {
    return new ChunkBuffer(
      new Uint8Array(alignUp(F.CHUNK_HEADER_SIZE + payloadSize, STATE_SIZE) + STATE_SIZE),
    );
  }

  get isEmpty(): boolean {
    return this.state[CURSOR] <= F.CHUNK_HEADER_SIZE;
  }

  /** Returns the cursor. */
  begin(thread: number, sequence: number, time: number): number {
    this.view.setUint32(F.CHUNK_THREAD, thread, true);
    this.view.setUint32(F.CHUNK_SEQUENCE, sequence, true);
    this.view.setFloat64(F.CHUNK_TIME, time, true);
    this.state[BASE] = 0;
    return (this.state[CURSOR] = F.CHUNK_HEADER_SIZE);
  }

  /** The finished chunk, which is good until the next is begun. */
  seal(epoch: number): Uint8Array {
    this.view.setUint32(F.CHUNK_EPOCH, epoch, true);
    return sealChunk(this.bytes.subarray(0, this.state[CURSOR]), F.ChunkKind.events, this.view);
  }

  clear(): void {
    this.state[CURSOR] = 0;
  }
}
