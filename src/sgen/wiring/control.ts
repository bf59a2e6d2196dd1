// The parts that decide when to collect, stop the world, and recover.

import { Aftermath } from "../control/aftermath.js";
import { Alarm } from "../control/alarm.js";
import { Background } from "../control/background.js";
import { Collector } from "../control/collector.js";
import { FinalizerRunner } from "../control/finalizer-runner.js";
import { Pauses } from "../control/pauses.js";
import { Policy } from "../control/policy.js";
import { QuietMajors } from "../control/quiet-majors.js";
import { Recovery } from "../control/recovery.js";
import { Requests } from "../control/requests.js";
import { Session } from "../control/session.js";
import { Trimmer } from "../control/trimmer.js";
import { Waiting } from "../control/waiting.js";
import { Checks } from "../mutator/checks.js";
import type { Stress } from "../mutator/stress.js";
import { ClientRoots } from "../roots/client-roots.js";
import type { PlanParts } from "./plan.js";

export type ControlParts = ReturnType<typeof wireControl>;

export function wireControl(below: PlanParts, epitaphOf: Stress["epitaphOf"]) {
  const { config, client, clocks, report, isCollector, memory, registry, watchdog } = below;
  const { status, workers, lateness, world, tablesLock, spaceLock, events, types } = below;
  const { objects, cards, pool, sweeper, spaces, parallel, threads, roots } = below;
  const { finalizerTable, inspector, mover, plan } = below;

  const alarm = new Alarm();
  const policy = new Policy(memory, config, spaces, threads, plan);
  const recovery = new Recovery(
    memory,
    client,
    watchdog,
    spaceLock,
    types,
    events,
    cards.dirty,
    spaces,
    roots,
    parallel,
    mover,
    plan,
    inspector,
  );
  const aftermath = new Aftermath(
    memory,
    config,
    client,
    report,
    workers,
    alarm,
    pool,
    sweeper,
    finalizerTable,
    plan.cycle,
  );
  const pauses = new Pauses(
    memory,
    clocks,
    registry,
    watchdog,
    world,
    lateness,
    events,
    spaces.major,
    roots,
    recovery,
    aftermath,
  );
  const check = new Checks(memory, config, status, types, objects, spaces, epitaphOf);
  const clientRoots =
    client.roots && !isCollector
      ? new ClientRoots(memory, objects, threads.own, client, (ref) => check.value(ref))
      : undefined;
  const session = new Session(memory, status, watchdog, world, types, threads.own, clientRoots, pauses);
  const collector = new Collector(
    memory,
    config,
    registry,
    watchdog,
    workers,
    tablesLock,
    objects,
    events,
    sweeper,
    threads,
    plan,
    mover,
    inspector,
    policy,
    recovery,
    pauses,
    session,
  );
  const finalizers = new FinalizerRunner(
    memory,
    report,
    registry,
    watchdog,
    objects,
    events,
    threads,
    finalizerTable,
    session,
  );
  const trimmer = new Trimmer(memory, workers, spaceLock, pool, sweeper, policy, session);
  const requests = new Requests(
    memory,
    config,
    client,
    clocks,
    watchdog,
    threads,
    policy,
    session,
    collector,
    finalizers,
    trimmer,
  );
  const waiting = new Waiting(memory, registry, watchdog, world, session, collector, requests, finalizers);
  const background = new Background(
    report,
    watchdog,
    workers,
    types,
    sweeper,
    finalizerTable,
    alarm,
    session,
    collector,
    requests,
    finalizers,
    trimmer,
    new QuietMajors(memory, clocks, types, policy, session, collector),
  );

  return {
    ...below,
    alarm,
    recovery,
    pauses,
    check,
    session,
    collector,
    finalizers,
    trimmer,
    requests,
    waiting,
    background,
  };
}
