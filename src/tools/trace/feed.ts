// Turns one log's events into firings.

import { KIB } from "../../abi/geometry.js";
import { argumentsOf, COLLECTOR_PROBES, OWN_PROVIDER, type TypeLookup } from "../../probes/catalog.js";
import type { ProbeValue } from "../../probes/firings.js";
import type { ProbeInfo } from "../../probes/probes.js";
import { Ev, EVENTS, type EventSpec } from "../../protocol/events.js";
import { exactValue } from "../../protocol/mono/to-events.js";
import type { LogEvent, TypeTable } from "../../protocol/read/types.js";
import { isAllocation } from "../common/event-fields.js";
import type { Firing } from "./compile/code.js";
import type { Tracer } from "./tracer.js";

const TICK_BYTES = 100 * KIB;

/** Whether only a full log holds this probe. */
export function needsFullLog({ provider, name }: ProbeInfo): boolean {
  return provider === OWN_PROVIDER && EVENTS.some((event) => event.name === name && event.level !== "light");
}

/** Where one heap's threads and times lie among those of all that are traced. */
interface Origin {
  readonly thread: number;
  readonly timestamp: number;
}

export abstract class Feed {
  /** The names of the wanted probes that have fired. */
  readonly fired = new Set<string>();
  private readonly wanted: ReadonlySet<EventSpec>;
  /** No log holds allocation ticks, so they are derived from each thread's allocated bytes. */
  private readonly bytesSinceTick = new Map<number, number>();
  private readonly typeOf: TypeLookup = (id) => this.types.get(id);
  /** A subclass sets these from the log's header. */
  protected types: TypeTable = new Map();
  protected origin: Origin = { thread: 0, timestamp: 0 };

  constructor(protected readonly tracer: Tracer) {
    this.wanted = new Set(COLLECTOR_PROBES.flatMap((probe) => (tracer.wants(probe) ? EVENTS[probe.id] : [])));
  }

  get done(): boolean {
    return this.tracer.done;
  }

  event(event: LogEvent): void {
    const { spec } = event;
    this.tracer.reach(this.origin.timestamp + event.timestamp);
    if (this.wanted.has(spec)) this.fire(event, spec, this.argumentsOf(event));
    if (spec === Ev.probeDeclare || spec === Ev.probeFire) this.clientEvent(event);
    else if (isAllocation(spec) && this.wanted.has(Ev.allocationTick)) this.allocation(event);
  }

  /** A probe that was declared outside the window exists all the same. */
  skipped({ spec, texts: [provider, name] }: LogEvent): void {
    if (spec === Ev.probeDeclare || spec === Ev.probeFire) this.tracer.wants({ provider, name });
  }

  private argumentsOf(event: LogEvent): Firing["args"] {
    const values: (number | bigint | string)[] = [];
    for (let i = 0; i < event.spec.fields.length; i++) {
      if (event.spec.fields[i][1] === "string") values.push(event.texts[i]);
      else values.push(Number.isSafeInteger(event.values[i]) ? event.values[i] : exactValue(event, i));
    }
    return argumentsOf(event.spec, values, this.typeOf);
  }

  private allocation(event: LogEvent): void {
    const bytes = (this.bytesSinceTick.get(event.thread) ?? 0) + event.values[1];
    this.bytesSinceTick.set(event.thread, bytes < TICK_BYTES ? bytes : 0);
    if (bytes < TICK_BYTES) return;
    this.fire(event, Ev.allocationTick, [
      bytes,
      Number(event.spec === Ev.allocLarge),
      ...this.argumentsOf(event),
    ]);
  }

  private clientEvent(event: LogEvent): void {
    const [provider, name, json] = event.texts;
    if (!this.tracer.wants({ provider, name }) || event.spec === Ev.probeDeclare) return;
    const args = clientArguments(json);
    if (args) this.fire(event, { name }, args, provider);
    else this.tracer.warn("Skipped a client's probe whose arguments are malformed");
  }

  private fire(
    event: LogEvent,
    { name }: { name: string },
    args: Firing["args"],
    provider = OWN_PROVIDER,
  ): void {
    const { thread, timestamp } = this.origin;
    this.fired.add(name);
    this.tracer.fire({
      provider,
      name,
      args,
      thread: thread + event.thread,
      timestamp: timestamp + event.timestamp,
    });
  }
}

function clientArguments(json: string): ProbeValue[] | undefined {
  try {
    const args: unknown = JSON.parse(json);
    const isValue = (value: unknown): boolean => typeof value === "string" || Number.isFinite(value);
    return Array.isArray(args) && args.every(isValue) ? (args as ProbeValue[]) : undefined;
  } catch {
    return undefined;
  }
}
