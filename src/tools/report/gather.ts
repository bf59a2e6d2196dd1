// Reads a log once, and gathers everything that the page shows.

import { Ev } from "../../protocol/events.js";
import type { LogEvent } from "../../protocol/read/types.js";
import { NS_PER_MS } from "../../protocol/time.js";
import { typeName } from "../common/event-fields.js";
import {
  feedLog,
  type LogInfo,
  type LogInput,
  type LogListener,
  type LogSummary,
  type WindowOptions,
} from "../input/input.js";
import { PauseTracker } from "../input/pauses.js";
import { StatsCollector } from "../stats/collector.js";
import type { LogStats } from "../stats/types.js";
import { CollectionRecorder, roundMs } from "./collections.js";
import { figuresOf, histogramOf } from "./figures.js";
import { findingsOf } from "./findings.js";
import { HeapMapRecorder } from "./heap-map.js";
import type { Absent, Pauses, Report, TypeRow } from "./model.js";

export async function gatherReport(input: LogInput, options?: WindowOptions): Promise<Report> {
  const gatherer = new Gatherer();
  return gatherer.result(await feedLog(input, gatherer, options));
}

function unless<Data>(isEmpty: boolean, data: Data, absent: string): Data | Absent {
  return isEmpty ? { absent } : data;
}

/** Why a section about objects is empty. */
function withoutObjects({ format, header }: LogInfo, what: string, otherwise: string): string {
  if (format === "mono") return `A stock Mono log has no per-object events, so it gives no ${what}.`;
  if (header.level === "full") return otherwise;
  return `A light log has no per-object events. Record a full one to see the ${what}.`;
}

class Gatherer implements LogListener {
  private readonly stats = new StatsCollector();
  private readonly record = new CollectionRecorder();
  private readonly tracker = new PauseTracker();
  private readonly pauses: Pauses = { startMs: [], ms: [], generation: [] };
  private readonly pinsByType = new Map<number, { pinned: number; pinnedBytes: number; cemented: number }>();
  private readonly youngBytes = new Map<number, number>();
  private map: HeapMapRecorder | undefined;
  private isWhole = true;

  readonly monoEntry = this.stats.monoEntry.bind(this.stats);
  readonly skipped = this.stats.skipped.bind(this.stats);

  start({ format, header, isTail }: LogInfo): void {
    if (format === "sgen-gc" && header.level === "full") this.map = new HeapMapRecorder(header.heap);
    if (isTail) this.gap();
    this.record.isTail = isTail;
  }

  event(event: LogEvent): void {
    const { spec, values } = event;
    this.stats.event(event);
    this.map?.event(event);
    // A log that was started late describes the heap before its first collection.
    if (spec === Ev.stateBegin && !this.record.latest) this.isWhole = true;
    if (spec === Ev.allocNursery) {
      this.youngBytes.set(values[2], (this.youngBytes.get(values[2]) ?? 0) + values[1]);
    } else if (spec === Ev.pinned || spec === Ev.cemented) {
      const tally = this.pinsByType.get(values[2]) ?? { pinned: 0, pinnedBytes: 0, cemented: 0 };
      this.pinsByType.set(values[2], tally);
      tally[spec === Ev.pinned ? "pinned" : "cemented"]++;
      if (spec === Ev.pinned) tally.pinnedBytes += values[1];
    }
    if (!spec.timed) return;
    this.record.event(event);
    const pause = this.tracker.hear(event);
    if (pause === undefined) return;
    this.pauses.startMs.push(roundMs(pause.start / NS_PER_MS));
    this.pauses.ms.push(roundMs((pause.end - pause.start) / NS_PER_MS));
    this.pauses.generation.push(pause.generation === 0 ? 0 : 1);
  }

  gap(): void {
    for (const part of [this.stats, this.record, this.tracker]) part.gap();
    this.isWhole = false;
  }

  private typeRows(log: LogSummary, { topTypes }: LogStats): TypeRow[] {
    // Mono does not say which generation a copy goes to.
    const counted = log.format === "mono" ? [] : [...this.youngBytes];
    const youngBytes = new Map(counted.map(([id, bytes]) => [typeName(log.types, id), bytes]));
    return topTypes
      .filter(({ bytes }) => bytes > 0)
      .map(({ name, objects, bytes, promotedBytes }) => {
        const young = youngBytes.get(name);
        return { name, objects, bytes, promotedBytes, survival: young ? promotedBytes / young : null };
      });
  }

  result(log: LogSummary): Report {
    const { record, pauses } = this;
    const stats = this.stats.result(log, Infinity);
    const { start, end } = this.stats.span(log);
    const isMono = log.format === "mono";
    const noPause = "The log has no complete pause.";
    const noCollection = "The log has no complete collection.";
    const noObject = "No object was allocated.";
    const types = this.typeRows(log, stats);
    const pinnedTypes = [...this.pinsByType]
      .map(([id, tally]) => ({ name: typeName(log.types, id), ...tally }))
      .sort((a, b) => b.pinned - a.pinned || b.cemented - a.cemented);
    const utilisation = {
      windowMs: stats.mmu.map((point) => point.windowMs),
      share: stats.mmu.map((point) => point.utilisation),
    };
    const noMap = isMono
      ? "A Mono log does not say where objects are, so it gives no map."
      : withoutObjects(log, "map", noObject);
    const partial = "Events are missing, so the map lacks objects, and survival may be too high or too low.";

    return {
      files: log.files,
      source: isMono
        ? `Mono SGen log, protocol version ${stats.protocolVersion}. Triggers are inferred from its requests.`
        : `sgen-gc log, ${log.header.level}, begun at ${new Date(log.header.heap.startTime).toJSON()}`,
      params: stats.params ?? "",
      warnings: this.isWhole || !this.map ? log.warnings : [...log.warnings, partial],
      run: { startMs: Math.floor(start / NS_PER_MS), endMs: Math.ceil(end / NS_PER_MS) },
      figures: figuresOf(stats),
      findings: findingsOf(record, stats),
      sizes: unless(!record.latest, record.sizes, isMono ? "A Mono log has no heap sizes." : noCollection),
      pauses: unless(pauses.ms.length === 0, pauses, noPause),
      histogram: unless(pauses.ms.length === 0, histogramOf(pauses), noPause),
      utilisation: unless(stats.mmu.length < 2, utilisation, "The log is too short."),
      map: this.map?.finish(log.types) ?? { absent: noMap },
      types: unless(types.length === 0, types, withoutObjects(log, "types", noObject)),
      pins: unless(record.pins.timeMs.length === 0, record.pins, noCollection),
      pinnedTypes: unless(
        pinnedTypes.length === 0,
        pinnedTypes,
        withoutObjects(log, "pins by type", "Nothing was pinned."),
      ),
      collections: unless(record.rows.startMs.length === 0, record.rows, "The log has no collection."),
    };
  }
}
