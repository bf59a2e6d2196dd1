// The fast way through an array of structs. Its views are borrowed: each lasts for one call, so it needs no place
// in the scope and no identity.
//
// The loop steps into the heap once for a batch of structs, and pins them in a conservative frame. Their numbers can
// then be read from raw memory while the thread is outside the heap, where the user's callback delays nobody.
//
// A borrowed view has its fields as own accessors, which V8 inlines but which are slow to define. So a loop takes its
// views from a ring that is made once. The ring is long, so that a view that is kept by mistake is found expired.

import { SgenError } from "../../index.js";
import type { Frame, Ref } from "../../index.js";
import { Binding, cellOf as viewCellOf, Existing, expired, INSPECT, inspectBound } from "../cell.js";
import type { Cell } from "../cell.js";
import { describe } from "../errors.js";
import { CONTENT, ELEMENTS_END, ELEMENTS_START, LIST_SPLICE, VERSION } from "../heap/layout.js";
import { elementAt } from "../heap/lists.js";
import type { Scalar, Scalars } from "../heap/numeric.js";
import { ABSENT, TAG_MASK } from "../heap/words.js";
import type { Word } from "../heap/words.js";
import type { Host } from "../host.js";
import type { Field, Schema } from "../schema.js";
import type { ArrayCell } from "./array.js";
import { StructCell } from "./struct.js";

/** The size of a ring, and so of a batch. */
const RING_SIZE = 251;
const NOWHERE = -1;

type Visit = (view: never, index: number) => void;
type Loop = (array: ArrayCell, visit: Visit) => void;

function ignore(): void {}

/** The state of one loop. A loop that is nested in another has a ring of its own. */
interface Ring {
  readonly cells: (BorrowedCell | undefined)[];
  /** The struct that is being visited. It is pinned. */
  current: Ref;
  /** The words of the batch. */
  readonly batch: Uint32Array;
  /** Only the view at this place is alive. */
  place: number;
}

class BorrowedCell extends StructCell {
  /** The struct's ordinary cell, if the view has left the ring in order to last as long as that. */
  successor: Cell | undefined = undefined;

  constructor(
    host: Host,
    schema: Schema,
    readonly ring: Ring,
    readonly place: number,
  ) {
    super(host, 0, schema);
  }

  override get ref(): Ref {
    if (this.successor) return this.successor.ref;
    return this.ring.place === this.place ? this.ring.current : expired();
  }

  override get isExpired(): boolean {
    return this.successor?.isExpired ?? this.ring.place !== this.place;
  }

  override keep(depth: number): void {
    this.successor?.keep(depth);
  }
}

