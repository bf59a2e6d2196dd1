// The parts of the heap's API that attaching uses, and that the collector does not declare yet.

import type { Heap, HeapType, LogOptions, LogSink, Ref } from "../index.js";

export interface Namer {
  node?(ref: Ref, type: HeapType): string | { text: string } | undefined;
  edge?(ref: Ref, type: HeapType, offset: number): string | number | undefined;
}

export interface NextHeap extends Heap {
  readonly namers?: readonly Namer[];
  startLog(options: LogOptions): () => void;
  writeRecent(sink: LogSink): void;
}
