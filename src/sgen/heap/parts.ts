// The one place that constructs the collector. Each thread builds its own parts over the same memory, from the bottom up.

import { MAX_THREADS, type Region } from "../../abi/geometry.js";
import { Cycle, Header, LOCKS, LockWord } from "../../abi/heap-records.js";
import { ParallelState } from "../../abi/space-records.js";
import { CardTable } from "../../memory/card-table.js";
import { LinearMemory } from "../../memory/linear-memory.js";
import { PagePool } from "../../memory/page-pool.js";
import { clocksSince } from "../../platform/clocks.js";
import { type ErrorReporter, SgenError } from "../../platform/errors.js";
import { warn } from "../../platform/node.js";
import { createProbeHub } from "../../probes/create-hub.js";
import { Events } from "../../probes/events.js";
import { FlightRecorder } from "../../probes/flight-recorder.js";
import { Ev } from "../../protocol/events.js";
import type { LogWriter, ThreadHost } from "../../protocol/log-writer.js";
import { Logs } from "../../protocol/write/logs.js";
import { Lateness } from "../../threads/lateness.js";
import { Lock } from "../../threads/lock.js";
import { Registry } from "../../threads/registry.js";
import { ThreadStatus } from "../../threads/status.js";
import { Watchdog } from "../../threads/watchdog.js";
import { Workers } from "../../threads/workers.js";
import { World } from "../../threads/world.js";
import type { ThreadOptions } from "../api/options.js";
import { Aftermath } from "../control/aftermath.js";
import { Alarm } from "../control/alarm.js";
import { Background } from "../control/background.js";
import { Collector } from "../control/collector.js";
import { FinalizerRunner } from "../control/finalizer-runner.js";
import { Pauses } from "../control/pauses.js";
import { Policy } from "../control/policy.js";
import { Recovery } from "../control/recovery.js";
import { Requests } from "../control/requests.js";
import { Session } from "../control/session.js";
import { Trimmer } from "../control/trimmer.js";
import { Waiting } from "../control/waiting.js";
import { HeapLogger } from "../inspect/heap-logger.js";
import { Paths } from "../inspect/paths.js";
import { Statistics } from "../inspect/stats.js";
import { Verifier } from "../inspect/verifier.js";
import { Walker } from "../inspect/walk.js";
import { ObjectAllocator } from "../mutator/allocator.js";
import { Checks } from "../mutator/checks.js";
import { Domains } from "../mutator/domains.js";
import { Freezer } from "../mutator/freezer.js";
import { Shortage } from "../mutator/shortage.js";
import { Stress } from "../mutator/stress.js";
import { Compactor } from "../plan/copying/compactor.js";
import { MajorCycle } from "../plan/copying/cycle.js";
import { Marking } from "../plan/copying/marking.js";
import { PageMover } from "../plan/copying/page-mover.js";
import { Ledger } from "../plan/ledger.js";
import { Pinning } from "../plan/pinning.js";
import type { ConcurrentCycle, Inspector, MajorSteps } from "../plan/plan.js";
import { PLANS } from "../plan/plans.js";
import { Steps } from "../plan/steps.js";
import { ClientRoots } from "../roots/client-roots.js";
import { Handles } from "../roots/handles.js";
import { RootRanges } from "../roots/ranges.js";
import { Roots } from "../roots/roots.js";
import { ThreadStates } from "../roots/thread-state.js";
import { Disposal } from "../space/disposal.js";
import { FrozenSpace } from "../space/frozen/frozen-space.js";
import { LargeSpace } from "../space/large/large-space.js";
import { Blocks } from "../space/major/blocks.js";
import { Evacuation } from "../space/major/evacuation.js";
import { MajorHeap } from "../space/major/major-heap.js";
import { Sweeper } from "../space/major/sweeper.js";
import { Marks } from "../space/marks.js";
import { Cementing } from "../space/nursery/cementing.js";
import { Nursery } from "../space/nursery/nursery.js";
import { Spaces } from "../space/spaces.js";
import { contextsIn, GrayPool } from "../trace/gray-pool.js";
import { Marker } from "../trace/marker.js";
import { ParallelDrain } from "../trace/parallel.js";
import { PauseTracer } from "../trace/pause-tracer.js";
import type { Cards } from "../trace/scanner.js";
import { ObjectModel } from "../types/object-model.js";
import { TypeTable } from "../types/type-table.js";
import { FinalizerTable } from "../weak/finalizer-table.js";
import { WeakProcessing } from "../weak/weak-processing.js";
import { WeakSlots } from "../weak/weak-slots.js";
import type { SharedHeap } from "./shared-heap.js";

export interface Attachment {
  readonly options: ThreadOptions;
  readonly isCollector: boolean;
  /** No diagnostics channel hears of this heap. */
  readonly isRehearsal?: boolean;
  openLog(host: ThreadHost): LogWriter | undefined;
}

export type Parts = ReturnType<typeof buildParts>;

