// A log in a file, or in rotating files. Each thread has a descriptor of its own, since one that a worker opened
// is closed when the worker ends. All append, so the region's lock is all the order that they need.

import { LogState } from "../../abi/table-records.js";
import { CHUNK_HEADER_SIZE, ChunkKind } from "../format.js";
import type { HeapInfo } from "../log-writer.js";
import { files, requireReplaceable, rotatedName } from "./claim.js";
import { plainChunk } from "./framing.js";
import { headerOf, type Output } from "./output.js";
import type { LogPlan, TypeList } from "./shared.js";

const KEPT_FILES = 2;

export class FileOutput implements Output {
  private readonly fs = files();
  private fd: number | undefined;
  /** The rotated file that `fd` is of. */
  private file = 0;

  constructor(
    private readonly plan: LogPlan & { readonly path: string },
    private readonly heap: HeapInfo,
    private readonly words: Float64Array,
    private readonly types: TypeList,
  ) {}

  /** Opens the file now, so that it does not matter if it is renamed later. */
  open(): number {
    const file = this.words[LogState.fileNumber];
    if (this.fd === undefined || this.file !== file) {
      this.release();
      this.fd = this.openSame(this.nameOf(file));
      this.file = file;
    }
    return this.fd;
  }

  write(chunk: Uint8Array): void {
    const { limit } = this.plan;
    // Room is kept for a closing marker, and a chunk with no payload is one.
    const size = this.words[LogState.fileBytes] + chunk.length + CHUNK_HEADER_SIZE;
    if (
      limit !== undefined &&
      size > limit &&
      chunk.length > CHUNK_HEADER_SIZE &&
      this.words[LogState.fileBytes] > 0
    ) {
      this.rotate();
    }
    this.append(chunk);
  }

  release(): void {
    const { fd } = this;
    this.fd = undefined;
    if (fd !== undefined) this.fs.closeSync(fd);
  }

  /** Opens the file that the other threads write to, and no other that has since been given its name. */
  private openSame(name: string): number {
    const { fs, words } = this;
    const { O_WRONLY, O_APPEND, O_NONBLOCK } = fs.constants;
    const known = words[LogState.fileInode];
    // Only the first thread waits for a pipe's reader. A later one would wait for ever for one that has left.
    const trial = fs.openSync(name, O_WRONLY | O_APPEND | (known ? O_NONBLOCK : 0));
    try {
      const { ino } = fs.fstatSync(trial);
      if (known && ino !== known) throw new Error("another file has taken its name");
      words[LogState.fileInode] = ino;
      return fs.openSync(name, O_WRONLY | O_APPEND);
    } finally {
      fs.closeSync(trial);
    }
  }

  private rotate(): void {
    const { fs, words, plan } = this;
    const next = words[LogState.fileNumber] + 1;
    requireReplaceable(plan.path, next);
    const start = [headerOf(plan, this.heap, next)];
    if (plan.level === "full") start.push(plainChunk(ChunkKind.types, this.types.compact()));
    const bytes = Buffer.concat(start);
    // However big its start is, a file gives half of its limit to events.
    const counted = Math.min(bytes.length, (plan.limit ?? 0) / 2);
    // A file takes its name only once its header is whole, or a full disk would leave one that nothing can read.
    const draft = `${this.nameOf(next)}.new`;
    try {
      fs.writeFileSync(draft, bytes);
      this.append(plainChunk(ChunkKind.continued));
      fs.renameSync(draft, this.nameOf(next));
    } finally {
      fs.rmSync(draft, { force: true });
    }
    // No call comes between these, or a thread that died here would leave the new file counted as full.
    words[LogState.fileInode] = 0;
    words[LogState.fileNumber] = next;
    words[LogState.fileBytes] = counted;
    if (next >= KEPT_FILES) fs.rmSync(this.nameOf(next - KEPT_FILES), { force: true });
  }

  private append(bytes: Uint8Array): void {
    const fd = this.open();
    for (let done = 0; done < bytes.length;) done += this.fs.writeSync(fd, bytes, done, bytes.length - done);
    this.words[LogState.fileBytes] += bytes.length;
  }

  private nameOf(file: number): string {
    return this.plan.limit === undefined ? this.plan.path : rotatedName(this.plan.path, file);
  }
}
