import { Header, Thread } from "../../abi/heap-records.js";
import { HandleEntry, HANDLES_PER_GROUP, HandleState } from "../../abi/table-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError, show } from "../../platform/errors.js";
import type { Events } from "../../probes/events.js";
import { Ev, HANDLE_KINDS, type HandleKind } from "../../protocol/events.js";
import type { Lock } from "../../threads/lock.js";
import { type Registry, THREAD_WORDS } from "../../threads/registry.js";
import type { ObjectModel } from "../types/object-model.js";

/** A handle is its entry's generation times this, plus the entry's index. A generation is never used twice. */
const INDICES = 2 ** 23;
const ENTRY_WORDS = HandleEntry.BYTES / 4;
// The parts of an entry's `meta`.
const KIND_MASK = 7;
const SLOT_SHIFT = 3;
const SLOT_MASK = 127;
const GENERATION_SHIFT = 10;
const LAST_GENERATION = 2 ** (32 - GENERATION_SHIFT) - 1;
const TOGGLE_KIND = HANDLE_KINDS.indexOf("toggle") + 1;

/** The indices of the handles that a collection has to look at. */
export type GatheredHandles = Record<HandleKind, number[]>;

/** The table of handles. An entry's `meta` is the truth, and the free list and the counts can be rebuilt from that. */
export class Handles {
  private readonly header = this.memory.words("header");
  private readonly state = this.memory.words("handles");
  private readonly entries = this.memory.words("handleEntries");
  private readonly youngGroups = this.memory.bytes("youngHandleGroups");
  /** Without a nursery any new handle's target may be young. */
  private readonly allMayBeYoung = this.memory.map.nurseryStart === this.memory.map.nurseryEnd;

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly lock: Lock,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    /** Whether a target may be a cell that forwards, outside a pause. */
    private readonly forwards: boolean,
  ) {}

  get count(): number {
    return this.state[HandleState.count];
  }

  get hasToggles(): boolean {
    return this.state[HandleState.toggles] > 0;
  }

  /** A local handle is freed when its thread goes. */
  create(target: number, kind: HandleKind, isLocal = false): number {
    const { entries, objects, registry } = this;
    const kindIndex = indexOfKind(kind);
    if (kindIndex < 0)
      throw new SgenError(
        "BAD_ARGUMENT",
        `A handle's kind is one of ${HANDLE_KINDS.join(", ")}; not ${show(kind)}`,
      );
    // A pin on a cell that forwards keeps both the cell, so that the caller's Ref stays good, and the copy.
    const present =
      this.forwards && kind === "pinned" && objects.isRef(target) ? objects.resolveForWrite(target) : target;
    const mayBeYoung = this.allMayBeYoung || kind === "toggle" || objects.isYoung(target);
    if (isLocal) registry.words[registry.record + Thread.hasLocalHandles] = 1;
    const index = this.isShared ? this.lock.run(() => this.takeEntry()) : this.takeEntry();
    const entry = index * ENTRY_WORDS;
    if (mayBeYoung) this.youngGroups[(index / HANDLES_PER_GROUP) | 0] = 1;
    if (kind === "toggle") Atomics.add(this.state, HandleState.toggles, 1);
    entries[entry + HandleEntry.target] = target | 0;
    entries[entry + HandleEntry.meta] +=
      (1 << GENERATION_SHIFT) | (isLocal ? (registry.slot + 1) << SLOT_SHIFT : 0) | (kindIndex + 1);
    const handle = this.handleAt(index);
    if (this.events.full) this.events.emit(Ev.handleCreate, handle, kindIndex, present >>> 0);
    return handle;
  }

  isLive(handle: number): boolean {
    const index = handle & (INDICES - 1);
    return isLiveIn(index, this.metaAt(index), handle);
  }

  deref(handle: number): number {
    const target = typeof handle === "number" ? this.targetAt(handle & (INDICES - 1)) : 0;
    if (typeof handle !== "number" || !this.isLive(handle)) throw badHandle(handle);
    return this.forwards && this.objects.isRef(target) ? this.objects.resolve(target) : target;
  }

  /** It takes no lock. */
  free(handle: number): void {
    if (!this.tryFree(handle)) throw badHandle(handle);
  }

  /** Frees the local handles of a thread that is leaving, or has died. */
  freeLocal(slot: number): void {
    const flag = slot * THREAD_WORDS + Thread.hasLocalHandles;
    if (this.registry.words[flag] === 0) return;
    for (let index = 0; index < this.state[HandleState.entriesUsed]; index++) {
      const meta = this.metaAt(index);
      if (((meta >>> SLOT_SHIFT) & SLOT_MASK) === slot + 1) this.tryFree(handleOf(index, meta));
    }
    this.registry.words[flag] = 0;
  }

  handleAt(index: number): number {
    return handleOf(index, this.metaAt(index));
  }

  targetAt(index: number): number {
    return this.entries[index * ENTRY_WORDS + HandleEntry.target];
  }

  addressAt(index: number): number {
    return this.entries.byteOffset + index * HandleEntry.BYTES + 4 * HandleEntry.target;
  }

  // The world is stopped for each of the rest.

  update(index: number, target: number): void {
    if (target === this.targetAt(index)) return;
    this.entries[index * ENTRY_WORDS + HandleEntry.target] = target;
    if (this.events.full) this.events.emit(Ev.handleUpdate, this.handleAt(index), target);
  }

  /** Handles that hold no object are left out, unless `all` is set. */
  gather(youngOnly: boolean, all = false): GatheredHandles {
    const lists = HANDLE_KINDS.map((): number[] => []);
    const used = this.state[HandleState.entriesUsed];
    const groups = Math.ceil(used / HANDLES_PER_GROUP);
    for (let group = 0; group < groups; group++) {
      if (youngOnly) group = this.memory.kernels.findNonZero(this.youngGroups.byteOffset, group, groups);
      this.registry.beat();
      const end = Math.min(used, (group + 1) * HANDLES_PER_GROUP);
      for (let index = group * HANDLES_PER_GROUP; index < end; index++) {
        const kind = this.metaAt(index) & KIND_MASK;
        if (kind !== 0 && (all || this.objects.isRef(this.targetAt(index)))) lists[kind - 1].push(index);
      }
    }
    const [normal, pinned, weak, tracking, toggle] = lists;
    return { normal, pinned, weak, "weak-track": tracking, toggle };
  }

  /** After tracing: keeps flagged only the groups that the next minor needs. */
  regroup(gathered: GatheredHandles): void {
    this.youngGroups.fill(0, 0, Math.ceil(this.state[HandleState.entriesUsed] / HANDLES_PER_GROUP));
    for (const kind of HANDLE_KINDS) {
      for (const index of gathered[kind]) {
        if (kind === "toggle" || this.objects.isYoung(this.targetAt(index)))
          this.youngGroups[(index / HANDLES_PER_GROUP) | 0] = 1;
      }
    }
  }

  /** Finds again the entries that threads had taken or were freeing when they were cut short. */
  rebuild(): void {
    const { state } = this;
    state[HandleState.firstFree] = state[HandleState.count] = state[HandleState.toggles] = 0;
    for (let index = state[HandleState.entriesUsed] - 1; index >= 0; index--) {
      const kind = this.metaAt(index) & KIND_MASK;
      if (kind === 0) this.recycle(index);
      else state[HandleState.count]++;
      if (kind === TOGGLE_KIND) state[HandleState.toggles]++;
    }
  }

  /** Until it is, there is no one for the lock to keep out. */
  private get isShared(): boolean {
    return this.header[Header.shared] !== 0;
  }

  private metaAt(index: number): number {
    return this.entries[index * ENTRY_WORDS + HandleEntry.meta];
  }

  private takeEntry(): number {
    const { state } = this;
    let free: number;
    do free = this.isShared ? Atomics.load(state, HandleState.firstFree) : state[HandleState.firstFree];
    while (free !== 0 && !this.swap(state, HandleState.firstFree, free, this.targetAt(free - 1)));
    if (free === 0 && state[HandleState.entriesUsed] * ENTRY_WORDS === this.entries.length) {
      throw new SgenError(
        "LIMIT_REACHED",
        `This heap can have at most ${state[HandleState.entriesUsed]} handles`,
      );
    }
    this.addToCount(1);
    return free === 0 ? state[HandleState.entriesUsed]++ : (free - 1) | 0;
  }

  private tryFree(handle: number): boolean {
    if (typeof handle !== "number") return false;
    const index = handle & (INDICES - 1);
    const meta = this.metaAt(index);
    const generation = (meta >>> GENERATION_SHIFT) << GENERATION_SHIFT;
    if (
      !isLiveIn(index, meta, handle) ||
      !this.swap(this.entries, index * ENTRY_WORDS + HandleEntry.meta, meta, generation)
    )
      return false;
    if ((meta & KIND_MASK) === TOGGLE_KIND) Atomics.sub(this.state, HandleState.toggles, 1);
    this.addToCount(-1);
    this.recycle(index);
    if (this.events.full) this.events.emit(Ev.handleFree, handle);
    return true;
  }

  private recycle(index: number): void {
    const { state } = this;
    if (this.metaAt(index) >>> GENERATION_SHIFT === LAST_GENERATION) return;
    let next: number;
    do this.entries[index * ENTRY_WORDS + HandleEntry.target] = next = state[HandleState.firstFree];
    while (!this.swap(state, HandleState.firstFree, next, index + 1));
  }

  private swap(words: Uint32Array, index: number, expected: number, value: number): boolean {
    if (this.isShared) return Atomics.compareExchange(words, index, expected, value) === expected;
    words[index] = value | 0;
    return true;
  }

  private addToCount(change: number): void {
    if (this.isShared) Atomics.add(this.state, HandleState.count, change);
    else this.state[HandleState.count] += change;
  }
}

function isLiveIn(index: number, meta: number, handle: number): boolean {
  return (meta & KIND_MASK) !== 0 && handleOf(index, meta) === handle;
}

function handleOf(index: number, meta: number): number {
  return (meta >>> GENERATION_SHIFT) * INDICES + index;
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
