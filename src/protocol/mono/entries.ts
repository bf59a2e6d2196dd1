// Mono's binary protocol: a header, then entries back to back. An entry's length follows from its type alone.

/** Each entry's fields. An entry's type number is its place in this list. */
const FIELDS = {
  collection_requested: "generation:int requested_size:size force:bool",
  collection_begin: "index:int generation:int",
  collection_end: "index:int generation:int num_scanned_objects:long num_unique_scanned_objects:long",
  concurrent_start: "",
  concurrent_update: "",
  concurrent_finish: "",
  sweep_begin: "generation:int full_sweep:bool",
  sweep_end: "generation:int full_sweep:bool",
  world_stopping: "generation:int timestamp:long thread:ptr",
  world_stopped:
    "generation:int timestamp:long total_major_cards:long marked_major_cards:long total_los_cards:long marked_los_cards:long",
  world_restarting:
    "generation:int timestamp:long total_major_cards:long marked_major_cards:long total_los_cards:long marked_los_cards:long",
  world_restarted: "generation:int timestamp:long",
  block_alloc: "addr:ptr size:size",
  block_free: "addr:ptr size:size",
  block_set_state: "addr:ptr size:size old:int new_:int",
  mark_start: "generation:int",
  mark_end: "generation:int",
  reclaim_start: "generation:int",
  reclaim_end: "generation:int",
  alloc: "obj:ptr vtable:ptr size:size provenance:ptr",
  copy: "from:ptr to:ptr vtable:ptr size:size",
  pin_stage: "addr_ptr:ptr addr:ptr",
  cement_stage: "addr:ptr",
  pin: "obj:ptr vtable:ptr size:size",
  mark: "obj:ptr vtable:ptr size:size",
  scan_begin: "obj:ptr vtable:ptr size:size",
  scan_vtype_begin: "obj:ptr size:size",
  scan_process_reference: "obj:ptr ptr:ptr value:ptr",
  scan_stack: "thread:ptr stack_start:ptr stack_end:ptr skip_reason:int",
  wbarrier: "ptr:ptr value:ptr value_vtable:ptr",
  global_remset: "ptr:ptr value:ptr value_vtable:ptr",
  ptr_update: "ptr:ptr old_value:ptr new_value:ptr vtable:ptr size:size",
  cleanup: "ptr:ptr vtable:ptr size:size",
  empty: "start:ptr size:size",
  thread_suspend: "thread:ptr stopped_ip:ptr",
  thread_restart: "thread:ptr",
  thread_register: "thread:ptr",
  thread_unregister: "thread:ptr",
  missing_remset: "obj:ptr obj_vtable:ptr offset:int value:ptr value_vtable:ptr value_pinned:bool",
  alloc_pinned: "obj:ptr vtable:ptr size:size provenance:ptr",
  alloc_degraded: "obj:ptr vtable:ptr size:size provenance:ptr",
  card_scan: "start:ptr size:size",
  cement: "obj:ptr vtable:ptr size:size",
  cement_reset: "",
  dislink_add: "link:ptr obj:ptr track:bool",
  dislink_update: "link:ptr obj:ptr track:bool",
  dislink_remove: "link:ptr track:bool",
  domain_unload_begin: "domain:ptr",
  domain_unload_end: "domain:ptr",
  gray_enqueue: "queue:ptr cursor:ptr value:ptr",
  gray_dequeue: "queue:ptr cursor:ptr value:ptr",
  mod_union_remset: "obj:ptr ptr:ptr value:ptr value_vtable:ptr",
  major_card_table_scan_start: "timestamp:long mod_union:bool",
  major_card_table_scan_end: "timestamp:long mod_union:bool",
  los_card_table_scan_start: "timestamp:long mod_union:bool",
  los_card_table_scan_end: "timestamp:long mod_union:bool",
  finish_gray_stack_start: "timestamp:long generation:int",
  finish_gray_stack_end: "timestamp:long generation:int",
  worker_finish: "timestamp:long forced:bool",
  evacuating_blocks: "block_size:size",
  concurrent_sweep_end: "timestamp:long",
  header: "check:long version:int ptr_size:int little_endian:bool",
  pin_stats:
    "objects_pinned_in_nursery:int bytes_pinned_in_nursery:size objects_pinned_in_major:int bytes_pinned_in_major:size",
  worker_finish_stats:
    "worker_index:int generation:int forced:bool major_scan:long los_scan:long work_time:long",
  collection_end_stats: "major_scan:long los_scan:long finish_stack:long",
} as const;

export type MonoEntryName = keyof typeof FIELDS;
export type MonoFieldKind = "int" | "bool" | "long" | "size" | "ptr";

export interface MonoEntrySpec {
  readonly type: number;
  readonly name: MonoEntryName;
  readonly fields: readonly (readonly [name: string, kind: MonoFieldKind])[];
}

export const MONO_ENTRIES: readonly MonoEntrySpec[] = Object.entries(FIELDS).map(([name, fields], type) => ({
  type,
  name: name as MonoEntryName,
  fields: (fields.match(/\S+/g) ?? []).map((field) => field.split(":") as [string, MonoFieldKind]),
}));

export const MonoEntries = Object.fromEntries(MONO_ENTRIES.map((spec) => [spec.name, spec])) as Readonly<
  Record<MonoEntryName, MonoEntrySpec>
>;

/** What a header states, and what must be guessed when there is none. */
export interface MonoFormat {
  /** Version 2 has a worker byte after the type byte. Version 1 has `WORKER_BIT` in the type byte. */
  readonly version: 1 | 2;
  readonly pointerSize: 4 | 8;
  readonly littleEndian: boolean;
}

export const WORKER_BIT = 0x80;
export const NS_PER_TICK = 100;

// The header is an entry of type `header` that never has a worker byte.
export const CHECK_WORD = 0x00de7ec7ab1ec0den;
export const HEADER_CHECK = 1;
export const HEADER_VERSION = 9;
export const HEADER_POINTER_SIZE = 13;
export const HEADER_LITTLE_ENDIAN = 17;
export const HEADER_SIZE = 21;

export function fieldWidth(kind: MonoFieldKind, pointerSize: number): number {
  if (kind === "int" || kind === "bool") return 4;
  return kind === "long" ? 8 : pointerSize;
}

/** The bytes of a whole entry. */
export function entrySize(spec: MonoEntrySpec, { version, pointerSize }: MonoFormat): number {
  return spec.fields.reduce<number>(
    (size, [, kind]) => size + fieldWidth(kind, pointerSize),
    version === 1 ? 1 : 2,
  );
}

export function ticksOf(ns: number): number {
  return Math.round(ns / NS_PER_TICK);
}
