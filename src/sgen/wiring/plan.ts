// The plan, with the steps that it composes and the inspectors that check them.

import { HeapLogger } from "../inspect/heap-logger.js";
import { Verifier } from "../inspect/verifier.js";
import { Compactor } from "../plan/copying/compactor.js";
import { MajorCycle } from "../plan/copying/cycle.js";
import { Marking } from "../plan/copying/marking.js";
import { PageMover } from "../plan/page-mover.js";
import { Ledger } from "../plan/ledger.js";
import { Pinning } from "../plan/pinning.js";
import type { ConcurrentCycle, Inspector, MajorSteps } from "../plan/plan.js";
import { Steps } from "../plan/steps.js";
import { Marker } from "../trace/marker.js";
import type { TracingParts } from "./tracing.js";

export type PlanParts = ReturnType<typeof wirePlan>;

export function wirePlan(below: TracingParts) {
  const { config, definition, client, clocks, memory, registry, watchdog, workers } = below;
  const { world, spaceLock, logs, events, types, objects, cards, disposal } = below;
  const { cementing, spaces, markerGray, tracer, parallel, threads, handles, roots } = below;
  const { finalizerTable, weak } = below;

  const verifier = new Verifier(
    memory,
    config,
    definition,
    registry,
    types,
    objects,
    cards.dirty,
    spaces,
    cementing,
    roots,
    finalizerTable,
  );
  const logger = new HeapLogger(
    memory,
    registry,
    types,
    objects,
    logs,
    cards.dirty,
    spaces,
    cementing,
    roots,
    finalizerTable,
  );
  const inspector: Inspector = {
    verify: () => verifier.verify(),
    checkRememberedSet: () => verifier.checkRememberedSet(),
    checkMarks: (conservative) => verifier.checkMarks(conservative),
    logEdges: (generation) => logger.logEdges(generation),
    logState: () => logger.logState(),
  };

  const pinning = new Pinning(memory, objects, events, spaces, cementing, roots, tracer);
  const ledger = new Ledger(memory, clocks, events, spaces, threads);
  const steps = new Steps(
    memory,
    config,
    events,
    workers,
    spaceLock,
    cards,
    spaces,
    cementing,
    roots,
    finalizerTable,
    tracer,
    parallel,
    pinning,
    weak,
    inspector,
    ledger,
  );
  const mover = new PageMover(
    memory,
    registry,
    spaceLock,
    objects,
    events,
    cards.dirty,
    disposal,
    spaces,
    roots,
    finalizerTable,
    pinning,
  );

  const makeCycle = (major: MajorSteps): ConcurrentCycle => {
    const marker = new Marker(
      memory,
      registry,
      objects,
      spaces,
      markerGray,
      cards,
      cementing,
      events,
      client.url !== undefined,
    );
    const marking = new Marking(
      memory,
      config,
      world,
      watchdog,
      events,
      cards,
      spaces,
      cementing,
      roots,
      finalizerTable,
      pinning,
      marker,
    );
    const compactor = new Compactor(
      memory,
      clocks,
      watchdog,
      objects,
      events,
      cards.dirty,
      spaces,
      handles,
      pinning,
    );
    return new MajorCycle(memory, config, events, spaces, marking, compactor, major);
  };
  const plan = definition.create({ config, spaces, steps, makeCycle });

  return { ...below, verifier, logger, inspector, mover, plan };
}
