import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writing } from "../../protocol/errors.js";

const READ_SIZE = 1 << 18;

/** A temporary file with no name, so that nothing is left behind however the process ends. */
export class ScratchFile {
  readonly fd: number;

  constructor() {
    const path = join(tmpdir(), `sgen-gc-${crypto.randomUUID()}`);
    this.fd = attempt(() => openSync(path, "wx+", 0o600));
    unlinkSync(path);
  }

  append(bytes: NodeJS.ArrayBufferView): void {
    attempt(() => writeFileSync(this.fd, bytes));
  }

  /** Each iteration starts from the first byte. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array, void> {
    for (let position = 0; ;) {
      const bytes = new Uint8Array(READ_SIZE);
      const length = readSync(this.fd, bytes, 0, READ_SIZE, position);
      if (length === 0) return;
      position += length;
      yield bytes.subarray(0, length);
    }
  }

  close(): void {
    closeSync(this.fd);
  }
}

function attempt<T>(task: () => T): T {
  return writing(`a temporary file in ${tmpdir()}`, task);
}
