// The one event table. Probe types, the encoder, the decoder and the reference docs all derive from it.
//
// An object is named by its Ref, and `size` counts its header: it occupies [ref - 8, ref - 8 + size).

/**
 * - `uint`: a whole number below 2^53. `address`: an unsigned 32-bit address or slot value. `flag`: 0 or 1.
 * - `type`: a type id, 0 for none. A listener gets two arguments in its place: namespace and name.
 * - A list of names: an index into the list. A listener gets the name. Lists only ever grow at the end.
 */
export type FieldKind = "uint" | "address" | "flag" | "type" | "string" | readonly string[];
export type Field = readonly [name: string, kind: FieldKind];

/** The lowest log level that records an event. A `probe` event is in no log. */
type EventLevel = "light" | "full" | "probe";

export interface EventSpec<Name extends string = string, Fields extends readonly Field[] = readonly Field[]> {
  /** The event's index in `EVENTS`. A log carries its own table, so ids may change between releases. */
  readonly id: number;
  readonly name: Name;
  readonly level: EventLevel;
  /** The log gives the event a timestamp of its own. Others share the last one. */
  readonly timed: boolean;
  /** Listeners can attach to it. The rest cost too much to have on call, and exist in logs only. */
  readonly probe: boolean;
  readonly fields: Fields;
  readonly summary: string;
}

/** The values that an emit point passes: text for a `string` field, and a number for every other. */
export type FieldValues<Fields extends readonly Field[]> = {
  -readonly [I in keyof Fields]: Fields[I][1] extends "string" ? string : number;
};

export const TRIGGERS = [
  "nursery-full",
  "allowance",
  "large-allocation",
  "hard-limit",
  "promotion-failed",
  "explicit",
  "stress",
  "idle",
  "bytes",
  "time",
  "external-memory",
  "thread-died",
  "end-of-task",
  "out-of-memory",
  "suspend",
] as const;
export type Trigger = (typeof TRIGGERS)[number];

