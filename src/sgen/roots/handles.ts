import { SgenError, show } from "../../platform/errors.js";
import { Ev, HANDLE_KINDS, type HandleKind } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Flag } from "../counters.js";
import { HANDLES_PER_GROUP, HANDLE_SIZE } from "../memory-map.js";

/** A handle is its entry's generation times this, plus the entry's index. A generation is never used twice. */
const INDICES = 2 ** 23;

// An entry's words. A free entry's target is the next free index + 1.
const TARGET = 0;
/** The generation, then three bits for the kind + 1, or for 0 if it is free. */
const META = 1;
const KIND_BITS = 3;
const KIND_MASK = (1 << KIND_BITS) - 1;
const LAST_GENERATION = 2 ** (32 - KIND_BITS) - 1;

/** Under the tables lock. */
const ENTRIES_USED = 0;
// Atomic once the heap is shared. Only the lock's holder takes from the free list, so no entry comes back unseen.
const FIRST_FREE = 1;
const COUNT = 2;
const TOGGLES = 3;

const TOGGLE_KIND = HANDLE_KINDS.indexOf("toggle") + 1;

/** The indices of the handles that a collection has to look at. */
export type GatheredHandles = Record<HandleKind, number[]>;

export class Handles {
  private readonly state = this.core.memory.words(this.core.map.handleState);
  private readonly entries = this.core.memory.words(this.core.map.handles);
  /** A minor looks only at the groups flagged here, so that old handles cost it nothing. */
  private readonly youngGroups = this.core.memory.bytes(this.core.map.youngHandleGroups);

  private readonly forwards = this.core.config.compaction === "concurrent";

  readonly local = new Set<number>();

  constructor(private readonly core: Core) {}

  get count(): number {
    return this.state[COUNT];
  }

  get hasToggles(): boolean {
    return this.state[TOGGLES] > 0;
  }

  create(target: number, kind: HandleKind): number {
    const { entries, core } = this;
    const kindIndex = indexOfKind(kind);
    if (kindIndex < 0) {
      throw new SgenError(
        "BAD_ARGUMENT",
        `A handle's kind is one of ${HANDLE_KINDS.join(", ")}; not ${show(kind)}`,
      );
    }
    if (kind === "toggle" && !core.client.toggleStatus) {
      throw new SgenError("MISSING_CALLBACK", "A toggle handle needs a client with toggleStatus");
    }
    core.events.requireRoomToLog();
    // A pin on a cell that forwards keeps both the cell, so that the caller's Ref stays good, and the copy.
    const settles = this.forwards && kind === "pinned" && core.objects.isRef(target);
    const present = settles ? core.objects.resolveForWrite(target) : target;
    const index = this.isShared ? core.tablesLock.run(() => this.takeEntry()) : this.takeEntry();
    if (core.sticky || kind === "toggle" || core.objects.isYoung(target)) this.flagYoung(index);
    if (kind === "toggle") Atomics.add(this.state, TOGGLES, 1);
    entries[2 * index + TARGET] = target | 0;
    const meta = (entries[2 * index + META] + (1 << KIND_BITS)) | (kindIndex + 1);
    entries[2 * index + META] = meta;
    const handle = handleOf(index, meta);
    if (core.events.full) core.events.emit(Ev.handleCreate, handle, kindIndex, present >>> 0);
    return handle;
  }

  isLive(handle: number): boolean {
    const index = handle & (INDICES - 1);
    return isLiveIn(index, this.entries[2 * index + META], handle);
  }

  deref(handle: number): number {
    const target = typeof handle === "number" ? this.targetAt(handle & (INDICES - 1)) : 0;
    if (typeof handle !== "number" || !this.isLive(handle)) throw badHandle(handle);
    return this.forwards && this.core.objects.isRef(target) ? this.core.objects.resolve(target) : target;
  }

  free(handle: number): void {
    const { core } = this;
    if (typeof handle !== "number") throw badHandle(handle);
    core.events.requireRoomToLog();
    this.releaseEntry(handle);
    this.local.delete(handle);
    if (core.events.full) core.events.emit(Ev.handleFree, handle);
  }

  handleAt(index: number): number {
    return handleOf(index, this.entries[2 * index + META]);
  }

  targetAt(index: number): number {
    return this.entries[2 * index + TARGET];
  }

  addressAt(index: number): number {
    return this.core.map.handles.start + index * HANDLE_SIZE;
  }

  /** The world is stopped. */
  update(index: number, target: number): void {
    if (target === this.targetAt(index)) return;
    this.entries[2 * index + TARGET] = target;
    if (this.core.events.full) this.core.events.emit(Ev.handleUpdate, this.handleAt(index), target);
  }

