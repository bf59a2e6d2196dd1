// Moves whole blocks and large objects, just after a major whose sweep is over.
//
// 1. Choose where each page goes. Pages with anything pinned on them stay.
// 2. Note each slot that points into a page that moves. So far nothing has changed, and all this can be given up.
// 3. Update those slots. A slot's bit is cleared with its store, so none is updated twice.
// 4. Move the pages, lowest first. A page's target says how far it has come.
//
// Steps 3 and 4 read no object, so a recovery can finish them, though the heap makes no sense in between.

import { alignDown, BLOCK_SHIFT, BLOCK_SIZE, PAGE_SHIFT, PAGE_SIZE } from "../../abi/geometry.js";
import { Collection, Counters, Header, Phase } from "../../abi/heap-records.js";
import { FORWARDED, HEADER_SIZE, IMMOVABLE } from "../../abi/object.js";
import { PINNED_KIND } from "../../abi/size-classes.js";
import { Move, Owner } from "../../abi/space-records.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { assert } from "../../platform/assert.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Lock } from "../../threads/lock.js";
import type { Registry } from "../../threads/registry.js";
import type { Roots } from "../roots/roots.js";
import type { Disposal } from "../space/common/disposal.js";
import type { Spaces } from "../space/spaces.js";
import type { ObjectModel } from "../types/object-model.js";
import type { FinalizerTable } from "../weak/finalizer-table.js";
import type { Pinning } from "./pinning.js";
import { Packing } from "./packing.js";

/** In a page's target: the page has been copied there. */
const COPIED = 1;

