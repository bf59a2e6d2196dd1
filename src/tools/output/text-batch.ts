import type { Write } from "./output-file.js";

const BATCH_LENGTH = 1 << 16;

/** Joins small pieces of text, so that each does not cost a system call. */
export class TextBatch {
  private pending = "";

  constructor(private readonly write: Write) {}

  add(text: string): void {
    this.pending += text;
    if (this.pending.length >= BATCH_LENGTH) this.flush();
  }

  flush(): void {
    this.write(this.pending);
    this.pending = "";
  }
}
