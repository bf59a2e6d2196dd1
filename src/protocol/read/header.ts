// Parses and checks the JSON in a log. A correct checksum does not prove that the JSON has the expected shape.

import { decodeText, viewOf } from "../bytes.js";
import { crc32 } from "../checksum.js";
import { badLog } from "../errors.js";
import type { LoggedType } from "../events.js";
import {
  ENCODINGS,
  FILE_CHECKSUM,
  FILE_LENGTH,
  FILE_MAJOR,
  FILE_MINOR,
  MAGIC,
  MAJOR_VERSION,
  MAX_HEADER_LENGTH,
  PREAMBLE_SIZE,
  type StoredHeader,
} from "../format.js";

export const MAX_FIELDS = 256;

/** Whether these bytes begin as a log does, for as many as there are. */
export function startsLikeLog(bytes: Uint8Array): boolean {
  return bytes.length > 0 && MAGIC.every((byte, i) => i >= bytes.length || bytes[i] === byte);
}

interface ParsedHeader extends StoredHeader {
  readonly version: { major: number; minor: number };
  /** The header's size in bytes, including the preamble. */
  readonly size: number;
}

/** The header at the start of `bytes`, or undefined if it needs more of them. */
export function parseHeader(bytes: Uint8Array): ParsedHeader | undefined {
  if (!startsLikeLog(bytes)) throw badLog("This is not an sgen-gc log");
  if (bytes.length < PREAMBLE_SIZE) return undefined;
  const view = viewOf(bytes);
  const version = { major: view.getUint16(FILE_MAJOR, true), minor: view.getUint16(FILE_MINOR, true) };
  if (version.major !== MAJOR_VERSION) {
    throw badLog(
      `The log has format version ${version.major}, and this release reads version ${MAJOR_VERSION}`,
    );
  }
  const length = view.getUint32(FILE_LENGTH, true);
  if (length > MAX_HEADER_LENGTH) throw badLog(`The log's header claims an absurd length of ${length} bytes`);
  const size = PREAMBLE_SIZE + length;
  if (bytes.length < size) return undefined;
  if (
    crc32(bytes, PREAMBLE_SIZE, size, crc32(bytes, 0, FILE_CHECKSUM)) !== view.getUint32(FILE_CHECKSUM, true)
  ) {
    throw badLog("The log's header is damaged: its checksum is wrong");
  }
  const header = parse<StoredHeader>(decodeText(bytes.subarray(PREAMBLE_SIZE, size)), isHeader);
  if (!header) throw badLog("The log's header is malformed");
  return { ...header, version, size };
}

export function parseType(json: string): LoggedType | undefined {
  return parse(json, isType);
}

type Check = (value: unknown) => boolean;

function parse<T>(json: string, check: Check): T | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return check(value) ? (value as T) : undefined;
  } catch {
    return undefined;
  }
}

const isText: Check = (value) => typeof value === "string";
const isFlag: Check = (value) => typeof value === "boolean";
const upTo =
  (max: number): Check =>
  (value) =>
    typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= max;
const isSize = upTo(2 ** 32);
const listOf =
  (check: Check, maxLength = Infinity): Check =>
  (value) =>
    Array.isArray(value) && value.length <= maxLength && value.every(check);
const shaped =
  (checks: Record<string, Check>): Check =>
  (value) =>
    typeof value === "object" &&
    value !== null &&
    Object.entries(checks).every(([key, check]) => check((value as Record<string, unknown>)[key]));

const isField = shaped({
  0: isText,
  1: (value) => ENCODINGS.some((encoding) => encoding === value),
  2: (value) => isText(value) || listOf(isText)(value),
});
const isTableEntry = shaped({ name: isText, timed: isFlag, fields: listOf(isField, MAX_FIELDS) });
const isHeader = shaped({
  id: isText,
  file: isSize,
  level: (value) => value === "light" || value === "full",
  heap: shaped({
    params: isText,
    nurseryStart: isSize,
    nurseryEnd: isSize,
    heapEnd: isSize,
    cardSize: (value) => isSize(value) && (value as number) >= 16,
    sticky: isFlag,
    startTime: Number.isFinite,
    logStart: (value) => value === undefined || Number.isFinite(value),
  }),
  events: listOf(isTableEntry),
});
const isType = shaped({
  name: isText,
  namespace: isText,
  size: isSize,
  refs: listOf(isSize),
  elementSize: isSize,
  elementRefs: listOf(isSize),
  overhead: isSize,
  fields: (value) => value === undefined || listOf(shaped({ name: isText, offset: isSize }))(value),
  fieldNames: (value) => value === undefined || listOf(isText)(Object.values(value ?? [0])),
  ...Object.fromEntries(
    ["values", "elementValues", "weak", "elementWeak"].map((key) => [
      key,
      (value: unknown) => value === undefined || listOf(isSize)(value),
    ]),
  ),
});