export class PageMover {
  private readonly header = this.memory.words("header");
  private readonly collection = this.memory.words("collection");
  private readonly targets = this.memory.words("pageTargets");
  private readonly staleSlots = this.memory.bytes("staleSlots");
  private readonly arena = this.memory.map.arena;

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly spaceLock: Lock,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    private readonly cards: CardTable,
    private readonly disposal: Disposal,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
    private readonly finalizers: FinalizerTable,
    private readonly pinning: Pinning,
  ) {}

  /** The bytes of the pages that cannot move. The world is stopped, and every block swept. */
  get pinnedBytes(): number {
    const pinned = this.findPinned();
    let bytes = 0;
    this.forEachRun((start, size, owner) => (bytes += this.isMovable(start, owner, pinned) ? 0 : size));
    return bytes;
  }

  /** Slides all that can move toward the start of the arena. Returns false if nothing moved. */
  slide(): boolean {
    return this.pack(new Packing(this.arena.start), true);
  }

  /**
   * Blocks are aligned, so a slide wastes up to three pages wherever one follows a large object. This sorts the two
   * kinds into long runs, for the next slide to close up. It makes its first gap by moving blocks to the spare pages.
   */
  segregate(): boolean {
    const spare = this.spaceLock.run(() => this.spaces.pool.spareBlocks());
    return this.pack(new Packing(this.arena.start, spare), false);
  }

  /** Gives each large object that can move new pages, so that every stale Ref to one is found out. */
  scatterLargeObjects(): boolean {
    const { pool, large } = this.spaces;
    if (large.count === 0) return false;
    const pinned = this.findPinned();
    return this.move((setTarget) =>
      large.forEachObject((ref, size) => {
        if (!this.isMovable(ref - HEADER_SIZE, ref, pinned)) return;
        this.spaceLock.run(() => {
          const target = pool.findPages(size);
          if (target === 0) return;
          pool.takePages(target, size, Owner.QUARANTINED);
          setTarget(ref - HEADER_SIZE, size, target);
        });
      }),
    );
  }

  /** Steps 3 and 4. */
  finish(): void {
    const { staleSlots, targets, spaces } = this;
    const { u32, kernels } = this.memory;
    const end = Math.ceil(spaces.pool.top / 32);
    for (let byte = 0; (byte = kernels.findNonZero(staleSlots.byteOffset, byte, end)) < end;) {
      const word = byte * 8 + 31 - Math.clz32(staleSlots[byte]);
      u32[word] = targets[u32[word] >>> PAGE_SHIFT] + (u32[word] % PAGE_SIZE);
      staleSlots[byte] ^= 1 << (word & 7);
    }
    for (let page = this.arena.start; page < spaces.pool.top; page += PAGE_SIZE) {
      if (targets[page >>> PAGE_SHIFT] !== 0) this.movePage(page);
    }
    this.spaceLock.run(() => {
      spaces.major.resetAllocators();
      spaces.rebuild();
      spaces.major.relist();
    });
    this.collection[Collection.phase] = Phase.IDLE;
  }

  private pack(packing: Packing, slidesBlocks: boolean): boolean {
    const pinned = this.findPinned();
    return this.move((setTarget) =>
      this.forEachRun((start, size, owner) => {
        let target;
        // A gap must not reach into the spare pages, where blocks are being sent.
        if (start >= this.memory.map.spareStart && !slidesBlocks) return;
        if (!this.isMovable(start, owner, pinned)) target = packing.keep(start, size);
        else
          target = owner === Owner.BLOCK ? packing.placeBlock(start, slidesBlocks) : packing.placePages(size);
        if (target !== start) setTarget(start, size, target);
      }),
    );
  }

  private move(
    chooseTargets: (setTarget: (start: number, size: number, target: number) => void) => void,
  ): boolean {
    const { targets, events, objects } = this;
    const moved: number[] = [];
    assert(
      !this.spaces.major.sweeper.pending && !this.spaces.marks.marking,
      "pages move only between a finished sweep and the next marking",
    );
    this.forget();
    let anyMoves = false;
    chooseTargets((start, size, target) => {
      anyMoves = true;
      for (let offset = 0; offset < size; offset += PAGE_SIZE)
        targets[(start + offset) >>> PAGE_SHIFT] = target + offset;
    });
    if (!anyMoves) return false;
    this.noteStaleSlots(events.wants(Ev.moved) ? moved : undefined);
    this.collection[Collection.phase] = Phase.RELOCATING;
    this.memory.floats("counters")[Counters.traces]++;
    events.emit(Ev.pagesMoving);
    this.finish();
    for (let i = 0; i < moved.length; i += 2)
      events.emit(
        Ev.moved,
        moved[i],
        moved[i + 1],
        1,
        1,
        objects.sizeOf(moved[i]),
        objects.typeOf(moved[i]).id,
      );
    return true;
  }

  /** Clears what an attempt that was given up has left, and touches no page of the tables that is clear already. */
  private forget(): void {
    const { top } = this.spaces.pool;
    for (const [table, end] of [
      [this.staleSlots, top / 32],
      [this.memory.bytes("pageTargets"), (top / PAGE_SIZE) * 4],
    ] as const) {
      for (let byte = 0; (byte = this.memory.kernels.findNonZero(table.byteOffset, byte, end)) < end;)
        table[byte] = 0;
    }
  }

  /** Visits each block, each large object, and each other page that is in use. */
  private forEachRun(visit: (start: number, size: number, owner: number) => void): void {
    const { pool, large } = this.spaces;
    for (let start = this.arena.start, size; start < pool.top; start += size) {
      const owner = pool.ownerOf(start);
      size =
        owner === Owner.BLOCK
          ? BLOCK_SIZE
          : owner > Owner.QUARANTINED
            ? large.limitOf(owner) - start
            : PAGE_SIZE;
      if (owner !== Owner.FREE) visit(start, size, owner);
    }
  }

  /** The starts of the blocks and large objects that hold something that must stay. */
  private findPinned(): Set<number> {
    const { objects, spaces } = this;
    const pinned = new Set<number>();
    const keep = (ref: number): void =>
      void pinned.add(
        spaces.pool.ownerOf(ref) === Owner.BLOCK ? alignDown(ref, BLOCK_SIZE) : ref - HEADER_SIZE,
      );
    spaces.makeWalkable();
    this.pinning.forEachPinnedByRoots(
      this.roots.handles.gather(false).pinned,
      this.memory.map.end,
      true,
      (ref) => {
        for (keep(ref); objects.isForwarded(ref); keep(ref)) ref = objects.typeWord(ref) - FORWARDED;
      },
    );
    // An `afterCopy` expects the original beside the copy, and could not be run exactly once if its thread died.
    spaces.forEachObject((ref) => objects.typeOf(ref).layout.afterCopy && keep(ref));
    return pinned;
  }

  private isMovable(start: number, owner: number, pinned: ReadonlySet<number>): boolean {
    const { blocks, evacuation } = this.spaces.major;
    if (pinned.has(start)) return false;
    if (owner === Owner.BLOCK)
      return !(blocks.kinds[start >>> BLOCK_SHIFT] & PINNED_KIND) && evacuation.moveOf(start) === Move.NONE;
    return owner > Owner.QUARANTINED && !(this.objects.typeWord(owner) & IMMOVABLE);
  }

  /** Step 2. It also dirties the cards that will be needed, and lists each object that moves: where to, and from. */
  private noteStaleSlots(moved: number[] | undefined): void {
    const { objects, targets, staleSlots } = this;
    const { handles } = this.roots;
    const placeOf = (address: number): number =>
      (targets[address >>> PAGE_SHIFT] || alignDown(address, PAGE_SIZE)) + (address % PAGE_SIZE);
    const note = (value: number, slot: number): void => {
      if (objects.isRef(value) && targets[value >>> PAGE_SHIFT] !== 0)
        staleSlots[slot >>> 5] |= 1 << ((slot >>> 2) & 7);
    };
    const noteInObject = (value: number, slot: number): void => {
      note(value, slot);
      if (objects.isYoung(value) && placeOf(slot) !== slot) this.cards.dirty(placeOf(slot));
    };
    this.roots.forEachPrecise(note);
    for (const index of Object.values(handles.gather(false)).flat())
      note(handles.targetAt(index), handles.addressAt(index));
    this.finalizers.forEachRegistered(note);
    this.finalizers.forEachQueued((ref, _, slot) => note(ref, slot));
    this.spaces.forEachObject((ref) => {
      objects.forEachReference(ref, objects.typeOf(ref), noteInObject);
      if (moved && placeOf(ref) !== ref) moved.push(placeOf(ref), ref);
    });
  }

  private movePage(page: number): void {
    const { targets } = this;
    const { pool, marks, major } = this.spaces;
    const { kinds, epochs, liveCells } = major.blocks;
    const [index, block] = [page >>> PAGE_SHIFT, page >>> BLOCK_SHIFT];
    const target = targets[index];
    if (!(target & COPIED)) {
      const owner = pool.ownerOf(page);
      const movedOwner = owner === Owner.BLOCK ? owner : owner - page + target;
      assert(
        [movedOwner, Owner.FREE, Owner.QUARANTINED].includes(pool.ownerOf(target)),
        "a page is copied only to one that has been left",
      );
      this.memory.kernels.copy(target, page, PAGE_SIZE);
      marks.copy(target, page, PAGE_SIZE);
      pool.reassign(target, movedOwner);
      if (owner === Owner.BLOCK)
        for (const table of [kinds, epochs, liveCells]) table[target >>> BLOCK_SHIFT] = table[block];
      targets[index] = target + COPIED;
    }
    marks.clear(page, PAGE_SIZE);
    this.disposal.poison(page, PAGE_SIZE);
    if (pool.ownerOf(page) === Owner.BLOCK && (page + PAGE_SIZE) % BLOCK_SIZE === 0) kinds[block] = 0;
    pool.reassign(page, this.header[Header.quarantine] ? Owner.QUARANTINED : Owner.FREE);
    targets[index] = 0;
    this.registry.beat();
  }
}
