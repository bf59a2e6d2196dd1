import { MIB } from "../../abi/geometry.js";
import { OutOfMemoryError } from "../../platform/errors.js";
import { nodeProcess } from "../../platform/node.js";
import { requireStackRoom } from "../../platform/stack.js";
import type { LogTarget } from "../../protocol/log-writer.js";
import { attachLogs, createLogs } from "../../protocol/write/open.js";
import type { Heap, HeapToken } from "../api/heap.js";
import type { HeapOptions, ThreadOptions } from "../api/options.js";
import { checkThreadOptions, resolveOptions } from "../options/resolve.js";
import { DEFAULT_MAX_HEAP_SIZE } from "../options/table.js";
import { AttachedHeap, type OfferHeap } from "./attached-heap.js";
import { arrive, depart, initialize } from "./membership.js";
import { buildParts } from "../wiring/parts.js";
import { rehearse } from "./rehearsal.js";
import { heapInfoOf, openToken, reserveHeap, type SharedHeap } from "../wiring/shared-heap.js";

type Environment = Record<string, string | undefined>;

/** With no `maxHeapSize`, a platform that refuses the memory is asked for half as much, down to this. */
const SMALLEST_DEFAULT = 16 * MIB;

export function createHeap(options?: HeapOptions, offer?: OfferHeap): Heap {
  return create(options, false, offer);
}

function create(options: HeapOptions | undefined, isRehearsal: boolean, offer?: OfferHeap): Heap {
  const env = isRehearsal ? {} : (nodeProcess?.env ?? {});
  const { shared, logs } = reserve(options, env, DEFAULT_MAX_HEAP_SIZE);
  if (shared.config.lowPause) rehearse((stage) => create(stage, true));
  const parts = buildParts(shared, {
    options: options ?? {},
    isCollector: false,
    isRehearsal,
    openLog: (host) => (logs.length > 0 ? createLogs(host, logs, heapInfoOf(shared)) : undefined),
  });
  initialize(parts);
  arrive(parts);
  return new AttachedHeap(parts, true, offer);
}

export function attachHeap(token: HeapToken, options?: ThreadOptions, offer?: OfferHeap): Heap {
  // A thread that was left half attached would hold up every collection for as long as it lived.
  requireStackRoom();
  const shared = openToken(token);
  if (shared.config.lowPause) rehearse((stage) => create(stage, true));
  const parts = buildParts(shared, {
    options: checkThreadOptions(options),
    isCollector: false,
    openLog: attachLogs,
  });
  arrive(parts);
  if (!parts.registry.hasSpareSlot) return new AttachedHeap(parts, false, offer);
  try {
    parts.session.run(() => parts.session.pause({ reaps: true, body: () => undefined }));
  } finally {
    depart(parts);
  }
  return attachHeap(token, options, offer);
}

function reserve(
  options: HeapOptions | undefined,
  env: Environment,
  defaultSize: number,
): { shared: SharedHeap; logs: LogTarget[] } {
  const { config, logs, isSizeGiven } = resolveOptions(options, env, defaultSize);
  try {
    return { shared: reserveHeap(config, logs.length > 0), logs };
  } catch (error) {
    const mayShrink =
      !isSizeGiven &&
      defaultSize / 2 >= Math.max(SMALLEST_DEFAULT, 2 * config.nurserySize, config.softHeapLimit);
    if (error instanceof OutOfMemoryError && mayShrink) return reserve(options, env, defaultSize / 2);
    throw error;
  }
}