  /** The world is stopped. Handles that hold no object are left out, unless `all` is set. */
  gather(youngOnly: boolean, all = false): GatheredHandles {
    const { entries, youngGroups } = this;
    const { objects, memory } = this.core;
    const lists = HANDLE_KINDS.map((): number[] => []);
    const used = this.state[ENTRIES_USED];
    const groups = Math.ceil(used / HANDLES_PER_GROUP);
    for (let group = 0; group < groups; group++) {
      if (youngOnly) group = memory.kernels.findNonZero(youngGroups.byteOffset, group, groups);
      this.core.registry.beat();
      const end = Math.min(used, (group + 1) * HANDLES_PER_GROUP);
      for (let index = group * HANDLES_PER_GROUP; index < end; index++) {
        const kind = entries[2 * index + META] & KIND_MASK;
        if (kind !== 0 && (all || objects.isRef(entries[2 * index + TARGET]))) lists[kind - 1].push(index);
      }
    }
    return Object.fromEntries(HANDLE_KINDS.map((kind, i) => [kind, lists[i]])) as GatheredHandles;
  }

  /** After a collection: keeps flagged only the groups that the next minor needs. */
  regroup(gathered: GatheredHandles): void {
    this.youngGroups.fill(0, 0, Math.ceil(this.state[ENTRIES_USED] / HANDLES_PER_GROUP));
    for (const kind of HANDLE_KINDS) {
      for (const index of gathered[kind]) {
        if (kind === "toggle" || this.core.objects.isYoung(this.targetAt(index))) this.flagYoung(index);
      }
    }
  }

  /** Until it is, there is no one for the lock to keep out. */
  private get isShared(): boolean {
    return this.core.flags[Flag.SHARED] !== 0;
  }

  private flagYoung(index: number): void {
    this.youngGroups[(index / HANDLES_PER_GROUP) | 0] = 1;
  }

  private takeEntry(): number {
    const { state, entries } = this;
    let free: number;
    do free = this.isShared ? Atomics.load(state, FIRST_FREE) : state[FIRST_FREE];
    while (free !== 0 && !this.swap(state, FIRST_FREE, free, entries[2 * (free - 1) + TARGET]));
    if (free === 0 && 2 * state[ENTRIES_USED] === entries.length)
      throw new SgenError("LIMIT_REACHED", `This heap can have at most ${state[ENTRIES_USED]} handles`);
    this.addToCount(1);
    return free === 0 ? state[ENTRIES_USED]++ : (free - 1) | 0;
  }

  /** It takes no lock, since an idle worker frees the handles of dropped views unasked, and may be terminated. */
  private releaseEntry(handle: number): void {
    const { state, entries } = this;
    const index = handle & (INDICES - 1);
    const meta = entries[2 * index + META];
    if (!isLiveIn(index, meta, handle) || !this.swap(entries, 2 * index + META, meta, meta & ~KIND_MASK))
      throw badHandle(handle);
    if ((meta & KIND_MASK) === TOGGLE_KIND) Atomics.sub(state, TOGGLES, 1);
    this.addToCount(-1);
    if (meta >>> KIND_BITS === LAST_GENERATION) return;
    let next: number;
    do entries[2 * index + TARGET] = next = state[FIRST_FREE];
    while (!this.swap(state, FIRST_FREE, next, index + 1));
  }

  private swap(words: Uint32Array, index: number, expected: number, value: number): boolean {
    if (this.isShared) return Atomics.compareExchange(words, index, expected, value) === expected;
    words[index] = value | 0;
    return true;
  }

  private addToCount(change: number): void {
    if (this.isShared) Atomics.add(this.state, COUNT, change);
    else this.state[COUNT] += change;
  }
}

function isLiveIn(index: number, meta: number, handle: number): boolean {
  return (meta & KIND_MASK) !== 0 && handleOf(index, meta) === handle;
}

function handleOf(index: number, meta: number): number {
  return (meta >>> KIND_BITS) * INDICES + index;
}

/** A loop, which V8 inlines and folds where the kind is a constant. */
function indexOfKind(kind: HandleKind): number {
  for (let index = 0; index < HANDLE_KINDS.length; index++) if (HANDLE_KINDS[index] === kind) return index;
  return -1;
}

function badHandle(handle: unknown): SgenError {
  return new SgenError(
    "BAD_HANDLE",
    `${show(handle)} is not a live handle of this heap: it was freed, or never made`,
  );
}
