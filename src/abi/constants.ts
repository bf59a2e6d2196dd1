// The schema as a flat list of numbers, from which the build writes the constants of the kernels, AssemblyScript and C.

import * as compiled from "./compiled.js";
import * as geometry from "./geometry.js";
import * as heapRecords from "./heap-records.js";
import * as object from "./object.js";
import type { RecordLayout } from "./record.js";
import * as sizeClasses from "./size-classes.js";
import * as spaceRecords from "./space-records.js";

function upperSnakeCase(name: string): string {
  return name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toUpperCase();
}

/** A record gives its fields' byte offsets and its size, and an enumeration its members. */
function membersOf(value: object): [string, number][] {
  if (!("FIELDS" in value)) return Object.entries(value);
  const { FIELDS, BYTES } = value as RecordLayout;
  const offsets = Object.entries(FIELDS).map(([name, field]): [string, number] => [name, field.byteOffset]);
  return [...offsets, ["BYTES", BYTES]];
}

/** Names are as in `THREAD_ALLOC_TOP` and `MODE_MARK`. */
export const CONSTANTS: Readonly<Record<string, number>> = Object.fromEntries(
  Object.entries({
    ...geometry,
    ...object,
    ...sizeClasses,
    ...heapRecords,
    ...spaceRecords,
    ...compiled,
  }).flatMap(([name, value]): [string, number][] => {
    if (typeof value === "number") return [[name, value]];
    if (Object.getPrototypeOf(value) !== Object.prototype) return [];
    return membersOf(value).map(([member, number]) => [upperSnakeCase(`${name}_${member}`), number]);
  }),
);

export { CELL_SIZES } from "./size-classes.js";
