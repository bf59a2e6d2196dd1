import { offerHeap } from "./attach/index.js";
import type { Heap, HeapToken } from "./sgen/api/heap.js";
import type { HeapOptions, ThreadOptions } from "./sgen/api/options.js";
import { attachHeap as attach, createHeap as create } from "./sgen/heap/heap.bundle.js";

/** Makes a heap, and attaches this thread to it. */
export function createHeap(options?: HeapOptions): Heap {
  return create(options, offerHeap);
}

/** Attaches this thread to the heap that `token` came from. */
export function attachHeap(token: HeapToken, options?: ThreadOptions): Heap {
  return attach(token, options, offerHeap);
}

export type { Client, RawMemory, RootVisitor, ToggleStatus, TraceVisitor } from "./client/client.js";
export type { Field, FieldedType, FieldKind, Fields, FieldValue, NumberKind } from "./client/fields.js";
export { TOMBSTONE } from "./client/types.js";
export type {
  ArrayTypeDefinition,
  DescriptorKind,
  ElementsDefinition,
  FieldsDefinition,
  HeapType,
  Prefix,
  Ref,
  Slots,
  StringFieldsDefinition,
  StringTypeDefinition,
  TypeDefinition,
  ValueEncoding,
} from "./client/types.js";
export { OutOfMemoryError, SgenError } from "./platform/errors.js";
export type { ErrorCode } from "./platform/errors.js";
export type * from "./platform/host-types.js";
export { logCollections } from "./probes/collection-log.js";
export type * from "./probes/firings.js";
export type * from "./probes/probes.js";
export { ProfilerMask } from "./probes/profiler.js";
export type { MoveBatch, Profiler, ProfilerSession, ProfilerState } from "./probes/profiler.js";
export type { CompactionPhase, HandleKind, Outcome, RangeKind, Trigger } from "./protocol/events.js";
export type { LogLevel, LogSink } from "./protocol/log-writer.js";
export type { CollectPreset, CollectRequest, CollectResult, IdleOptions } from "./sgen/api/collect.js";
export type { Awaitable, Domain, Heap, HeapToken, TypeDefiner } from "./sgen/api/heap.js";
export type {
  HeapStats,
  HeapVisitor,
  LastCollection,
  Namer,
  RootKind,
  Segment,
  SpaceStats,
} from "./sgen/api/inspection.js";
export type {
  Batch,
  Frame,
  FrozenSegment,
  Handle,
  Mutator,
  RootRange,
  RootSlot,
} from "./sgen/api/mutator.js";
export type {
  DebugOptions,
  HeapOptions,
  LogOptions,
  MajorKind,
  MinorKind,
  Size,
  ThreadOptions,
} from "./sgen/api/options.js";
export type { LateThread } from "./threads/lateness.js";