/** Takes a slot in the registry, which the caller has to free in the end. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the parts are the type
export function buildParts(shared: SharedHeap, { options, isCollector, isRehearsal, openLog }: Attachment) {
  const { config, map } = shared;
  const definition = PLANS[config.minor];
  const client = options.client ?? {};
  const clocks = clocksSince(shared.startTime, options.clock);
  const report = safeReporter(options.onError);
  const memory = new LinearMemory(shared.wasm, map);
  const header = memory.words("header");

  // Threads.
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
  const flag = (words: Uint32Array, index: number) => (): void => void Atomics.store(words, index, 1);
  const needRecovery = flag(header, Header.recoveryDue);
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
    spaces.rebuild();
  });
  const world = new World(memory, registry, watchdog, collectorLock);

  // Events.
  const hostOf = (region: Region, guard: Lock): ThreadHost => ({
    buffer: memory.buffer,
    region,
    slot: registry.slot,
    threadId: registry.id,
    now: () => Math.round(clocks.shared() * 1e6),
    locked: (task) => guard.run(task),
    report,
  });
  const logLock = lock("log", "while writing the log");
  let logs: Logs;
  try {
    logs = new Logs(header, openLog(hostOf(map.log, logLock)), hostOf(map.lateLog, logLock));
  } catch (error) {
    registry.free(registry.slot);
    throw error;
  }
  const recorder = new FlightRecorder(memory, hostOf(map.recorder, logLock));
  const hub = createProbeHub({
    ...hostOf(map.probes, lock("probes", "while passing on probe events")),
    memory,
    heapId: isRehearsal ? undefined : shared.id,
    isLogging: () => logs.any,
    // A client may fire its own probes from anywhere, so the probes call back up to enter the heap.
    log: (event, values) => session.run(() => logs.write(event, values)),
    typeById: (id) => types.byId(id),
    guarded: (listener) => status.guarded(listener),
    listenersChanged: () => session.shutInlineAllocation(),
  });
  const events = new Events(logs, recorder, hub);

  // Types and spaces.
  const types: TypeTable = new TypeTable(memory, tablesLock, client, events);
  const { wasm, u8, u16, i32, u32, f64 } = memory;
  const raw = Object.freeze({
    wasm,
    u8,
    u16,
    i32,
    u32,
    f64,
    header: map.header.start,
    thread: map.threads.start + 4 * registry.record,
  });
  const objects = new ObjectModel(memory, raw, types, config.values);
  const cards: Cards = {
    dirty: new CardTable(memory, "cards"),
    modUnion: new CardTable(memory, "modUnionCards"),
    deferred: new CardTable(memory, "deferredCards"),
  };
  const pool = new PagePool(memory, shared.poolLimit, (start, size, taken) =>
    events.emit(taken ? Ev.heapAlloc : Ev.heapFree, start, size),
  );
  const marks = new Marks(memory);
  const disposal = new Disposal(memory, events, config.debug.poison);
  const blocks = new Blocks(memory, pool, marks, objects, registry, definition.keepsMarks);
  const sweeper = new Sweeper(memory, spaceLock, registry, blocks, marks, disposal, !definition.keepsMarks);
  const evacuation = new Evacuation(memory, config, spaceLock, blocks, marks);
  const cementing = new Cementing(memory, objects, events, config.cementing);
  const spaces: Spaces = new Spaces(
    memory,
    objects,
    pool,
    marks,
    new Nursery(memory, config, objects, marks, disposal),
    new MajorHeap(memory, config, registry, spaceLock, marks, objects, blocks, sweeper, evacuation),
    new LargeSpace(memory, spaceLock, pool, marks, disposal),
    new FrozenSpace(memory, spaceLock, pool, marks, objects, disposal),
  );

  // Tracing, roots and what is weak.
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

  // The plan.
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

  // Control.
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
  const check: Checks = new Checks(memory, config, status, types, objects, spaces, (ref) =>
    stress.epitaphOf(ref),
  );
  const clientRoots =
    client.roots && !isCollector
      ? new ClientRoots(memory, objects, threads.own, client, (ref) => check.value(ref))
      : undefined;
  const session: Session = new Session(
    memory,
    status,
    watchdog,
    world,
    types,
    threads.own,
    clientRoots,
    pauses,
  );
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
  const trimmer = new Trimmer(spaceLock, pool, sweeper, policy);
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
  );

  // Allocation and inspection.
  const stress: Stress = new Stress(memory, config, types, objects, spaces, session, collector);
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

  return {
    ...{
      shared,
      config,
      definition,
      client,
      clocks,
      report,
      memory,
      registry,
      watchdog,
      workers,
      world,
      tablesLock,
      spaceLock,
      logLock,
    },
    ...{
      events,
      recorder,
      types,
      objects,
      cards,
      spaces,
      pauseGray,
      markerGray,
      parallel,
      roots,
      finalizerTable,
      verifier,
      logger,
      plan,
    },
    ...{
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
    },
    ...{ stress, shortage, allocator, freezer, walker, statistics, domains },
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
