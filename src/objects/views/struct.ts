// The view of a struct: a class for each schema and store, whose accessors are closures over constants. V8 inlines
// them as it would generated code, and a Content Security Policy has nothing to forbid.

import { KeyedCell } from "../cell.js";
import type { Host } from "../cell.js";
import type { Scalar } from "../heap/numeric.js";
import { ANYTHING } from "../heap/words.js";
import type { Field, Instance, Schema } from "../schema.js";
import { ClassView, imitate } from "./class-view.js";

export class StructCell extends KeyedCell {
  createView(): object {
    return new (viewClassFor(this.host, this.schema))(this);
  }

  private get schema(): Schema {
    const { m, schemas } = this.host.model;
    return schemas.schemaOf(m.typeOf(this.ref));
  }

  override prepare(key: unknown, value: unknown): unknown {
    const field = this.schema.field(key);
    this.schema.check(field, value);
    return field.numeric ? field.numeric.convert(value) : super.prepare(key, value);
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

/** `cellOf` must refuse any view but one of this schema, since the accessors trust their offsets. */
export function accessorsFor<View>(
  host: Host,
  schema: Schema,
  field: Field,
  cellOf: (view: View) => StructCell,
): PropertyDescriptor {
  const { model } = host;
  const { m } = model;
  const { name, numeric, offset } = field;
  if (!numeric) {
    return {
      enumerable: true,
      get(this: View): unknown {
        return host.decode(m.loadRef(cellOf(this).poll(), offset));
      },
      set(this: View, value: unknown): void {
        cellOf(this).compareAndSet(name, ANYTHING, value);
      },
    };
  }
  const read = numeric.reader(m);
  const write = numeric.writer(m);
  return {
    enumerable: true,
    get(this: View): Scalar {
      return read(cellOf(this).poll(), offset);
    },
    set(this: View, value: Scalar): void {
      schema.check(field, value);
      write(model.writable(cellOf(this).poll()), offset, value);
    },
  };
}

/** Gives a class of views its fields, and makes its instances those of the schema's class. */
export function defineFields(
  View: { prototype: object },
  schema: Schema,
  accessors: (field: Field) => PropertyDescriptor,
): void {
  for (const field of schema.fields) Object.defineProperty(View.prototype, field.name, accessors(field));
  function toJSON(this: Instance): Instance {
    return Object.fromEntries(schema.fields.map(({ name }) => [name, this[name]]));
  }
  Object.defineProperty(View.prototype, "toJSON", { value: toJSON });
  imitate(View, schema.Class);
}

/** Remembers what `make` gives for each store and schema. */
export function perSchema<T>(make: (host: Host, schema: Schema) => T): typeof make {
  const made = new WeakMap<Host, Map<Schema, T>>();
  return (host, schema) => {
    let bySchema = made.get(host);
    if (!bySchema) made.set(host, (bySchema = new Map()));
    let value = bySchema.get(schema);
    if (!value) bySchema.set(schema, (value = make(host, schema)));
    return value;
  };
}

const viewClassFor = perSchema((host, schema): new (cell: StructCell) => object => {
  class StructView extends ClassView<StructCell> {
    readonly #cell: StructCell;

    constructor(cell: StructCell) {
      super(cell);
      this.#cell = cell;
    }

    static cellOf(view: StructView): StructCell {
      return view.#cell;
    }
  }
  defineFields(StructView, schema, (field) => accessorsFor(host, schema, field, StructView.cellOf));
  return StructView;
});
