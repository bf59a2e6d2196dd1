import { viewOf } from "../bytes.js";
import { badLog } from "../errors.js";
import { MonoDecoder, type MonoEntry } from "./decoder.js";
import {
  CHECK_WORD,
  HEADER_CHECK,
  HEADER_POINTER_SIZE,
  HEADER_SIZE,
  HEADER_VERSION,
  MonoEntries,
  type MonoFormat,
} from "./entries.js";

/** How much of a file `guessMonoFormat` looks at. */
export const MONO_SAMPLE_SIZE = 4096;

const FORMATS: readonly MonoFormat[] = [true, false].flatMap((littleEndian) =>
  ([2, 1] as const).flatMap((version) =>
    ([8, 4] as const).map((pointerSize) => ({ version, pointerSize, littleEndian })),
  ),
);

/** What the header at the start of `bytes` states, if there is one. Throws if it cannot be used. */
export function readMonoHeader(bytes: Uint8Array): MonoFormat | undefined {
  if (bytes.length < HEADER_VERSION || bytes[0] !== MonoEntries.header.type) return undefined;
  const view = viewOf(bytes);
  const littleEndian = [true, false].find((order) => view.getBigUint64(HEADER_CHECK, order) === CHECK_WORD);
  if (littleEndian === undefined) return undefined;
  if (bytes.length < HEADER_SIZE) throw badLog("The Mono log ends inside its header");

  const version = view.getInt32(HEADER_VERSION, littleEndian);
  const pointerSize = view.getInt32(HEADER_POINTER_SIZE, littleEndian);
  if (version !== 1 && version !== 2) {
    throw badLog(`Mono protocol version ${version} is not supported, only 1 and 2`);
  }
  if (pointerSize !== 4 && pointerSize !== 8) {
    throw badLog(`The Mono log's header gives a pointer size of ${pointerSize}, not 4 or 8`);
  }
  return { version, pointerSize, littleEndian };
}

/** Mono gives a header to its first rotated file only. Finds the format in which a later one makes sense, if any. */
export function guessMonoFormat(bytes: Uint8Array): MonoFormat | undefined {
  const sample = bytes.subarray(0, MONO_SAMPLE_SIZE);
  let best: MonoFormat | undefined;
  // Zeros decode too, but as one type of entry only.
  let bestVariety = 2;
  for (const format of FORMATS) {
    const entries: MonoEntry[] = [];
    const decoder = new MonoDecoder(format, (entry) => entries.push(entry));
    decoder.push(sample);
    if (decoder.badType !== undefined || !entries.every(isPlausible)) continue;
    const variety = new Set(entries.map((entry) => entry.spec)).size;
    if (variety > bestVariety && entries.some(isCheckable)) [best, bestVariety] = [format, variety];
  }
  return best;
}

function isCheckable({ spec }: MonoEntry): boolean {
  return spec.fields.some(([name]) => name === "generation");
}

function isPlausible({ spec, values }: MonoEntry): boolean {
  return spec.fields.every(([name, kind], i) => {
    if (name === "generation") return values[i] >= -1n && values[i] <= 1n;
    if (name === "timestamp") return values[i] >= 0n && values[i] <= Number.MAX_SAFE_INTEGER;
    return kind !== "bool" || values[i] === 0n || values[i] === 1n;
  });
}
