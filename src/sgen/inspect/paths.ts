import type { Client } from "../../client/client.js";
import { qualifiedName } from "../../client/definition.js";
import type { Ref } from "../../client/types.js";
import { SlotKind, type VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { show } from "../../platform/errors.js";
import type { Registry } from "../../threads/registry.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../space/spaces.js";
import { AddressMap } from "../types/address-map.js";
import type { ObjectModel, ReferenceVisitor } from "../types/object-model.js";
import type { TypeTable } from "../types/type-table.js";
import { RefSet } from "./ref-set.js";

const MAX_STEPS = 12;
const ROOT = -1;

/** The objects that a search has reached, in order. Each has the index of the one that led to it, or ROOT. */
class Trail {
  refs = new Uint32Array(1024);
  holders = new Int32Array(1024);
  length = 0;

  add(ref: number, holder: number): void {
    if (this.length === this.refs.length) {
      const [refs, holders] = [new Uint32Array(2 * this.length), new Int32Array(2 * this.length)];
      refs.set(this.refs);
      holders.set(this.holders);
      [this.refs, this.holders] = [refs, holders];
    }
    this.refs[this.length] = ref;
    this.holders[this.length++] = holder;
  }

  /** The objects from a root's target to the one at `index`. */
  pathTo(index: number): number[] {
    const path = [];
    for (; index !== ROOT; index = this.holders[index]) path.push(this.refs[index]);
    return path.reverse();
  }
}

/** Finds how an object is reached. The world is stopped. */
export class Paths {
  constructor(
    private readonly memory: LinearMemory,
    private readonly client: Client,
    private readonly registry: Registry,
    private readonly types: TypeTable,
    private readonly objects: ObjectModel,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
  ) {}

  /** Describes a shortest strong path from a root to an object that `isWanted` accepts. The finalizer queue is no root here. */
  find(isWanted: (type: VTable) => boolean): string | undefined {
    const { objects, spaces } = this;
    spaces.makeWalkable();
    const reached = new RefSet(this.memory.map.nurseryStart, spaces.pool.top);
    const trail = new Trail();
    const reach = (ref: number, holder: number): void => {
      if (ref === 0 || reached.has(ref)) return;
      reached.add(ref);
      trail.add(ref, holder);
    };
    const rootNames: string[] = [];
    this.forEachRoot((value, name) => {
      rootNames[trail.length] = name;
      reach(this.targetOf(value), ROOT);
    });

    // The ephemerons whose keys have not been reached, by key: each a value and its table's index.
    const waiting = new AddressMap<[value: number, table: number][]>();
    let [index, key] = [0, 0];
    const follow: ReferenceVisitor = (value, _, kind) => {
      const target = this.targetOf(value, kind);
      if (kind === SlotKind.KEY) key = target;
      else if (kind === SlotKind.DEPENDENT && key !== 0 && !reached.has(key)) {
        if (!waiting.get(key)?.push([target, index])) waiting.set(key, [[target, index]]);
      } else if (kind !== SlotKind.WEAK) reach(target, index);
    };
    for (; index < trail.length; index++) {
      const ref = trail.refs[index];
      const type = objects.typeOf(ref);
      if (isWanted(type)) {
        const path = trail.pathTo(index);
        return `${rootNames[trail.refs.indexOf(path[0])]} -> ${this.describe(path)}`;
      }
      waiting.get(ref)?.forEach(([value, table]) => reach(value, table));
      objects.forEachReference(ref, type, follow);
      this.registry.beat();
    }
    return undefined;
  }

  private forEachRoot(visit: (value: number, name: string) => void): void {
    const { roots, spaces, client } = this;
    const { handles } = roots;
    roots.forEachPrecise((ref, _, thread) =>
      visit(ref, thread === 0 ? "a root range" : `a root of thread ${thread}`),
    );
    spaces.resolveInterior(roots.conservativeWords(this.memory.map.end), (ref) =>
      visit(ref, "a conservative word"),
    );
    const { normal, pinned, toggle } = handles.gather(false);
    const isStrong = (index: number): boolean =>
      (client.toggleStatus?.(handles.targetAt(index) as Ref) ?? "strong") === "strong";
    const names = this.types.handleNames;
    for (const [kind, indices] of Object.entries({ normal, pinned, toggle: toggle.filter(isStrong) })) {
      for (const index of indices) {
        const handle = handles.handleAt(index);
        visit(handles.targetAt(index), `the ${kind} handle ${show(names.get(handle) ?? handle)}`);
      }
    }
    spaces.frozen.forEachObject((ref) => visit(ref, "a frozen segment"));
  }

  /** The object that a slot's value keeps, or 0. */
  private targetOf(value: number, kind?: SlotKind): number {
    const ref = kind === SlotKind.CONSERVATIVE ? this.spaces.keptBy(value) : value;
    return this.objects.isRef(ref) ? this.objects.resolve(ref) : 0;
  }

  /** A long path loses its middle. */
  private describe(path: readonly number[]): string {
    const stepsOf = (start: number, end: number): string[] =>
      path.slice(start, end).map((ref, i) => this.describeStep(ref, path[start + i + 1]));
    const { length } = path;
    if (length <= MAX_STEPS) return stepsOf(0, length).join(" -> ");
    const gap = `(${length - MAX_STEPS} more)`;
    return [...stepsOf(0, MAX_STEPS / 2), gap, ...stepsOf(length - MAX_STEPS / 2, length)].join(" -> ");
  }

  /** An object's type, and the field by which it keeps `next`. */
  private describeStep(ref: number, next: number | undefined): string {
    const type = this.objects.typeOf(ref);
    let field: string | undefined;
    this.objects.forEachReference(ref, type, (value, slot, kind) => {
      const isStrong = kind !== SlotKind.WEAK && kind !== SlotKind.KEY;
      if (isStrong && slot !== 0 && this.targetOf(value, kind) === next)
        field ??= type.fieldAt(slot - ref)?.replace(/^(?!\[)/, ".") ?? `+${slot - ref}`;
    });
    return show(qualifiedName(type) + (field ?? ""));
  }
}
