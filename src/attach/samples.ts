// Samples one thread's allocations. Each sample has a weak handle, which later tells whether its object is alive.

import { qualifiedName } from "../client/definition.js";
import type { Ref } from "../client/types.js";
import type { Heap } from "../sgen/api/heap.js";
import type { Handle, Mutator } from "../sgen/api/mutator.js";
import { programStack } from "./call-stack.js";
import type { Channel } from "./channel.js";
import type { Samples, Site } from "./messages.js";
import type { Stream } from "./services.js";

export function sampleAllocations(heap: Heap, _: object, channel: Channel<Samples>): Stream {
  const m = heap.mutator;
  const siteNumbers = new Map<string, number>();
  const handles = new Set<Handle>();
  let next = emptyBatch();
  let isDropping = false;
  let checkedAt = 0;

  const detach = heap.probes.on("gc-allocation-tick", (bytes, _large, address, _size, namespace, name) => {
    if (isDropping) return void next.dropped++;
    const found = { type: qualifiedName({ namespace, name }), stack: programStack() };
    const key = JSON.stringify(found);
    if (!siteNumbers.has(key)) next.newSites.push(found);
    const site = siteNumbers.get(key) ?? siteNumbers.set(key, siteNumbers.size).size - 1;
    const handle = m.createHandle(address as Ref, "weak");
    handles.add(handle);
    next.samples.push({ handle, site, bytes });
  });

  const freeDead = (): void =>
    m.run(() => {
      for (const handle of handles) {
        if (isAlive(m, handle)) continue;
        free(m, handle);
        handles.delete(handle);
        next.died.push(handle);
      }
    });
  const send = (): void => {
    if (next.samples.length + next.died.length + next.dropped > 0) channel.send(next);
    next = emptyBatch();
  };

  return {
    advance() {
      const { minor, major } = heap.stats().collections;
      if (minor + major > checkedAt) freeDead();
      checkedAt = minor + major;
      isDropping = channel.isFull;
      if (!isDropping) send();
    },
    stop(isClosing) {
      detach();
      // A thread's objects can outlive it, so the handles of one that leaves stay for `findSurvivors`.
      if (!isClosing) for (const handle of handles) free(m, handle);
      send();
    },
  };
}

/** Runs a major collection, and returns the handles whose objects have survived it. All of them are then freed. */
export function findSurvivors(heap: Heap, given: readonly number[]): number[] {
  const m = heap.mutator;
  const handles = given as readonly Handle[];
  heap.collect();
  const survivors = m.run(() => handles.filter((handle) => isAlive(m, handle)));
  for (const handle of handles) free(m, handle);
  return survivors;
}

function emptyBatch(): {
  newSites: Site[];
  samples: Samples["samples"][number][];
  died: number[];
  dropped: number;
} {
  return { newSites: [], samples: [], died: [], dropped: 0 };
}

function isAlive(m: Mutator, handle: Handle): boolean {
  return unlessFreed(() => m.deref(handle) !== 0) ?? false;
}

function free(m: Mutator, handle: Handle): void {
  unlessFreed(() => m.freeHandle(handle));
}

/** Either the sampling thread or the one that finds the survivors may free a handle first. */
function unlessFreed<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch (error) {
    if ((error as { code?: string }).code === "BAD_HANDLE") return undefined;
    throw error;
  }
}
