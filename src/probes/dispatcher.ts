// One thread's subscriptions, and the delivery of events to them. A subscription only ever runs on its own thread.

import { MAX_PROBES } from "../abi/table-records.js";
import { messageOf, SgenError, show } from "../platform/errors.js";
import { nodeProcess, warn } from "../platform/node.js";
import { Ev, EVENTS } from "../protocol/events.js";
import { argumentsOf, fullName, type Probe, type TypeLookup } from "./catalog.js";
import { channelMessage, CHANNELS } from "./channels.js";
import { Declarations } from "./declarations.js";
import type { ProbeFiring, ProbeValue } from "./firings.js";
import { Mailroom } from "./mailroom.js";
import type { Selection } from "./patterns.js";
import type { ProbeHost } from "./probe-hub.js";
import { decodeRecords, encodeRecord } from "./records.js";

interface Subscriber {
  readonly selection: Selection;
  readonly allThreads: boolean;
  hear(firing: ProbeFiring): unknown;
  /** Called after a run of other threads' events. */
  caughtUp?(): void;
  readonly onLost?: (count: number) => void;
}

export interface SubscriptionControl {
  /** Changes what it hears, without dropping or repeating what is queued. */
  reselect(selection: Selection): void;
  /** Delivers what is queued, unless a listener is the caller, and detaches. */
  end(): void;
}

interface Subscription extends Subscriber {
  selection: Selection;
  active: boolean;
}

/** Listening to this id is listening to every client's probe, declared or not. */
const ANY_CLIENT = Ev.probeFire.id;

/** Bits of `interest`. */
const LISTENER = 1;
const CHANNEL = 2;
const CHANNEL_INTEREST = new Uint8Array(MAX_PROBES).map((_, id) => (CHANNELS[id] ? CHANNEL : 0));

/** Those with an inbox, which must be read before the thread ends. */
const receivers = new Set<Dispatcher>();
const flushAll = (): void => receivers.forEach((dispatcher) => dispatcher.flushUnasked());

export class Dispatcher {
  readonly declarations: Declarations;
  /** Called, and forgotten, when the heap closes. */
  readonly closers = new Set<() => void>();
  lost = 0;
  closed = false;

  private readonly mailroom: Mailroom;
  private readonly audienceSizes: Uint8Array;
  private readonly interest = CHANNEL_INTEREST.slice();
  private readonly typeOf: TypeLookup;
  // Both lists are replaced and never changed, so that a listener can attach and detach during a delivery.
  private subscriptions: readonly Subscription[] = [];
  private readonly byId: (readonly Subscription[] | undefined)[] = [];
  private inListener = false;
  private waiting = false;

  constructor(readonly host: ProbeHost) {
    this.declarations = new Declarations(host);
    this.mailroom = new Mailroom(host);
    this.audienceSizes = this.mailroom.audienceSizes;
    this.typeOf = (id) => host.typeById(id);
  }

  wants(id: number): boolean {
    const interest = this.interest[id];
    if ((interest | this.audienceSizes[id]) === 0) return false;
    return interest !== CHANNEL || this.audienceSizes[id] !== 0 || CHANNELS[id]?.hasSubscribers === true;
  }

  wantsClient(id: number): boolean {
    return this.wants(id) || this.wants(ANY_CLIENT);
  }

  fire(id: number, values: readonly ProbeValue[]): void {
    const { host, mailroom } = this;
    try {
      const timestamp = Math.floor(host.now());
      const alsoId = id < EVENTS.length ? id : ANY_CLIENT;
      if (mailroom.othersListen(id) || mailroom.othersListen(alsoId)) {
        mailroom.send(encodeRecord(id, values, host.threadId, timestamp), id, alsoId);
      }
      const listeners = this.listenersOf(id);
      const { heapId } = host;
      const channel = heapId && CHANNELS[id]?.hasSubscribers ? CHANNELS[id] : undefined;
      if (listeners.length === 0 && !channel) return;

      const firing = this.firingOf(id, values, host.threadId, timestamp);
      // What other threads did before this event is heard before it.
      if (listeners.some(hearsAllThreads)) this.flush();
      this.guarded(() => {
        for (const listener of listeners) this.deliver(listener, firing);
        if (heapId) channel?.publish(channelMessage(heapId, this.declarations.byId(id), firing));
      });
    } catch (error) {
      this.reportFailure("Firing a probe", error);
    }
  }

  subscribe(subscriber: Subscriber): SubscriptionControl {
    this.checkOpen();
    // What is queued already is for earlier subscriptions.
    if (subscriber.allThreads) this.flush();
    const subscription = { ...subscriber, active: true };
    this.replace([...this.subscriptions, subscription]);
    return {
      reselect: (selection) => {
        subscription.selection = selection;
        this.replace(this.subscriptions);
      },
      end: () => {
        if (subscription.active && subscription.allThreads) this.flush();
        if (!subscription.active) return;
        subscription.active = false;
        this.replace(this.subscriptions.filter(({ active }) => active));
      },
    };
  }

  /** Delivers what other threads have queued. Inside a listener it does nothing, which keeps events in order. */
  flush(): void {
    if (this.inListener || this.closed) return;
    const backlog = this.mailroom.backlog();
    if (backlog > 0) this.guarded(() => this.readInbox(backlog));
    const lost = this.mailroom.takeLost();
    if (lost === 0) return;
    this.lost += lost;
    const remote = this.subscriptions.filter(hearsAllThreads);
    for (const { onLost } of remote) if (onLost) this.call("onLost", () => onLost(lost));
    if (remote.length > 0 && remote.every(({ onLost }) => onLost)) return;
    const advice = "Call heap.probes.flush() more often, or listen to fewer probes.";
    this.report(new SgenError("LIMIT_REACHED", `${lost} probe events of other threads were lost. ${advice}`));
  }

