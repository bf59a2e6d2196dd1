// Checks a type's definition, and turns it into the plain layout that every thread and the log share.

import { GIB } from "../memory/geometry.js";
import { SgenError, show } from "../platform/errors.js";
import { nearestName } from "../platform/nearest.js";
import { HEADER_SIZE, SLOT_SIZE } from "./layout.js";
import type { ArrayTypeDefinition, StringTypeDefinition, TypeDefinition } from "./types.js";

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
  /** Names of client callbacks. */
  trace?: string;
  sizeOf?: string;
  afterCopy?: string;
  finalize?: string;
}

const MAX_NAME_LENGTH = 1024;
const MAX_SIZE = GIB;
const MAX_RANK = 32;
const HASH_SIZE = 4;
const CODE_UNIT_SIZE = 2;

const NAME_KEYS = ["name", "namespace"];
const COMMON_KEYS = [...NAME_KEYS, "refs", "finalize", "critical", "conservative", "trace", "afterCopy"];
const ARRAY_KEYS = [...COMMON_KEYS, "elementSize", "prefix", "rank", "ephemerons", "sizeOf"];

export function qualifiedName({ name, namespace }: { name: string; namespace?: string }): string {
  return namespace ? `${namespace}.${name}` : name;
}

export function fixedLayout(definition: TypeDefinition): TypeLayout {
  const check = new Checker(definition, [...COMMON_KEYS, "size"]);
  const size = check.integer("size", definition.size, 0, MAX_SIZE);
  return check.finish({ size, refs: check.offsets("refs", definition.refs, size) });
}

export function arrayLayout(definition: ArrayTypeDefinition): TypeLayout {
  const check = new Checker(definition, ARRAY_KEYS);
  const elementSize = check.integer("elementSize", definition.elementSize, 1, MAX_SIZE);
  const elementRefs = check.offsets("refs", definition.refs, elementSize);
  const { prefix = { size: 0 } } = definition;
  check.keys("prefix", prefix, ["size", "refs"]);
  const size = check.integer("prefix.size", prefix.size, 0, MAX_SIZE);
  const refs = check.offsets("prefix.refs", prefix.refs, size);
  const rank = check.integer("rank", definition.rank ?? 1, 1, MAX_RANK);
  const ephemerons = check.flag("ephemerons", definition.ephemerons);
  const sizeOf = check.callback("sizeOf", definition.sizeOf);

  if ((elementRefs.length > 0 || ephemerons) && (elementSize % SLOT_SIZE !== 0 || size % SLOT_SIZE !== 0)) {
    check.fail("with references in its elements, elementSize and prefix.size must be multiples of 4");
  }
  if (ephemerons && (elementSize !== 2 * SLOT_SIZE || elementRefs.length > 0 || definition.trace)) {
    check.fail("an ephemeron table has an elementSize of 8, and neither refs nor trace");
  }
  if (sizeOf && (elementRefs.length > 0 || ephemerons || rank > 1)) {
    check.fail("sizeOf does not go with refs, ephemerons or rank; report references with trace");
  }
  const overhead = HEADER_SIZE + (rank > 1 ? rank * 4 : 0) + HASH_SIZE;
  return check.finish({ size, refs, elementSize, elementRefs, overhead, rank, ephemerons, sizeOf });
}

export function stringLayout(definition: StringTypeDefinition): TypeLayout {
  const overhead = HEADER_SIZE + CODE_UNIT_SIZE + HASH_SIZE;
  return new Checker(definition, NAME_KEYS).finish({
    elementSize: CODE_UNIT_SIZE,
    overhead,
    rank: 1,
    string: true,
  });
}

class Checker {
  private readonly subject: string = "A type";

  constructor(
    private readonly definition: Omit<TypeDefinition, "size">,
    keys: readonly string[],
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

  offsets(field: string, offsets: readonly number[] = [], size: number): number[] {
    if (!Array.isArray(offsets)) this.fail(`${field} must be an array of offsets, not ${show(offsets)}`);
    for (const offset of offsets) {
      if (!Number.isInteger(offset) || offset < 0 || offset % SLOT_SIZE !== 0) {
        this.fail(`${field} has the offset ${show(offset)}, which is not a multiple of 4 from 0 up`);
      }
      if (offset + SLOT_SIZE > size)
        this.fail(`${field} has the offset ${offset}, which is outside ${size} bytes`);
    }
    const sorted: number[] = offsets.toSorted((a, b) => a - b);
    const twice = sorted.find((offset, i) => offset === sorted[i + 1]);
    return twice === undefined ? sorted : this.fail(`${field} has the offset ${twice} twice`);
  }

  finish(fields: Partial<TypeLayout>): TypeLayout {
    const { name, namespace = "", finalize, critical, trace, afterCopy } = this.definition;
    const layout: TypeLayout = {
      name,
      namespace,
      size: 0,
      refs: [],
      elementSize: 0,
      elementRefs: [],
      overhead: HEADER_SIZE,
      rank: 0,
      string: false,
      ephemerons: false,
      finalizable: finalize !== undefined,
      critical: this.flag("critical", critical),
      conservative: this.flag("conservative", this.definition.conservative) || undefined,
      trace: this.callback("trace", trace),
      afterCopy: this.callback("afterCopy", afterCopy),
      finalize: typeof finalize === "function" ? undefined : this.callback("finalize", finalize),
      ...fields,
    };
    if (layout.critical && !layout.finalizable) this.fail("critical needs a finalize");
    if (layout.trace && layout.refs.length + layout.elementRefs.length > 0) {
      this.fail("it has both refs and trace; the trace callback reports every reference");
    }
    return layout;
  }
}