/** The closures here are specialised by hand for one schema, so that V8 inlines all of a loop. */
function createLoop(host: Host, schema: Schema): Loop {
  const { model, m } = host;
  const { getRef, setWord, typeOf } = m;
  const { i32 } = model.heap.memory;
  // Concurrent compaction may copy a struct that is in a frame, and only the accessors follow that.
  const mayReadRaw = !model.heap.traits.concurrentCompaction;
  const type = model.schemas.typeFor(schema);
  const idleRings: Ring[] = [];

  /** The accessors trust their offsets, so they accept only a receiver that has this schema's private field. */
  class Borrowed extends Existing {
    readonly #cell: BorrowedCell;

    constructor(view: object, cell: BorrowedCell) {
      super(view);
      this.#cell = cell;
    }

    static cellOf(view: Borrowed): BorrowedCell {
      return view.#cell;
    }
  }
  const { cellOf } = Borrowed;

  function accessorsOf(field: Field): PropertyDescriptor {
    const { name, numeric, offset } = field;
    const isRaw = mayReadRaw && numeric?.typeName === "number";
    const numbers = isRaw ? (Reflect.construct(numeric.array, [i32.buffer]) as Scalars) : undefined;
    const shift = Math.log2(numeric?.size ?? 1) | 0;
    function get(this: Borrowed): unknown {
      return cellOf(this).read(field);
    }
    function getRaw(this: Borrowed): Scalar {
      const cell = cellOf(this);
      const { ring } = cell;
      if (ring.place !== cell.place || cell.successor) return cell.read(field) as Scalar;
      return (numbers as Scalars)[(ring.current + offset) >>> shift];
    }
    function set(this: Borrowed, value: unknown): void {
      cellOf(this).write(name, value);
    }
    return { enumerable: true, get: isRaw ? getRaw : get, set };
  }
  const properties = Object.fromEntries(schema.fields.map((field) => [field.name, accessorsOf(field)]));

  function addView(ring: Ring, place: number): BorrowedCell {
    const cell = new BorrowedCell(host, schema, ring, place);
    const view = Object.create(schema.Class.prototype, { ...properties, [INSPECT]: { value: inspectBound } });
    cell.view = Object.preventExtensions(new Borrowed(Binding.set(view, cell), cell));
    return (ring.cells[place] = cell);
  }

  function isStruct(word: Word): boolean {
    return (word & TAG_MASK) === 0 && typeOf(word) === type;
  }

  /** Pins the array and its structs from `first` on, stopping at any other element. Returns how many it pinned. */
  function pinBatch({ batch }: Ring, frame: Frame, array: Ref, first: number, length: number): number {
    if (getRef(array, LIST_SPLICE) !== 0) return 0;
    setWord(frame, RING_SIZE, array);
    const elements = getRef(array, CONTENT);
    const start = m.getI32(elements, ELEMENTS_START) + first;
    const count = Math.min(RING_SIZE, length - first, m.getI32(elements, ELEMENTS_END) - start);
    for (let i = 0; i < count; i++) {
      const word = getRef(elements, elementAt(start + i));
      if (word === ABSENT || !isStruct(word)) return i;
      setWord(frame, i, word);
      batch[i] = word;
    }
    return Math.max(0, count);
  }

  /** This runs outside the heap. It stops if the array changes or an object is linked, and returns how many it visited. */
  function borrowEach(ring: Ring, array: Ref, first: number, count: number, visit: Visit): number {
    const { cells, batch } = ring;
    const versionIndex = (array + VERSION) >>> 2;
    const version = i32[versionIndex];
    for (let i = 0, place = first % RING_SIZE; i < count; i++) {
      const cell = cells[place] ?? addView(ring, place);
      ring.current = batch[i] as Ref;
      ring.place = place;
      visit(cell.view as never, first + i);
      if (host.links !== undefined || i32[versionIndex] !== version) return i + 1;
      place = place + 1 === RING_SIZE ? 0 : place + 1;
    }
    return count;
  }

  /**
   * A linked object may be one of the structs, or be handed one of the views, so this gives an ordinary view. Only that
   * view ends with the call. What the callback views or assigns belongs to the caller's scope, as it does in a batch.
   */
  function viewOne(array: ArrayCell, index: number, visit: Visit): void {
    const word = model.lists.read(array, index);
    if (word === ABSENT) return;
    if (!isStruct(word))
      throw new SgenError(
        "BAD_VALUE",
        `Element ${index} is ${describe(host.decode(word))}, not a ${schema.name}`,
      );
    const known = host.views.objects.length;
    const struct = host.decode(word);
    const cell = viewCellOf(struct);
    if (cell) cell.isLent = cell.index >= known;
    m.blocking(() => visit(struct as never, index));
    if (!cell?.isLent) return;
    host.views.postponeOne(cell);
    // The end of any inner scope releases the views that have ended, unless a linked object holds them.
    host.scope(ignore, ignore);
  }

  function visitBatch(ring: Ring, array: Ref, first: number, count: number, visit: Visit): number {
    try {
      return m.blocking(() => borrowEach(ring, array, first, count, visit));
    } finally {
      const { place } = ring;
      ring.place = NOWHERE;
      const last = ring.cells[place];
      // The last callback may have put its view in the object that it linked.
      if (last && host.links !== undefined) {
        ring.cells[place] = undefined;
        last.successor = host.views.cellFor(ring.current, "struct");
      }
    }
  }

  return (array, visit) => {
    const length = model.lists.readLength(array);
    const ring = idleRings.pop() ?? {
      cells: [],
      current: 0,
      batch: new Uint32Array(RING_SIZE),
      place: NOWHERE,
    };
    const frame = m.pushFrame(RING_SIZE + 1);
    // A batch that is cut short was pinned in vain, so the next is at most twice as long as what was visited.
    for (let index = 0, visited = RING_SIZE; index < length; index += visited) {
      const end = Math.min(length, index + (mayReadRaw ? 2 * visited : 1));
      const count = host.links === undefined ? pinBatch(ring, frame, array.ref, index, end) : 0;
      if (count === 0) viewOne(array, index, visit);
      visited = count === 0 ? 1 : visitBatch(ring, array.ref, index, count, visit);
    }
    idleRings.push(ring);
  };
}

const loops = new WeakMap<Host, Map<Schema, Loop>>();

export function eachStruct(array: ArrayCell, schema: Schema, visit: Visit): void {
  const { host } = array;
  if (array.isExpired) expired();
  host.m.run(() => {
    let bySchema = loops.get(host);
    if (!bySchema) loops.set(host, (bySchema = new Map()));
    let loop = bySchema.get(schema);
    if (!loop) bySchema.set(schema, (loop = createLoop(host, schema)));
    loop(array, visit);
  });
}
