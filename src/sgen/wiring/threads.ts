// The lowest parts: the memory, this thread's place in the registry, and the locks.

import { MAX_THREADS } from "../../abi/geometry.js";
import { Header, LOCKS, LockWord } from "../../abi/heap-records.js";
import { LinearMemory } from "../../memory/linear-memory.js";
import { clocksSince } from "../../platform/clocks.js";
import { type ErrorReporter, SgenError } from "../../platform/errors.js";
import { warn } from "../../platform/node.js";
import type { LogWriter, ThreadHost } from "../../protocol/log-writer.js";
import { Lateness } from "../../threads/lateness.js";
import { Lock } from "../../threads/lock.js";
import { Registry } from "../../threads/registry.js";
import { ThreadStatus } from "../../threads/status.js";
import { Watchdog } from "../../threads/watchdog.js";
import { Workers } from "../../threads/workers.js";
import { World } from "../../threads/world.js";
import type { ThreadOptions } from "../api/options.js";
import { PLANS } from "./plans.js";
import type { SharedHeap } from "./shared-heap.js";

export interface Attachment {
  readonly options: ThreadOptions;
  readonly isCollector: boolean;
  /** No diagnostics channel hears of this heap. */
  readonly isRehearsal?: boolean;
  openLog(host: ThreadHost): LogWriter | undefined;
}

export type ThreadParts = ReturnType<typeof wireThreads>;

/** A repair for an abandoned lock, which leaves the work to whoever finds the flag. */
export const flag = (words: Uint32Array, index: number) => (): void => void Atomics.store(words, index, 1);

/** `rebuildSpaces` repairs what a thread that died under the space lock has left. */
export function wireThreads(
  shared: SharedHeap,
  { options, isCollector }: Attachment,
  rebuildSpaces: () => void,
) {
  const { config } = shared;
  const client = options.client ?? {};
  const clocks = clocksSince(shared.startTime, options.clock);
  const report = safeReporter(options.onError);
  const memory = new LinearMemory(shared.wasm, shared.map);

  const registry = new Registry(memory, options.name);
  const watchdog = new Watchdog(memory, registry, config.stopTimeout, config.debug.yieldSeed);
  watchdog.throwIfBroken();
  if (!registry.join(isCollector))
    throw new SgenError(
      "LIMIT_REACHED",
      `The heap has no room for another thread: ${MAX_THREADS - 1} are attached`,
    );
  const status = new ThreadStatus(registry);
  const workers = new Workers(memory, registry, watchdog);
  const lateness = new Lateness(memory, registry);
  const needRecovery = flag(memory.words("header"), Header.recoveryDue);
  const lockAt =
    (doing: string, repair?: () => void) =>
    (words: Int32Array, index: number): Lock =>
      new Lock(words, index, registry, watchdog, doing, repair);
  const lock = (name: (typeof LOCKS)[number], doing: string, repair?: () => void): Lock =>
    lockAt(doing, repair)(memory.ints("locks"), (LOCKS.indexOf(name) * LockWord.BYTES) / 4);
  const collectorLock = lock("collector", "in the middle of a collection", needRecovery);
  const tablesLock = lock("tables", "while changing the heap's tables");
  const grayLock = lock("gray", "while sharing out marking work");
  const spaceLock = lock("space", "while allocating or sweeping", () => {
    needRecovery();
    rebuildSpaces();
  });
  const world = new World(memory, registry, watchdog, collectorLock);

  return {
    shared,
    config,
    definition: PLANS[config.minor],
    client,
    clocks,
    report,
    isCollector,
    memory,
    registry,
    watchdog,
    status,
    workers,
    lateness,
    world,
    lock,
    lockAt,
    collectorLock,
    tablesLock,
    grayLock,
    spaceLock,
  };
}

/** The result never throws, even if the client's reporter does. */
function safeReporter(onError: ErrorReporter = warn): ErrorReporter {
  return (error) => {
    try {
      onError(error);
    } catch {
      warn(error);
    }
  };
}
