// Interleavings too rare to wait for, forced by patching the collector's own modules.

import { expect, onTestFinished, test, vi } from "vitest";
import { createHeap } from "../../dist/sgen/heap.js";
import { GrayPool } from "../../dist/sgen/trace/gray-pool.js";

test("a thread that waits for a cycle copes with a marker that lets go between two looks", () => {
  const heap = createHeap({ workers: 0 });
  onTestFinished(() => {
    vi.restoreAllMocks();
    heap.close();
  });
  heap.collect({ concurrent: true });
  // Busy when the waiter asks whether marking is idle and whether the marker has died, and then gone.
  vi.spyOn(GrayPool.prototype, "ownerOf").mockReturnValueOnce(0).mockReturnValueOnce(0);
  expect(heap.waitFor("cycle")).toBe(true);
});
