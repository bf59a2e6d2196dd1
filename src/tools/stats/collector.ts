import { Ev, OUTCOMES, TRIGGERS } from "../../protocol/events.js";
import type { MonoEntry } from "../../protocol/mono/decoder.js";
import type { LogEvent } from "../../protocol/read/types.js";
import { NS_PER_MS, NS_PER_SECOND, NS_PER_US } from "../../protocol/time.js";
import { generationName, isAllocation, nameAt, typeName } from "../common/event-fields.js";
import type { LogListener, LogSummary } from "../input/input.js";
import { PauseTracker } from "../input/pauses.js";
import { DurationTally } from "./durations.js";
import type { Flow, LateThread, LogStats, TypeStats } from "./types.js";
import { UtilisationTracker } from "./utilisation.js";

class Counter extends Map<string, number> {
  add(key: string, count = 1): void {
    this.set(key, (this.get(key) ?? 0) + count);
  }

  sorted(): Record<string, number> {
    return Object.fromEntries([...this].sort(([a], [b]) => (a < b ? -1 : 1)));
  }
}

class TypeTally {
  objects = 0;
  bytes = 0;
  promotedBytes = 0;
  pins = 0;
}

class Generation {
  begun = 0;
  ended = 0;
  readonly triggers = new Counter();
  readonly pauses = new DurationTally();
}

/** The running totals of a `gc-heap-stats` event. */
interface Totals {
  readonly allocated: number;
  readonly promoted: number;
  readonly timestamp: number;
}

/** Sums up a log's events. Its memory grows with the number of types, and not with the number of events. */
export class StatsCollector implements LogListener {
  /** The number of events of each kind, indexed by event id. */
  private readonly counts: number[] = [];
  private readonly names: string[] = [];
  private readonly monoCounts = new Counter();
  private workerEntries = 0;
  private firstTime = Infinity;
  private lastTime = 0;
  private lastSkippedTime = 0;

  private readonly generations = { minor: new Generation(), major: new Generation() };
  private readonly outcomes = new Map<string, Counter>();
  private readonly tracker = new PauseTracker();
  private readonly pauses = new DurationTally();
  private readonly timeToSafepoint = new DurationTally();
  private readonly lateThreads = new Map<number, LateThread>();
  /** For each late thread, the milliseconds of delay that ended at each stack. */
  private readonly delays = new Map<number, Map<string, number>>();
  private readonly utilisation = new UtilisationTracker();

  private readonly types = new Map<number, TypeTally>();
  private firstTotals: Totals | undefined;
  private lastTotals: Totals | undefined;
  private peakCommittedBytes: number | null = null;
  private readonly pins = { objects: 0, bytes: 0, maxObjects: 0, cemented: 0 };

  event(event: LogEvent): void {
    const { spec, values } = event;
    while (spec.id >= this.counts.length) this.counts.push(0);
    if (this.counts[spec.id]++ === 0) this.names[spec.id] = spec.name;
    if (event.timestamp > this.lastTime) this.lastTime = event.timestamp;

    if (spec.timed) this.timedEvent(event);
    else if (isAllocation(spec)) {
      const type = this.type(values[2]);
      type.objects++;
      type.bytes += values[1];
    } else if (spec === Ev.moved) {
      if (values[2] > values[3]) this.type(values[5]).promotedBytes += values[4];
    } else if (spec === Ev.pinned) this.type(values[2]).pins++;
    else if (spec === Ev.cemented) this.pins.cemented++;
  }

  skipped({ timestamp }: LogEvent): void {
    this.lastSkippedTime = Math.max(this.lastSkippedTime, timestamp);
  }

  /** The stretch of time that the figures cover, in nanoseconds. */
  span({ window }: LogSummary): { start: number; end: number } {
    const end = this.lastSkippedTime > window.to ? window.to : this.lastTime;
    return { start: Math.min(window.from ?? this.firstTime, end), end };
  }

  monoEntry({ spec, worker }: MonoEntry): void {
    this.monoCounts.add(spec.name);
    if (worker !== 0) this.workerEntries++;
  }

  gap(): void {
    this.tracker.gap();
  }

  /** `top` is how many types to list. */
  result(log: LogSummary, top: number): LogStats {
    const { minor, major } = this.generations;
    const { start, end } = this.span(log);
    const duration = end - start;
    const pauses = this.pauses.result();
    const types = this.typeStats(log);
    const allocated = types.reduce((sum, { bytes }) => sum + bytes, 0);
    const entryCounts = (log.format === "mono" ? this.monoCounts : this.eventCounts()).sorted();
    return {
      format: log.format,
      files: log.files,
      ...this.formatFacts(log),
      totalEntries: Object.values(entryCounts).reduce((sum, count) => sum + count, 0),
      entryCounts,
      durationMs: duration / NS_PER_MS,
      collections: { minor: minor.begun, major: major.begun },
      collectionsEnded: { minor: minor.ended, major: major.ended },
      triggers: { minor: minor.triggers.sorted(), major: major.triggers.sorted() },
      outcomes: Object.fromEntries([...this.outcomes].map(([trigger, counts]) => [trigger, counts.sorted()])),
      pauses,
      pausesByGeneration: { minor: minor.pauses.result(), major: major.pauses.result() },
      timeToSafepoint: this.timeToSafepoint.result(),
      lateThreads: [...this.lateThreads.values()].sort((a, b) => b.totalMs - a.totalMs),
      pausedShare: duration === 0 ? 0 : (pauses.totalMs * NS_PER_MS) / duration,
      mmu: this.utilisation.result(duration),
      // A full log also counts what came after the last collection.
      allocation: allocated > 0 ? flow(allocated, duration) : this.flowOf("allocated", log, duration),
      promotion: this.flowOf("promoted", log, duration),
      peakCommittedBytes: this.peakCommittedBytes,
      pins: this.pins,
      topTypes: types.slice(0, top),
      truncated: log.truncated,
      damaged: log.damaged,
      warnings: log.warnings,
    };
  }

