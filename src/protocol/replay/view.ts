// The model, as the tools see it once a replay has ended.

import type { TypeTable } from "../read/types.js";
import { BY_VALUE, type HeapModel } from "./model.js";
import { COPIED } from "./objects.js";
import type { RootVisit } from "./roots.js";
import { NO_PARENT, Tracer } from "./tracer.js";
import type { ReplayedHeap, ReplayedObject, ReplayedReference, ReplayedRoot, RootPath } from "./types.js";

export class HeapView implements ReplayedHeap {
  readonly types: TypeTable;
  private reachability: Tracer | undefined;

  constructor(private readonly model: HeapModel) {
    this.types = model.types;
  }

  *objects(): Iterable<ReplayedObject> {
    const { objects, info } = this.model;
    for (let ref = 0; (ref = objects.firstFrom(ref, info.heapEnd)) !== 0;) {
      if (!(objects.flags(ref) & COPIED)) yield this.describe(ref);
    }
  }

  *liveObjects(): Iterable<ReplayedObject> {
    for (const ref of this.trace().reached) yield this.describe(ref);
  }

  objectAt(address: number): ReplayedObject | undefined {
    const inHeap = address >= 0 && address < this.model.info.heapEnd;
    const ref = inHeap ? this.targetOf(this.model.objects.containing(address)) : 0;
    return ref === 0 ? undefined : this.describe(ref);
  }

  references(address: number): ReplayedReference[] {
    const { words } = this.model;
    const found: ReplayedReference[] = [];
    const ref = this.targetOf(address);
    if (ref === 0) return found;
    const add = (slot: number, value: number, kind: ReplayedReference["kind"], key = 0): void => {
      const target = this.targetOf(value);
      const offset = slot === BY_VALUE ? -1 : slot - ref;
      if (target !== 0) found.push(key === 0 ? { target, offset, kind } : { target, offset, kind, key });
    };
    this.model.eachEdge(ref, {
      edge: (_, slot, value) => add(slot, value, "strong"),
      entry: (_, slot) => {
        const key = this.targetOf(words.get(slot));
        add(slot, key, "ephemeron-key");
        // A null or immediate key never dies.
        const dependent = this.model.dependentOf(ref, slot);
        add(dependent, words.get(dependent), key === 0 ? "strong" : "ephemeron-value", key);
      },
    });
    return found;
  }

  roots(): ReplayedRoot[] {
    const { model } = this;
    const found: ReplayedRoot[] = [];
    const add: RootVisit = (kind, value, thread, index) => {
      const target = this.targetOf(value);
      if (target !== 0 && kind !== "handle") found.push({ kind, target, strong: true, thread, index });
    };
    for (const [index, { kind: handleKind, value, strong }] of model.roots.handles) {
      const target = this.targetOf(value);
      if (target !== 0) found.push({ kind: "handle", target, strong, thread: 0, index, handleKind });
    }
    model.roots.eachPrecise(add);
    model.roots.eachConservative((kind, word, thread, index) =>
      add(kind, model.pinnedBy(word), thread, index),
    );
    for (const ref of model.queued) add("finalizer-queue", ref, 0, 0);
    for (const ref of model.frozen) add("frozen", ref, 0, 0);
    for (const ref of model.cemented) add("cemented", ref, 0, 0);
    return found;
  }

  pathTo(address: number): RootPath | undefined {
    const { reached, parents } = this.trace();
    const steps: RootPath["steps"][number][] = [];
    let ref = this.objectAt(address)?.address ?? 0;
    // A parent was reached before its child, so one backward pass finds them all.
    for (
      let index = reached.length - 1;
      (index = reached.lastIndexOf(ref, index)) >= 0;
      ref = parents[index]
    ) {
      const target = ref;
      const object = this.describe(target);
      if (parents[index] === NO_PARENT) {
        const root = this.programRoots().find((each) => each.target === target);
        return root && { root, steps: [{ object }, ...steps.reverse()] };
      }
      const leads = this.references(parents[index]).filter((each) => each.target === target);
      steps.push({ object, via: leads.find(({ kind }) => kind !== "ephemeron-key") });
    }
    return undefined;
  }

  /** Cementing keeps an object alive, but the program cannot reach the object through it, so it is left out. */
  private programRoots(): ReplayedRoot[] {
    return this.roots().filter(({ kind, strong }) => strong && kind !== "cemented");
  }

  private trace(): Tracer {
    if (this.reachability) return this.reachability;
    const tracer = new Tracer(this.model);
    for (const { target } of this.programRoots()) tracer.keep(target);
    tracer.drain();
    return (this.reachability = tracer);
  }

  private targetOf(value: number): number {
    const ref = this.model.objects.resolve(value);
    return this.model.objects.flags(ref) === 0 ? 0 : ref;
  }

  private describe(address: number): ReplayedObject {
    return { address, size: this.model.objects.size(address), type: this.model.objects.type(address) };
  }
}
