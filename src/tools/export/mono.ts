// Converts our events to Mono's entries, where Mono has an equivalent.

import { HEADER_SIZE } from "../../abi/object.js";
import { SgenError } from "../../platform/errors.js";
import { Ev } from "../../protocol/events.js";
import { MonoEncoder } from "../../protocol/mono/encoder.js";
import { ticksOf, type MonoEntryName } from "../../protocol/mono/entries.js";
import type { LogEvent } from "../../protocol/read/types.js";
import { isRef } from "../common/event-fields.js";
import {
  feedLog,
  type LogCondition,
  type LogInfo,
  type LogInput,
  type LogListener,
  type ReadOptions,
} from "../input/input.js";
import type { Write } from "../output/output-file.js";

/** What a stock Mono logs for its four counts of cards. */
const NO_CARDS = [-1, -1, -1, -1];
const MAX_WORKER = 255;

type Mapped = [name: MonoEntryName, ...values: number[]];

export async function exportMono(input: LogInput, write: Write, options: ReadOptions): Promise<LogCondition> {
  const encoder = new MonoEncoder(write);
  const summary = await feedLog(input, new MonoTranslator(encoder), options);
  encoder.flush();
  return summary;
}

/** An object is named as Mono names it, by the address of its header. A type's id stands in for its vtable. */
class MonoTranslator implements LogListener {
  /** Worker numbers, by thread. */
  private readonly workers = new Map<number, number>();
  /** Mono logs a generation as a pause begins. At that point our log has only the generation that was requested. */
  private generation = 0;
  /** The thread whose pause is open. It keeps its worker number, by which a reader pairs the pause's ends. */
  private stopper: number | undefined;

  /** Mono names a domain by its address. Ours are numbered, in the order in which they are first unloaded. */
  private readonly domains = new Map<string, number>();

  constructor(private readonly encoder: MonoEncoder) {}

  start({ format }: LogInfo): void {
    if (format === "mono") throw new SgenError("UNSUPPORTED", "This is a Mono log already");
  }

  event(event: LogEvent): void {
    const { spec, values } = event;
    if (spec === Ev.requested) this.generation = values[0];
    if (spec === Ev.threadAttach && values[1] !== 0 && values[0] !== this.stopper) {
      this.workers.set(values[0], Math.min(this.workers.size + 1, MAX_WORKER));
    }
    if (spec === Ev.worldStopBegin) this.stopper = event.thread;
    if (spec === Ev.worldRestartEnd) {
      // An end whose start is missing is left out, because Mono's reader would count it as a pause.
      if (this.stopper === undefined) return;
      this.stopper = undefined;
    }
    const mapped = this.map(event);
    if (mapped)
      this.encoder.entry(mapped[0], this.workers.get(event.thread) ?? 0, mapped.slice(1) as number[]);
  }

  gap(): void {
    this.stopper = undefined;
  }

  // prettier-ignore
  private map({ spec, values, texts, timestamp, thread }: LogEvent): Mapped | undefined {
    const a = values[0], b = values[1], c = values[2], d = values[3];
    switch (spec) {
      case Ev.requested: return ["collection_requested", a, b, c];
      case Ev.begin: return ["collection_begin", b, a];
      case Ev.end: return ["collection_end", b, a, 0, 0];
      case Ev.concurrentStart: return ["concurrent_start"];
      case Ev.concurrentUpdateFinish: return [c === 0 ? "concurrent_update" : "concurrent_finish"];
      case Ev.sweepBegin: return ["sweep_begin", a, b];
      case Ev.sweepEnd: return ["sweep_end", a, b];
      case Ev.worldStopBegin: return ["world_stopping", this.generation, ticksOf(timestamp), thread];
      case Ev.worldStopEnd: return ["world_stopped", this.generation, ticksOf(timestamp), ...NO_CARDS];
      case Ev.worldRestartBegin: return ["world_restarting", a, ticksOf(timestamp), ...NO_CARDS];
      case Ev.worldRestartEnd: return ["world_restarted", a, ticksOf(timestamp)];
      case Ev.markBegin: return ["mark_start", a];
      case Ev.markEnd: return ["mark_end", a];
      case Ev.reclaimBegin: return ["reclaim_start", a];
      case Ev.reclaimEnd: return ["reclaim_end", a];
      case Ev.pinStats: return ["pin_stats", a, b, c, d];
      case Ev.threadAttach: return ["thread_register", a];
      case Ev.threadDetach: return ["thread_unregister", a];
      case Ev.cemented: return ["cement", headerOf(a), c, b];
      case Ev.cementReset: return ["cement_reset"];
      case Ev.heapAlloc: return ["block_alloc", a, b];
      case Ev.heapFree: return ["block_free", a, b];
      case Ev.nurserySwept:
      case Ev.majorSwept: return ["empty", a, b];
      case Ev.allocNursery:
      case Ev.allocLarge:
      case Ev.allocMature: return ["alloc", headerOf(a), c, b, 0];
      case Ev.allocFrozen:
      case Ev.allocPinned: return ["alloc_pinned", headerOf(a), c, b, 0];
      case Ev.allocDegraded: return ["alloc_degraded", headerOf(a), c, b, 0];
      case Ev.moved: return ["copy", headerOf(b), headerOf(a), values[5], values[4]];
      case Ev.pinned: return ["pin", headerOf(a), c, b];
      case Ev.store:
      case Ev.exchange: return ["wbarrier", a + b, headerOf(c), 0];
      case Ev.remsetAdd: return ["global_remset", a, headerOf(b), d];
      case Ev.weakUpdate: return ["dislink_update", a, headerOf(b), values[4]];
      case Ev.domainUnloadBegin: return ["domain_unload_begin", this.domainNumber(texts[0])];
      case Ev.domainUnloadEnd: return ["domain_unload_end", this.domainNumber(texts[0])];
      default: return undefined;
    }
  }

  private domainNumber(name: string): number {
    return this.domains.get(name) ?? this.domains.set(name, this.domains.size + 1).size;
  }
}

/** Null and immediates stay as they are. */
function headerOf(value: number): number {
  return isRef(value) ? value - HEADER_SIZE : value;
}
