// The records that concern the heap as a whole: its header, its threads, and the collection under way.

import { f64, record, u16, u32 } from "./record.js";

/** "sgen" in ASCII. */
export const MAGIC = 0x6e656773;
/** Threads of two versions must not share a heap. Any change to this folder is a new version. */
export const SCHEMA_VERSION = 1;

/** The first record after the client's prefix. It holds what compiled code needs for its inline paths. */
export const Header = record({
  magic: u32("constant"),
  version: u32("constant"),
  /** Addresses in [nurseryStart, nurseryEnd) are young, and those in [nurseryEnd, heapEnd) are old. */
  nurseryStart: u32("constant"),
  nurseryEnd: u32("constant"),
  heapEnd: u32("constant"),
  /** The addresses of the barrier's card table and of its summary. */
  cards: u32("constant"),
  cardSummary: u32("constant"),
  /** One of `Stop`. A safepoint polls it. */
  stop: u32("atomic"),
  /** The barrier also remembers stores of old objects: at least of those that are white, or may move. */
  watchOldStores: u32("pause"),
  /** A major is marking, so new old objects are black. */
  marking: u32("pause"),
  /** A checked heap leaves what it frees unused until the next major. */
  quarantine: u32("pause"),
  /** Another thread may write to objects. */
  shared: u32("atomic"),
  /** `share` has been called. */
  hasToken: u32("hint"),
  /** A thread was cut short, so the next pause has to begin with a recovery. */
  recoveryDue: u32("atomic"),
  /** A request with `when: "never"` said that there may be more garbage. */
  garbageHint: u32("atomic"),
  /** The last id given to a thread, and the number of thread slots that were ever used. */
  lastThreadId: u32("atomic"),
  slotsUsed: u32("atomic"),
  /** Collector workers are wanted once the heap is big enough, and retired when the heap's creator leaves. */
  workersWanted: u32("atomic"),
  workersRetired: u32("atomic"),
  /** The attachments of the process's main thread that answer the doorbell, and whether it is asked to give all back. */
  mainThreads: u32("atomic"),
  trimWanted: u32("atomic"),
  /** Odd while a log that was started late is running, and the id of the thread that started it. */
  lateLogVersion: u32("pause"),
  lateLogOwner: u32("pause"),
});

export const Stop = { NONE: 0, REQUESTED: 1, BROKEN: 2 } as const;

/** Words that threads sleep on, and that a waker increments. */
export const Signals = record({
  /** There may be new work for the collector workers. */
  work: u32("atomic"),
  /** The mutators' event loops may have something to do. */
  doorbell: u32("atomic"),
  /** Nothing changes it, so a sleep on it lasts until its timeout. */
  nap: u32("constant"),
  /** Mutexes and condition variables in objects share these, by the object's hash. */
  parking: u32("atomic", 256),
});

/** Why the heap is broken. The thread that sets `claimed` writes the rest. */
export const Breakage = record({ claimed: u32("atomic"), text: u16("owner", 496) });

/** Holds its owner's thread id times two, plus one if any thread sleeps on it. */
export const LockWord = record({ word: u32("atomic") });
/** In the order in which a thread may take them. */
export const LOCKS = ["collector", "tables", "gray", "space", "probes", "log"] as const;
/** A lock or a mutex holds this when its owner gave up. No thread has the id in it. */
export const ABANDONED = 0x7ffffffe;

export const State = {
  /** Outside `run`, or in a blocking section. The thread does not touch the heap, and delays nobody. */
  OUTSIDE: 0,
  RUNNING: 1,
  /** Waiting for the world to restart. */
  PARKED: 2,
} as const;

export const Thread = record({
  /** 0 while the slot is free. Ids count from 1 and are never reused. */
  id: u32("atomic"),
  /** One of `State`. The thread that restarts the world turns PARKED into RUNNING. */
  state: u32("atomic"),
  isCollector: u32("owner"),
  /** How another thread can prove that this one has died: a kind, which is written last, and its evidence. */
  proof: u32("atomic", 5),
  /** The id of the thread in this slot, once its death has been proved. */
  provedDead: u32("atomic"),
  /** Incremented during long work, so that waiting threads can tell it from being stuck. */
  heartbeat: u32("owner"),
  /** 1 while it runs an ordinary finalizer, and 2 for a critical one. */
  finalizing: u32("atomic"),
  /** Its open scopes of `suspendCollection`. */
  suspensions: u32("owner"),
  /** Node's id for it, and its name, which ends at the first zero. */
  hostId: u32("owner"),
  name: u16("owner", 40),

  /** Its allocation buffer. Inline allocation stops at `allocLimit`, which is `bufferEnd`, or 0 to shut it. */
  allocTop: u32("owner"),
  allocLimit: u32("owner"),
  bufferEnd: u32("owner"),
  /** The bytes that it may allocate in the major heap without the slow path, while `allocLimit` is not 0. */
  pretenureCredit: u32("owner"),
  /** Word indices. Push needs `rootTop < rootCeiling` and pop `rootTop > rootFloor`; outside the heap both fail. */
  rootTop: u32("owner"),
  rootFloor: u32("owner"),
  rootCeiling: u32("owner"),
  /** The height of its conservative stack. */
  frameWords: u32("owner"),
  /** It has made a local handle. */
  hasLocalHandles: u32("owner"),
  /** Bytes allocated by all threads that ever had this slot. They include the whole of its buffer and its credit. */
  youngBytes: f64("owner"),
  oldBytes: f64("owner"),
});

