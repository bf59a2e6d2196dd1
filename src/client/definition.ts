// Checks a type's definition, and turns it into the plain layout that every thread and the log share.

import { alignUp, GIB } from "../abi/geometry.js";
import { HEADER_SIZE, SLOT_SIZE } from "../abi/object.js";
import { SgenError, show } from "../platform/errors.js";
import { nearestName } from "../platform/nearest.js";
import { type Field, placeFields } from "./fields.js";
import type {
  ArrayTypeDefinition,
  ElementsDefinition,
  FieldsDefinition,
  Prefix,
  Slots,
  StringFieldsDefinition,
  StringTypeDefinition,
  TypeDefinition,
} from "./types.js";

export interface TypeLayout {
  name: string;
  namespace: string;
  /** Payload bytes and reference slots of a fixed-size type, or of an array's prefix. */
  size: number;
  refs: readonly number[];
  /** 0 for a fixed-size type. */
  elementSize: number;
  elementRefs: readonly number[];
  /** Bytes besides prefix and elements. An array's size is `overhead + size + length * elementSize`, rounded up to 8. */
  overhead: number;
  rank: number;
  string: boolean;
  ephemerons: boolean;
  finalizable: boolean;
  critical: boolean;
  conservative?: true;
  /** Values in the client's own encoding, and weak slots, as `refs` and `elementRefs`. */
  values?: readonly number[];
  elementValues?: readonly number[];
  weak?: readonly number[];
  elementWeak?: readonly number[];
  /** The keys and values of this ephemeron table are in the client's own encoding. */
  encodedEntries?: true;
  /** The fields of a type that was declared by them. Those of the elements have the first element's offsets. */
  fields?: readonly Field[];
  /** Field names by offset, for a type that was declared by offsets. */
  fieldNames?: Readonly<Record<number, string>>;
  domain?: string;
  /** Names of client callbacks. */
  trace?: string;
  sizeOf?: string;
  afterCopy?: string;
  finalize?: string;
}

/** The name of the field at a payload offset, such as `next` or `[3].key`, if the layout has names. */
export function fieldNameAt(
  {
    size,
    elementSize,
    fields,
    fieldNames,
  }: Pick<TypeLayout, "size" | "elementSize" | "fields" | "fieldNames">,
  offset: number,
): string | undefined {
  const index = elementSize === 0 || offset < size ? -1 : Math.floor((offset - size) / elementSize);
  const first = offset - Math.max(0, index) * elementSize;
  const name = fields ? fields.find((field) => field.offset === first)?.name : fieldNames?.[first];
  return name === undefined || index < 0 ? name : `[${index}].${name}`;
}

/** What a layout is where it says nothing. */
export const BLANK_LAYOUT: TypeLayout = {
  name: "",
  namespace: "",
  size: 0,
  refs: [],
  elementSize: 0,
  elementRefs: [],
  overhead: HEADER_SIZE,
  rank: 0,
  string: false,
  ephemerons: false,
  finalizable: false,
  critical: false,
};

const MAX_NAME_LENGTH = 1024;
const MAX_SIZE = GIB;
const MAX_RANK = 32;
const HASH_SIZE = 4;
const CODE_UNIT_SIZE = 2;

const NAME_KEYS = ["name", "namespace"];
const SLOT_KEYS = ["refs", "values", "weak"];
const CALLBACK_KEYS = ["finalize", "trace", "afterCopy"];
const COMMON_KEYS = [
  ...NAME_KEYS,
  ...SLOT_KEYS,
  ...CALLBACK_KEYS,
  "critical",
  "conservative",
  "fieldNames",
  "fields",
];
const ARRAY_KEYS = [...COMMON_KEYS, "elements", "elementSize", "prefix", "rank", "ephemerons", "sizeOf"];
/** What a definition by fields leaves to the heap. */
const OFFSET_KEYS = [
  ...SLOT_KEYS,
  "size",
  "elementSize",
  "prefix",
  "fieldNames",
  "trace",
  "sizeOf",
  "conservative",
];