export const OUTCOMES = ["completed", "skipped", "started-concurrent", "timed-out"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const HANDLE_KINDS = ["normal", "pinned", "weak", "weak-track", "toggle"] as const;
export type HandleKind = (typeof HANDLE_KINDS)[number];

export const RANGE_KINDS = ["precise", "conservative", "barriered", "values"] as const;
export type RangeKind = (typeof RANGE_KINDS)[number];

export const COMPACTION_PHASES = ["pin", "copy", "fix-up"] as const;
export type CompactionPhase = (typeof COMPACTION_PHASES)[number];

/** How far a collection had come when its thread was cut short. */
export const INTERRUPTED_PHASES = ["none", "tracing", "reclaiming", "moving-pages"] as const;

/** The `offset` of a `gc-edge` that was reported by value. */
export const NO_OFFSET = 1;

/** What a `gc-type-define` event carries, as JSON. */
export type { TypeLayout as LoggedType } from "../client/definition.js";

const table: EventSpec[] = [];

function definer<Probe extends boolean>(level: EventLevel, timed: boolean, probe: Probe) {
  return <Name extends string, const Fields extends readonly Field[]>(
    name: Name,
    fields: Fields,
    summary: string,
  ): EventSpec<Name, Fields> & { readonly probe: Probe } => {
    const event = { id: table.length, name, level, timed, probe, fields, summary };
    table.push(event);
    return event;
  };
}

const phase = definer("light", true, true);
const detail = definer("full", false, true);
const logOnly = definer("full", false, false);
const clientEvent = definer("light", true, false);
const probeOnly = definer("probe", false, true);

const GEN = ["generation", "uint"] as const;
const ADDRESS = ["address", "address"] as const;
const OBJECT = ["object", "address"] as const;
const VALUE = ["value", "address"] as const;
const OFFSET = ["offset", "uint"] as const;
const SLOT = ["slot", "address"] as const;
const INDEX = ["index", "uint"] as const;
const HANDLE = ["handle", "uint"] as const;
const NAME = ["name", "string"] as const;
const THREAD = ["thread", "uint"] as const;
const TRIGGER = ["trigger", TRIGGERS] as const;
const T = [
  ["size", "uint"],
  ["type", "type"],
] as const;
const SPAN = [ADDRESS, ["length", "uint"]] as const;

// prettier-ignore
export const Ev = {
  requested: phase("gc-requested", [GEN, ["requestedSize", "uint"], ["waitToFinish", "flag"], TRIGGER], "A collection is wanted."),
  outcome: phase("gc-outcome", [GEN, TRIGGER, ["outcome", OUTCOMES]], "What became of the request."),
  locked: phase("gc-locked", [], "This thread took the collector's lock."),
  unlocked: phase("gc-unlocked", [], "This thread gives the lock up."),
  worldStopBegin: phase("gc-world-stop-begin", [], "A pause begins: other threads are asked to stop."),
  worldStopEnd: phase("gc-world-stop-end", [], "Every other thread has stopped."),
  worldRestartBegin: phase("gc-world-restart-begin", [GEN], "Threads are about to resume."),
  worldRestartEnd: phase("gc-world-restart-end", [GEN], "The pause is over."),
  begin: phase("gc-begin", [GEN, INDEX, TRIGGER], "A collection begins. Each generation counts from 0. Minors can run inside a concurrent major."),
  end: phase("gc-end", [GEN, INDEX, TRIGGER], "A collection has completed."),
  concurrentStart: phase("gc-concurrent-start-begin", [GEN], "This pause starts a concurrent major."),
  concurrentUpdateFinish: phase("gc-concurrent-update-finish-begin", [GEN, ["objectsMarked", "uint"], ["finish", "flag"]], "This pause updates or finishes a concurrent major."),
  markBegin: phase("gc-mark-begin", [GEN], "Tracing begins in a pause. The nursery is collected from here to `gc-reclaim-end`."),
  markEnd: phase("gc-mark-end", [GEN], "Tracing and weak processing are done."),
  reclaimBegin: phase("gc-reclaim-begin", [GEN], "Dead objects are about to be freed."),
  reclaimEnd: phase("gc-reclaim-end", [GEN], "Every freed range has been reported."),
  sweepBegin: phase("gc-sweep-begin", [GEN, ["fullSweep", "flag"]], "The major heap's sweep starts. A full one is not left to finish lazily."),
  sweepEnd: phase("gc-sweep-end", [GEN, ["fullSweep", "flag"]], "The pause's part of the sweep is over."),
  pinStats: phase("gc-pin-stats", [["nurseryObjects", "uint"], ["nurseryBytes", "uint"], ["majorObjects", "uint"], ["majorBytes", "uint"]], "What this collection pinned."),
  heapStats: phase("gc-heap-stats", [GEN, ["nurserySize", "uint"], ["nurseryBytes", "uint"], ["majorBytes", "uint"], ["largeBytes", "uint"], ["committedBytes", "uint"], ["allocatedBytes", "uint"], ["promotedBytes", "uint"]], "Sizes just before `gc-end`; `majorBytes` counts whole blocks, swept or not. The last two are totals since the heap was made."),
  degraded: phase("gc-degraded", [], "The nursery has no room after a collection, so small objects go to the major heap."),
  cementReset: phase("gc-cement-reset", [], "Cemented objects are released. Those that stay are reported again."),
  compactionPhase: phase("gc-compaction-phase", [["phase", COMPACTION_PHASES], ["blocks", "uint"]], "A phase of concurrent compaction begins."),
  compactionEnd: phase("gc-compaction-end", [["objectsCopied", "uint"], ["objectsAborted", "uint"], ["bytesCopied", "uint"]], "A concurrent compaction has completed."),
  threadAttach: phase("gc-thread-attach", [THREAD, ["collector", "flag"], NAME], "A mutator or a collector worker joined."),
  threadDetach: phase("gc-thread-detach", [THREAD, ["died", "flag"]], "A thread left, or was found dead. Its roots are gone."),

  heapAlloc: detail("gc-heap-alloc", SPAN, "Pages were taken from the pool."),
  heapFree: detail("gc-heap-free", SPAN, "Pages went back to the pool."),
  tlabAlloc: detail("gc-nursery-tlab-alloc", SPAN, "A thread took an allocation buffer."),
  nurserySwept: detail("gc-nursery-swept", SPAN, "Whatever was in this part of the nursery is gone."),
  majorSwept: detail("gc-major-swept", SPAN, "Whatever was in this part of the major heap, the LOS or a frozen segment is gone."),
  allocNursery: detail("gc-nursery-obj-alloc", [ADDRESS, ...T], "An object was allocated in the nursery."),
  allocLarge: detail("gc-major-obj-alloc-large", [ADDRESS, ...T], "An object was allocated in the LOS."),
  allocPinned: detail("gc-major-obj-alloc-pinned", [ADDRESS, ...T], "An object was allocated where it never moves."),
  allocDegraded: detail("gc-major-obj-alloc-degraded", [ADDRESS, ...T], "An object went to the major heap for lack of nursery."),
  allocMature: detail("gc-major-obj-alloc-mature", [ADDRESS, ...T], "An object was allocated in the major heap on purpose."),
  allocFrozen: detail("gc-frozen-obj-alloc", [ADDRESS, ...T], "An object was placed in a frozen segment."),
  moved: detail("gc-obj-moved", [["destination", "address"], ["source", "address"], ["destinationGeneration", "uint"], ["sourceGeneration", "uint"], ...T], "An object was copied. Outside a pause, its source forwards to it until swept."),
  copyAborted: detail("gc-obj-copy-aborted", [ADDRESS, ...T], "A write or a pin kept an object from being compacted."),
  pinned: detail("gc-obj-pinned", [ADDRESS, ...T, GEN], "An object stays where it is in this collection."),
  cemented: detail("gc-obj-cemented", [ADDRESS, ...T], "A pinned nursery object is kept, and slots that point to it go unremembered, until `gc-cement-reset`."),
  remsetAdd: detail("gc-global-remset-add", [SLOT, ["target", "address"], ...T], "An old slot still points into the nursery, so its card is dirtied again."),
  finalizeEnqueue: detail("gc-finalize-enqueue", [ADDRESS, ...T, GEN, ["critical", "flag"]], "A dead object joined a finalizer queue, which is a root. Its address is the one before any move."),
  finalizeInvoke: detail("gc-finalize-invoke", [ADDRESS, ...T], "An object left its queue and its finalizer is about to run."),
  weakUpdate: detail("gc-weak-update", [["link", "address"], ["target", "address"], ...T, ["tracking", "flag"]], "A weak handle's target moved, or died (0)."),
  allocationTick: probeOnly("gc-allocation-tick", [["bytes", "uint"], ["large", "flag"], ADDRESS, ...T], "This thread allocated about 100 KiB more. The object is the latest."),

  typeDefine: logOnly("gc-type-define", [["id", "uint"], ["definition", "string"]], "A type, as JSON. It precedes every use."),
  store: logOnly("gc-store", [OBJECT, OFFSET, VALUE], "A reference slot was written, in a heap that has one thread."),
  exchange: logOnly("gc-exchange", [OBJECT, OFFSET, VALUE, ["previous", "address"]], "A reference slot was swapped atomically, in a shared heap."),
  barrier: logOnly("gc-wbarrier", SPAN, "The write barrier left the cards of this range dirty."),
  slotUpdate: logOnly("gc-slot-update", [SLOT, VALUE], "The collector rewrote a slot of an object or a root range."),
  edges: logOnly("gc-edges", [OBJECT], "The `gc-edge` events that follow replace the references of this object."),
  edge: logOnly("gc-edge", [OFFSET, VALUE], "One reference. Offset 1 means that it was reported by value."),
  rootPush: logOnly("gc-root-push", [VALUE], "This thread pushed a root."),
  rootPop: logOnly("gc-root-pop", [["count", "uint"]], "This thread popped roots."),
  rootSet: logOnly("gc-root-set", [INDEX, VALUE], "This thread overwrote a root. The bottom one is 0."),
  rootUpdate: logOnly("gc-root-update", [THREAD, INDEX, VALUE], "The collector rewrote a thread's root."),
  frameResize: logOnly("gc-frame-resize", [["words", "uint"]], "This thread's conservative stack now has this many words. New ones are 0."),
  frameSet: logOnly("gc-frame-set", [INDEX, VALUE], "This thread wrote a conservative word."),
  rangeAdd: logOnly("gc-range-add", [ADDRESS, ["slots", "uint"], ["kind", RANGE_KINDS]], "A root range was registered, all 0. Writes to it are stores with the range as their object."),
  rangeRemove: logOnly("gc-range-remove", [ADDRESS], "A root range was removed."),
  rangeSnapshot: logOnly("gc-range-snapshot", [ADDRESS], "The `gc-edge` events that follow replace the contents of this range, which the client writes directly."),
  handleCreate: logOnly("gc-handle-create", [HANDLE, ["kind", HANDLE_KINDS], VALUE], "A handle was made. Its number is never used again."),
  handleFree: logOnly("gc-handle-free", [HANDLE], "A handle was freed."),
  handleUpdate: logOnly("gc-handle-update", [HANDLE, VALUE], "The collector rewrote or cleared a handle."),
  toggle: logOnly("gc-toggle", [HANDLE, ["strong", "flag"]], "Whether a toggle handle is a root in this collection."),
  finalizeWanted: logOnly("gc-finalize-wanted", [OBJECT, ["wanted", "flag"]], "A finalizer was suppressed (0) or registered again (1). Allocation registers it the first time."),
  finalizeSkip: logOnly("gc-finalize-skip", [OBJECT], "An object left its queue unfinalized, because its finalizer had been suppressed."),
  skipConservative: logOnly("gc-skip-conservative", [], "The caller vouched that this collection may ignore conservative words."),
  clientRoots: logOnly("gc-client-roots", [], "This thread's client reports roots by callback, so they are logged only when it stops or leaves."),

  probeDeclare: clientEvent("client-probe-declare", [["provider", "string"], ["name", "string"], ["parameters", "string"]], "A client declared a probe. Its parameters are a JSON object from name to `number` or `string`."),
  probeFire: clientEvent("client-probe", [["provider", "string"], ["name", "string"], ["arguments", "string"]], "A client fired a probe. Its arguments are a JSON list."),

  recovery: phase("gc-recovery", [["interrupted", INTERRUPTED_PHASES]], "A thread was cut short, and the heap is being mended. Any collection that has begun will not end. A full log goes on from the next `gc-state-begin`."),
  pagesMoving: phase("gc-pages-moving", [], "Blocks and large objects are being moved, each object with a `gc-obj-moved`. A full log goes on from the next `gc-state-begin`."),
  threadLate: phase("gc-thread-late", [THREAD, ["waitedUs", "uint"], NAME, ["stack", "string"]], "This thread has reached a safepoint after keeping a pause waiting for 10 ms or more."),
  heapMarked: phase("gc-heap-marked", [["bytes", "uint"], INDEX], "The bytes of old objects that this major found alive. It comes once the major's sweep is over."),
  domainUnloadBegin: phase("gc-domain-unload-begin", [NAME], "Nothing reaches this domain's objects, and they are about to be finalized and freed."),
  domainUnloadEnd: phase("gc-domain-unload-end", [NAME], "The domain has no objects left, and its types' ids are free."),
  stateBegin: logOnly("gc-state-begin", [], "The events up to `gc-state-end` describe all that is in the heap, in place of what was known."),
  stateEnd: logOnly("gc-state-end", [], "The description is complete."),
  stateObject: logOnly("gc-state-object", [ADDRESS, ...T, ["frozen", "flag"]], "An object that exists. It is no allocation."),
  stateStacks: logOnly("gc-state-stacks", [THREAD, ["roots", "uint"], ["words", "uint"]], "The `gc-state-word` events that follow replace this thread's precise roots, and then its conservative words."),
  stateWord: logOnly("gc-state-word", [VALUE], "One root or conservative word."),
  stateQueued: logOnly("gc-state-queued", [OBJECT], "This object is on the finalizer queue."),
  stateOld: logOnly("gc-state-old", [OBJECT], "In a sticky heap, this object has survived a collection."),
  stateForwarder: logOnly("gc-state-forwarder", [OBJECT, VALUE], "This cell forwards to an object that was copied out of it."),
} as const;

/** Every event, by id. */
export const EVENTS: readonly EventSpec[] = table;