/** How long pauses have waited for the thread in a slot. The texts, which end at a zero, are of its longest delay. */
export const Delays = record({
  thread: f64("owner"),
  count: f64("owner"),
  totalMs: f64("owner"),
  maxMs: f64("owner"),
  name: u16("owner", 40),
  stack: u16("owner", 960),
});

/** How far the collection in a pause has come. This word decides what recovery does. */
export const Phase = {
  /** The heap is whole. */
  IDLE: 0,
  /** Objects are being copied and marked. Nothing has been freed, so tracing can start again. */
  TRACING: 1,
  /** Tracing is complete, and the dead are being freed. That has to be finished from the present marks. */
  RECLAIMING: 2,
  /** Pages are being moved. The tables say what is left of that, and it has to be finished. */
  RELOCATING: 3,
} as const;

/** The collection in the present pause. */
export const Collection = record({
  phase: u32("pause"),
  generation: u32("pause"),
  /** When the pause began, in milliseconds since the heap was made. */
  pauseStart: f64("pause"),
  /** The oldest generation that the pause has worked on. */
  pauseGeneration: u32("pause"),
  /** An interrupted collection may have left forwarding words to objects that are not marked. */
  restartsTracing: u32("pause"),
  /** What the request asked for. */
  fullSweep: u32("pause"),
  inThread: u32("pause"),
  skipConservativeRoots: u32("pause"),
  /** A copy found no room in the major heap. */
  promotionFailed: u32("atomic"),
  /** The nursery's retained objects below this index have been scanned. */
  retainedScanned: u32("pause"),
  /** Chosen before the phase becomes RECLAIMING, so that reclaiming twice gives the same result. */
  nextNurserySize: u32("pause"),
  sweepEpoch: u32("pause"),
  /** Finalizers have been queued since a thread last passed that on. */
  queuedFinalizers: u32("pause"),
  /** The id of a type whose trace callback reported a reference by value, which a moving heap refuses. */
  refusedType: u32("hint"),
  /** What it pinned: young objects and their bytes, then old objects and theirs. */
  pinned: f64("pause", 4),
});

/** A concurrent major. */
export const Cycle = record({
  running: u32("atomic"),
  round: u32("pause"),
  trigger: u32("pause"),
  /** Markers may take a context. A pause clears this, and then waits for every context to be given back. */
  open: u32("atomic"),
  /** Objects scanned since the roots were last shaded. */
  roundWork: u32("atomic"),
  /** A marker was cut short, so some black objects may never have been scanned. */
  marksLost: u32("atomic"),
  /** Objects that collector workers have scanned. */
  workerObjects: u32("atomic"),
});

/** A concurrent compaction. */
export const Compaction = record({
  /** 0, or the index of the phase plus one. */
  phase: u32("pause"),
  /** Its part of the list of moving blocks, and the next of those to work on. */
  first: u32("pause"),
  end: u32("pause"),
  next: u32("atomic"),
  tagged: u32("atomic"),
  copied: u32("atomic"),
  bytesCopied: u32("atomic"),
});

/** Room in a row that is indexed by trigger, outcome or phase. */
const ROW = 32;

/** Statistics, and what policy remembers. A row of two is by generation. */
export const Counters = record({
  collections: f64("pause", 2),
  pendingStart: f64("pause", 2),
  pendingTrigger: f64("pause", 2),
  lastStart: f64("pause", 2),
  lastDuration: f64("pause", 2),
  lastTrigger: f64("pause", 2),
  allocatedAtLast: f64("pause", 2),
  /** On the clock of the thread that collected. */
  clockAtLast: f64("pause", 2),

  /** The number of majors once the last quiet one has ended, and how many of those there were in a row. */
  quietMajor: f64("pause"),
  quietStreak: f64("pause"),

  triggers: f64("pause", ROW),
  outcomes: f64("tables lock", ROW),
  induced: f64("pause"),
  pauses: f64("pause"),
  pauseTotal: f64("pause"),
  pauseMax: f64("pause"),
  lastPauseEnd: f64("pause"),
  timeInGc: f64("pause"),
  /** Pauses that traced, so that a thread can tell whether anything has moved. */
  traces: f64("pause"),
  recoveries: f64("pause"),
  pageCompactions: f64("pause"),
  /** The number of majors when the marked bytes were last reported. */
  markedReported: f64("pause"),

  promoted: f64("pause"),
  lastPromoted: f64("pause"),
  youngAllocatedAtLast: f64("pause"),
  finalizationSurvivors: f64("pause"),
  finalizationSurvivorBytes: f64("pause"),

  external: f64("tables lock"),
  /** What survived the last major besides blocks, and how much the heap grew while that major was marking. */
  otherSurvivors: f64("pause"),
  largeSurvivors: f64("pause"),
  growthWhileMarking: f64("pause"),
  oldBytesAtCycleStart: f64("pause"),
  /** The bytes of old objects when concurrent marking began, and those that it then let through as black. */
  usedAtMarkingStart: f64("pause"),
  bornMarked: f64("pause"),

  concurrentCycles: f64("pause"),
  precleanRounds: f64("pause"),
  workerObjects: f64("pause"),
  compactions: f64("pause"),
  objectsCopied: f64("pause"),
  objectsAborted: f64("pause"),
  peakOverhead: f64("pause"),
  phaseStart: f64("pause"),
  phaseMs: f64("pause", ROW),
});

/** Counts that any thread adds to. They wrap. */
export const Tallies = record({
  steals: u32("atomic"),
  grayOverflows: u32("atomic"),
  mutatorSlices: u32("atomic"),
  /** Counted as each ends, so that an exhaustive collection notices one that began before it. */
  finalizersRun: u32("atomic"),
});