/** What a heap and a domain decide for each of their types. */
export interface LayoutContext {
  /** The bytes of a value in the client's own encoding, or 0 if it has none. */
  readonly valueSize: number;
  readonly moving: boolean;
  readonly domain?: string;
}

type SlotLists = Pick<TypeLayout, "refs" | "values" | "weak">;

export function qualifiedName({ name, namespace }: { name: string; namespace?: string }): string {
  return namespace ? `${namespace}.${name}` : name;
}

export function fixedLayout(given: TypeDefinition | FieldsDefinition, context: LayoutContext): TypeLayout {
  const check = new Checker(given, [...COMMON_KEYS, "size"], context);
  const definition = "fields" in given ? check.placeOwn(given.fields) : given;
  const size = check.integer("size", definition.size, 0, MAX_SIZE);
  return check.finish({ size, ...check.slots("", definition, size) });
}

export function arrayLayout(
  given: ArrayTypeDefinition | ElementsDefinition,
  context: LayoutContext,
): TypeLayout {
  const check = new Checker(given, ARRAY_KEYS, context);
  const definition =
    "elements" in given || "fields" in given ? check.placeArray(given as ElementsDefinition) : given;
  const elementSize = check.integer("elementSize", definition.elementSize, 1, MAX_SIZE);
  const element = check.slots("", definition, elementSize);
  const prefix = check.prefix(definition.prefix);
  const rank = check.integer("rank", definition.rank ?? 1, 1, MAX_RANK);
  const encodedEntries = definition.ephemerons === "values" || undefined;
  const ephemerons = encodedEntries ?? check.flag("ephemerons", definition.ephemerons);
  const sizeOf = check.callback("sizeOf", definition.sizeOf);
  const unit = encodedEntries || element.values ? check.valueSize("ephemerons") : SLOT_SIZE;
  if ((hasSlots(element) || ephemerons) && (elementSize % unit !== 0 || prefix.size % unit !== 0)) {
    check.fail(`with references in its elements, elementSize and prefix.size must be multiples of ${unit}`);
  }
  if (ephemerons && (elementSize !== 2 * unit || hasSlots(element) || definition.trace)) {
    check.fail(`an ephemeron table has an elementSize of ${2 * unit}, and neither refs nor trace`);
  }
  if (sizeOf && (hasSlots(element) || ephemerons || rank > 1)) {
    check.fail("sizeOf does not go with refs, ephemerons or rank; report references with trace");
  }
  const overhead = HEADER_SIZE + (rank > 1 ? rank * 4 : 0) + HASH_SIZE;
  const { refs: elementRefs, values: elementValues, weak: elementWeak } = element;
  const elements = { elementSize, elementRefs, elementValues, elementWeak };
  return check.finish({ ...prefix, ...elements, overhead, rank, ephemerons, encodedEntries, sizeOf });
}

export function stringLayout(
  given: StringTypeDefinition | StringFieldsDefinition,
  context: LayoutContext,
): TypeLayout {
  const check = new Checker(given, [...NAME_KEYS, "prefix", "fieldNames", "fields"], context);
  const prefix = check.prefix(
    "fields" in given ? check.placeOwn(given.fields, CODE_UNIT_SIZE) : given.prefix,
  );
  if (prefix.size % CODE_UNIT_SIZE !== 0) check.fail(`prefix.size must be even, not ${prefix.size}`);
  const overhead = HEADER_SIZE + CODE_UNIT_SIZE + HASH_SIZE;
  return check.finish({ ...prefix, elementSize: CODE_UNIT_SIZE, overhead, rank: 1, string: true });
}

function hasSlots({ refs, values, weak }: SlotLists): boolean {
  return refs.length > 0 || values !== undefined || weak !== undefined;
}

