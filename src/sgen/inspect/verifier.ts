import {
  FINALIZE_LISTED,
  HEADER_SIZE,
  IMMEDIATE_BITS,
  MAX_SMALL_SIZE,
  RETAINED,
  SURVIVOR,
} from "../../abi/object.js";
import { Owner } from "../../abi/space-records.js";
import { SlotKind, type VTable } from "../../client/vtable.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { hex } from "../../platform/errors.js";
import { HANDLE_KINDS } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { Config } from "../options/config.js";
import type { PlanDefinition } from "../plan/plan.js";
import type { Roots } from "../roots/roots.js";
import { failVerification } from "../space/common/disposal.js";
import type { Cementing } from "../space/nursery/cementing.js";
import type { Spaces } from "../space/spaces.js";
import type { ObjectModel } from "../types/object-model.js";
import type { TypeTable } from "../types/type-table.js";
import type { FinalizerTable } from "../weak/finalizer-table.js";
import { RefSet } from "./ref-set.js";

/** Checks the heap's invariants. It reads layouts its own way, not through the tracer. The world is stopped. */
export class Verifier {
  private readonly map = this.memory.map;
  private readonly pool = this.spaces.pool;
  private readonly marks = this.spaces.marks;

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly plan: PlanDefinition,
    private readonly registry: Registry,
    private readonly types: TypeTable,
    private readonly objects: ObjectModel,
    private readonly cards: CardTable,
    private readonly spaces: Spaces,
    private readonly cementing: Cementing,
    private readonly roots: Roots,
    private readonly finalizers: FinalizerTable,
  ) {}

  verify(): void {
    const { map, pool, objects, config } = this;
    const { spaces } = this;
    spaces.makeWalkable();
    spaces.verify();
    const known = new RefSet(map.nurseryStart, pool.top);
    spaces.forEachObject((ref) => {
      this.checkObject(ref);
      known.add(ref);
    });

    const checkTarget = (value: number, holder: () => string): void => {
      if (value === 0 || value < config.reserve || (value & IMMEDIATE_BITS) !== 0) return;
      if (objects.isRef(value) && known.has(value)) return;
      const isCell =
        value < map.end && spaces.major.evacuation.moveOf(value) !== 0 && spaces.oldObjectAt(value) === value;
      if (!isCell || !known.has(objects.resolve(value)))
        failVerification(`${holder()} points to ${hex(value)}, which is not an object`);
    };
    spaces.forEachObject((ref) => {
      const type = objects.typeOf(ref);
      objects.forEachReference(ref, type, (value, slot, kind) => {
        if (kind === SlotKind.CONSERVATIVE) return;
        checkTarget(value, () => describeSlot(ref, type, slot));
        this.checkEdge(ref, type, slot, value);
        if (config.debug.checkDomains && objects.isRef(value) && !type.mayHold(objects.typeOf(value), kind))
          failVerification(
            `${describeSlot(ref, type, slot)} keeps a ${objects.typeOf(value).label} of another domain`,
          );
      });
    });
    this.checkRoots(checkTarget);
  }

  checkRememberedSet(): void {
    const { objects } = this;
    this.spaces.makeWalkable();
    this.spaces.forEachObject((ref) => {
      const type = objects.typeOf(ref);
      objects.forEachReference(
        ref,
        type,
        (value, slot, kind) => kind === SlotKind.CONSERVATIVE || this.checkEdge(ref, type, slot, value),
      );
    });
    this.checkBarrieredRanges();
  }

  /** At the end of a major's marking: marks again, from scratch, and expects to find nothing that is about to be freed. */
  checkMarks(conservative: boolean): void {
    const { objects, marks, map, pool } = this;
    const seen = new RefSet(map.nurseryStart, pool.top);
    const stack: number[] = [];
    const reach = (ref: number, holder: () => string): void => {
      if (!objects.isRef(ref) || seen.has(ref)) return;
      const doomed = objects.isYoung(ref)
        ? (objects.typeWord(ref) & RETAINED) === 0 || objects.isForwarded(ref)
        : marks.isWhite(ref);
      if (doomed)
        failVerification(`${holder()} points to ${hex(ref)}, which is reachable but was not marked`);
      seen.add(ref);
      stack.push(ref);
    };
    this.roots.forEachStrong((ref) => reach(ref, () => "a root"));
    this.finalizers.forEachQueued((ref) => reach(ref, () => "the finalizer queue"));
    for (const word of conservative ? this.roots.conservativeWords(map.end) : []) {
      const ref = word >= map.nurseryEnd ? this.spaces.oldObjectAt(word) : 0;
      const target = ref !== 0 && word >= ref ? objects.resolve(ref) : 0;
      if (target !== 0 && word < ref + objects.sizeOf(target) - HEADER_SIZE)
        reach(target, () => "a conservative word");
    }
    for (let ref; (ref = stack.pop()) !== undefined;) {
      const holder = ref;
      const type = objects.typeOf(holder);
      objects.forEachReference(holder, type, (value, slot, kind) =>
        reach(kind === SlotKind.CONSERVATIVE ? this.spaces.keptBy(value) : value, () =>
          describeSlot(holder, type, slot),
        ),
      );
      this.registry.beat();
    }
  }

  private checkObject(ref: number): void {
    const { objects, types, map, pool, marks } = this;
    const word = objects.typeWord(ref);
    const type = types.byTypeWord(word);
    if (!type) failVerification(`the object at ${hex(ref)} has the header ${hex(word)}, which names no type`);
    const young = ref < map.nurseryEnd;
    const copying = !young && this.spaces.major.evacuation.moveOf(ref) !== 0;
    if (word & (copying ? RETAINED : RETAINED | SURVIVOR))
      failVerification(`the ${type.label} at ${hex(ref)} has a tag left over from a collection`);

    const size = objects.sizeOf(ref, type);
    if (ref - HEADER_SIZE + size > this.spaces.limitOf(ref))
      failVerification(
        `the ${type.label} at ${hex(ref)} has a size of ${size} bytes, more than was allocated for it`,
      );
    if (young || pool.ownerOf(ref) !== Owner.BLOCK || marks.marking || this.plan.keepsMarks) return;
    if (!marks.isWhite(ref))
      failVerification(`the ${type.label} at ${hex(ref)} is marked, though no major is running`);
  }

  private checkEdge(ref: number, type: VTable, slot: number, value: number): void {
    const { objects, marks, cards } = this;
    const { frozen } = this.spaces;
    if (!objects.isRef(value) || !this.plan.generational) return;
    if (frozen.contains(ref)) {
      if (!frozen.contains(value))
        failVerification(
          `${describeSlot(ref, type, slot)} is frozen, but points to ${hex(value)}, which is not`,
        );
      return;
    }
    const oldToYoung = this.plan.keepsMarks
      ? !marks.isWhite(ref) && marks.isWhite(value)
      : !objects.isYoung(ref) && objects.isYoung(value);
    if (!oldToYoung || this.cementing.isCemented(value)) return;
    // Any dirty card has a small or custom-traced object scanned whole.
    const size = objects.sizeOf(ref, type);
    const whole = size <= MAX_SMALL_SIZE || !objects.isDivisible(type) || slot === 0;
    if (whole ? cards.anyDirty(ref - HEADER_SIZE, ref - HEADER_SIZE + size) : cards.isDirty(slot)) return;
    failVerification(
      `${describeSlot(ref, type, slot)} points to the young object ${hex(value)}, but is not in the remembered set`,
    );
  }

  private checkRoots(checkTarget: (value: number, holder: () => string) => void): void {
    const { handles } = this.roots;
    const { objects, finalizers } = this;
    this.roots.forEachPrecise((ref, _, thread) =>
      checkTarget(ref, () => (thread !== 0 ? `a root of thread ${thread}` : "a root range")),
    );
    this.checkBarrieredRanges();
    const gathered = handles.gather(false);
    for (const kind of HANDLE_KINDS) {
      for (const index of gathered[kind])
        checkTarget(handles.targetAt(index), () => `the ${kind} handle ${handles.handleAt(index)}`);
    }
    for (const ref of this.cementing.cemented) checkTarget(ref, () => "the cement table");
    const checkListed = (ref: number): void => {
      checkTarget(ref, () => "a finalizer's entry");
      if (!(objects.typeWord(objects.resolve(ref)) & FINALIZE_LISTED))
        failVerification(`${hex(ref)} awaits finalization, but its header does not say so`);
    };
    finalizers.forEachRegistered(checkListed);
    finalizers.forEachQueued(checkListed);
  }

  private checkBarrieredRanges(): void {
    const { objects, cards, memory } = this;
    for (const range of this.roots.ranges.all) {
      for (
        let slot = range.address;
        range.kind === "barriered" && slot < this.roots.ranges.endOf(range);
        slot += 4
      ) {
        if (!objects.isYoung(memory.u32[slot >>> 2]) || cards.isDirty(slot)) continue;
        failVerification(
          `the barriered root at ${hex(slot)} points to a young object, but is not in the remembered set`,
        );
      }
    }
  }
}

function describeSlot(ref: number, type: VTable, slot: number): string {
  return `${slot === 0 ? "a reference" : `the slot at offset ${type.describeOffset(slot - ref)}`} of the ${type.label} at ${hex(ref)}`;
}
