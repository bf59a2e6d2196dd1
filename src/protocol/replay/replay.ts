// Rebuilds a heap from its log alone, and audits it. Nothing in this folder shares logic with the collector.

import { SgenError, show } from "../../platform/errors.js";
import { badLog } from "../errors.js";
import { Ev } from "../events.js";
import type { LogEvent, LogHeader, LogVisitor, TypeTable } from "../read/types.js";
import { Interpreter } from "./interpreter.js";
import { HeapModel } from "./model.js";
import type { ReplayStop, Verdict } from "./types.js";
import { HeapView } from "./view.js";
import { Violations } from "./violations.js";

const RACE_WARNING =
  "Threads raced to write a slot through raw memory, and the log does not say which won. " +
  "Objects that only such a slot refers to may be missing from the live ones";

/** Give it to a reader, and call `finish` when that has ended. */
export class Replay implements LogVisitor {
  done = false;
  private readonly violations = new Violations();
  private interpreter: Interpreter | undefined;
  private readonly lastEvent: number = Infinity;
  private readonly lastCollection: number = Infinity;
  private lastTime = Infinity;
  private stopped = false;
  private blocked = false;

  constructor(until?: ReplayStop) {
    if (until === undefined) return;
    const stop = "event" in until ? until.event : until.collection;
    if (!Number.isInteger(stop) || stop < 1) {
      throw new SgenError(
        "BAD_ARGUMENT",
        `Events and collections count from 1, so replay cannot stop at ${show(stop)}`,
      );
    }
    if ("event" in until) this.lastEvent = stop;
    else this.lastCollection = stop;
  }

  /** Also stops before the first event that is later than this, in nanoseconds. */
  stopAt(time: number): void {
    this.lastTime = time;
  }

  header({ level, file, heap }: LogHeader, types: TypeTable): void {
    if (this.interpreter) return;
    if (level !== "full")
      throw badLog("This is a light log, which has no per-object events: replay needs a full one");
    if (file > 0) {
      throw badLog(
        `This is rotated file ${file}, which lacks the heap's earlier history: replay needs every file from 0 on, so record without a limit`,
      );
    }
    this.interpreter = new Interpreter(new HeapModel(heap, types), this.violations);
  }

  event(event: LogEvent): void {
    let { interpreter } = this;
    if (!interpreter) return;
    if (event.spec === Ev.stateBegin) {
      const { info, types } = interpreter.auditor.model;
      interpreter = this.interpreter = new Interpreter(
        new HeapModel(info, types),
        this.violations,
        interpreter,
      );
    }
    if (event.timestamp > this.lastTime && !interpreter.auditor.collection) {
      this.done = this.stopped = true;
      return;
    }
    interpreter.apply(event);
    const { minor, major } = interpreter.collections;
    if (
      (event.number >= this.lastEvent || minor + major >= this.lastCollection) &&
      !interpreter.auditor.collection &&
      !interpreter.isDormant
    ) {
      this.done = this.stopped = true;
    }
  }

  /** Replay stops at missing events, because no later finding could be trusted. */
  gap(): void {
    this.done = this.blocked = true;
  }

  finish(): Verdict {
    const { interpreter, violations, stopped } = this;
    if (!interpreter) throw badLog("The log has no per-object events, so it cannot be replayed");
    const { auditor, collections, mutators } = interpreter;
    if (auditor.collection) auditor.collection.abandon();
    else if (!this.done && mutators.size === 0 && !interpreter.isDormant) auditor.checkEnd();

    const heap = new HeapView(auditor.model);
    let [liveObjects, liveBytes] = [0, 0];
    for (const { size } of heap.liveObjects()) {
      liveObjects++;
      liveBytes += size;
    }
    return {
      violations: violations.listed.toSorted((a, b) => a.event - b.event),
      violationCount: violations.count,
      liveObjects,
      liveBytes,
      events: violations.event,
      collections,
      stopped,
      blocked: this.blocked,
      warnings: [...this.warnings(), ...(auditor.races.occurred ? [RACE_WARNING] : [])],
      heap,
    };
  }

  private warnings(): string[] {
    if (this.blocked)
      return [`Replay stopped after event ${this.violations.event}, because the next events are missing`];
    const missed = !this.stopped && Math.min(this.lastEvent, this.lastCollection) < Infinity;
    return missed ? ["The log ends before the place to stop at"] : [];
  }
}
