import { alignDown, alignUp, BLOCK_SHIFT, BLOCK_SIZE } from "../../../abi/geometry.js";
import { HEADER_SIZE } from "../../../abi/object.js";
import { cellSizeOf, cellsOf, KINDS, MIXED_KIND } from "../../../abi/size-classes.js";
import { BlockState } from "../../../abi/space-records.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import type { PagePool } from "../../../memory/page-pool.js";
import { assert } from "../../../platform/assert.js";
import type { Registry } from "../../../threads/registry.js";
import type { ObjectModel } from "../../types/object-model.js";
import type { Marks } from "../common/marks.js";

/** The major heap's blocks, each of equal cells. A block has no header: what is known of it is here, by its index. */
export class Blocks {
  readonly kinds = this.memory.bytes("blockKinds");
  /** As of the block's last sweep, which is exact for as long as it is listed as having room. */
  readonly liveCells = this.memory.halves("blockLiveCells");
  /** The value of `epoch` when each block was last swept. */
  readonly epochs = this.memory.words("blockEpochs");
  readonly first = this.memory.map.arena.start >>> BLOCK_SHIFT;
  private readonly state = this.memory.words("blocks");
  private readonly links = this.memory.words("blockLinks");
  private readonly youngBlocks = this.memory.words("youngBlocks");

  constructor(
    private readonly memory: LinearMemory,
    private readonly pool: PagePool,
    private readonly marks: Marks,
    private readonly objects: ObjectModel,
    private readonly registry: Registry,
    /** Whether to list the blocks that are allocated from, for minors that sweep. */
    private readonly listsYoung: boolean,
  ) {}

  get count(): number {
    return this.state[BlockState.count];
  }

  /** One past the last index that can be a block. */
  get end(): number {
    return Math.ceil(this.pool.top / BLOCK_SIZE);
  }

  get epoch(): number {
    return this.state[BlockState.epoch];
  }

  /** The blocks that have been allocated from since `forgetYoung`. */
  get young(): Uint32Array {
    return this.youngBlocks.subarray(0, this.state[BlockState.youngBlocks]);
  }

  isSwept(block: number): boolean {
    return Atomics.load(this.epochs, block) === this.epoch;
  }

  hasListed(kind: number): boolean {
    return this.state[BlockState.withRoom + kind] !== 0;
  }

  forEachBlock(visit: (block: number) => void): void {
    for (let block = this.first, end = this.end; block < end; block++)
      if (this.kinds[block] !== 0) visit(block);
  }

  /** Visits each allocated cell, be it an object or one that forwards. */
  forEachCell(block: number, visit: (ref: number) => void): void {
    const kind = this.kinds[block];
    if (kind === 0) return;
    const size = cellSizeOf(kind);
    const first = block * BLOCK_SIZE + HEADER_SIZE;
    for (let ref = first, end = first + cellsOf(kind) * size; ref < end; ref += size) {
      if (this.marks.isAllocated(ref)) visit(ref);
    }
    this.registry.beat();
  }

  /** The Ref of the allocated cell that an address in a swept block lies in, or 0. */
  cellAt(address: number): number {
    const kind = this.kinds[address >>> BLOCK_SHIFT];
    const size = cellSizeOf(kind);
    const start = alignDown(address, BLOCK_SIZE);
    let ref = start + alignDown(address - start, size) + HEADER_SIZE;
    if (ref - HEADER_SIZE + size > start + BLOCK_SIZE) return 0;
    if (kind & MIXED_KIND) while (ref > start + HEADER_SIZE && !this.marks.isAllocated(ref)) ref -= size;
    return this.marks.isAllocated(ref) && address < this.limitOf(ref) ? ref : 0;
  }

  /** The end of an object's cell, or in a mixed block of its last cell. */
  limitOf(ref: number): number {
    const kind = this.kinds[ref >>> BLOCK_SHIFT];
    return ref - HEADER_SIZE + alignUp(kind & MIXED_KIND ? this.objects.sizeOf(ref) : 1, cellSizeOf(kind));
  }

  // The caller of each of the rest holds the space lock.

  /** Returns a block with room, which is then the caller's alone to allocate from, or 0. */
  takeListed(kind: number): number {
    const block = this.state[BlockState.withRoom + kind];
    if (block === 0) return 0;
    assert(this.kinds[block] === kind, "a listed block is of its list's kind");
    this.state[BlockState.withRoom + kind] = this.links[block];
    return this.noteTaken(block);
  }

  takeNew(kind: number): number {
    const block = this.pool.takeBlock() >>> BLOCK_SHIFT;
    if (block === 0) return 0;
    assert(this.kinds[block] === 0, "a free block has no kind");
    Atomics.store(this.epochs, block, this.epoch);
    this.kinds[block] = kind;
    this.liveCells[block] = 0;
    this.state[BlockState.count]++;
    this.pool.announce(block * BLOCK_SIZE, BLOCK_SIZE, true);
    return this.noteTaken(block);
  }

  /** A mixed block is never listed, since the later cells of its objects look free. */
  list(block: number): void {
    const kind = this.kinds[block];
    if (kind & MIXED_KIND) return;
    assert(this.state[BlockState.withRoom + kind] !== block, "a block is listed once");
    this.links[block] = this.state[BlockState.withRoom + kind];
    this.state[BlockState.withRoom + kind] = block;
  }

  /** Empties the list of blocks with room of one kind, and returns what it held. */
  unlistAll(kind: number): number[] {
    const blocks: number[] = [];
    for (let block = this.state[BlockState.withRoom + kind]; block !== 0; block = this.links[block])
      blocks.push(block);
    this.state[BlockState.withRoom + kind] = 0;
    return blocks;
  }

  free(block: number): void {
    assert(this.kinds[block] !== 0, "only a block that is in use is freed");
    this.kinds[block] = 0;
    this.state[BlockState.count]--;
    this.pool.release(block * BLOCK_SIZE, BLOCK_SIZE);
  }

  /** Makes every block unlisted, and unswept unless it has been swept in this epoch. */
  beginEpoch(epoch: number): void {
    this.unlistEveryKind();
    this.forgetYoung();
    this.state[BlockState.epoch] = epoch;
  }

  forgetYoung(): void {
    this.state[BlockState.youngBlocks] =
      this.state[BlockState.gapCursor] =
      this.state[BlockState.nextMixed] =
        0;
  }

  /** A block that an allocator holds cannot be told from the rest, so none is listed until it is next swept. */
  rebuild(): void {
    this.unlistEveryKind();
    this.state[BlockState.count] = 0;
    this.forEachBlock(() => this.state[BlockState.count]++);
  }

  private unlistEveryKind(): void {
    this.state.fill(0, BlockState.withRoom, BlockState.withRoom + KINDS);
  }

  private noteTaken(block: number): number {
    if (this.listsYoung) this.youngBlocks[this.state[BlockState.youngBlocks]++] = block;
    return block;
  }
}
