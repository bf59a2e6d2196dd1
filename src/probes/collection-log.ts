// One structured line for each collection, on a logger that the caller supplies. pino's fits, and is not imported.

import { SgenError, show } from "../platform/errors.js";
import { checkOptions } from "../platform/options.js";
import { NS_PER_MS } from "../protocol/time.js";
import type { ProbeEvent } from "./firings.js";
import type { Probes } from "./probes.js";

type LogMethod = (fields: object, message: string) => void;

// prettier-ignore
const HEARD = [
  "gc-world-stop-begin", "gc-world-restart-end", "gc-begin", "gc-end", "gc-pin-stats", "gc-heap-stats",
] as const;

interface Collection {
  readonly start: number;
  pauses: number;
  pauseNs: number;
  /** What is known so far. */
  readonly fields: Record<string, number | string>;
  ended: boolean;
}

/** A line waits for the end of the collection's last pause, so that it can give its length. */
class CollectionLog {
  /** By generation: minors can run inside a concurrent major. */
  private readonly running: (Collection | undefined)[] = [];
  private pauseStart: number | undefined;
  /** The collections that this pause works for. */
  private readonly served = new Set<Collection>();
  private pinnedObjects = 0;

  constructor(private readonly write: LogMethod) {}

  hear({ name, args, thread, timestamp }: ProbeEvent<(typeof HEARD)[number]>): void {
    if (name === "gc-world-stop-begin") this.pauseStart = timestamp;
    else if (name === "gc-world-restart-end") this.endPause(args[0], timestamp);
    else if (name === "gc-pin-stats") this.pinnedObjects = args[0] + args[2];
    else if (name === "gc-begin") {
      const [generation, index, trigger] = args;
      const fields = { generation, index, trigger, thread };
      this.served.add(
        (this.running[generation] = { start: timestamp, pauses: 0, pauseNs: 0, fields, ended: false }),
      );
    } else if (name === "gc-heap-stats") {
      const [
        generation,
        ,
        nurseryBytes,
        majorBytes,
        largeBytes,
        committedBytes,
        allocatedBytes,
        promotedBytes,
      ] = args;
      const sizes = { nurseryBytes, majorBytes, largeBytes, committedBytes, allocatedBytes, promotedBytes };
      Object.assign(
        this.running[generation]?.fields ?? {},
        { heapBytes: nurseryBytes + majorBytes + largeBytes },
        sizes,
      );
    } else this.endCollection(args[0], timestamp);
  }

  private endCollection(generation: number, timestamp: number): void {
    const collection = this.running[generation];
    if (!collection) return;
    this.running[generation] = undefined;
    collection.ended = true;
    collection.fields.pinnedObjects = this.pinnedObjects;
    collection.fields.durationMs = (timestamp - collection.start) / NS_PER_MS;
    if (this.pauseStart === undefined) this.log(collection);
    else this.served.add(collection);
  }

  private endPause(generation: number, timestamp: number): void {
    const length = timestamp - (this.pauseStart ?? timestamp);
    const current = this.running[generation];
    const served = [...(current ? this.served.add(current) : this.served)];
    this.served.clear();
    this.pauseStart = undefined;
    for (const collection of served) {
      collection.pauses++;
      collection.pauseNs += length;
      if (collection.ended) this.log(collection);
    }
  }

  private log({ fields, pauses, pauseNs }: Collection): void {
    const message = fields.generation === 0 ? "minor collection" : "major collection";
    this.write({ ...fields, pauses, pauseMs: pauseNs / NS_PER_MS }, message);
  }
}

/** Logs the collections of every thread, at `level` or else `info`. Returns the function that stops it. */
export function logCollections<Level extends string = "info">(
  heap: { readonly id: string; readonly probes: Probes },
  logger: Readonly<Record<NoInfer<Level>, LogMethod>>,
  options: { level?: Level } = {},
): () => void {
  checkOptions("logCollections", options, ["level"]);
  if (typeof heap?.probes?.on !== "function") {
    throw new SgenError("BAD_ARGUMENT", "logCollections takes a heap and then a logger.");
  }
  const { level = "info" as Level } = options;
  if (typeof logger?.[level] !== "function") {
    throw new SgenError("BAD_ARGUMENT", `The logger has no method ${show(level)}.`);
  }
  const log = new CollectionLog((fields, message) => logger[level]({ heap: heap.id, ...fields }, message));
  return heap.probes.on(HEARD, (event) => log.hear(event), { allThreads: true });
}
