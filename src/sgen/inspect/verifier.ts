import {
  FINALIZE_LISTED,
  HEADER_SIZE,
  IMMEDIATE_BITS,
  MAX_SMALL_SIZE,
  STAYS,
  SURVIVOR,
} from "../../client/layout.js";
import type { VTable } from "../../client/vtable.js";
import { BLOCK_SHIFT, PAGE_SIZE } from "../../memory/geometry.js";
import { Owner } from "../../memory/page-pool.js";
import { SgenError, hex } from "../../platform/errors.js";
import { HANDLE_KINDS } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { cellSizeOf } from "../major/size-classes.js";
import { endOf } from "../roots/ranges.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";

/** A set of Refs that takes a bit for each that there could be. */
class RefSet {
  private readonly bits: Uint8Array;

  constructor(
    private readonly start: number,
    end: number,
  ) {
    this.bits = new Uint8Array((end - start) / 64 + 1);
  }

  has(ref: number): boolean {
    return (this.bits[(ref - this.start) >>> 6] & (1 << ((ref >>> 3) & 7))) > 0;
  }

  add(ref: number): void {
    this.bits[(ref - this.start) >>> 6] |= 1 << ((ref >>> 3) & 7);
  }
}

/** Checks the heap's invariants. It reads layouts its own way, not through the tracer. The world is stopped. */
export class Verifier {
  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
  ) {}

  verify(): void {
    const { map, pool, objects, config } = this.core;
    const { spaces } = this;
    spaces.makeWalkable();
    this.checkPages();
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
        fail(`${holder()} points to ${hex(value)}, which is not an object`);
    };
    spaces.forEachObject((ref) => {
      const type = objects.typeOf(ref);
      if (type.layout.conservative) return;
      objects.forEachReference(ref, type, (value, slot) => {
        checkTarget(value, () => describeSlot(ref, type, slot));
        this.checkEdge(ref, type, slot, value);
      });
    });
    this.checkRoots(checkTarget);
  }

  checkRememberedSet(): void {
    const { objects } = this.core;
    this.spaces.makeWalkable();
    this.spaces.forEachObject((ref) => {
      const type = objects.typeOf(ref);
      objects.forEachReference(ref, type, (value, slot) => this.checkEdge(ref, type, slot, value));
    });
    this.checkBarrieredRanges();
  }

  /** At the end of a major's marking: marks again, from scratch, and expects to find nothing that is about to be freed. */
  checkMarks(conservative: boolean): void {
    const { objects, marks, map, pool } = this.core;
    const seen = new RefSet(map.nurseryStart, pool.top);
    const stack: number[] = [];
    const reach = (ref: number, holder: () => string): void => {
      if (!objects.isRef(ref) || seen.has(ref)) return;
      const doomed = objects.isYoung(ref)
        ? (objects.typeWord(ref) & STAYS) === 0 || objects.isForwarded(ref)
        : marks.isWhite(ref);
      if (doomed) fail(`${holder()} points to ${hex(ref)}, which is reachable but was not marked`);
      seen.add(ref);
      stack.push(ref);
    };
    this.roots.forEachStrong((ref) => reach(ref, () => "a root"));
    for (const word of conservative ? this.roots.conservativeWords(map.end) : []) {
      const ref = word >= map.nurseryEnd ? this.spaces.oldObjectAt(word) : 0;
      const target = ref !== 0 && word >= ref ? objects.resolve(ref) : 0;
      if (target !== 0 && word < ref + objects.sizeOf(target) - HEADER_SIZE)
        reach(target, () => "a conservative word");
    }
    for (let ref; (ref = stack.pop()) !== undefined;) {
      const holder = ref;
      const type = objects.typeOf(holder);
      objects.forEachReference(holder, type, (value, slot) =>
        reach(value, () => describeSlot(holder, type, slot)),
      );
      this.core.registry.beat();
    }
  }

  private checkPages(): void {
    const { pool, map } = this.core;
    const { blocks } = this.spaces.major;
    let used = 0;
    for (let page = map.arena.start; page < pool.top; page += PAGE_SIZE) {
      const owner = pool.ownerOf(page);
      const consistent =
        pool.isUsed(page) === (owner !== Owner.FREE) &&
        (owner === Owner.BLOCK) === (blocks.kinds[page >>> BLOCK_SHIFT] !== 0);
      if (!consistent) fail(`the tables disagree on what the page at ${hex(page)} is used for`);
      if (owner !== Owner.FREE) used += PAGE_SIZE;
    }
    if (used !== pool.usedBytes)
      fail(`${used} bytes of pages are in use, but the pool counts ${pool.usedBytes}`);
  }

  private checkObject(ref: number): void {
    const { objects, types, map, pool, marks, sticky } = this.core;
    const word = objects.typeWord(ref);
    const type = types.byTypeWord(word);
    if (!type) fail(`the object at ${hex(ref)} has the header ${hex(word)}, which names no type`);
    const young = ref < map.nurseryEnd;
    const copying = !young && this.spaces.major.evacuation.moveOf(ref) !== 0;
    if (word & (copying ? STAYS : STAYS | SURVIVOR))
      fail(`the ${type.label} at ${hex(ref)} has a tag left over from a collection`);

    const owner = pool.ownerOf(ref);
    const size = objects.sizeOf(ref, type);
    const end = ref - HEADER_SIZE + size;
    let fits = end <= map.end && pool.ownerOf(end - 1) === owner;
    if (young) fits = size <= MAX_SMALL_SIZE && end <= map.nurseryEnd;
    else if (owner === Owner.BLOCK)
      fits = size <= cellSizeOf(this.spaces.major.blocks.kinds[ref >>> BLOCK_SHIFT]);
    if (!fits)
      fail(`the ${type.label} at ${hex(ref)} has a size of ${size} bytes, more than was allocated for it`);

    if (young || owner === Owner.FROZEN || marks.marking || sticky) return;
    if (!marks.isWhite(ref)) fail(`the ${type.label} at ${hex(ref)} is marked, though no major is running`);
  }

  private checkEdge(ref: number, type: VTable, slot: number, value: number): void {
    const { objects, marks, cards, sticky } = this.core;
    const { frozen, cementing } = this.spaces;
    if (!objects.isRef(value) || this.core.config.minor === "none") return;
    if (frozen.contains(ref)) {
      if (!frozen.contains(value))
        fail(`${describeSlot(ref, type, slot)} is frozen, but points to ${hex(value)}, which is not`);
      return;
    }
    const oldToYoung = sticky
      ? !marks.isWhite(ref) && marks.isWhite(value)
      : !objects.isYoung(ref) && objects.isYoung(value);
    if (!oldToYoung || cementing.isCemented(value)) return;
    // Any dirty card has a small or custom-traced object scanned whole.
    const size = objects.sizeOf(ref, type);
    const whole = size <= MAX_SMALL_SIZE || type.layout.trace;
    if (whole ? cards.anyDirty(ref - HEADER_SIZE, ref - HEADER_SIZE + size) : cards.isDirty(slot)) return;
    fail(
      `${describeSlot(ref, type, slot)} points to the young object ${hex(value)}, but is not in the remembered set`,
    );
  }

  private checkRoots(checkTarget: (value: number, holder: () => string) => void): void {
    const { handles, finalizers } = this.roots;
    const { objects } = this.core;
    this.roots.forEachPrecise((ref, kind, thread) =>
      checkTarget(ref, () => (kind === "stack" ? `a root of thread ${thread}` : "a root range")),
    );
    this.checkBarrieredRanges();
    const gathered = handles.gather(false);
    for (const kind of HANDLE_KINDS) {
      for (const index of gathered[kind])
        checkTarget(handles.targetAt(index), () => `the ${kind} handle ${handles.handleAt(index)}`);
    }
    for (const ref of this.spaces.cementing.cemented) checkTarget(ref, () => "the cement table");
    const checkListed = (ref: number): void => {
      checkTarget(ref, () => "a finalizer's entry");
      if (!(objects.typeWord(objects.resolve(ref)) & FINALIZE_LISTED))
        fail(`${hex(ref)} awaits finalization, but its header does not say so`);
    };
    finalizers.forEachRegistered(checkListed);
    finalizers.forEachQueued(checkListed);
  }

  private checkBarrieredRanges(): void {
    const { objects, cards, memory } = this.core;
    for (const range of this.roots.ranges.all) {
      for (let slot = range.address; range.kind === "barriered" && slot < endOf(range); slot += 4) {
        if (!objects.isYoung(memory.u32[slot >>> 2]) || cards.isDirty(slot)) continue;
        fail(`the barriered root at ${hex(slot)} points to a young object, but is not in the remembered set`);
      }
    }
  }
}

function describeSlot(ref: number, type: VTable, slot: number): string {
  return `${slot === 0 ? "a reference" : `the slot at offset ${slot - ref}`} of the ${type.label} at ${hex(ref)}`;
}

function fail(problem: string): never {
  throw new SgenError("VERIFY_FAILED", `Heap verification failed: ${problem}`);
}
