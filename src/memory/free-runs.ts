import { poolLeaves } from "../abi/regions.js";
import { PoolNode } from "../abi/space-records.js";
import type { LinearMemory } from "./linear-memory.js";

const NODE_WORDS = PoolNode.BYTES / 4;

/**
 * Finds the lowest run of clear bits of a given length in the pool's bitmap, in logarithmic time. It is a binary tree
 * over the bitmap's words, whose nodes know the runs at their two ends and their longest. They store how far each run
 * falls short of the whole node, so that zeroed memory describes an empty pool. Node 1 is the root.
 *
 * Blocks come and go far more often than a run is looked for, so a change only flags the nodes above it as stale.
 */
export class FreeRuns {
  private readonly bitmap = this.memory.ints("poolBitmap");
  private readonly nodes = this.memory.words("poolIndex");
  private readonly leaves = poolLeaves(this.memory.map.arena.size);

  constructor(private readonly memory: LinearMemory) {}

  /** Returns the index of the run's first bit, or -1. The run may reach beyond the end of the arena. */
  find(length: number): number {
    let width = 32 * this.leaves;
    this.refresh(1, width);
    if (this.run(1, PoolNode.beyondLongest, width) < length) return -1;
    let [node, start] = [1, 0];
    while (node < this.leaves) {
      node *= 2;
      width /= 2;
      if (this.run(node, PoolNode.beyondLongest, width) >= length) continue;
      const suffix = this.run(node, PoolNode.beyondSuffix, width);
      if (suffix + this.run(node + 1, PoolNode.beyondPrefix, width) >= length) return start + width - suffix;
      node++;
      start += width;
    }
    let starts = ~this.bitmap[node - this.leaves];
    for (let i = 1; i < length; i++) starts &= starts >>> 1;
    return start + 31 - Math.clz32(starts & -starts);
  }

  /** Notes a change to the bitmap's words from `first` to `last`. */
  update(first: number, last: number): void {
    const { nodes } = this;
    for (let word = first; word <= last; word++) {
      for (
        let node = this.leaves + word;
        node > 0 && nodes[node * NODE_WORDS + PoolNode.isStale] === 0;
        node >>= 1
      )
        nodes[node * NODE_WORDS + PoolNode.isStale] = 1;
    }
  }

  clear(): void {
    this.nodes.fill(0);
  }

  private refresh(node: number, width: number): void {
    if (this.nodes[node * NODE_WORDS + PoolNode.isStale] === 0) return;
    if (node >= this.leaves) return this.measureLeaf(node - this.leaves);
    this.refresh(2 * node, width / 2);
    this.refresh(2 * node + 1, width / 2);
    this.measureParent(node, width / 2);
  }

  private run(node: number, field: number, width: number): number {
    return width - this.nodes[node * NODE_WORDS + field];
  }

  private measureLeaf(word: number): void {
    const used = this.bitmap[word];
    let longest = 0;
    for (let free = ~used; free !== 0; free &= free >>> 1) longest++;
    const prefix = used === 0 ? 32 : 31 - Math.clz32(used & -used);
    this.store(this.leaves + word, 32, prefix, Math.clz32(used), longest);
  }

  /** `width` is that of each child. */
  private measureParent(node: number, width: number): void {
    const { beyondPrefix, beyondSuffix, beyondLongest } = PoolNode;
    const low = 2 * node;
    const lowPrefix = this.run(low, beyondPrefix, width);
    const lowSuffix = this.run(low, beyondSuffix, width);
    const highPrefix = this.run(low + 1, beyondPrefix, width);
    const highSuffix = this.run(low + 1, beyondSuffix, width);
    this.store(
      node,
      2 * width,
      lowPrefix === width ? width + highPrefix : lowPrefix,
      highSuffix === width ? width + lowSuffix : highSuffix,
      Math.max(
        this.run(low, beyondLongest, width),
        this.run(low + 1, beyondLongest, width),
        lowSuffix + highPrefix,
      ),
    );
  }

  private store(node: number, width: number, prefix: number, suffix: number, longest: number): void {
    const { nodes } = this;
    const { beyondPrefix, beyondSuffix, beyondLongest } = PoolNode;
    const at = node * NODE_WORDS;
    nodes[at + beyondPrefix] = width - prefix;
    nodes[at + beyondSuffix] = width - suffix;
    nodes[at + beyondLongest] = width - longest;
    nodes[at + PoolNode.isStale] = 0;
  }
}
