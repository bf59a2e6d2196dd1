// The list of collections, and what was measured at each.

import { Ev, OUTCOMES, TRIGGERS } from "../../protocol/events.js";
import type { LogEvent } from "../../protocol/read/types.js";
import { NS_PER_MS } from "../../protocol/time.js";
import { nameAt } from "../common/event-fields.js";
import type { Collections, Pins, Sizes } from "./model.js";

/** Rounds to the microsecond, which keeps the page small. */
export function roundMs(ms: number): number {
  return Math.round(ms * 1000) / 1000;
}

/** The fields of `gc-heap-stats`. `majorBytes` counts whole blocks, those that await the sweep included. */
interface HeapFigures {
  readonly generation: number;
  readonly nurserySize: number;
  readonly nurseryBytes: number;
  readonly majorBytes: number;
  readonly largeBytes: number;
  readonly committedBytes: number;
  readonly allocatedBytes: number;
  readonly promotedBytes: number;
}

/** What one major left alive in the old generation. */
export interface LiveSet {
  /** The major's number among all the collections that have ended. */
  readonly collection: number;
  bytes: number;
}

export class CollectionRecorder {
  // prettier-ignore
  readonly rows: Collections = {
    startMs: [], generation: [], number: [], trigger: [], outcome: [], labels: [],
    stoppedMs: [], usedBytes: [], promotedBytes: [],
  };
  readonly sizes: Sizes = { timeMs: [], nursery: [], major: [], large: [], committed: [] };
  readonly pins: Pins = { timeMs: [], nursery: [], major: [] };
  /** The log begins after the heap did, so the heap's totals include what the log does not cover. */
  isTail = false;
  first: HeapFigures | undefined;
  latest: HeapFigures | undefined;
  pinnedNurseryBytes = 0;
  /** How often the nursery was left with no room. */
  degraded = 0;

  private readonly marked: LiveSet[] = [];
  /** For a log without marked bytes: the old generation at its smallest after each major. */
  private readonly troughs: LiveSet[] = [];
  /** The latest trough still counts blocks that a lazy sweep has yet to free. */
  private awaitsSweep = false;
  private ended = 0;
  private lastMajor: { readonly index: number; readonly collection: number } | undefined;
  /** The row of the collection that is under way, by generation. */
  private readonly open: (number | undefined)[] = [];
  private concurrent = false;
  /** The total after the last collection. Undefined if that is not in the log. */
  private promotedBefore: number | undefined = 0;
  /** The pause's time up to here has been charged to a collection. Undefined between pauses. */
  private chargedUntil: number | undefined;
  private lastInPause: number | undefined;

  /** What each major left alive, in order. */
  get liveSets(): readonly LiveSet[] {
    if (this.marked.length > 0) return this.marked;
    return this.awaitsSweep ? this.troughs.slice(0, -1) : this.troughs;
  }

  event({ spec, values, timestamp }: LogEvent): void {
    const ms = timestamp / NS_PER_MS;
    const generation = Math.sign(values[0]);
    switch (spec) {
      case Ev.sweepBegin:
        this.awaitsSweep = values[1] === 0;
        break;
      case Ev.worldStopBegin:
        this.chargedUntil = ms;
        this.lastInPause = undefined;
        break;
      case Ev.worldRestartEnd:
        this.charge(this.lastInPause ?? this.open[1], ms);
        this.chargedUntil = undefined;
        this.noteConcurrency();
        break;
      case Ev.begin:
        this.charge(this.lastInPause, ms);
        this.lastInPause = this.open[generation] = this.addRow(ms, generation, values[2], "unfinished");
        if (generation === 1) this.concurrent = false;
        break;
      case Ev.end:
        this.end(ms, generation, values[2]);
        if (generation === 1) this.lastMajor = { index: values[1], collection: this.ended };
        break;
      case Ev.heapMarked: {
        // It comes just before its major's end, or after a lazy sweep in some later collection.
        const collection = this.lastMajor?.index === values[1] ? this.lastMajor.collection : this.ended + 1;
        this.marked.push({ collection, bytes: values[0] });
        break;
      }
      case Ev.recovery:
        this.open.length = 0;
        break;
      case Ev.outcome: {
        const outcome = nameAt(OUTCOMES, values[2]);
        // Any other outcome belongs to a collection, which already has a row.
        if (outcome !== "completed" && outcome !== "started-concurrent")
          this.addRow(ms, generation, values[1], outcome);
        break;
      }
      case Ev.heapStats:
        this.measure(ms, values);
        break;
      case Ev.pinStats:
        this.pins.timeMs.push(roundMs(ms));
        this.pins.nursery.push(values[0]);
        this.pins.major.push(values[2]);
        this.pinnedNurseryBytes += values[1];
        break;
      case Ev.degraded:
        this.degraded++;
    }
  }

