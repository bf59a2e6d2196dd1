import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import { SgenError, messageOf, show } from "../../platform/errors.js";
import { requireHeadroom, Room } from "../../platform/headroom.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Count, Flag } from "../counters.js";
import type { Session } from "../mutator/session.js";
import type { Roots } from "../roots/roots.js";
import { CRITICAL, ORDINARY } from "./finalizer-table.js";

/** Runs the pending finalizers that this thread has the function for. Several threads may do so at once. */
export class FinalizerRunner {
  /** Where the search of each queue goes on from. Any collection closes the queues up, and so resets these. */
  private readonly cursors = [0, 0];
  private cursorsAsOf = -1;
  private lacking: VTable | undefined;
  /** The last `runAll` left the critical ones, since another thread was at an ordinary one. */
  stoodBack = false;

  constructor(
    private readonly core: Core,
    private readonly roots: Roots,
    private readonly session: Session,
  ) {}

  /** Returns how many ran. If `insist` is set, one that this thread cannot run is an error, and stays pending. */
  runAll(insist: boolean): number {
    this.session.requireMayBlock("run finalizers");
    if (this.roots.threads.own.finalizing !== 0) return 0;
    // One that has been taken from its queue is never run again.
    requireHeadroom(Room.FINALIZE);
    this.cursorsAsOf = -1;
    this.lacking = undefined;
    this.stoodBack = false;
    let count = 0;
    for (let ran; (ran = this.session.run(() => this.runNext())) !== undefined;) count += Number(ran);
    if (insist && this.lacking && this.roots.finalizers.pending > 0) throw missingFinalizer(this.lacking);
    return count;
  }

  /** Runs what is pending. Returns whether that was all, with none running elsewhere, or this is a finalizer itself. */
  settle(): boolean {
    const { finalizers, threads } = this.roots;
    this.runAll(true);
    return threads.own.finalizing !== 0 || (finalizers.pending === 0 && !this.runningElsewhere());
  }

  /** Whether another thread is in a finalizer of this queue, or of either. */
  private runningElsewhere(queue?: number): boolean {
    const { threads } = this.roots;
    return threads.all.some((thread) => {
      const running = thread.finalizing - 1;
      return (
        thread !== threads.own &&
        running >= 0 &&
        running === (queue ?? running) &&
        !this.core.registry.isDead(thread.slot)
      );
    });
  }

  /** Undefined if there was nothing to take, and false if its finalizer had been suppressed. */
  private runNext(): boolean | undefined {
    const { objects, events } = this.core;
    const { finalizers, threads } = this.roots;
    this.session.poll();
    try {
      const taken = this.takeNext();
      if (taken === 0) return undefined;
      const ref = objects.resolveForWrite(taken);
      const type = objects.typeOf(ref);
      const wanted = finalizers.unlist(ref);
      if (wanted) {
        threads.own.push(ref);
        events.emit(Ev.finalizeInvoke, ref, objects.sizeOf(ref, type), type.id);
      } else events.emit(Ev.finalizeSkip, ref);
      threads.own.noteDequeued(0);
      if (wanted) this.invoke(type, ref);
      return wanted;
    } finally {
      threads.own.noteDequeued(0);
      threads.own.finalizing = 0;
    }
  }

  private takeNext(): number {
    const { finalizers, threads } = this.roots;
    const { counters } = this.core;
    if (threads.own.rootTop === threads.own.rootLimit) throw threads.own.overflow();
    if (this.cursorsAsOf !== counters[Count.traces]) this.cursors.fill(0);
    this.cursorsAsOf = counters[Count.traces];

    if (finalizers.pendingIn(ORDINARY) > 0) {
      const ref = this.takeFrom(ORDINARY);
      if (ref !== 0) return ref;
      // A thread that took the last one may have seen this one as running, and left the critical ones to it.
      threads.own.finalizing = 0;
      if (finalizers.pendingIn(ORDINARY) > 0) return 0;
    }
    // The thread that finishes the last ordinary one goes on to the critical ones.
    this.stoodBack = this.runningElsewhere(ORDINARY);
    return this.stoodBack ? 0 : this.takeFrom(CRITICAL);
  }

  private takeFrom(queue: number): number {
    const { finalizers, threads } = this.roots;
    const { objects } = this.core;
    // Set first, so that whoever waits for finalizers never sees this one as neither pending nor running.
    threads.own.finalizing = queue + 1;
    const entry = finalizers.take(queue, this.cursors[queue], threads.own.dequeuedWord, (ref) => {
      const type = objects.typeOf(ref);
      if (!type.finalize) this.lacking = type;
      return type.finalize !== undefined;
    });
    if (!entry) return 0;
    this.cursors[queue] = entry.index + 1;
    return entry.ref;
  }

  private invoke(type: VTable, ref: number): void {
    try {
      type.finalize?.call(undefined, ref as Ref);
    } catch (cause) {
      this.core.watchdog.throwIfBroken();
      this.core.report(
        new SgenError("CALLBACK_FAILED", `The finalizer of ${type.label} threw: ${messageOf(cause)}`, {
          cause,
        }),
      );
    }
    Atomics.add(this.core.flags, Flag.FINALIZERS_RUN, 1);
  }
}

function missingFinalizer(type: VTable): SgenError {
  if (type.layout.finalize) return type.missing(`finalize[${show(type.layout.finalize)}]`);
  const advice = "define the type on this thread too, or run finalizers on a thread that did";
  return new SgenError("MISSING_CALLBACK", `This thread has no finalizer for ${type.label}: ${advice}`);
}
