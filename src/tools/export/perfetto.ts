// A log in the Trace Event Format, which Perfetto opens. Slices on one track must nest, so a collection that
// outlasts its pause is an asynchronous pair of events instead.

import { hex } from "../../platform/errors.js";
import { Ev, type EventSpec } from "../../protocol/events.js";
import { fieldOf, type MonoEntry } from "../../protocol/mono/decoder.js";
import { NS_PER_TICK } from "../../protocol/mono/entries.js";
import type { LogEvent, TypeTable } from "../../protocol/read/types.js";
import { NS_PER_US } from "../../protocol/time.js";
import { nameAt, typeName } from "../common/event-fields.js";
import {
  feedLog,
  type LogCondition,
  type LogInfo,
  type LogInput,
  type LogListener,
  type ReadOptions,
} from "../input/input.js";
import type { Write } from "../output/output-file.js";
import { TextBatch } from "../output/text-batch.js";

const COMPACTION = "Compaction";
const PAUSE = "Pause";

type Args = Record<string, number | string>;

interface Span {
  readonly name: string;
  readonly thread: number;
  readonly start: number;
  readonly args: Args;
}

const PHASES: readonly [begin: EventSpec, end: EventSpec, name: string][] = [
  [Ev.locked, Ev.unlocked, "Collector lock"],
  [Ev.worldStopBegin, Ev.worldRestartEnd, PAUSE],
  [Ev.worldStopBegin, Ev.worldStopEnd, "Stop the world"],
  [Ev.worldRestartBegin, Ev.worldRestartEnd, "Restart the world"],
  [Ev.markBegin, Ev.markEnd, "Mark"],
  [Ev.reclaimBegin, Ev.reclaimEnd, "Reclaim"],
  [Ev.sweepBegin, Ev.sweepEnd, "Sweep"],
];
const COLLECTIONS = ["Minor collection", "Major collection"];

/**
 * Viewers add a slice's start and length, some in floating point and some in whole nanoseconds. Eighths of a microsecond
 * are exact in both, so a slice that ends with its parent never seems to outlast it.
 */
function microseconds(nanoseconds: number): number {
  return Math.round((8 * nanoseconds) / NS_PER_US) / 8;
}

export async function exportPerfetto(
  input: LogInput,
  write: Write,
  options: ReadOptions,
): Promise<LogCondition> {
  const batch = new TextBatch(write);
  const trace = new PerfettoWriter((text) => batch.add(text));
  const summary = await feedLog(input, trace, options);
  trace.finish();
  batch.flush();
  return summary;
}

class PerfettoWriter implements LogListener {
  private types: TypeTable = new Map();
  /** Each thread's open slices, outermost first. */
  private readonly stacks = new Map<number, Span[]>();
  /** The open slices that any thread may end, keyed by name. */
  private readonly asynchronous = new Map<string, Span>();
  /** The time of each thread's last event. */
  private readonly lastTimes = new Map<number, number>();
  private readonly threadNames = new Map<number, string>();
  /** Mono names a thread by its address, and only when it stops the world. */
  private readonly monoThreads = new Map<string, number>();
  private isMono = false;
  private monoThread = "Runtime";
  private latest = 0;
  private nextId = 1;
  private separator = "";

  constructor(private readonly write: (text: string) => void) {}

  start({ format, types }: LogInfo): void {
    this.types = types;
    this.isMono = format === "mono";
    this.write('{"displayTimeUnit":"ms","traceEvents":[\n');
    this.emit({ ph: "M", name: "process_name", args: { name: this.isMono ? "Mono SGen" : "sgen-gc" } });
  }

  event(event: LogEvent): void {
    const { spec, values, timestamp } = event;
    if (!spec.timed) return;
    this.latest = Math.max(this.latest, timestamp);
    const thread = this.isMono ? this.monoTrack(event.thread) : event.thread;
    const args = this.argumentsOf(event);
    const span = (name: string): Span => ({ name, thread, start: timestamp, args });
    if (!this.threadNames.has(thread)) this.threadNames.set(thread, `Thread ${thread}`);

    // A thread that takes the lock again had overflowed its JS stack while it held it.
    if (spec === Ev.locked) this.cutShort(thread, 0);
    if (spec === Ev.recovery) this.abandonAllButPause(thread, timestamp);
    this.lastTimes.set(thread, timestamp);

    const phases = PHASES.filter(([begin, end]) => spec === begin || spec === end);
    if (phases.length > 0) {
      for (const [begin, , name] of phases) {
        if (spec === begin) this.stackOf(thread).push(span(name));
        else this.close(span(name));
      }
    } else if (spec === Ev.begin) {
      this.stackOf(thread).push(span(COLLECTIONS[Math.sign(values[0])]));
    } else if (spec === Ev.end) {
      this.close(span(COLLECTIONS[Math.sign(values[0])]));
    } else if (spec === Ev.compactionPhase || spec === Ev.compactionEnd) {
      this.endAsynchronous(COMPACTION, timestamp, spec === Ev.compactionEnd ? args : {});
      if (spec === Ev.compactionPhase)
        this.asynchronous.set(COMPACTION, span(`${COMPACTION}: ${args.phase}`));
    } else if (spec === Ev.heapStats) {
      const { nurseryBytes: nursery, majorBytes: major, largeBytes: large, committedBytes: committed } = args;
      this.counter("Heap bytes", timestamp, { nursery, major, large, committed });
      this.counter("Total bytes", timestamp, {
        allocated: args.allocatedBytes,
        promoted: args.promotedBytes,
      });
    } else if (spec === Ev.pinStats) {
      this.counter("Pinned objects", timestamp, { nursery: args.nurseryObjects, major: args.majorObjects });
    } else if (spec === Ev.threadAttach && !this.isMono) {
      this.nameThread(args);
      this.instant({ ...span(spec.name), thread: values[0] });
    } else {
      this.instant(span(spec.name));
    }
  }

