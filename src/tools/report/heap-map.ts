// The frames of the heap map. Once there are too many, every other one is dropped and the stride doubles.

import { HEADER_SIZE } from "../../abi/object.js";
import { Ev } from "../../protocol/events.js";
import type { HeapInfo } from "../../protocol/log-writer.js";
import type { LogEvent, TypeTable } from "../../protocol/read/types.js";
import { isAllocation, typeName } from "../common/event-fields.js";
import { FULL_CELL, PINNED_CELL, type HeapMap } from "./model.js";
import { MAX_TYPE, Occupancy, type Grid } from "./occupancy.js";

const MAX_FRAMES = 256;
const NURSERY_CELLS = 512;
const OLD_CELLS = 4096;
/** This is the number of colours in the style sheet. */
const NAMED_TYPES = 8;

interface Frame {
  readonly before: Grid;
  readonly after: Grid;
  readonly old: Grid;
}

export class HeapMapRecorder {
  private readonly nursery: Occupancy;
  private readonly old: Occupancy;
  private frames: Frame[] = [];
  private stride = 1;
  private ended = 0;
  private before: Grid | undefined;
  private pins: number[] = [];

  constructor({ nurseryStart, nurseryEnd, heapEnd }: HeapInfo) {
    this.nursery = new Occupancy(nurseryStart, nurseryEnd - nurseryStart, NURSERY_CELLS);
    this.old = new Occupancy(nurseryEnd, heapEnd - nurseryEnd, OLD_CELLS);
  }

  event({ spec, values }: LogEvent): void {
    if (isAllocation(spec) || spec === Ev.stateObject)
      return this.assign(values[0] - HEADER_SIZE, values[1], values[2]);
    switch (spec) {
      case Ev.stateBegin:
        for (const space of [this.nursery, this.old]) space.assign(space.start, space.extent, 0);
        return;
      case Ev.moved:
        return this.assign(values[0] - HEADER_SIZE, values[4], values[5]);
      case Ev.nurserySwept:
      case Ev.majorSwept:
        return this.assign(values[0], values[1], 0);
      case Ev.pinned:
      case Ev.cemented:
        this.pins.push(values[0] - HEADER_SIZE);
        return;
      case Ev.markBegin:
        if ((this.ended + 1) % this.stride === 0) this.before = this.nursery.capture([]);
        return;
      case Ev.end:
        if (++this.ended % this.stride === 0) this.keep(this.capture());
        this.pins = [];
        this.before = undefined;
    }
  }

  /** Returns undefined if no object was ever allocated. */
  finish(types: TypeTable): HeapMap | undefined {
    const frames = [...this.frames, this.capture()];
    const strips = [
      { title: "Nursery before", space: this.nursery, part: "before" as const },
      { title: "Nursery after", space: this.nursery, part: "after" as const },
      { title: "Major heap and LOS after", space: this.old, part: "old" as const },
    ]
      .filter(({ space }) => space.extent > 0)
      .map(({ title, space, part }) => ({
        title,
        space,
        grids: frames.map((frame) => space.rescale(frame[part])),
      }));
    if (strips.length === 0) return undefined;

    const named = largestTypes(strips.flatMap(({ grids }) => grids));
    return {
      types: named.map((id) => typeName(types, id)),
      stride: this.stride,
      strips: strips.map(({ title, space, grids }) => ({
        title,
        start: space.start,
        cellSize: grids[0].cellSize,
        frames: grids.map((grid) => encode(grid, named)),
      })),
    };
  }

  private assign(address: number, length: number, type: number): void {
    (address < this.old.start ? this.nursery : this.old).assign(address, length, Math.min(type, MAX_TYPE));
  }

  private capture(): Frame {
    const after = this.nursery.capture(this.pins);
    return { before: this.before ?? after, after, old: this.old.capture(this.pins) };
  }

  private keep(frame: Frame): void {
    if (this.frames.push(frame) < MAX_FRAMES) return;
    this.frames = this.frames.filter((_, i) => i % 2 === 1);
    this.stride *= 2;
  }
}

function largestTypes(grids: readonly Grid[]): number[] {
  const weights = new Map<number, number>();
  for (const { types, bytes } of grids) {
    types.forEach((type, cell) => weights.set(type, (weights.get(type) ?? 0) + bytes[cell]));
  }
  weights.delete(0);
  weights.delete(MAX_TYPE);
  const ranked = [...weights].sort(([, a], [, b]) => b - a);
  return ranked.slice(0, NAMED_TYPES).map(([type]) => type);
}

function encode({ cellSize, types, bytes, pinned }: Grid, named: readonly number[]): string {
  const cells = Buffer.alloc(2 * types.length);
  types.forEach((type, cell) => {
    const place = named.indexOf(type);
    cells[2 * cell] = (place < 0 ? named.length : place) | (pinned[cell] * PINNED_CELL);
    cells[2 * cell + 1] = Math.ceil((FULL_CELL * bytes[cell]) / cellSize);
  });
  return cells.toString("base64");
}
