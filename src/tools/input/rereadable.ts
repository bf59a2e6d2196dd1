import { createReadStream, existsSync, statSync } from "node:fs";
import { ScratchFile } from "../common/scratch-file.js";
import type { LogInput } from "./listener.js";
import { filesOf, type LogFile } from "./sources.js";

/** Hands `task` the same log in a form that can be read more than once: streams and pipes are copied first. */
export async function withRereadable<T>(input: LogInput, task: (input: LogInput) => Promise<T>): Promise<T> {
  const copies: ScratchFile[] = [];
  try {
    const files: LogFile[] = [];
    for (const file of filesOf(input)) {
      const stream = streamOf(file);
      if (stream) {
        const copy = new ScratchFile();
        copies.push(copy);
        for await (const bytes of stream) copy.append(bytes);
        files.push(copy);
      } else files.push(file);
    }
    return await task(files);
  } finally {
    for (const copy of copies) copy.close();
  }
}

function streamOf(file: LogFile): AsyncIterable<Uint8Array> | undefined {
  if (typeof file !== "string") return file instanceof Uint8Array ? undefined : file;
  return existsSync(file) && statSync(file).isFIFO() ? createReadStream(file) : undefined;
}
