import { CARD_SIZE, WASM_PAGE_SIZE, alignUp } from "../memory/geometry.js";
import { movesNothing } from "./options/config.js";
import { LinearMemory } from "../memory/linear-memory.js";
import { SgenError, show } from "../platform/errors.js";
import { requireHeadroom, Room } from "../platform/headroom.js";
import { nodeProcess } from "../platform/node.js";
import type { HeapInfo } from "../protocol/log-writer.js";
import { attachLogs, createLogs } from "../protocol/write/open.js";
import type { Heap, HeapToken } from "./api/heap.js";
import type { HeapOptions, ThreadOptions } from "./api/options.js";
import { AttachedHeap } from "./attached-heap.js";
import type { SharedHeap } from "./core.js";
import { mapMemory } from "./memory-map.js";
import { formatParams } from "./options/format.js";
import { checkThreadOptions, resolveOptions } from "./options/resolve.js";
import { Runtime } from "./runtime.js";

const SKEWS = 61;
let heapsMade = 0;

/** Makes a heap, and attaches this thread to it. */
export function createHeap(options?: HeapOptions): Heap {
  requireHeadroom(Room.ANYTHING);
  const { config, logs } = resolveOptions(options, nodeProcess?.env ?? {});
  const map = mapMemory(config, config.checked ? heapsMade % SKEWS : 0);
  const startTime = performance.timeOrigin + performance.now();
  const id = `${Math.floor(Math.random() * 2 ** 52).toString(36)}-${++heapsMade}`;
  const shared: SharedHeap = {
    id,
    wasm: LinearMemory.reserve(alignUp(map.end + 1, WASM_PAGE_SIZE)),
    config,
    map,
    startTime,
  };
  const { nurseryStart, nurseryEnd, end: heapEnd } = map;
  const info = (): HeapInfo => ({
    params: formatParams(config),
    nurseryStart,
    nurseryEnd,
    heapEnd,
    cardSize: CARD_SIZE,
    sticky: movesNothing(config.minor),
    startTime,
  });

  const runtime = new Runtime(shared, {
    options: options ?? {},
    isCollector: false,
    openLog: (host) => (logs.length > 0 ? createLogs(host, logs, info()) : undefined),
  });
  runtime.initialize();
  runtime.arrive();
  return new AttachedHeap(runtime, true);
}

/** Attaches this thread to the heap that `token` came from. */
export function attachHeap(token: HeapToken, options?: ThreadOptions): Heap {
  const shared = token?.sgenHeap as SharedHeap | undefined;
  if (!(shared?.wasm instanceof WebAssembly.Memory) || !shared.config || !shared.map) {
    const advice = "pass it by postMessage or workerData, not as JSON";
    throw new SgenError(
      "BAD_ARGUMENT",
      `attachHeap takes the token from heap.share(), not ${show(token)}; ${advice}`,
    );
  }
  requireHeadroom(Room.ANYTHING);
  const runtime = new Runtime(shared, {
    options: checkThreadOptions(options),
    isCollector: false,
    openLog: attachLogs,
  });
  runtime.arrive();
  const heap = new AttachedHeap(runtime, false);
  if (!runtime.core.registry.hasSpareSlot) return heap;
  try {
    runtime.session.run(() => runtime.collector.pauses.run({ reap: true, body: () => undefined }));
  } finally {
    heap.close();
  }
  return attachHeap(token, options);
}
