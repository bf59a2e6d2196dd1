// The tracers, the roots that they start from, and weak processing.

import { Cycle } from "../../abi/heap-records.js";
import { ParallelState } from "../../abi/space-records.js";
import { CardTable } from "../../memory/card-table.js";
import { Handles } from "../roots/handles.js";
import { RootRanges } from "../roots/ranges.js";
import { Roots } from "../roots/roots.js";
import { ThreadStates } from "../roots/thread-state.js";
import { contextsIn, GrayPool } from "../trace/gray-pool.js";
import { ParallelDrain } from "../trace/parallel.js";
import { PauseTracer } from "../trace/pause-tracer.js";
import { FinalizerTable } from "../weak/finalizer-table.js";
import { WeakProcessing } from "../weak/weak-processing.js";
import { WeakSlots } from "../weak/weak-slots.js";
import type { SpaceParts } from "./spaces.js";
import { flag } from "./threads.js";

export type TracingParts = ReturnType<typeof wireTracing>;

export function wireTracing(below: SpaceParts) {
  const { shared, config, client, memory, registry, watchdog, workers, lockAt } = below;
  const { collectorLock, tablesLock, grayLock, spaceLock, events, objects, cards, pool } = below;
  const { cementing, spaces } = below;

  const tracers = contextsIn(
    memory,
    "pauseTracers",
    config.workers + 1,
    lockAt(collectorLock.doing, flag(memory.words("parallel"), ParallelState.failed)),
  );
  const markers = contextsIn(
    memory,
    "markers",
    config.major === "marksweep-conc-par" ? config.workers + 1 : 1,
    lockAt("while marking", flag(memory.words("cycle"), Cycle.marksLost)),
  );
  const pauseGray = new GrayPool(memory, grayLock, spaces, tracers, new CardTable(memory, "overflowCards"));
  const markerGray = new GrayPool(memory, grayLock, spaces, markers, cards.modUnion);
  const tracer = new PauseTracer(memory, registry, objects, spaces, pauseGray, cards, cementing, events);
  const parallel = new ParallelDrain(memory, watchdog, workers, events, tracer);

  const threads = new ThreadStates(memory, registry, shared.stacks, events);
  const handles = new Handles(
    memory,
    registry,
    tablesLock,
    objects,
    events,
    config.compaction === "concurrent",
  );
  const ranges = new RootRanges(memory, config, tablesLock, spaceLock, pool, cards.dirty, events);
  const roots = new Roots(memory, registry, objects, cards.dirty, events, threads, handles, ranges);

  const finalizerTable = new FinalizerTable(memory, registry, objects, client, events);
  const weakSlots = new WeakSlots(memory, registry, objects, events, tracer);
  const weak = new WeakProcessing(
    memory,
    registry,
    objects,
    client,
    events,
    handles,
    finalizerTable,
    tracer,
    weakSlots,
  );

  return { ...below, pauseGray, markerGray, tracer, parallel, threads, handles, roots, finalizerTable, weak };
}
