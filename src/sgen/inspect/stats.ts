import { HEADER_SIZE } from "../../client/layout.js";
import { BLOCK_SIZE } from "../../memory/geometry.js";
import { COMPACTION_PHASES, OUTCOMES, TRIGGERS, type CompactionPhase } from "../../protocol/events.js";
import type { HeapStats, LastCollection, Segment } from "../api/inspection.js";
import type { Core } from "../core.js";
import { Count, Flag } from "../counters.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";

/** Takes no lock and stops nobody, so with other threads at work the figures may be a moment apart. */
export function readStats(
  core: Core,
  spaces: Spaces,
  roots: Roots,
  phase: CompactionPhase | undefined,
): HeapStats {
  const { counters, flags, registry } = core;
  const { nursery, major, large, frozen } = spaces;
  const row = <Name extends string>(first: number, names: readonly Name[]): Record<Name, number> =>
    Object.fromEntries(names.map((name, i) => [name, counters[first + i]])) as Record<Name, number>;
  const last = (generation: number): LastCollection => ({
    startMs: counters[Count.lastStart + generation],
    durationMs: counters[Count.lastDuration + generation],
    trigger: TRIGGERS[counters[Count.lastTrigger + generation]],
  });

  const collections = row(Count.collections, ["minor", "major"]);
  const nurseryBytes = nursery.stayerBytes + roots.threads.youngBytes - counters[Count.youngAllocatedAtLast];
  const majorBytes = major.usedBytes;
  return {
    collections,
    inducedCollections: counters[Count.induced],
    triggers: Object.fromEntries(
      Object.entries(row(Count.triggers, TRIGGERS)).filter(([, count]) => count > 0),
    ),
    outcomes: row(Count.outcomes, OUTCOMES),
    usedBytes: nurseryBytes + majorBytes + large.bytes + frozen.bytes,
    committedBytes: nursery.size + core.pool.usedBytes,
    reservedBytes: core.memory.buffer.byteLength,
    maxHeapSize: core.config.maxHeapSize,
    allocatedBytes: roots.threads.allocatedBytes,
    promotedBytes: counters[Count.promoted],
    externalBytes: counters[Count.external],
    frozenBytes: frozen.bytes,
    nursery: {
      size: nursery.size,
      degraded: nursery.degraded,
      usedBytes: nurseryBytes,
      survivedBytes: counters[Count.lastPromoted] + nursery.stayerBytes,
    },
    major: {
      blocks: major.blocks.count,
      blockBytes: major.blockBytes,
      usedBytes: majorBytes,
      survivedBytes: major.sweeper.survivingBytes,
    },
    large: { objects: large.count, usedBytes: large.bytes, survivedBytes: counters[Count.largeSurvivors] },
    pauses: {
      count: counters[Count.pauses],
      totalMs: counters[Count.pauseTotal],
      maxMs: counters[Count.pauseMax],
    },
    timeInGc: counters[Count.timeInGc],
    lastCollection: {
      ...(collections.minor > 0 && { minor: last(0) }),
      ...(collections.major > 0 && { major: last(1) }),
    },
    pinnedObjects: counters[Count.pinnedObjects],
    cementedObjects: spaces.cementing.cemented.length,
    handles: roots.handles.count,
    finalization: {
      pending: roots.finalizers.pending,
      survivors: counters[Count.finalizationSurvivors],
      survivorBytes: counters[Count.finalizationSurvivorBytes],
    },
    threads: { mutators: registry.living(false).length, collectors: registry.living(true).length },
    marking: {
      concurrentCycles: counters[Count.concurrentCycles],
      precleanRounds: counters[Count.precleanRounds],
      workerObjects: counters[Count.workerObjects] + flags[Flag.WORKER_OBJECTS],
      mutatorSlices: flags[Flag.MUTATOR_SLICES] >>> 0,
      steals: flags[Flag.STEALS] >>> 0,
      grayOverflows: flags[Flag.GRAY_OVERFLOWS] >>> 0,
    },
    compaction: {
      cycles: counters[Count.compactions],
      objectsCopied: counters[Count.objectsCopied],
      objectsAborted: counters[Count.objectsAborted],
      phaseMs: row(Count.phaseMs, COMPACTION_PHASES),
      peakOverheadBytes: counters[Count.peakOverhead],
      ...(phase && { phase }),
    },
  };
}

/** By address. Neighbouring blocks make one segment. */
export function listSegments({ nursery, major, large, frozen }: Spaces): Segment[] {
  const small: { kind: "small"; address: number; size: number }[] = [];
  const others: Segment[] = nursery.size > 0 ? [{ kind: "nursery", ...nursery.extent }] : [];
  major.blocks.forEachBlock((block) => {
    const last = small.at(-1);
    if (last && last.address + last.size === block * BLOCK_SIZE) last.size += BLOCK_SIZE;
    else small.push({ kind: "small", address: block * BLOCK_SIZE, size: BLOCK_SIZE });
  });
  large.forEachObject((ref, size) => others.push({ kind: "large", address: ref - HEADER_SIZE, size }));
  for (const { address, size } of frozen.segments) others.push({ kind: "frozen", address, size });
  return [...small, ...others].sort((a, b) => a.address - b.address);
}
