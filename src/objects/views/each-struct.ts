// The fast way through an array of structs. Its views are borrowed: each lasts for one call, so it needs no place
// in the scope and no identity, only one slot of the root stack that all of them use in turn.
//
// The loop is specialised by hand for each schema, so that V8 inlines all of it and never allocates the views.

import { SgenError } from "../../index.js";
import type { Ref, RootSlot } from "../../index.js";
import { CELL, expired, EXPIRED, EXPIRED_TEXT, INSPECT } from "../cell.js";
import type { Host } from "../cell.js";
import { describe } from "../errors.js";
import { CONTENT, ELEMENTS_END, ELEMENTS_START, SLOT } from "../heap/layout.js";
import { elementAt } from "../heap/lists.js";
import type { Scalar } from "../heap/numeric.js";
import { TAG_MASK } from "../heap/words.js";
import type { ArrayCell } from "./array.js";
import { accessorsFor, defineFields, perSchema, StructCell } from "./struct.js";

type Visit = (view: never, index: number) => void;

/** One pass through an array. */
interface Walk {
  readonly elements: RootSlot;
  /** Holds the struct that is being visited. */
  readonly current: RootSlot;
  /** Only the view that has this index is alive. */
  index: number;
}

/** Made only when a borrowed view is used for more than its numbers. */
class BorrowedCell extends StructCell {
  constructor(
    host: Host,
    view: object,
    private readonly locate: () => Ref,
  ) {
    super(host, 0);
    this.view = view;
  }

  override get ref(): Ref {
    return this.locate();
  }
}

export const structLoop = perSchema((host, schema) => {
  const { model } = host;
  const { m } = model;
  const { getRef, getRoot, setRoot, safepoint, typeOf } = m;
  const type = model.schemas.typeFor(schema);

  // It has no base class, since V8 does not inline a call of `super`.
  class View {
    readonly #walk: Walk;
    readonly #index: number;

    constructor(walk: Walk, index: number) {
      this.#walk = walk;
      this.#index = index;
    }

    static refOf(view: View): Ref {
      return view.#walk.index === view.#index ? getRoot(view.#walk.current) : expired();
    }

    get [CELL](): BorrowedCell {
      return borrowedCell(this);
    }

    [INSPECT](depth: number | null): unknown {
      return this.#walk.index === this.#index ? this[CELL].inspect(depth) : EXPIRED_TEXT;
    }
  }
  const { refOf } = View;
  const borrowedCell = (view: View): BorrowedCell => new BorrowedCell(host, view, () => refOf(view));

  defineFields(View, schema, (field) => {
    const general = accessorsFor(host, schema, field, borrowedCell);
    const { numeric, offset } = field;
    if (!numeric) return general;
    const [read, write] = [numeric.reader(m), numeric.writer(m)];
    return {
      ...general,
      get(this: View): Scalar {
        return read(refOf(this), offset);
      },
      set(this: View, value: Scalar): void {
        schema.check(field, value);
        write(model.writable(refOf(this)), offset, value);
      },
    };
  });

  function refuse(word: Ref, index: number): never {
    throw new SgenError(
      "BAD_VALUE",
      `Element ${index} is ${describe(host.decode(word))}, not a ${schema.name}`,
    );
  }

  // V8 folds a closure's constants, but loads a module's imports each time.
  const [slotSize, tagMask] = [SLOT, TAG_MASK];

  const loop = (walk: Walk, first: number, length: number, visit: Visit): void => {
    const { elements, current } = walk;
    for (let index = 0; index < length; index++) {
      safepoint();
      // A plain load: the struct was published by an atomic store, and is read only through this address.
      const word = getRef(getRoot(elements), first + index * slotSize);
      if (word === 0) continue;
      if ((word & tagMask) !== 0 || typeOf(word) !== type) refuse(word, index);
      setRoot(current, word);
      walk.index = index;
      visit(new View(walk, index) as never, index);
    }
  };

  return (array: ArrayCell, visit: Visit): void =>
    m.run(() => {
      const elements = m.loadRef(array.poll(), CONTENT);
      const start = m.getI32(elements, ELEMENTS_START);
      const length = m.loadI32(elements, ELEMENTS_END) - start;
      const walk = { elements: m.push(elements), current: m.push(0), index: EXPIRED };
      try {
        loop(walk, elementAt(start), length, visit);
      } finally {
        walk.index = EXPIRED;
      }
    });
});
