// The fast way through an array of structs. Its views are borrowed: each lasts for one call, so it needs no place
// in the scope and no identity, only one slot of the root stack that all of them use in turn.
//
// A borrowed view has its fields as own accessors, which V8 inlines but which are slow to define. So a loop takes its
// views from a ring that is made once. The ring is long, so that a view that is kept by mistake is found expired.

import { SgenError } from "../../index.js";
import type { Ref, RootSlot } from "../../index.js";
import { Binding, Existing, expired, EXPIRED, INSPECT, inspectBound } from "../cell.js";
import type { Cell } from "../cell.js";
import { describe } from "../errors.js";
import { CONTENT, ELEMENTS_END, ELEMENTS_START, SLOT } from "../heap/layout.js";
import { elementAt } from "../heap/lists.js";
import type { Scalar } from "../heap/numeric.js";
import { TAG_MASK } from "../heap/words.js";
import type { Host } from "../host.js";
import type { Schema } from "../schema.js";
import type { Field } from "../struct-layout.js";
import type { ArrayCell } from "./array.js";
import { StructCell } from "./struct.js";

const RING_SIZE = 251;

type Visit = (view: never, index: number) => void;
type Loop = (array: ArrayCell, visit: Visit) => void;

/** What one loop at a time works with. */
interface Ring {
  readonly cells: (BorrowedCell | undefined)[];
  /** Holds the struct that is being visited. */
  current: RootSlot;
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
    return this.ring.place === this.place ? this.host.m.getRoot(this.ring.current) : expired();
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
  const { enter, leave, getRef, getRoot, setRoot, typeOf } = m;
  const type = model.schemas.typeFor(schema);
  // V8 folds a closure's constants, but loads a module's imports each time.
  const [slotSize, tagMask, ringSize] = [SLOT, TAG_MASK, RING_SIZE];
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
    const read = numeric?.reader(m);
    function get(this: Borrowed): unknown {
      return cellOf(this).read(field);
    }
    function getNumber(this: Borrowed): Scalar {
      const cell = cellOf(this);
      const { ring } = cell;
      if (ring.place !== cell.place || cell.successor) return cell.read(field) as Scalar;
      enter();
      const value = (read as (ref: Ref, offset: number) => Scalar)(getRoot(ring.current), offset);
      leave();
      return value;
    }
    function set(this: Borrowed, value: unknown): void {
      cellOf(this).write(name, value);
    }
    return { enumerable: true, get: read ? getNumber : get, set };
  }
  const properties = Object.fromEntries(schema.fields.map((field) => [field.name, accessorsOf(field)]));

  function addView(ring: Ring, place: number): BorrowedCell {
    const cell = new BorrowedCell(host, schema, ring, place);
    const view = Object.create(schema.Class.prototype, { ...properties, [INSPECT]: { value: inspectBound } });
    cell.view = Object.preventExtensions(new Borrowed(Binding.set(view, cell), cell));
    return (ring.cells[place] = cell);
  }

  function refuse(word: Ref, index: number): never {
    const problem = `Element ${index} is ${describe(host.decode(word))}, not a ${schema.name}`;
    throw new SgenError("BAD_VALUE", problem);
  }

  /** Returns the index that it stopped at, which is before the end if a plain object has been linked. */
  function borrowEach(ring: Ring, elements: RootSlot, first: number, length: number, visit: Visit): number {
    const { cells, current } = ring;
    for (let index = 0, place = 0; index < length; index++) {
      enter();
      const word = getRef(getRoot(elements), first + index * slotSize);
      if (word !== 0 && ((word & tagMask) !== 0 || typeOf(word) !== type)) refuse(word, index);
      if (word !== 0) setRoot(current, word);
      leave();
      if (word === 0) continue;
      const cell = cells[place] ?? addView(ring, place);
      ring.place = place;
      visit(cell.view as never, index);
      if (host.links !== undefined) return index + 1;
      place = place + 1 === ringSize ? 0 : place + 1;
    }
    return length;
  }

  /** A linked object may be one of the structs, or be handed one of the views, so these are ordinary views. */
  function viewEach(array: ArrayCell, from: number, length: number, visit: Visit): void {
    for (let index = from; index < length; index++) {
      const open = (): unknown => {
        const word = model.lists.read(array, index);
        if (word !== 0 && ((word & tagMask) !== 0 || typeOf(word) !== type)) refuse(word, index);
        return host.decode(word);
      };
      host.scope(open, (struct) => struct && visit(struct as never, index));
    }
  }

  return (array, visit) => {
    const length = model.lists.readLength(array);
    if (host.links !== undefined) return viewEach(array, 0, length, visit);
    const ring = idleRings.pop() ?? { cells: [], current: 0 as RootSlot, place: EXPIRED };
    const elements = m.getRef(array.ref, CONTENT);
    const start = m.getI32(elements, ELEMENTS_START);
    const count = Math.min(length, m.getI32(elements, ELEMENTS_END) - start);
    const slot = m.push(elements);
    ring.current = m.push(0);
    let reached: number;
    try {
      reached = m.blocking(() => borrowEach(ring, slot, elementAt(start), count, visit));
    } finally {
      const { place } = ring;
      ring.place = EXPIRED;
      const last = ring.cells[place];
      // The last callback may have put its view in the object that it linked.
      if (last && host.links !== undefined) {
        ring.cells[place] = undefined;
        last.successor = host.views.cellFor(getRoot(ring.current), "struct");
      }
      idleRings.push(ring);
    }
    viewEach(array, reached, count, visit);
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