  private timedEvent(event: LogEvent): void {
    const { spec, values, timestamp } = event;
    // Mono's entries have no time until the first that carries one.
    if (timestamp > 0 && timestamp < this.firstTime) this.firstTime = timestamp;
    const pause = this.tracker.hear(event);
    const generation = this.generations[generationName(values[0])];
    if (pause) {
      this.pauses.add(pause.end - pause.start);
      generation.pauses.add(pause.end - pause.start);
      this.timeToSafepoint.add(pause.stopped - pause.start);
      this.utilisation.add(pause.start, pause.end);
    } else if (spec === Ev.begin) {
      generation.begun++;
      generation.triggers.add(nameAt(TRIGGERS, values[2]));
    } else if (spec === Ev.end) generation.ended++;
    else if (spec === Ev.outcome) {
      const trigger = nameAt(TRIGGERS, values[1]);
      const counts = this.outcomes.get(trigger) ?? new Counter();
      this.outcomes.set(trigger, counts);
      counts.add(nameAt(OUTCOMES, values[2]));
    } else if (spec === Ev.threadLate) this.noteLateThread(event);
    else if (spec === Ev.pinStats) {
      const [nurseryObjects, nurseryBytes, majorObjects, majorBytes] = values;
      this.pins.objects += nurseryObjects + majorObjects;
      this.pins.bytes += nurseryBytes + majorBytes;
      this.pins.maxObjects = Math.max(this.pins.maxObjects, nurseryObjects + majorObjects);
    } else if (spec === Ev.heapStats) {
      const [, , , , , committed, allocated, promoted] = values;
      this.peakCommittedBytes = Math.max(this.peakCommittedBytes ?? 0, committed);
      this.lastTotals = { allocated, promoted, timestamp };
      this.firstTotals ??= this.lastTotals;
    }
  }

  private noteLateThread({ values: [thread, waitedUs], texts: [, , name, stack] }: LogEvent): void {
    const ms = (waitedUs * NS_PER_US) / NS_PER_MS;
    const before = this.lateThreads.get(thread) ?? { count: 0, totalMs: 0, maxMs: 0, stack };
    // The costliest stack is named, since the one longest delay may be a thread's start or a moment off the processor.
    const delays = this.delays.get(thread) ?? new Map<string, number>();
    const atStack = (delays.get(stack) ?? 0) + ms;
    this.delays.set(thread, delays.set(stack, atStack));
    this.lateThreads.set(thread, {
      thread,
      name,
      count: before.count + 1,
      totalMs: before.totalMs + ms,
      maxMs: Math.max(before.maxMs, ms),
      stack: atStack > (delays.get(before.stack) ?? 0) ? stack : before.stack,
    });
  }

  private type(id: number): TypeTally {
    let tally = this.types.get(id);
    if (!tally) this.types.set(id, (tally = new TypeTally()));
    return tally;
  }

  private typeStats(log: LogSummary): TypeStats[] {
    return [...this.types]
      .map(([id, tally]) => ({ name: typeName(log.types, id), ...tally }))
      .sort((a, b) => b.bytes - a.bytes);
  }

  private formatFacts({ format, header }: LogSummary): Partial<LogStats> {
    if (format === "sgen-gc") return { level: header.level, params: header.heap.params };
    return {
      protocolVersion: header.version,
      pointerSize: header.pointerSize,
      workerEntries: this.workerEntries,
    };
  }

  private eventCounts(): Counter {
    const counter = new Counter();
    this.names.forEach((name, id) => counter.add(name, this.counts[id]));
    return counter;
  }

  /** The totals count from the heap's start. In a tail, only what lies between its first and last collection is known. */
  private flowOf(key: "allocated" | "promoted", { isTail }: LogSummary, duration: number): Flow | null {
    const { firstTotals: first, lastTotals: last } = this;
    if (!first || !last) return null;
    return isTail
      ? flow(last[key] - first[key], last.timestamp - first.timestamp)
      : flow(last[key], duration);
  }
}

function flow(bytes: number, duration: number): Flow {
  return { bytes, bytesPerSecond: duration <= 0 ? 0 : Math.round((bytes * NS_PER_SECOND) / duration) };
}
