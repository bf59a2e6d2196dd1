import { Header } from "../../abi/heap-records.js";
import { HEADER_SIZE, IMMEDIATE_BITS, TYPE_WORD } from "../../abi/object.js";
import type { Ref } from "../../client/types.js";
import { decodeValue } from "../../client/value-format.js";
import { SlotKind } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { hex, SgenError, show } from "../../platform/errors.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { FrozenSegment } from "../api/mutator.js";
import type { Collector } from "../control/collector.js";
import type { Session } from "../control/session.js";
import type { Roots } from "../roots/roots.js";
import type { SegmentRecord } from "../space/frozen/frozen-space.js";
import type { Spaces } from "../space/spaces.js";
import { AddressMap } from "../types/address-map.js";
import type { ObjectModel } from "../types/object-model.js";
import type { Shortage } from "./shortage.js";

/** A graph as it was when read, so that another thread's stores cannot make the copy refer outside itself. */
interface Graph {
  readonly objects: number[];
  /** Each object's offset in the segment, and then the segment's size. */
  readonly offsets: number[];
  /** For each slot: its object's index, its offset, its two words, and the index of its target or -1. */
  readonly slots: number[];
}

const SLOT_FIELDS = 5;

/** Copies graphs into frozen segments, and unregisters those. */
export class Freezer {
  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
    private readonly session: Session,
    private readonly collector: Collector,
    private readonly shortage: Shortage,
  ) {}

  freeze(root: Ref): FrozenSegment {
    const { session } = this;
    const { frozen } = this.spaces;
    session.status.requireNotInCallback("freeze");
    return session.run(() => {
      const slot = this.roots.threads.own.push(root);
      let graph = this.read(root);
      let attempts = 0;
      let id = 0;
      const size = (): number => graph.offsets[graph.objects.length];
      const address = this.shortage.insist(size(), () => {
        if (attempts++ > 0) graph = this.read(this.memory.u32[slot]);
        const start = frozen.reserve(size());
        if (start !== 0) id = session.status.guarded(() => this.fill(graph, start));
        return start;
      });
      return { id, root: (address + HEADER_SIZE) as Ref, address, size: size() };
    });
  }

  unregister(given: FrozenSegment): void {
    const { frozen } = this.spaces;
    const find = (): SegmentRecord => {
      const segment = frozen.segments.find(
        ({ id, address }) => id === given?.id && address === given.address,
      );
      if (segment) return segment;
      throw new SgenError("BAD_ARGUMENT", `${show(given)} is not a registered frozen segment of this heap`);
    };
    find();
    this.collector.submitMajor("explicit", () => {
      const holder = this.findReferrer(find());
      if (holder)
        throw new SgenError(
          "FROZEN",
          `The frozen segment at ${hex(given.address)} is still referenced by ${holder}`,
        );
      frozen.remove(find());
    });
  }

  private read(root: number): Graph {
    const { objects } = this;
    const { u32 } = this.memory;
    const graph: Graph = { objects: [], offsets: [0], slots: [] };
    const indices = new AddressMap<number>();
    // An object that moved between two looks would be frozen twice, so each is kept from moving.
    const indexOf = (value: number): number => {
      const ref = objects.resolveForWrite(value);
      let index = indices.get(ref);
      if (index === undefined) indices.set(ref, (index = graph.objects.push(ref) - 1));
      return index;
    };
    indexOf(root);
    this.session.status.guarded(() => {
      for (const [i, ref] of graph.objects.entries()) {
        const type = objects.typeOf(ref);
        const refuse = (reason: string): never => {
          throw new SgenError("FROZEN", `Cannot freeze a ${type.label}: ${reason}`);
        };
        const { finalizable, ephemerons, weak, elementWeak } = type.layout;
        if (finalizable || ephemerons || weak || elementWeak)
          refuse("finalizers, ephemerons and weak slots need collecting");
        graph.offsets.push(graph.offsets[i] + objects.sizeOf(ref, type));
        objects.forEachReference(ref, type, (value, slot, kind) => {
          const isEncoded = kind === SlotKind.ENCODED;
          const [low, high] = isEncoded ? [u32[slot >>> 2], u32[(slot >>> 2) + 1]] : [value, 0];
          const target =
            kind === SlotKind.CONSERVATIVE
              ? this.spaces.keptBy(value)
              : isEncoded
                ? decodeValue(objects.format, low, high)
                : value;
          const isInside = objects.isRef(target) && !this.spaces.frozen.contains(target);
          if (isInside && (slot === 0 || kind === SlotKind.CONSERVATIVE)) refuse("it is traced by value");
          if (slot !== 0)
            graph.slots.push(
              i,
              slot - ref,
              low,
              isEncoded && objects.format.valueSize === 8 ? high : -1,
              isInside ? indexOf(target) : -1,
            );
        });
        this.registry.beat();
      }
    });
    return graph;
  }

  /** Returns the segment's id. If this is cut short, a recovery removes the segment. */
  private fill({ objects: sources, offsets, slots }: Graph, address: number): number {
    const { objects, events } = this;
    const { u32 } = this.memory;
    const header = this.memory.words("header");
    const copyOf = (index: number): number => address + offsets[index] + HEADER_SIZE;
    try {
      sources.forEach((source, i) => {
        const size = offsets[i + 1] - offsets[i];
        objects.copy(copyOf(i), source, size);
        u32[(copyOf(i) >>> 2) + TYPE_WORD] = objects.typeOf(source).address;
        this.spaces.marks.addBlack(copyOf(i));
        if (events.wants(Ev.allocFrozen))
          events.emit(Ev.allocFrozen, copyOf(i), size, objects.typeOf(source).id);
      });
      for (let i = 0; i < slots.length; i += SLOT_FIELDS) {
        const [holder, offset, low, high, target] = [
          copyOf(slots[i]),
          slots[i + 1],
          slots[i + 2],
          slots[i + 3],
          slots[i + 4],
        ];
        const word = (holder + offset) >>> 2;
        u32[word] = target < 0 ? low : copyOf(target) | (low & IMMEDIATE_BITS);
        if (high >= 0) u32[word + 1] = high;
        if (events.logsStores && u32[word] !== 0)
          events.emitMutation(Ev.exchange, holder, offset, u32[word], 0);
      }
      sources.forEach((source, i) =>
        objects.typeOf(source).afterCopy?.(copyOf(i) as Ref, source as Ref, objects.raw),
      );
      this.roots.threads.own.countAllocation(offsets[sources.length], false);
      return this.spaces.frozen.complete(address);
    } catch (error) {
      header[Header.recoveryDue] = 1;
      throw error;
    }
  }

  /** Describes something outside the segment that points into it. The world is stopped, after a whole major. */
  private findReferrer({ address, size }: SegmentRecord): string | undefined {
    const { objects, roots, spaces } = this;
    const isInside = (word: number): boolean => word >= address && word < address + size;
    let holder: string | undefined;
    roots.forEachPrecise((ref) => isInside(ref) && (holder = "a root"));
    roots.forEachConservativeWord(
      this.memory.map.end,
      (word) => isInside(word) && (holder = "a conservative word"),
    );
    for (const [kind, indices] of Object.entries(roots.handles.gather(false))) {
      if (indices.some((index) => isInside(roots.handles.targetAt(index)))) holder = `a ${kind} handle`;
    }
    spaces.makeWalkable();
    spaces.forEachObject((ref) => {
      if (holder || isInside(ref)) return;
      const type = objects.typeOf(ref);
      objects.forEachReference(ref, type, (value, _, kind) => {
        if (isInside(value) && (kind === SlotKind.CONSERVATIVE || objects.isRef(value)))
          holder = `a ${type.label}`;
      });
    });
    return holder;
  }
}
