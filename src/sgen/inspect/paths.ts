import { qualifiedName } from "../../client/definition.js";
import { SlotKind, type VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { show } from "../../platform/errors.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../space/spaces.js";
import { AddressMap } from "../types/address-map.js";
import type { ObjectModel } from "../types/object-model.js";

const MAX_STEPS = 12;

/** Finds how an object is reached. The world is stopped. */
export class Paths {
  constructor(
    private readonly memory: LinearMemory,
    private readonly objects: ObjectModel,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
  ) {}

  /** Describes a shortest strong path from a root to an object that `isWanted` accepts. The finalizer queue is no root here. */
  find(isWanted: (type: VTable) => boolean): string | undefined {
    const { objects, spaces, roots } = this;
    // Each object that has been reached: from which other and by which offset, or from what root.
    const steps = new AddressMap<[holder: number, offset: number] | string>();
    const waiting = new AddressMap<[value: number, table: number, offset: number][]>();
    const queue: number[] = [];
    const reach = (value: number, step: [number, number] | string): void => {
      const ref = objects.isRef(value) ? objects.resolve(value) : 0;
      if (ref === 0 || steps.get(ref)) return;
      steps.set(ref, step);
      queue.push(ref);
    };
    spaces.makeWalkable();
    roots.forEachPrecise((ref, _, thread) =>
      reach(ref, thread === 0 ? "a root range" : `a root of thread ${thread}`),
    );
    spaces.resolveInterior(roots.conservativeWords(this.memory.map.end), (ref) =>
      reach(ref, "a conservative word"),
    );
    const gathered = roots.handles.gather(false);
    for (const kind of ["normal", "pinned"] as const) {
      for (const index of gathered[kind])
        reach(roots.handles.targetAt(index), `the ${kind} handle ${roots.handles.handleAt(index)}`);
    }
    spaces.frozen.forEachObject((ref) => reach(ref, "a frozen segment"));

    for (const ref of queue) {
      const type = objects.typeOf(ref);
      if (isWanted(type)) return this.describe(ref, steps);
      for (const [value, table, offset] of waiting.get(ref) ?? []) reach(value, [table, offset]);
      let key = 0;
      objects.forEachReference(ref, type, (value, slot, kind) => {
        const offset = slot === 0 ? -1 : slot - ref;
        if (kind === SlotKind.KEY) key = objects.isRef(value) ? objects.resolve(value) : 0;
        else if (kind === SlotKind.DEPENDENT && key !== 0 && !steps.get(key))
          waiting.set(key, [...(waiting.get(key) ?? []), [value, ref, offset]]);
        else if (kind !== SlotKind.WEAK)
          reach(kind === SlotKind.CONSERVATIVE ? spaces.keptBy(value) : value, [ref, offset]);
      });
    }
    return undefined;
  }

  private describe(ref: number, steps: AddressMap<[number, number] | string>): string {
    const path = [qualifiedName(this.objects.typeOf(ref))];
    let step = steps.get(ref);
    for (; typeof step === "object"; step = steps.get(step[0])) {
      const type = this.objects.typeOf(step[0]);
      const field = step[1] < 0 ? "" : type.fieldAt(step[1]);
      path.push(
        qualifiedName(type) + (field === undefined ? `+${step[1]}` : field.replace(/^(?=[^[])/, ".")),
      );
    }
    path.reverse();
    if (path.length > MAX_STEPS)
      path.splice(MAX_STEPS / 2, path.length - MAX_STEPS, `(${path.length - MAX_STEPS} more)`);
    return [step, ...path.map(show)].join(" -> ");
  }
}
