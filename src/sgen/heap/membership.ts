// How a thread sets a heap up, joins it and leaves it.

import { KIB, MIB } from "../../abi/geometry.js";
import { Counters, Header, MAGIC, SCHEMA_VERSION } from "../../abi/heap-records.js";
import { decommit } from "../../platform/decommit.js";
import { SgenError } from "../../platform/errors.js";
import { Ev } from "../../protocol/events.js";
import { initializeKernelTables } from "../trace/kernel.js";
import type { Parts } from "../wiring/parts.js";

/** About what the smallest heap touches of its side tables. */
const SIDE_TABLE_BYTES = 256 * KIB;
/** Less memory than this is left for the engine to free, which saves loading the library that gives it back. */
const MIN_DECOMMIT_AT_CLOSE = 32 * MIB;

/** Sets up what is not zero in a new heap. */
export function initialize({
  memory,
  config,
  definition,
  clocks,
  spaces,
  pauseGray,
  markerGray,
}: Parts): void {
  const { map } = memory;
  const header = memory.words("header");
  header[Header.magic] = MAGIC;
  header[Header.version] = SCHEMA_VERSION;
  header[Header.nurseryStart] = map.nurseryStart;
  header[Header.nurseryEnd] = map.nurseryEnd;
  header[Header.heapEnd] = map.end;
  header[Header.cards] = map.cards.start;
  header[Header.cardSummary] = map.cardsSummary.start;
  header[Header.quarantine] = Number(config.checked);
  header[Header.watchOldStores] = Number(definition.keepsMarks);
  // A marker's fix-ups race with the mutator's stores, just as another mutator's would.
  header[Header.shared] = Number(config.compaction === "concurrent");
  memory.floats("counters").fill(clocks.client(), Counters.clockAtLast, Counters.clockAtLast + 2);
  initializeKernelTables(memory);
  if (definition.moves) spaces.nursery.initialize();
  pauseGray.initialize(map.pauseGrayStacks, config.grayQueueSize);
  markerGray.initialize(map.markerGrayStacks, config.grayQueueSize);
}

/** Makes this thread known. Like leaving, it is done from inside, so that no pause is in progress. */
export function arrive(parts: Parts): void {
  const { events, registry, client, session, roots } = parts;
  const isCollector = registry.isCollector(registry.slot);
  try {
    // In a browser, this is how the watcher learns of this thread.
    if (registry.id > 1) parts.workers.ring();
    inside(parts, () => {
      roots.threads.own.reset();
      session.status.guarded(() =>
        events.emit(Ev.threadAttach, registry.id, Number(isCollector), registry.nameOf(registry.slot)),
      );
      if (client.roots && !isCollector) events.emit(Ev.clientRoots);
      events.logs.flush();
    });
  } catch (error) {
    release(parts, false);
    throw error;
  }
}

/** Frees this thread's slot. If the heap is broken or stuck, it only lets go. */
export function depart(parts: Parts): void {
  const { events, registry, roots, session, tablesLock } = parts;
  const isLast = (): boolean => !registry.isCollector(registry.slot) && registry.living(false).length === 1;
  tolerateFailure(() =>
    inside(parts, () => {
      roots.handles.freeLocal(registry.slot);
      roots.threads.own.reset();
      session.status.guarded(() => events.emit(Ev.threadDetach, registry.id, 0));
      events.hub.close();
      // A log must be ended by exactly one of two threads that leave together.
      tablesLock.run(() => release(parts, isLast()));
    }),
  );
  if (session.status.closed) return;
  tolerateFailure(() => events.hub.close());
  release(parts, false);
}

/** For steps of closing, which must go on even if the heap can no longer be used. */
export function tolerateFailure(step: () => void): void {
  try {
    step();
  } catch (error) {
    const code = error instanceof SgenError ? error.code : undefined;
    if (code !== "HEAP_BROKEN" && code !== "THREAD_TIMEOUT" && code !== "MISSING_CALLBACK") throw error;
  }
}

/** The client's roots have no part in this. A collector worker waits for a mutator to recover the heap. */
function inside({ world, registry, watchdog, workers, pauses, session }: Parts, task: () => void): void {
  if (registry.isCollector(registry.slot)) {
    for (const isOverdue = watchdog.startTimer(); !world.tryEnter(); watchdog.nap()) {
      watchdog.throwIfBroken();
      if (workers.retired && isOverdue()) throw new SgenError("THREAD_TIMEOUT", "The world stayed stopped");
    }
  } else if (!world.enter()) session.status.guarded(() => pauses.park());
  task();
  if (!session.status.closed) world.leave();
}

function release({ events, registry, memory, spaces, roots, session, config }: Parts, isLast: boolean): void {
  const { map } = memory;
  const touched =
    Math.min(roots.threads.youngBytes, map.nurseryEnd - map.nurseryStart) + spaces.pool.residentBytes;
  session.status.shutInlineAllocation();
  session.status.closed = true;
  session.status.inside = false;
  tolerateFailure(() => events.logs.close(isLast));
  registry.free(registry.slot);
  if (!isLast) return;
  // A token may still be on its way to another thread, so only a heap that never had one loses its objects here.
  const hasToken = memory.words("header")[Header.hasToken] !== 0;
  const isGivenBack =
    !hasToken &&
    config.reserve === 0 &&
    touched >= MIN_DECOMMIT_AT_CLOSE &&
    decommit(memory.buffer, map.nurseryStart, map.end - map.nurseryStart);
  memory.abandon(SIDE_TABLE_BYTES + (isGivenBack ? touched / 32 : touched));
}
