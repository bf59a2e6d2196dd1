// Why an object of a replayed heap is alive.

import { hex } from "../../platform/errors.js";
import { describeRoot } from "../../protocol/replay/model.js";
import type { ReplayedHeap, ReplayedReference } from "../../protocol/replay/types.js";
import { typeName } from "../common/event-fields.js";
import { plain } from "../common/text.js";

interface Explanation {
  readonly address: number;
  readonly status: "reachable" | "unreachable" | "no-object";
  readonly root?: string;
  /** The steps lead from the root's target to the object. `via` says how the previous step refers to this one. */
  readonly path: readonly { address: number; type: string; via?: string }[];
}

export function explain(heap: ReplayedHeap, address: number): Explanation {
  const found = heap.pathTo(address);
  if (!found) return { address, status: heap.objectAt(address) ? "unreachable" : "no-object", path: [] };
  const { kind, thread, index, handleKind } = found.root;
  return {
    address,
    status: "reachable",
    root: describeRoot(kind, thread, index) + (handleKind ? ` (${handleKind})` : ""),
    path: found.steps.map(({ object, via }) => ({
      address: object.address,
      type: typeName(heap.types, object.type),
      via: via && describeReference(via),
    })),
  };
}

function describeReference({ offset, key }: ReplayedReference): string {
  if (offset < 0) return "traced reference";
  return key === undefined ? `slot ${offset}` : `slot ${offset}, while the key at ${hex(key)} lives`;
}

export function whyLines({ address, status, root, path }: Explanation): string[] {
  if (status === "no-object")
    return ["", `There is no object at ${hex(address)}. --until looks at an earlier moment.`];
  if (status === "unreachable") return ["", `No root reaches the object at ${hex(address)}: it is garbage.`];
  const steps = path.map((step) =>
    plain(`  ${step.via ? `${step.via} ` : ""}-> ${step.type} at ${hex(step.address)}`),
  );
  return ["", `${hex(address)} is kept by ${root}`, ...steps];
}
