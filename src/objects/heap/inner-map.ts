// A map that only one slot refers to: the store's names, its struct types, or a stripe of a concurrent map.
//
// A thread that dies in the middle of a write holds the map's lock for ever. No user can reach an inner map to
// replace it, so the next writer does. Nothing can change the old one any more, so its copy misses no write.

import { SgenError } from "../../index.js";
import type { Ref } from "../../index.js";
import { requireRoomToWrite } from "./headroom.js";
import { LOCK } from "./layout.js";
import type { Space } from "./space.js";
import type { Tables } from "./tables.js";
import type { Located } from "./words.js";

export class InnerMap implements Located {
  constructor(
    private readonly space: Space,
    private readonly parent: Located,
    private readonly offset: number,
  ) {}

  get ref(): Ref {
    return this.space.m.loadRef(this.parent.ref, this.offset);
  }

  /** May allocate. The slot keeps its map for as long as the caller holds the lock. */
  lock(tables: Tables): void {
    const { space } = this;
    const { m } = space;
    requireRoomToWrite();
    for (;;) {
      const map = space.root(space.writable(this.ref));
      try {
        m.lock(map.ref, LOCK);
        return;
      } catch (error) {
        if (!(error instanceof SgenError) || error.code !== "THREAD_DIED") throw error;
        const copy = tables.copyMap(map);
        // Of the writers that race to here, one puts its copy in, and all of them then lock that one.
        m.compareExchangeRef(this.parent.ref, this.offset, map.ref, copy);
      } finally {
        m.pop();
      }
    }
  }
}
