// Mono's entries as this collector's events, where they correspond.

import { Ev, TRIGGERS, type EventSpec, type LoggedType, type Trigger } from "../events.js";
import type { LogEvent } from "../read/types.js";
import { fieldOf, type MonoEntry } from "./decoder.js";
import { NS_PER_TICK } from "./entries.js";

/** Above this, Mono allocates an object in its LOS. */
const MAX_SMALL_SIZE = 8000;
/** Bounds the memory that waiting for a timestamp takes. */
const MAX_HELD = 4096;

/** Its `thread` is the entry's worker number, and its `number` the entry's, from 0. */
export class MonoEvent implements LogEvent {
  readonly values: Float64Array;
  readonly texts = [];

  constructor(
    readonly spec: EventSpec,
    readonly exact: readonly (bigint | number)[],
    readonly thread: number,
    readonly number: number,
    public timestamp: number,
    readonly epoch: number,
  ) {
    this.values = Float64Array.from(exact, Number);
  }
}

/** A field with every bit: `values` would round a 64-bit address from a Mono log. */
export function exactValue(event: LogEvent, index: number): bigint {
  return BigInt(event instanceof MonoEvent ? event.exact[index] : event.values[index]);
}

type Mapped = [spec: EventSpec, ...values: (bigint | number)[]];

export class MonoEventMapper {
  /** Mono logs no names, so each vtable becomes a type that is named by its address. */
  readonly types = new Map<number, LoggedType>();
  private readonly typeIds = new Map<bigint, number>();
  private timestamp = 0;
  private epoch = 0;
  /** Mono logs no reasons either, so they are inferred from the last request. */
  private requestTrigger: Trigger = "nursery-full";
  private readonly openTriggers = [0, 0];
  private generation = 0n;
  /** A collection's end has no timestamp. It and what follows wait here for that of the restart. */
  private held: MonoEvent[] = [];

  constructor(private readonly onEvent: (event: LogEvent) => void) {}

  entry(entry: MonoEntry, number: number): void {
    const { name } = entry.spec;
    // Only the timestamps of the world's stops and restarts are in order.
    if (name.startsWith("world_")) {
      this.timestamp = Math.max(this.timestamp, Number(fieldOf(entry, "timestamp")) * NS_PER_TICK);
      this.flush();
      if (name === "world_stopped") this.epoch |= 1;
      if (name === "world_restarting") this.epoch += this.epoch & 1;
    }
    const mapped = this.map(entry);
    if (!mapped) return;
    const [spec, ...values] = mapped;
    const event = new MonoEvent(spec, values, entry.worker, number, this.timestamp, this.epoch);
    if (spec !== Ev.end && this.held.length === 0) this.onEvent(event);
    else if (this.held.push(event) === MAX_HELD) this.flush();
  }

  flush(): void {
    for (const event of this.held.splice(0)) {
      event.timestamp = this.timestamp;
      this.onEvent(event);
    }
  }

  // prettier-ignore
  private map({ spec, values }: MonoEntry): Mapped | undefined {
    const [a, b, c, d] = values;
    switch (spec.name) {
      case "collection_requested": return [Ev.requested, a, b, flag(c), this.request(a, b, c)];
      case "collection_begin": return [Ev.begin, b, a, this.begin(b)];
      case "collection_end": return [Ev.end, b, a, this.openTriggers[flag(b)]];
      case "concurrent_start": return [Ev.concurrentStart, 1];
      case "concurrent_update": return [Ev.concurrentUpdateFinish, 1, 0, 0];
      case "concurrent_finish": return [Ev.concurrentUpdateFinish, (this.generation = 1n), 0, 1];
      case "sweep_begin": return [Ev.sweepBegin, a, flag(b)];
      case "sweep_end": return [Ev.sweepEnd, a, flag(b)];
      case "world_stopping": return [Ev.worldStopBegin];
      case "world_stopped": return [Ev.worldStopEnd];
      case "world_restarting": return [Ev.worldRestartBegin, a];
      case "world_restarted": return [Ev.worldRestartEnd, a];
      case "mark_start": return [Ev.markBegin, a];
      case "mark_end": return [Ev.markEnd, a];
      case "reclaim_start": return [Ev.reclaimBegin, a];
      case "reclaim_end": return [Ev.reclaimEnd, a];
      case "pin_stats": return [Ev.pinStats, a, b, c, d];
      case "thread_register": return [Ev.threadAttach, a, 0];
      case "thread_unregister": return [Ev.threadDetach, a, 0];
      case "cement": return [Ev.cemented, a, c, this.typeOf(b)];
      case "cement_reset": return [Ev.cementReset];
      case "block_alloc": return [Ev.heapAlloc, a, b];
      case "block_free": return [Ev.heapFree, a, b];
      case "alloc": return [c > MAX_SMALL_SIZE ? Ev.allocLarge : Ev.allocNursery, a, c, this.typeOf(b)];
      case "alloc_pinned": return [Ev.allocPinned, a, c, this.typeOf(b)];
      case "alloc_degraded": return [Ev.allocDegraded, a, c, this.typeOf(b)];
      case "copy": return [Ev.moved, b, a, 0, 0, d, this.typeOf(c)];
      case "pin": return [Ev.pinned, a, c, this.typeOf(b), this.generation];
      case "global_remset": return [Ev.remsetAdd, a, b, 0, this.typeOf(c)];
      case "dislink_update": return [Ev.weakUpdate, a, b, 0, 0, flag(c)];
      default: return undefined;
    }
  }

  private request(generation: bigint, size: bigint, force: bigint): number {
    if (force !== 0n && size === 0n) this.requestTrigger = "explicit";
    else if (generation === 0n) this.requestTrigger = "nursery-full";
    else this.requestTrigger = size > MAX_SMALL_SIZE ? "large-allocation" : "allowance";
    return TRIGGERS.indexOf(this.requestTrigger);
  }

  private begin(generation: bigint): number {
    this.generation = generation;
    const isUnaskedMajor = generation !== 0n && this.requestTrigger === "nursery-full";
    const trigger = TRIGGERS.indexOf(isUnaskedMajor ? "allowance" : this.requestTrigger);
    return (this.openTriggers[flag(generation)] = trigger);
  }

  private typeOf(vtable: bigint): number {
    let id = vtable === 0n ? 0 : this.typeIds.get(vtable);
    if (id === undefined) {
      id = this.typeIds.size + 1;
      this.typeIds.set(vtable, id);
      this.types.set(id, { ...UNKNOWN_LAYOUT, name: `0x${vtable.toString(16)}` });
    }
    return id;
  }
}

const UNKNOWN_LAYOUT: Omit<LoggedType, "name"> = {
  namespace: "",
  size: 0,
  refs: [],
  elementSize: 0,
  elementRefs: [],
  overhead: 0,
  rank: 0,
  string: false,
  ephemerons: false,
  finalizable: false,
  critical: false,
};

function flag(value: bigint): number {
  return Number(value !== 0n);
}
