// The view of a struct: a class for each schema and store, whose accessors are closures over constants. V8 inlines
// them as it would generated code, and a Content Security Policy has nothing to forbid.

import { SgenError } from "../../index.js";
import type { Mutator, Ref, RootSlot } from "../../index.js";
import { CELL, expired, EXPIRED, KeyedCell } from "../cell.js";
import type { Host } from "../cell.js";
import { describe } from "../errors.js";
import { CONTENT, ELEMENTS_END, ELEMENTS_START } from "../heap/layout.js";
import { elementAt } from "../heap/lists.js";
import type { Scalar } from "../heap/numeric.js";
import { ABSENT, ANYTHING, isReference } from "../heap/words.js";
import type { Field, Instance, Schema } from "../schema.js";
import type { ArrayCell } from "./array.js";
import { ClassView, imitate } from "./class-view.js";

type ViewClass = new (cell: StructCell) => object;

export class StructCell extends KeyedCell {
  createView(): object {
    return new (viewClassFor(this.host, this.schema))(this);
  }

  private get schema(): Schema {
    const { m, schemas } = this.host.model;
    return schemas.schemaOf(m.typeOf(this.ref));
  }

  load(key: unknown): unknown {
    const { m } = this.host.model;
    const { numeric, offset } = this.schema.field(key);
    return numeric ? numeric.load(m, this.poll(), offset) : this.host.decode(m.loadRef(this.poll(), offset));
  }

  compareAndSet(key: unknown, expected: unknown, value: unknown): boolean {
    const { schema, host } = this;
    const { m } = host.model;
    const field = schema.field(key);
    const { numeric, offset } = field;
    schema.check(field, value);
    return this.change(() => {
      if (numeric) return numeric.compareAndSet(m, this.ref, offset, expected, value as Scalar);
      const word = host.encode(value, key);
      if (expected === ANYTHING) {
        m.storeRef(this.ref, offset, word.ref);
        return true;
      }
      const before = m.loadRef(this.ref, offset);
      return (
        this.accepts(before, expected) && m.compareExchangeRef(this.ref, offset, before, word.ref) === before
      );
    });
  }
}

/** The cell of a view that lasts for one call. Its index is a slot of the root stack. */
class BorrowedCell extends StructCell {
  override get ref(): Ref {
    return this.index === EXPIRED ? expired() : this.host.model.m.getRoot(this.index as RootSlot);
  }

  /** The loop polls once for each struct. */
  override poll(): Ref {
    return this.ref;
  }
}

function accessorsFor(host: Host, schema: Schema, field: Field): PropertyDescriptor {
  const { model } = host;
  const { m } = model;
  const { name, numeric, offset } = field;
  if (!numeric) {
    return {
      enumerable: true,
      get(this: ClassView<StructCell>): unknown {
        return host.decode(m.loadRef(this[CELL].poll(), offset));
      },
      set(this: ClassView<StructCell>, value: unknown): void {
        this[CELL].compareAndSet(name, ANYTHING, value);
      },
    };
  }
  const read = numeric.reader(m);
  const write = numeric.writer(m);
  return {
    enumerable: true,
    get(this: ClassView<StructCell>): Scalar {
      return read(this[CELL].poll(), offset);
    },
    set(this: ClassView<StructCell>, value: Scalar): void {
      schema.check(field, value);
      write(model.writable(this[CELL].poll()), offset, value);
    },
  };
}

const viewClasses = new WeakMap<Host, Map<Schema, ViewClass>>();

function viewClassFor(host: Host, schema: Schema): ViewClass {
  let classes = viewClasses.get(host);
  if (!classes) viewClasses.set(host, (classes = new Map()));
  const known = classes.get(schema);
  if (known) return known;

  class StructView extends ClassView<StructCell> {
    toJSON(): Instance {
      return Object.fromEntries(schema.fields.map(({ name }) => [name, Reflect.get(this, name)]));
    }
  }
  for (const field of schema.fields) {
    Object.defineProperty(StructView.prototype, field.name, accessorsFor(host, schema, field));
  }
  imitate(StructView, schema.Class);
  classes.set(schema, StructView);
  return StructView;
}

/** Visits an array of structs through views that enter no table, and that V8 can often avoid making at all. */
export function eachStruct(
  array: ArrayCell,
  schema: Schema,
  visit: (view: never, index: number) => void,
): void {
  const { host } = array;
  const m: Mutator = host.model.m;
  array.poll();
  const View = viewClassFor(host, schema);
  const { id } = host.model.schemas.typeFor(schema);
  m.run(() => {
    const elements = m.push(m.loadRef(array.ref, CONTENT));
    const current = m.push(ABSENT);
    const start = m.getI32(m.getRoot(elements), ELEMENTS_START);
    const length = m.loadI32(m.getRoot(elements), ELEMENTS_END) - start;
    let cell: BorrowedCell | undefined;
    try {
      for (let index = 0; index < length; index++) {
        m.safepoint();
        // A plain load: the struct was published by an atomic store, and is read only through this address.
        const word = m.getRef(m.getRoot(elements), elementAt(start + index));
        if (word === ABSENT) continue;
        if (!isReference(word) || m.typeOf(word).id !== id) {
          throw new SgenError(
            "BAD_VALUE",
            `Element ${index} is ${describe(host.decode(word))}, not a ${schema.name}`,
          );
        }
        m.setRoot(current, word);
        cell = new BorrowedCell(host, current);
        cell.view = new View(cell);
        visit(cell.view as never, index);
        cell.index = EXPIRED;
      }
    } finally {
      if (cell) cell.index = EXPIRED;
    }
  });
}
