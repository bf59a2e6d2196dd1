import { Counters, Tallies } from "../../abi/heap-records.js";
import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { seam } from "../../platform/assert.js";
import { type ErrorReporter, messageOf, SgenError, show } from "../../platform/errors.js";
import { requireStackRoom } from "../../platform/stack.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { Watchdog } from "../../threads/watchdog.js";
import type { ThreadStates } from "../roots/thread-state.js";
import type { ObjectModel } from "../types/object-model.js";
import { CRITICAL, type FinalizerTable, ORDINARY } from "../weak/finalizer-table.js";
import type { Session } from "./session.js";

/** Runs the pending finalizers that this thread has the function for. Several threads may do so at once. */
export class FinalizerRunner {
  /** The last `runAll` left the critical ones, since another thread was at an ordinary one. */
  stoodBack = false;
  /** Where the search for each kind goes on from. Any collection closes the queue up, and so resets these. */
  private readonly cursors = [0, 0];
  private cursorsAsOf = -1;
  private lacking: VTable | undefined;
  private readonly counters = this.memory.floats("counters");
  private readonly tallies = this.memory.words("tallies");
  private readonly own = this.threads.own;

  constructor(
    private readonly memory: LinearMemory,
    private readonly report: ErrorReporter,
    private readonly registry: Registry,
    private readonly watchdog: Watchdog,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    private readonly threads: ThreadStates,
    private readonly table: FinalizerTable,
    private readonly session: Session,
  ) {}

  /** How many have ended on any thread, modulo 2^32. */
  get countRun(): number {
    return Atomics.load(this.tallies, Tallies.finalizersRun);
  }

  /** Returns how many ran. If `insist` is set, one that this thread cannot run is an error, and stays pending. */
  runAll(insist: boolean): number {
    this.session.status.requireMayBlock("run finalizers");
    if (this.own.finalizing !== 0) return 0;
    // One that has been taken from the queue is never run again.
    requireStackRoom();
    this.cursorsAsOf = -1;
    this.lacking = undefined;
    this.stoodBack = false;
    let count = 0;
    for (let ran; (ran = this.session.run(() => this.runNext())) !== undefined;) count += Number(ran);
    if (insist && this.lacking && this.table.pending > 0) throw missingFinalizer(this.lacking);
    return count;
  }

  /** Runs what is pending. Returns whether that was all, with none running elsewhere, or this is a finalizer itself. */
  settle(): boolean {
    this.runAll(true);
    return this.own.finalizing !== 0 || (this.table.pending === 0 && !this.isRunningElsewhere());
  }

  /** Other threads run finalizers too. One of theirs may be waiting for this thread, so the wait has an end. */
  awaitAll(): void {
    const isOverdue = this.watchdog.startTimer();
    while (!this.settle() && !isOverdue()) this.session.blocking(() => this.watchdog.nap());
  }

  get isRunningHere(): boolean {
    return this.own.finalizing !== 0;
  }

  /** Whether another thread is in a finalizer of this kind, or of either. */
  isRunningElsewhere(kind?: number): boolean {
    return this.threads.all.some((thread) => {
      const running = thread.finalizing - 1;
      return (
        thread !== this.own &&
        running >= 0 &&
        running === (kind ?? running) &&
        !this.registry.isDead(thread.slot)
      );
    });
  }

  /** Undefined if there was nothing to take, and false if its finalizer had been suppressed. */
  private runNext(): boolean | undefined {
    const { objects, events, own } = this;
    this.session.poll();
    try {
      const taken = this.takeNext();
      if (taken === 0) return undefined;
      const ref = objects.resolveForWrite(taken);
      if (!this.table.unlist(ref)) {
        events.emit(Ev.finalizeSkip, ref);
        return false;
      }
      const type = objects.typeOf(ref);
      own.push(ref);
      events.emit(Ev.finalizeInvoke, ref, objects.sizeOf(ref, type), type.id);
      if (seam("invoke twice")) events.emit(Ev.finalizeInvoke, ref, objects.sizeOf(ref, type), type.id);
      this.invoke(type, ref);
      return true;
    } finally {
      own.finalizing = 0;
    }
  }

  private takeNext(): number {
    const { table, own, counters } = this;
    if (own.rootTop === own.rootLimit) throw own.overflow();
    if (this.cursorsAsOf !== counters[Counters.traces]) this.cursors.fill(0);
    this.cursorsAsOf = counters[Counters.traces];
    if (table.pendingOf(ORDINARY) > 0) {
      const ref = this.take(ORDINARY);
      if (ref !== 0) return ref;
      // A thread that took the last one may have seen this one as running, and left the critical ones to it.
      own.finalizing = 0;
      if (table.pendingOf(ORDINARY) > 0) return 0;
    }
    // The thread that finishes the last ordinary one goes on to the critical ones.
    this.stoodBack = this.isRunningElsewhere(ORDINARY);
    return this.stoodBack || table.pendingOf(CRITICAL) === 0 ? 0 : this.take(CRITICAL);
  }

  private take(kind: number): number {
    // This is set first, so that whoever waits for finalizers never sees this one as neither pending nor running.
    this.own.finalizing = kind + 1;
    const entry = this.table.take(kind, this.cursors[kind], (ref) => {
      const type = this.objects.typeOf(ref);
      if (!type.finalize) this.lacking = type;
      return type.finalize !== undefined;
    });
    if (!entry) return 0;
    this.cursors[kind] = entry.index + 1;
    return entry.ref;
  }

  private invoke(type: VTable, ref: number): void {
    try {
      type.finalize?.call(undefined, ref as Ref);
    } catch (cause) {
      this.watchdog.throwIfBroken();
      this.report(
        new SgenError("CALLBACK_FAILED", `The finalizer of ${type.label} threw: ${messageOf(cause)}`, {
          cause,
        }),
      );
    }
    Atomics.add(this.tallies, Tallies.finalizersRun, 1);
  }
}

function missingFinalizer(type: VTable): SgenError {
  if (type.layout.finalize) return type.missing(`finalize[${show(type.layout.finalize)}]`);
  const advice = "define the type on this thread too, or run finalizers on a thread that did";
  return new SgenError("MISSING_CALLBACK", `This thread has no finalizer for ${type.label}: ${advice}`);
}