  /** Forgets the collections under way, because their ends may be among the missing events. */
  gap(): void {
    this.open.length = 0;
    this.chargedUntil = this.lastInPause = this.promotedBefore = undefined;
  }

  private addRow(ms: number, generation: number, trigger: number, outcome: string): number {
    const { rows } = this;
    rows.generation.push(generation);
    rows.trigger.push(this.label(nameAt(TRIGGERS, trigger)));
    rows.outcome.push(this.label(outcome));
    for (const column of [rows.number, rows.stoppedMs, rows.usedBytes, rows.promotedBytes]) column.push(null);
    return rows.startMs.push(roundMs(ms)) - 1;
  }

  private label(text: string): number {
    const known = this.rows.labels.indexOf(text);
    return known >= 0 ? known : this.rows.labels.push(text) - 1;
  }

  /** A pause is shared out among the collections in it, each up to the beginning of the next. */
  private charge(row: number | undefined, ms: number): void {
    if (row === undefined || this.chargedUntil === undefined) return;
    this.rows.stoppedMs[row] = roundMs((this.rows.stoppedMs[row] ?? 0) + ms - this.chargedUntil);
    this.chargedUntil = ms;
  }

  private noteConcurrency(): void {
    const major = this.open[1];
    if (major === undefined) return;
    this.concurrent = true;
    this.rows.outcome[major] = this.label("started-concurrent");
  }

  private end(ms: number, generation: number, trigger: number): void {
    const began = this.open[generation];
    const row = began ?? this.addRow(ms, generation, trigger, "completed");
    const wasConcurrent = generation === 1 && began !== undefined && this.concurrent;
    this.rows.outcome[row] = this.label(wasConcurrent ? "started-concurrent, completed" : "completed");
    this.rows.number[row] = ++this.ended;
    this.charge(row, ms);
    this.lastInPause = row;
    this.open[generation] = undefined;
  }

  private measure(ms: number, values: Float64Array): void {
    const entries = Ev.heapStats.fields.map(([name], i) => [name, values[i]]);
    const now = (this.latest = Object.fromEntries(entries) as HeapFigures);
    this.first ??= now;
    if (now.generation === 1) this.troughs.push({ collection: this.ended + 1, bytes: Infinity });
    else this.awaitsSweep = false;
    const trough = this.troughs.at(-1);
    if (trough) trough.bytes = Math.min(trough.bytes, now.majorBytes + now.largeBytes);
    this.sizes.timeMs.push(roundMs(ms));
    this.sizes.nursery.push(now.nurseryBytes);
    this.sizes.major.push(now.majorBytes);
    this.sizes.large.push(now.largeBytes);
    this.sizes.committed.push(now.committedBytes);

    const row = this.open[now.generation];
    if (row !== undefined) {
      this.rows.usedBytes[row] = now.nurseryBytes + now.majorBytes + now.largeBytes;
      if (this.promotedBefore !== undefined)
        this.rows.promotedBytes[row] = now.promotedBytes - this.promotedBefore;
    }
    this.promotedBefore = now.promotedBytes;
  }
}
