import { HEADER_SIZE } from "../../client/layout.js";
import { BLOCK_SHIFT, BLOCK_SIZE } from "../../memory/geometry.js";
import type { Core } from "../core.js";
import { KINDS, cellSizeOf, cellsOf } from "./size-classes.js";

// Under the space lock. The words before these are the first block with room, by kind.
const COUNT = KINDS;
/** Written in pauses. A block whose own epoch is older has not been swept since the last major. */
const EPOCH = KINDS + 1;
const YOUNG_BLOCKS = KINDS + 2;

/** The major heap's blocks, each of equal cells. A block has no header: what is known of it is here, by its index. */
export class Blocks {
  private readonly state = this.core.memory.words(this.core.map.blockState);
  readonly kinds = this.core.memory.bytes(this.core.map.blockKinds);
  private readonly links = this.core.memory.words(this.core.map.blockLinks);
  private readonly epochs = this.core.memory.words(this.core.map.blockEpochs);
  private readonly youngBlocks = this.core.memory.words(this.core.map.youngBlocks);
  /** As of the block's last sweep, which is exact for as long as it is listed as having room. */
  readonly liveCells: Uint16Array;
  readonly first = this.core.map.arena.start >>> BLOCK_SHIFT;

  constructor(private readonly core: Core) {
    const { start, size } = core.map.blockLiveCells;
    this.liveCells = new Uint16Array(core.memory.buffer, start, size / 2);
  }

  get count(): number {
    return this.state[COUNT];
  }

  /** One past the last index that can be a block. */
  get end(): number {
    return Math.ceil(this.core.pool.top / BLOCK_SIZE);
  }

  /** Sticky heap: the number of blocks allocated from since the last collection. */
  get youngCount(): number {
    return this.state[YOUNG_BLOCKS];
  }

  /** Returns a block with room, which is then the caller's alone to allocate from, or 0. Under the space lock. */
  takeListed(kind: number): number {
    const block = this.state[kind];
    if (block === 0) return 0;
    this.state[kind] = this.links[block];
    return this.noteTaken(block);
  }

  /** Under the space lock. */
  takeNew(kind: number): number {
    const block = this.core.pool.takeBlock() >>> BLOCK_SHIFT;
    if (block === 0) return 0;
    Atomics.store(this.epochs, block, this.state[EPOCH]);
    this.kinds[block] = kind;
    this.liveCells[block] = 0;
    this.state[COUNT]++;
    this.core.pool.onChange(block * BLOCK_SIZE, BLOCK_SIZE, true);
    return this.noteTaken(block);
  }

  list(block: number): void {
    this.links[block] = this.state[this.kinds[block]];
    this.state[this.kinds[block]] = block;
  }

  /** Empties the list of blocks with room of one kind, and returns what it held. */
  unlistAll(kind: number): number[] {
    const blocks: number[] = [];
    for (let block = this.state[kind]; block !== 0; block = this.links[block]) blocks.push(block);
    this.state[kind] = 0;
    return blocks;
  }

  free(block: number): void {
    this.kinds[block] = 0;
    this.state[COUNT]--;
    this.core.pool.release(block * BLOCK_SIZE, BLOCK_SIZE);
  }

  /** Makes every block unswept and unlisted. */
  beginEpoch(): void {
    this.state.fill(0, 0, KINDS);
    this.state[EPOCH]++;
    this.state[YOUNG_BLOCKS] = 0;
  }

  isSwept(block: number): boolean {
    return Atomics.load(this.epochs, block) === this.state[EPOCH];
  }

  setSwept(block: number): void {
    Atomics.store(this.epochs, block, this.state[EPOCH]);
  }

  takeYoung(): Uint32Array {
    const blocks = this.youngBlocks.subarray(0, this.youngCount);
    this.state[YOUNG_BLOCKS] = 0;
    return blocks;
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
      if (this.core.marks.isAllocated(ref)) visit(ref);
    }
    this.core.registry.beat();
  }

  /** The Ref of the allocated cell that an address in a swept block lies in, or 0. */
  cellAt(address: number): number {
    const kind = this.kinds[address >>> BLOCK_SHIFT];
    const offset = address % BLOCK_SIZE;
    const cell = Math.floor(offset / cellSizeOf(kind));
    const ref = address - offset + cell * cellSizeOf(kind) + HEADER_SIZE;
    return cell < cellsOf(kind) && this.core.marks.isAllocated(ref) ? ref : 0;
  }

  private noteTaken(block: number): number {
    if (this.core.sticky) this.youngBlocks[this.state[YOUNG_BLOCKS]++] = block;
    return block;
  }
}