function slotsAmong(fields: readonly Field[]): Slots {
  const offsetsOf = (kind: Field["kind"]): number[] =>
    fields.filter((field) => field.kind === kind).map(({ offset }) => offset);
  return { refs: offsetsOf("ref"), values: offsetsOf("value"), weak: offsetsOf("weak") };
}

class Checker {
  private readonly subject: string = "A type";
  private fields: readonly Field[] | undefined;

  constructor(
    private readonly definition: Omit<TypeDefinition, "size">,
    keys: readonly string[],
    private readonly context: LayoutContext,
  ) {
    if (typeof definition !== "object" || definition === null)
      this.fail(`expected a definition, not ${show(definition)}`);
    const { name, namespace = "" } = definition;
    if (typeof name !== "string" || name === "")
      this.fail(`name must be a non-empty string, not ${show(name)}`);
    if (typeof namespace !== "string") this.fail(`namespace must be a string, not ${show(namespace)}`);
    if (qualifiedName(definition).length > MAX_NAME_LENGTH)
      this.fail(`name is over ${MAX_NAME_LENGTH} characters`);
    this.subject = `Type ${show(qualifiedName(definition))}`;
    this.keys("the definition", definition, keys);
  }

  fail(problem: string): never {
    throw new SgenError("BAD_LAYOUT", `${this.subject}: ${problem}`);
  }

  keys(field: string, value: unknown, known: readonly string[]): void {
    if (typeof value !== "object" || value === null)
      this.fail(`${field} must be an object, not ${show(value)}`);
    const unknown = Object.keys(value).find((key) => !known.includes(key));
    if (unknown !== undefined) {
      this.fail(`${field} has no field ${show(unknown)}; did you mean ${show(nearestName(unknown, known))}?`);
    }
  }

  integer(field: string, value: number, min: number, max: number): number {
    if (Number.isInteger(value) && value >= min && value <= max) return value;
    this.fail(`${field} must be a whole number from ${min} to ${max}, not ${show(value)}`);
  }

  flag(field: string, value: unknown = false): boolean {
    return typeof value === "boolean"
      ? value
      : this.fail(`${field} must be true or false, not ${show(value)}`);
  }

  callback(field: string, name: unknown): string | undefined {
    if (name === undefined || (typeof name === "string" && name !== "")) return name;
    this.fail(`${field} must be the name of a client callback, not ${show(name)}`);
  }

  valueSize(field: string): number {
    return (
      this.context.valueSize ||
      this.fail(`${field} needs a heap with the values option, which says how they are encoded`)
    );
  }

  /** Turns named fields into the offsets of a fixed-size type, or of a prefix whose end is aligned to `alignment`. */
  placeOwn(declared: unknown, alignment = 1): Prefix {
    const mixed = OFFSET_KEYS.find((key) => Reflect.get(this.definition, key) !== undefined);
    if (mixed)
      this.fail(`${mixed} is for a type that is declared by offsets, and does not go with named fields`);
    const { fields, size } = placeFields("fields", declared, this);
    this.fields = fields;
    return { size: alignUp(size, alignment), ...slotsAmong(fields) };
  }

  /** Turns an array's named fields into offsets. */
  placeArray({
    fields: own = {},
    elements,
    rank,
    ephemerons,
  }: ElementsDefinition): Omit<ArrayTypeDefinition, "name"> {
    const { fields, size, alignment } = placeFields("elements", elements, this);
    if (size === 0) this.fail("elements needs at least one field");
    const prefix = this.placeOwn(own, alignment);
    const twin = fields.find(({ name }) => Object.hasOwn(own, name));
    if (twin) this.fail(`the field ${show(twin.name)} is in both fields and elements`);
    const shifted = fields.map((field) => ({ ...field, offset: prefix.size + field.offset }));
    this.fields = [...(this.fields ?? []), ...shifted];
    const shape = { prefix, rank, elementSize: alignUp(size, alignment) };
    if (!this.flag("ephemerons", ephemerons)) return { ...shape, ...slotsAmong(fields) };
    const kind = fields[0].kind === "value" ? "value" : "ref";
    const odd = fields.length < 2 ? fields[0] : fields.find((field, i) => i > 1 || field.kind !== kind);
    if (odd)
      this.fail(
        `the field ${show(odd.name)} does not fit an ephemeron, which is a key and a value, both "ref" or both "value"`,
      );
    return { ...shape, ephemerons: kind === "value" ? "values" : true };
  }

