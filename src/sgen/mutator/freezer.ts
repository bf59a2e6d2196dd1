import { HEADER_SIZE, TYPE_WORD } from "../../client/layout.js";
import type { Ref } from "../../client/types.js";
import { SgenError, hex, show } from "../../platform/errors.js";
import { requireHeadroom } from "../../platform/headroom.js";
import { Ev, HANDLE_KINDS } from "../../protocol/events.js";
import { AddressMap } from "../address-map.js";
import type { FrozenSegment } from "../api/mutator.js";
import type { Collector } from "../collect/collector.js";
import type { Core } from "../core.js";
import type { SegmentRecord } from "../large/frozen-space.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";
import type { Allocator } from "./allocator.js";
import type { Session } from "./session.js";

/** A graph as it was when read, so that another thread's stores cannot make the copy refer outside itself. */
interface Plan {
  readonly objects: number[];
  /** Each object's offset in the segment, and then the segment's size. */
  readonly offsets: number[];
  /** For each slot: its object's index, its offset, and its value or, below 0, minus one minus its target's index. */
  readonly slots: number[];
}

/** Copies graphs into frozen segments, and unregisters those. */
export class Freezer {
  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
    private readonly session: Session,
    private readonly collector: Collector,
    private readonly allocator: Allocator,
  ) {}

  freeze(root: Ref): FrozenSegment {
    const { session, core } = this;
    session.requireNotInCallback("freeze");
    requireHeadroom();
    return session.run(() => {
      const slot = this.roots.threads.own.push(root);
      let plan = this.plan(root);
      let segment: SegmentRecord | undefined;
      let attempts = 0;
      this.allocator.insist(plan.offsets[plan.objects.length], () => {
        if (attempts++ > 0) plan = this.plan(core.memory.u32[slot]);
        segment = this.spaces.frozen.add(plan.offsets[plan.objects.length]);
        if (segment) session.guarded(() => this.copy(plan, segment as SegmentRecord));
        return segment?.address ?? 0;
      });
      const { id, address, size } = segment as SegmentRecord;
      return { id, root: (address + HEADER_SIZE) as Ref, address, size };
    });
  }

  unregister(given: FrozenSegment): void {
    const { collector, spaces } = this;
    const find = (): SegmentRecord | undefined =>
      spaces.frozen.segments.find(({ id, address }) => id === given?.id && address === given.address);
    const unknown = (): SgenError =>
      new SgenError("BAD_ARGUMENT", `${show(given)} is not a registered frozen segment of this heap`);
    if (!find()) throw unknown();
    // Thrown after the pause, so that what follows a major is still done.
    let refusal: SgenError | undefined;
    const thenAlone = (): void => {
      const segment = find();
      refusal = segment ? this.remove(segment) : unknown();
    };
    const work = (): ReturnType<Collector["collectMajor"]> => collector.collectMajor("explicit", true);
    collector.submit({ trigger: "explicit", generation: 1, insistent: true, work, thenAlone });
    if (refusal) throw refusal;
  }

  /** Returns why it could not. */
  private remove(segment: SegmentRecord): SgenError | undefined {
    const holder = this.findReferrer(segment);
    if (!holder) return void this.spaces.frozen.remove(segment);
    return new SgenError(
      "FROZEN",
      `The frozen segment at ${hex(segment.address)} is still referenced by ${holder}`,
    );
  }

  private plan(root: number): Plan {
    const { objects, registry } = this.core;
    const plan: Plan = { objects: [], offsets: [0], slots: [] };
    const indices = new AddressMap<number>();
    const indexOf = (ref: number): number => {
      let index = indices.get(ref);
      if (index === undefined) indices.set(ref, (index = plan.objects.push(ref) - 1));
      return index;
    };
    // An object that moved between two looks would be frozen twice, so each is kept from moving.
    indexOf(objects.resolveForWrite(root));
    this.session.guarded(() => {
      for (let i = 0; i < plan.objects.length; i++) {
        const ref = plan.objects[i];
        const type = objects.typeOf(ref);
        if (type.layout.finalizable || type.layout.ephemerons) {
          throw new SgenError(
            "FROZEN",
            `Cannot freeze a ${type.label}: finalizers and ephemerons need collecting`,
          );
        }
        plan.offsets.push(plan.offsets[i] + objects.sizeOf(ref, type));
        objects.forEachReference(ref, type, (value, slot) => {
          const inside = objects.isRef(value) && !this.spaces.frozen.contains(value);
          if (inside && slot === 0)
            throw new SgenError("FROZEN", `Cannot freeze a ${type.label}: it is traced by value`);
          if (slot !== 0)
            plan.slots.push(i, slot - ref, inside ? -1 - indexOf(objects.resolveForWrite(value)) : value);
        });
        registry.beat();
      }
    });
    return plan;
  }

  private copy({ objects: sources, offsets, slots }: Plan, { address }: SegmentRecord): void {
    const { objects, marks, events, memory } = this.core;
    const { u32 } = memory;
    const copyOf = (index: number): number => address + offsets[index] + HEADER_SIZE;
    // Half a segment would point into the rest of the heap.
    this.core.registry.addFragile(1);
    sources.forEach((source, i) => {
      const size = offsets[i + 1] - offsets[i];
      objects.copy(copyOf(i), source, size);
      u32[(copyOf(i) >>> 2) + TYPE_WORD] = objects.typeOf(source).address;
      marks.addBlack(copyOf(i));
      if (events.wants(Ev.allocFrozen))
        events.emit(Ev.allocFrozen, copyOf(i), size, objects.typeOf(source).id);
    });
    for (let i = 0; i < slots.length; i += 3) {
      const value = slots[i + 2] < 0 ? copyOf(-1 - slots[i + 2]) : slots[i + 2];
      u32[(copyOf(slots[i]) + slots[i + 1]) >>> 2] = value;
      if (events.full && value !== 0) events.emit(Ev.exchange, copyOf(slots[i]), slots[i + 1], value, 0);
    }
    this.core.registry.addFragile(-1);
    sources.forEach((source, i) =>
      objects.typeOf(source).afterCopy?.(copyOf(i) as Ref, source as Ref, objects.raw),
    );
    this.roots.threads.own.countAllocation(offsets[sources.length], false);
  }

  /** Describes something outside the segment that points into it. The world is stopped, after a whole major. */
  private findReferrer({ address, size }: SegmentRecord): string | undefined {
    const { objects, map } = this.core;
    const { handles } = this.roots;
    const inside = (word: number): boolean => word >= address && word < address + size;
    let holder: string | undefined;
    this.roots.forEachPrecise((ref) => inside(ref) && (holder = "a root"));
    this.roots.forEachConservativeWord(map.end, (word) => inside(word) && (holder = "a conservative word"));
    const gathered = handles.gather(false);
    for (const kind of HANDLE_KINDS)
      if (gathered[kind].some((index) => inside(handles.targetAt(index)))) holder = `a ${kind} handle`;
    this.spaces.makeWalkable();
    this.spaces.forEachObject((ref) => {
      if (holder || inside(ref)) return;
      const type = objects.typeOf(ref);
      objects.forEachReference(
        ref,
        type,
        (value) => objects.isRef(value) && inside(value) && (holder = `a ${type.label}`),
      );
    });
    return holder;
  }
}
