// A log that goes to a sink. Only the thread that made the heap can call it, so other threads leave their chunks in
// a spool, which that thread empties before it writes and from its event loop.

import { LogState } from "../../abi/table-records.js";
import { viewOf } from "../bytes.js";
import { CHUNK_HEADER_SIZE, CHUNK_LENGTH } from "../format.js";
import type { LogSink } from "../log-writer.js";
import { gapChunk } from "./framing.js";
import type { Output } from "./output.js";
import type { SharedLog } from "./shared.js";

export const SPOOL_FULL = "other threads logged more than could be held until the sink's thread took it";

export class SinkOutput implements Output {
  private rejected = false;

  constructor(
    private readonly sink: LogSink,
    private readonly onRejection: (cause: unknown) => void,
  ) {}

  write(chunk: Uint8Array): void {
    this.watch(this.sink.write(chunk.slice()));
  }

  release(): void {
    this.watch(this.sink.close?.());
  }

  /** A stream's writer fails by a promise, which would end the process if nothing caught it. */
  private watch(result: unknown): void {
    if (!(result instanceof Promise)) return;
    result.catch((cause: unknown) => {
      if (!this.rejected) this.onRejection(cause);
      this.rejected = true;
    });
  }
}

/** In the spool, each chunk follows a byte that says which log it is for. */
export class SpoolOutput implements Output {
  private readonly tag: Uint8Array;
  private readonly words: Float64Array;

  constructor(
    private readonly shared: SharedLog,
    log: number,
    private readonly onLoss: () => void,
  ) {
    this.tag = Uint8Array.of(log);
    this.words = shared.logWords(log);
  }

  write(chunk: Uint8Array): void {
    // After one loss all is dropped until the spool is emptied, so that the gap is in one place.
    if (this.words[LogState.lostChunks] === 0 && this.shared.spool.append(this.tag, chunk)) return;
    if (this.words[LogState.lostChunks]++ === 0) this.onLoss();
  }

  release(): void {
    // The spool belongs to the heap.
  }
}

/** Hands each waiting chunk to its log, then marks the gap in any log that lost some. */
export function emptySpool(
  shared: SharedLog,
  logs: number,
  write: (log: number, chunk: Uint8Array) => void,
): void {
  if (!shared.spool.isEmpty) {
    const bytes = shared.spool.read();
    const view = viewOf(bytes);
    shared.spool.clear();
    for (let at = 0; at < bytes.length;) {
      const log = bytes[at++];
      const end = at + CHUNK_HEADER_SIZE + view.getUint32(at + CHUNK_LENGTH, true);
      write(log, bytes.subarray(at, end));
      at = end;
    }
  }
  for (let log = 0; log < logs; log++) {
    const words = shared.logWords(log);
    if (words[LogState.lostChunks] === 0) continue;
    words[LogState.lostChunks] = 0;
    write(log, gapChunk(SPOOL_FULL));
  }
}
