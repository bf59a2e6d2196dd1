// Which type owns each word of one space, and a summary of that in cells. Only what changed is counted again.

import { KIB } from "../../abi/geometry.js";

/** It stands for every type from this id up, which only a log of many unloaded domains has. */
export const MAX_TYPE = 0xffff;
const WORD = 8;
/** The smallest cell. */
const CHUNK = KIB;

export interface Grid {
  readonly cellSize: number;
  /** The type that has most of the cell, the bytes that objects take in it, and whether one of them is pinned. */
  readonly types: Uint16Array;
  readonly bytes: Uint32Array;
  readonly pinned: Uint8Array;
}

function emptyGrid(cellSize: number, cells: number): Grid {
  return {
    cellSize,
    types: new Uint16Array(cells),
    bytes: new Uint32Array(cells),
    pinned: new Uint8Array(cells),
  };
}

/** Finds the type with the greatest total weight in a range. Its table is reused between calls. */
class Poll {
  private readonly weights = new Uint32Array(MAX_TYPE + 1);

  /** `weightOf` is called for each place from `first` up to `end`. */
  winner(types: Uint16Array, first: number, end: number, weightOf: (place: number) => number): number {
    let best = 0;
    for (let i = first; i < end; i++) {
      const type = types[i];
      if (type !== 0 && (this.weights[type] += weightOf(i)) > this.weights[best]) best = type;
    }
    for (let i = first; i < end; i++) this.weights[types[i]] = 0;
    return best;
  }
}

export class Occupancy {
  /** The type of each word, or 0 if the word is free. Pages of this array that are never written cost no memory. */
  private readonly words: Uint16Array;
  private readonly chunks: Grid;
  private readonly changed: Uint8Array;
  private readonly poll = new Poll();
  /** The end of the highest object that there has ever been, from `start`. */
  extent = 0;

  constructor(
    readonly start: number,
    private readonly size: number,
    private readonly maxCells: number,
  ) {
    const chunks = Math.ceil(size / CHUNK);
    this.words = new Uint16Array((chunks * CHUNK) / WORD);
    this.chunks = emptyGrid(CHUNK, chunks);
    this.changed = new Uint8Array(chunks);
  }

  /** Type 0 frees the range. Any part of it outside this space is ignored. */
  assign(address: number, length: number, type: number): void {
    const from = Math.max(address - this.start, 0);
    const to = Math.min(address + length - this.start, type === 0 ? this.extent : this.size);
    if (to <= from) return;
    this.words.fill(type, from / WORD, to / WORD);
    for (let chunk = Math.floor(from / CHUNK); chunk * CHUNK < to; chunk++) this.changed[chunk] = 1;
    this.extent = Math.max(this.extent, to);
  }

  capture(pins: readonly number[]): Grid {
    const { words, chunks, changed } = this;
    for (let chunk = 0; chunk * CHUNK < this.extent; chunk++) {
      if (changed[chunk] === 0) continue;
      changed[chunk] = 0;
      const [first, end] = [(chunk * CHUNK) / WORD, ((chunk + 1) * CHUNK) / WORD];
      chunks.types[chunk] = this.poll.winner(words, first, end, () => 1);
      chunks.bytes[chunk] = 0;
      for (let word = first; word < end; word++) if (words[word] !== 0) chunks.bytes[chunk] += WORD;
    }
    const grid = this.rescale(chunks);
    for (const address of pins) {
      const offset = address - this.start;
      if (offset >= 0 && offset < this.extent) grid.pinned[Math.floor(offset / grid.cellSize)] = 1;
    }
    return grid;
  }

  /** Returns a copy of the summary, with cells as large as the space needs by now. */
  rescale(fine: Grid): Grid {
    let cellSize = CHUNK;
    while (cellSize * this.maxCells < this.extent) cellSize *= 2;
    const grid = emptyGrid(cellSize, Math.ceil(this.extent / cellSize));
    const ratio = cellSize / fine.cellSize;
    for (let cell = 0; cell < grid.types.length; cell++) {
      const [first, end] = [cell * ratio, Math.min((cell + 1) * ratio, fine.types.length)];
      grid.types[cell] = this.poll.winner(fine.types, first, end, (part) => fine.bytes[part]);
      for (let part = first; part < end; part++) {
        grid.bytes[cell] += fine.bytes[part];
        grid.pinned[cell] |= fine.pinned[part];
      }
    }
    return grid;
  }
}