  skipped(event: LogEvent): void {
    if (event.spec === Ev.threadAttach && !this.isMono) this.nameThread(this.argumentsOf(event));
  }

  monoEntry(entry: MonoEntry): void {
    const { name } = entry.spec;
    if (name === "world_stopping")
      this.monoThread = `Thread 0x${(fieldOf(entry, "thread") ?? 0).toString(16)}`;
    if (name === "concurrent_sweep_end" || name === "worker_finish") {
      const start = Number(fieldOf(entry, "timestamp")) * NS_PER_TICK;
      this.instant({ name, thread: this.monoTrack(entry.worker), start, args: {} });
    }
  }

  /** Closes every open slice, because its end may be among the missing events. */
  gap(): void {
    for (const thread of this.stacks.keys()) this.cutShort(thread, 0);
    for (const key of this.asynchronous.keys()) this.endAsynchronous(key, this.latest, { unfinished: 1 });
  }

  finish(): void {
    this.gap();
    for (const [tid, name] of this.threadNames)
      this.emit({ ph: "M", name: "thread_name", tid, args: { name } });
    this.write("\n]}\n");
  }

  /** A recovery ends all that was under way, except the pause in which it runs. */
  private abandonAllButPause(recovering: number, timestamp: number): void {
    for (const [thread, stack] of this.stacks)
      this.cutShort(
        thread,
        thread === recovering ? stack.findLastIndex(({ name }) => name === PAUSE) + 1 : 0,
      );
    for (const key of this.asynchronous.keys()) this.endAsynchronous(key, timestamp, { unfinished: 1 });
  }

  /** Ends a thread's open slices from this depth inwards, at the last time that the thread was heard of. */
  private cutShort(thread: number, depth: number): void {
    for (const span of this.stackOf(thread).splice(depth).reverse())
      this.slice(span, this.lastTimes.get(thread) ?? span.start, { unfinished: 1 });
  }

  /** Ends the open slice of the same name, and with it any that began inside it. */
  private close({ name, thread, start: timestamp, args }: Span): void {
    const stack = this.stackOf(thread);
    const depth = stack.findLastIndex((span) => span.name === name);
    if (depth < 0) return this.endAsynchronous(name, timestamp, args);
    const [span, ...inner] = stack.splice(depth);
    this.slice(span, timestamp, args);
    for (const cut of inner) {
      if (COLLECTIONS.includes(cut.name)) this.asynchronous.set(cut.name, cut);
      else this.slice(cut, timestamp, {});
    }
  }

  private endAsynchronous(key: string, end: number, lastArgs: Args): void {
    const span = this.asynchronous.get(key);
    if (span === undefined) return;
    this.asynchronous.delete(key);
    const common = { cat: "gc", name: span.name, id: hex(this.nextId++), tid: span.thread };
    this.emit({ ph: "b", ...common, ts: microseconds(span.start), args: { ...span.args, ...lastArgs } });
    this.emit({ ph: "e", ...common, ts: microseconds(Math.max(end, span.start)) });
  }

  private slice({ name, thread, start, args }: Span, end: number, lastArgs: Args): void {
    const times = { ts: microseconds(start), dur: microseconds(Math.max(end, start)) - microseconds(start) };
    this.emit({ ph: "X", cat: "gc", name, tid: thread, ...times, args: { ...args, ...lastArgs } });
  }

  private instant({ name, thread, start, args }: Span): void {
    this.emit({ ph: "i", s: "t", cat: "gc", name, tid: thread, ts: microseconds(start), args });
  }

  private counter(name: string, timestamp: number, args: Args): void {
    this.emit({ ph: "C", cat: "gc", name, ts: microseconds(timestamp), args });
  }

  private emit(record: object): void {
    this.write(this.separator + JSON.stringify({ pid: 1, ...record }));
    this.separator = ",\n";
  }

  private nameThread({ thread, collector, name }: Args): void {
    const title = `${collector ? "Collector worker" : "Thread"} ${thread}`;
    this.threadNames.set(Number(thread), name && !collector ? `${title} (${name})` : title);
  }

  private stackOf(thread: number): Span[] {
    const stack = this.stacks.get(thread) ?? [];
    this.stacks.set(thread, stack);
    return stack;
  }

  private monoTrack(worker: number): number {
    const name = worker === 0 ? this.monoThread : `Collector worker ${worker}`;
    const track = this.monoThreads.get(name) ?? this.monoThreads.size + 1;
    this.monoThreads.set(name, track);
    this.threadNames.set(track, name);
    return track;
  }

  private argumentsOf({ spec, values, texts }: LogEvent): Args {
    const entries = spec.fields.map(([name, kind], i) => {
      if (typeof kind !== "string") return [name, nameAt(kind, values[i])];
      if (kind === "string") return [name, texts[i]];
      if (kind === "type") return [name, typeName(this.types, values[i])];
      return [name, kind === "address" ? hex(values[i]) : values[i]];
    });
    return Object.fromEntries(entries) as Args;
  }
}
