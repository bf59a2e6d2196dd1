import { MIB } from "../../abi/geometry.js";
import { canDecommit } from "../../platform/decommit.js";
import { SgenError } from "../../platform/errors.js";
import { onThreadExit } from "../../platform/exit.js";
import { requireStackRoom } from "../../platform/stack.js";
import { canShareMemory, hasWebWorkers, isWebWorker } from "../../platform/threads.js";
import { depart, tolerateFailure } from "./membership.js";
import type { Parts } from "../wiring/parts.js";
import { startCollectorWorkers, startWatcher } from "./start-workers.js";

/** A shared heap that holds more than this is collected as its last thread leaves, so that it can give memory back. */
const MIN_COLLECT_AT_CLOSE = 64 * MIB;

/** What lasts from a mutator's attaching to its closing: its collector workers, its hooks, and the closing itself. */
export class Lifetime {
  private readonly cleanUps = new Set<() => void>();
  private cancelExitHook: (() => void) | undefined;
  private stopWatcher: (() => void) | undefined;
  private isClosing = false;
  private hasOthers = false;
  private hasWorkers = false;

  constructor(
    private readonly parts: Parts,
    private readonly isCreator: boolean,
    private readonly closeMutator: () => void,
  ) {
    if (parts.events.logs.first) this.closeAtExit();
    if (isCreator) parts.alarm.onTurn(() => this.startWorkersIfWanted());
    else this.expectOthers();
  }

  /** Has `cleanUp` run as the heap closes. Returns a function that runs it sooner. Either way it runs once. */
  beforeClose(cleanUp: () => void): () => void {
    this.cleanUps.add(cleanUp);
    return () => {
      if (this.cleanUps.has(cleanUp)) cleanUp();
      this.cleanUps.delete(cleanUp);
    };
  }

  expectOthers(): void {
    if (this.hasOthers) return;
    this.hasOthers = true;
    this.parts.registry.identify();
    this.closeAtExit();
    this.parts.session.watchTurn();
    this.parts.background.listen();
    // A worker's watcher would die with it, so a page that attaches has one too.
    if (hasWebWorkers && (this.isCreator || !isWebWorker))
      this.stopWatcher = startWatcher(this.parts.shared, this.parts.report);
  }

  close(): void {
    const { session, watchdog } = this.parts;
    if (this.isClosing) return;
    if (session.isBusy && !watchdog.broken)
      throw new SgenError("BAD_REQUEST", "Cannot close the heap inside run, a finalizer or a listener");
    requireStackRoom();
    this.detach(false);
  }

  /** A heap that nothing else depends on has no hook, so that it is freed when the program drops it. */
  closeAtExit(): void {
    const { session, watchdog, events, logLock, tablesLock, spaceLock, world } = this.parts;
    this.cancelExitHook ??= onThreadExit((isLastCall) => {
      // A thread that exits in the middle of the collector's work is left as if it had been terminated there.
      const isMidway =
        (session.status.inCallback && session.isBusy) ||
        [world.collectorLock, tablesLock, spaceLock].some((lock) => lock.isMine);
      if ((isLastCall && !isMidway) || watchdog.broken) return this.detach(true);
      // The program's listeners find the heap as it was, but one of them may end the thread with no last call.
      if (events.logs.any && !logLock.isMine) tolerateFailure(() => session.run(() => events.logs.flush()));
    });
  }

  private startWorkersIfWanted(): void {
    const { workers, shared, client, report, registry } = this.parts;
    if (this.hasWorkers || !workers.wanted || !canShareMemory) return;
    this.hasWorkers = true;
    registry.identify();
    this.closeAtExit();
    startCollectorWorkers({ shared, clientUrl: client.url }, report);
  }

  private detach(isExiting: boolean): void {
    const { parts } = this;
    this.isClosing = true;
    try {
      tolerateFailure(() => parts.session.abandon());
      for (const cleanUp of this.cleanUps) tolerateFailure(cleanUp);
      tolerateFailure(() => this.completeLog());
      if (!isExiting) tolerateFailure(() => this.giveMemoryBack());
    } finally {
      this.cleanUps.clear();
      this.cancelExitHook?.();
      this.closeMutator();
      parts.background.stop();
      if (this.isCreator) parts.workers.retire();
      depart(parts);
      this.stopWatcher?.();
    }
  }

  /** Replay checks the heap as the log leaves it, so it needs what has changed unlogged since the last collection. */
  private completeLog(): void {
    const { events, types, recovery, roots, session, collector, logger, tablesLock } = this.parts;
    if (!events.logsStores) return;
    const hasUnloggedRoots = tablesLock.run(() =>
      roots.ranges.all.some((range) => roots.ranges.isWrittenDirectly(range)),
    );
    if (types.hasUnloggedEdges || hasUnloggedRoots || recovery.isDue)
      session.run(() => collector.inspect(() => logger.logEdges(1)));
  }

  /** For a heap whose objects outlast it, since a token or the client's own code may still reach them. */
  private giveMemoryBack(): void {
    const { config, registry, spaces, requests } = this.parts;
    const isWorthIt =
      (this.hasOthers || config.reserve > 0) &&
      spaces.pool.residentBytes >= MIN_COLLECT_AT_CLOSE &&
      registry.living(false).length === 1;
    if (isWorthIt && canDecommit()) requests.collect({ decommit: true });
  }
}
