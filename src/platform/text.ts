/** A call takes only so many arguments. */
const CHUNK = 4096;
/** Below this a loop beats the cost of a subarray. */
const SHORT = 8;

/** Turns Latin-1 or UTF-16 code units into text. Unlike `TextDecoder`, it reads shared memory and keeps lone surrogates. */
export function decodeUnits(units: Uint8Array | Uint16Array, start: number, length: number): string {
  let text = "";
  if (length <= SHORT) {
    for (let i = start; i < start + length; i++) text += String.fromCharCode(units[i]);
    return text;
  }
  for (let done = 0; done < length; done += CHUNK) {
    const chunk = units.subarray(start + done, start + Math.min(length, done + CHUNK));
    text += Reflect.apply(String.fromCharCode, undefined, chunk) as string;
  }
  return text;
}

/** Stores as much of `text` as fits into a field of UTF-16 code units, with zeros after it. */
export function writeText(field: Uint16Array, text: string): void {
  for (let i = 0; i < field.length; i++) field[i] = text.charCodeAt(i) || 0;
}

export function readText(field: Uint16Array): string {
  const end = field.indexOf(0);
  return decodeUnits(field, 0, end < 0 ? field.length : end);
}
