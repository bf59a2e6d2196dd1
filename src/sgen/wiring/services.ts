// What the program calls on: allocation, freezing, walks, statistics and domains.

import { Paths } from "../inspect/paths.js";
import { Statistics } from "../inspect/stats.js";
import { Walker } from "../inspect/walk.js";
import { ObjectAllocator } from "../mutator/allocator.js";
import { Domains } from "../mutator/domains.js";
import { Freezer } from "../mutator/freezer.js";
import { Shortage } from "../mutator/shortage.js";
import { Stress } from "../mutator/stress.js";
import type { ControlParts } from "./control.js";

export type Parts = ReturnType<typeof wireServices>;

export function wireServices(below: ControlParts) {
  const { config, client, memory, registry, lateness, events, types, objects } = below;
  const { cementing, spaces, threads, roots, finalizerTable, mover, plan, alarm } = below;
  const { session, collector, finalizers } = below;

  const stress = new Stress(memory, config, types, objects, spaces, session, collector);
  const shortage = new Shortage(
    memory,
    config,
    spaces,
    finalizerTable,
    mover,
    session,
    collector,
    finalizers,
  );
  const allocator = new ObjectAllocator(
    memory,
    config,
    types,
    events,
    spaces,
    threads.own,
    finalizerTable,
    alarm,
    session,
    collector,
    stress,
    shortage,
  );
  const freezer = new Freezer(memory, registry, objects, events, spaces, roots, session, collector, shortage);
  const walker = new Walker(memory, registry, types, objects, spaces, cementing, roots, finalizerTable);
  const statistics = new Statistics(
    memory,
    config,
    registry,
    lateness,
    spaces,
    cementing,
    roots,
    finalizerTable,
    plan.cycle,
  );
  const domains = new Domains(
    types,
    objects,
    events,
    spaces,
    new Paths(memory, client, registry, types, objects, spaces, roots),
    session,
    collector,
    finalizers,
  );

  return { ...below, stress, shortage, allocator, freezer, walker, statistics, domains };
}
