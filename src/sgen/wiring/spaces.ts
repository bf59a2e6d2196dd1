// The spaces, with the pages and tables that they share.

import { CardTable } from "../../memory/card-table.js";
import { PagePool } from "../../memory/page-pool.js";
import { Ev } from "../../protocol/events.js";
import { Disposal } from "../space/common/disposal.js";
import { FrozenSpace } from "../space/frozen/frozen-space.js";
import { LargeSpace } from "../space/large/large-space.js";
import { Blocks } from "../space/major/blocks.js";
import { Evacuation } from "../space/major/evacuation.js";
import { MajorHeap } from "../space/major/major-heap.js";
import { Sweeper } from "../space/major/sweeper.js";
import { Marks } from "../space/common/marks.js";
import { Cementing } from "../space/nursery/cementing.js";
import { Nursery } from "../space/nursery/nursery.js";
import { Spaces } from "../space/spaces.js";
import type { Cards } from "../trace/scanner.js";
import type { EventParts } from "./events.js";

export type SpaceParts = ReturnType<typeof wireSpaces>;

export function wireSpaces(below: EventParts) {
  const { shared, config, definition, memory, registry, spaceLock, events, objects } = below;

  const cards: Cards = {
    dirty: new CardTable(memory, "cards"),
    modUnion: new CardTable(memory, "modUnionCards"),
    deferred: new CardTable(memory, "deferredCards"),
  };
  const pool = new PagePool(memory, shared.poolLimit, (start, size, taken) =>
    events.emit(taken ? Ev.heapAlloc : Ev.heapFree, start, size),
  );
  const marks = new Marks(memory);
  const disposal = new Disposal(memory, events, config.debug.poison);
  const blocks = new Blocks(memory, pool, marks, objects, registry, definition.keepsMarks);
  const sweeper = new Sweeper(memory, spaceLock, registry, blocks, marks, disposal, !definition.keepsMarks);
  const evacuation = new Evacuation(memory, config, spaceLock, blocks, marks);
  const cementing = new Cementing(memory, objects, events, config.cementing);
  const spaces = new Spaces(
    memory,
    objects,
    pool,
    marks,
    new Nursery(memory, config, objects, marks, disposal),
    new MajorHeap(memory, config, registry, spaceLock, marks, objects, blocks, sweeper, evacuation),
    new LargeSpace(memory, spaceLock, pool, marks, disposal),
    new FrozenSpace(memory, spaceLock, pool, marks, objects, disposal),
  );

  return { ...below, cards, pool, disposal, sweeper, cementing, spaces };
}