  prefix(prefix: Prefix = { size: 0 }): SlotLists & { size: number } {
    this.keys("prefix", prefix, ["size", ...SLOT_KEYS]);
    const size = this.integer("prefix.size", prefix.size, 0, MAX_SIZE);
    return { size, ...this.slots("prefix.", prefix, size) };
  }

  /** An empty list of the rarer kinds is left out. */
  slots(path: string, given: Slots, size: number): SlotLists {
    const taken = new Set<number>();
    const list = (field: keyof Slots): number[] | undefined => {
      const offsets = given[field] ?? [];
      if (!Array.isArray(offsets))
        this.fail(`${path}${field} must be an array of offsets, not ${show(offsets)}`);
      if (offsets.length === 0) return undefined;
      const width = field === "values" ? this.valueSize(path + field) : SLOT_SIZE;
      for (const offset of offsets) {
        const problem = `${path}${field} has the offset ${show(offset)}`;
        if (!Number.isInteger(offset) || offset < 0 || offset % width !== 0)
          this.fail(`${problem}, which is not a multiple of ${width} from 0 up`);
        if (offset + width > size) this.fail(`${problem}, which is outside ${size} bytes`);
        if (taken.has(offset) || taken.has(offset + width - SLOT_SIZE)) this.fail(`${problem} twice`);
        taken.add(offset).add(offset + width - SLOT_SIZE);
      }
      return offsets.toSorted((a, b) => a - b);
    };
    return { refs: list("refs") ?? [], values: list("values"), weak: list("weak") };
  }

  private fieldNames(names: TypeLayout["fieldNames"]): TypeLayout["fieldNames"] {
    if (names === undefined) return undefined;
    const isNamed = ([offset, name]: [string, unknown]): boolean =>
      /^\d+$/.test(offset) && typeof name === "string";
    if (typeof names === "object" && names !== null && Object.entries(names).every(isNamed))
      return { ...names };
    this.fail(`fieldNames must be an object of names by offset, not ${show(names)}`);
  }

  finish(fields: Partial<TypeLayout>): TypeLayout {
    const { name, namespace = "", finalize, critical, trace, afterCopy } = this.definition;
    const layout: TypeLayout = {
      ...BLANK_LAYOUT,
      name,
      namespace,
      finalizable: finalize !== undefined,
      critical: this.flag("critical", critical),
      conservative: this.flag("conservative", this.definition.conservative) || undefined,
      trace: this.callback("trace", trace),
      afterCopy: this.callback("afterCopy", afterCopy),
      finalize: typeof finalize === "function" ? undefined : this.callback("finalize", finalize),
      fieldNames: this.fieldNames(this.definition.fieldNames),
      fields: this.fields,
      domain: this.context.domain,
      ...fields,
    };
    if (layout.critical && !layout.finalizable) this.fail("critical needs a finalize");
    const hasRareSlots = layout.values ?? layout.elementValues ?? layout.weak ?? layout.elementWeak;
    if (layout.conservative && this.context.moving)
      this.fail('conservative needs a heap where nothing moves: minor: "none" or "sticky"');
    if (layout.conservative && (hasRareSlots || layout.ephemerons))
      this.fail("conservative does not go with values, weak or ephemerons");
    if (layout.trace && (hasRareSlots || layout.refs.length + layout.elementRefs.length > 0)) {
      this.fail("it has both refs and trace; the trace callback reports every reference");
    }
    return layout;
  }
}
