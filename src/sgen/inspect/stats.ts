import { BLOCK_SIZE } from "../../abi/geometry.js";
import { Collection, Counters, Cycle, Tallies } from "../../abi/heap-records.js";
import { HEADER_SIZE } from "../../abi/object.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { COMPACTION_PHASES, OUTCOMES, TRIGGERS } from "../../protocol/events.js";
import type { Lateness } from "../../threads/lateness.js";
import type { Registry } from "../../threads/registry.js";
import type { HeapStats, LastCollection, Segment } from "../api/inspection.js";
import type { Config } from "../options/config.js";
import type { ConcurrentCycle } from "../plan/plan.js";
import type { Roots } from "../roots/roots.js";
import type { Cementing } from "../space/nursery/cementing.js";
import type { Spaces } from "../space/spaces.js";
import type { FinalizerTable } from "../weak/finalizer-table.js";

/** Takes no lock and stops nobody, so with other threads at work the figures may be a moment apart. */
export class Statistics {
  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly registry: Registry,
    private readonly lateness: Lateness,
    private readonly spaces: Spaces,
    private readonly cementing: Cementing,
    private readonly roots: Roots,
    private readonly finalizers: FinalizerTable,
    private readonly cycle: ConcurrentCycle | undefined,
  ) {}

  read(): HeapStats {
    const { memory, registry, spaces, roots } = this;
    const [counters, tallies] = [memory.floats("counters"), memory.words("tallies")];
    const [youngPins, , oldPins] = memory.floats("collection").subarray(Collection.pinned);
    const phase = this.cycle?.compactionPhase;
    const { nursery, major, large, frozen } = spaces;
    const row = <Name extends string>(first: number, names: readonly Name[]): Record<Name, number> =>
      Object.fromEntries(names.map((name, i) => [name, counters[first + i]])) as Record<Name, number>;
    const last = (generation: number): LastCollection => ({
      startMs: counters[Counters.lastStart + generation],
      durationMs: counters[Counters.lastDuration + generation],
      trigger: TRIGGERS[counters[Counters.lastTrigger + generation]],
    });

    const collections = row(Counters.collections, ["minor", "major"]);
    const nurseryBytes =
      nursery.retainedBytes + roots.threads.youngBytes - counters[Counters.youngAllocatedAtLast];
    const majorBytes = major.usedBytes;
    return {
      collections,
      inducedCollections: counters[Counters.induced],
      triggers: Object.fromEntries(
        Object.entries(row(Counters.triggers, TRIGGERS)).filter(([, count]) => count > 0),
      ),
      outcomes: row(Counters.outcomes, OUTCOMES),
      usedBytes: nurseryBytes + majorBytes + large.bytes + frozen.bytes,
      committedBytes: nursery.size + spaces.pool.usedBytes,
      residentBytes:
        Math.min(roots.threads.youngBytes, this.config.maxNurserySize) + spaces.pool.residentBytes,
      reservedBytes: memory.buffer.byteLength,
      maxHeapSize: this.config.maxHeapSize,
      allocatedBytes: roots.threads.allocatedBytes,
      promotedBytes: counters[Counters.promoted],
      externalBytes: counters[Counters.external],
      frozenBytes: frozen.bytes,
      nursery: {
        size: nursery.size,
        degraded: nursery.degraded,
        usedBytes: nurseryBytes,
        survivedBytes: counters[Counters.lastPromoted] + nursery.retainedBytes,
      },
      major: {
        blocks: major.blocks.count,
        blockBytes: major.blockBytes,
        usedBytes: majorBytes,
        survivedBytes: major.sweeper.survivingBytes,
      },
      large: {
        objects: large.count,
        usedBytes: large.bytes,
        survivedBytes: counters[Counters.largeSurvivors],
      },
      pauses: {
        count: counters[Counters.pauses],
        totalMs: counters[Counters.pauseTotal],
        maxMs: counters[Counters.pauseMax],
      },
      timeInGc: counters[Counters.timeInGc],
      lastCollection: {
        ...(collections.minor > 0 && { minor: last(0) }),
        ...(collections.major > 0 && { major: last(1) }),
      },
      pinnedObjects: youngPins + oldPins,
      cementedObjects: this.cementing.cemented.length,
      handles: roots.handles.count,
      finalization: {
        pending: this.finalizers.pending,
        survivors: counters[Counters.finalizationSurvivors],
        survivorBytes: counters[Counters.finalizationSurvivorBytes],
      },
      threads: { mutators: registry.living(false).length, collectors: registry.living(true).length },
      lateThreads: this.lateness.list(),
      recoveries: counters[Counters.recoveries],
      pageCompactions: counters[Counters.pageCompactions],
      marking: {
        concurrentCycles: counters[Counters.concurrentCycles],
        precleanRounds: counters[Counters.precleanRounds],
        workerObjects: counters[Counters.workerObjects] + memory.words("cycle")[Cycle.workerObjects],
        mutatorSlices: tallies[Tallies.mutatorSlices],
        steals: tallies[Tallies.steals],
        grayOverflows: tallies[Tallies.grayOverflows],
      },
      compaction: {
        cycles: counters[Counters.compactions],
        objectsCopied: counters[Counters.objectsCopied],
        objectsAborted: counters[Counters.objectsAborted],
        phaseMs: row(Counters.phaseMs, COMPACTION_PHASES),
        peakOverheadBytes: counters[Counters.peakOverhead],
        ...(phase && { phase }),
      },
    };
  }

  /** By address. Neighbouring blocks make one segment. */
  listSegments(): Segment[] {
    const { nursery, major, large, frozen } = this.spaces;
    const small: { kind: "small"; address: number; size: number }[] = [];
    const others: Segment[] = nursery.exists ? [{ kind: "nursery", ...nursery.extent }] : [];
    major.blocks.forEachBlock((block) => {
      const last = small.at(-1);
      if (last && last.address + last.size === block * BLOCK_SIZE) last.size += BLOCK_SIZE;
      else small.push({ kind: "small", address: block * BLOCK_SIZE, size: BLOCK_SIZE });
    });
    large.forEachObject((ref, size) => others.push({ kind: "large", address: ref - HEADER_SIZE, size }));
    for (const { address, size } of frozen.segments) others.push({ kind: "frozen", address, size });
    return [...small, ...others].sort((a, b) => a.address - b.address);
  }
}