  /** There is no caller to throw at. Only a broken heap makes it fail, so it is not tried again. */
  flushUnasked(): void {
    try {
      this.flush();
    } catch (error) {
      receivers.delete(this);
      this.reportFailure("Reading other threads' probe events", error);
    }
  }

  /** Runs a client's code. What it throws is reported, and goes no further. */
  call(what: string, callback: () => unknown): void {
    try {
      this.guarded(() => {
        const result = callback();
        if (result instanceof Promise) this.reportRejection(what, result);
      });
    } catch (error) {
      this.reportFailure(what, error);
    }
  }

  releaseThread(slot: number): void {
    if (this.mailroom.release(slot)) this.host.listenersChanged();
  }

  close(): void {
    if (this.closed) return;
    this.flush();
    for (const closer of this.closers) closer();
    this.closers.clear();
    for (const subscription of this.subscriptions) subscription.active = false;
    if (this.subscriptions.length > 0) this.replace([]);
    this.closed = true;
  }

  checkOpen(): void {
    if (this.closed) throw new SgenError("HEAP_CLOSED", "This thread has closed the heap.");
  }

  private replace(subscriptions: readonly Subscription[]): void {
    this.subscriptions = subscriptions;
    this.byId.length = 0;
    this.interest.set(CHANNEL_INTEREST);
    for (const id of this.idsHeardBy(subscriptions)) this.interest[id] |= LISTENER;

    const remote = subscriptions.filter(hearsAllThreads);
    if (remote.length > 0) this.startReceiving(this.idsHeardBy(remote));
    else if (receivers.has(this)) this.stopReceiving();
    this.host.listenersChanged();
  }

  private idsHeardBy(subscriptions: readonly Subscription[]): Set<number> {
    const heard = (probe: Probe): boolean => subscriptions.some(({ selection }) => selection.matches(probe));
    const ids = new Set(this.declarations.all().flatMap((probe) => (heard(probe) ? probe.id : [])));
    return subscriptions.some(({ selection }) => selection.open) ? ids.add(ANY_CLIENT) : ids;
  }

  private startReceiving(ids: ReadonlySet<number>): void {
    this.mailroom.listenTo(ids);
    nodeProcess?.off("exit", flushAll).on("exit", flushAll);
    receivers.add(this);
    if (!this.waiting) void this.receive();
  }

  private stopReceiving(): void {
    receivers.delete(this);
    if (receivers.size === 0) nodeProcess?.off("exit", flushAll);
    this.mailroom.release(this.host.slot);
    this.mailroom.interrupt();
  }

  private async receive(): Promise<void> {
    this.waiting = true;
    while (receivers.has(this)) {
      await this.mailroom.arrival();
      this.flushUnasked();
    }
    this.waiting = false;
  }

  /** Reads no more than was there at the start, or a busy sender could keep this thread for ever. */
  private readInbox(backlog: number): void {
    // A listener that detaches may empty the inbox.
    for (let left = backlog; left > 0 && this.mailroom.backlog() > 0; left--) {
      decodeRecords(this.mailroom.receive(), (id, values, thread, timestamp) => {
        const firing = this.firingOf(id, values, thread, timestamp);
        for (const listener of this.listenersOf(id)) {
          if (listener.allThreads) this.deliver(listener, firing);
        }
      });
    }
    for (const subscription of this.subscriptions) subscription.caughtUp?.();
  }

  private listenersOf(id: number): readonly Subscription[] {
    return (this.byId[id] ??= this.matching(this.declarations.byId(id)));
  }

  private matching(probe: Probe): Subscription[] {
    return this.subscriptions.filter(({ selection }) => selection.matches(probe));
  }

  private firingOf(
    id: number,
    values: readonly ProbeValue[],
    thread: number,
    timestamp: number,
  ): ProbeFiring {
    const { provider, name } = this.declarations.byId(id);
    const args = id < EVENTS.length ? argumentsOf(EVENTS[id], values, this.typeOf) : values;
    return { provider, name, args, thread, timestamp };
  }

  private deliver(subscription: Subscription, firing: ProbeFiring): void {
    try {
      const result = subscription.active && subscription.hear(firing);
      if (result instanceof Promise) this.reportRejection(listenerOf(firing), result);
    } catch (error) {
      this.reportFailure(listenerOf(firing), error);
    }
  }

  private guarded(task: () => void): void {
    if (this.inListener) return task();
    this.inListener = true;
    try {
      this.host.guarded(task);
    } finally {
      this.inListener = false;
    }
  }

  private reportFailure(what: string, cause: unknown): void {
    this.report(new SgenError("CALLBACK_FAILED", `${what} threw: ${messageOf(cause)}`, { cause }));
  }

  private reportRejection(what: string, result: Promise<unknown>): void {
    result.catch((cause: unknown) => this.reportFailure(what, cause));
  }

  /** The reporter runs as a listener does: it must not move objects under the caller, or unwind a collection. */
  report(error: SgenError): void {
    try {
      this.host.guarded(() => this.host.report(error));
    } catch {
      warn(error);
    }
  }
}

function listenerOf(firing: ProbeFiring): string {
  return `A listener of ${show(fullName(firing))}`;
}

function hearsAllThreads(subscription: Subscription): boolean {
  return subscription.allThreads;
}
