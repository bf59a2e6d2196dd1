import type { Client } from "../client/client.js";
import { CardTable } from "../memory/card-table.js";
import { MAX_THREADS, type Region } from "../memory/geometry.js";
import { LinearMemory } from "../memory/linear-memory.js";
import { PagePool } from "../memory/page-pool.js";
import { SgenError, type ErrorReporter } from "../platform/errors.js";
import { warn } from "../platform/node.js";
import { createProbeHub } from "../probes/create-hub.js";
import type { ProbeHost } from "../probes/probe-hub.js";
import { Ev } from "../protocol/events.js";
import type { LogWriter, ThreadHost } from "../protocol/log-writer.js";
import { Lock } from "../threads/lock.js";
import { Registry } from "../threads/registry.js";
import { Watchdog } from "../threads/watchdog.js";
import { World } from "../threads/world.js";
import type { ThreadOptions } from "./api/options.js";
import { Events } from "./events.js";
import { Marks } from "./marks.js";
import { RECORD_SIZE, type MemoryMap } from "./memory-map.js";
import { movesNothing, type Config } from "./options/config.js";
import { ObjectModel } from "./types/object-model.js";
import { TypeTable } from "./types/type-table.js";

/** All that another thread needs in order to attach. */
export interface SharedHeap {
  readonly id: string;
  readonly wasm: WebAssembly.Memory;
  readonly config: Config;
  readonly map: MemoryMap;
  /** When the heap was made, in milliseconds since 1970. */
  readonly startTime: number;
}

export interface Attachment {
  readonly options: ThreadOptions;
  readonly isCollector: boolean;
  openLog(host: ThreadHost): LogWriter | undefined;
}

/** What the probes need from the layers above. */
export type ProbeHooks = Pick<ProbeHost, "entered" | "guarded" | "listenersChanged">;

/** What every part of the collector stands on, as one thread sees it. All state behind it is in shared memory. */
export class Core {
  readonly config = this.shared.config;
  readonly map = this.shared.map;
  readonly sticky = movesNothing(this.config.minor);
  readonly memory = new LinearMemory(this.shared.wasm);
  /** Indexed by `Flag` and `Count`. */
  readonly flags = this.memory.ints(this.map.flags);
  readonly counters = this.memory.floats(this.map.counters);

  readonly registry = new Registry(this.memory, this.map.registry);
  readonly watchdog = new Watchdog(
    this.memory,
    this.map.watchdog,
    this.registry,
    this.config.stopTimeout,
    this.config.debug.yieldSeed,
  );
  readonly world = new World(this.registry, this.watchdog);

  readonly locks: Lock[] = [];
  // A thread that holds one of these takes only later ones.
  readonly collectorLock = this.lock(0, "in the middle of a collection");
  readonly tablesLock = this.lock(1, "while changing the heap's tables");
  readonly grayLock = this.lock(2, "while sharing out marking work");
  /** Guards the page pool, the block lists, sweeping and the list of large objects. */
  readonly spaceLock = this.lock(3, "while allocating or sweeping");
  private readonly probeLock = this.lock(4, "while passing on probe events");
  private readonly logLock = this.lock(5, "while writing the log");

  /** Dirtied by the write barrier, and taken by each collection. */
  readonly cards = this.cardTable(this.map.cards);
  /** Cards that the concurrent marker has yet to look at again. */
  readonly modUnionCards = this.cardTable(this.map.modUnionCards);
  /** Cards that only the finishing pause can deal with. */
  readonly deferredCards = this.cardTable(this.map.deferredCards);
  readonly marks = new Marks(this.memory, this.map, this.flags, this.sticky);
  readonly pool = new PagePool(this.memory, this.map, (start, size, taken) =>
    this.events.emit(taken ? Ev.heapAlloc : Ev.heapFree, start, size),
  );

  readonly client: Client;
  readonly clock: () => number;
  readonly events: Events;
  readonly types: TypeTable;
  readonly objects: ObjectModel;
  private readonly onError: ErrorReporter;
  private readonly clockOffset = performance.timeOrigin - this.shared.startTime;

  constructor(
    readonly shared: SharedHeap,
    { options, isCollector, openLog }: Attachment,
    hooks: ProbeHooks,
  ) {
    this.client = options.client ?? {};
    this.clock = options.clock ?? (() => this.now());
    this.onError = options.onError ?? warn;
    this.watchdog.throwIfBroken();
    if (!this.registry.join(isCollector)) {
      throw new SgenError(
        "LIMIT_REACHED",
        `The heap has no room for another thread: ${MAX_THREADS - 1} are attached`,
      );
    }
    try {
      const log = openLog(this.host(this.map.log, this.logLock));
      const typeById = (id: number): ReturnType<TypeTable["byId"]> => this.types.byId(id);
      this.events = new Events(
        log,
        createProbeHub({
          ...this.host(this.map.probes, this.probeLock),
          ...hooks,
          heapId: shared.id,
          log,
          typeById,
        }),
      );
    } catch (error) {
      this.registry.free(this.registry.slot);
      throw error;
    }
    this.types = new TypeTable(this.memory, this.map, this.tablesLock, this.client, this.events);
    this.objects = new ObjectModel(this.memory, this.map, this.types);
  }

  /** Milliseconds since the heap was made, on a clock that all threads share. */
  now(): number {
    return Math.max(0, performance.now() + this.clockOffset);
  }

  /** Never throws, even if the client's reporter does. */
  report(error: SgenError): void {
    try {
      this.onError(error);
    } catch {
      warn(error);
    }
  }

  cardTable(region: Region): CardTable {
    return new CardTable(this.memory, region, this.map.span);
  }

  private lock(index: number, doing: string): Lock {
    const word = this.memory.ints({ start: this.map.locks.start + index * RECORD_SIZE, size: 4 });
    return (this.locks[index] = new Lock(word, this.registry, this.watchdog, doing));
  }

  private host(region: Region, lock: Lock): ThreadHost {
    return {
      buffer: this.memory.buffer,
      region,
      slot: this.registry.slot,
      threadId: this.registry.id,
      now: () => Math.round(this.now() * 1e6),
      locked: (task) => lock.run(task),
      report: (error) => this.report(error),
    };
  }
}
