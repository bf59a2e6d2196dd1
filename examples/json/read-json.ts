import { readFileSync } from "node:fs";

function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

/** Whether more text could still make `text` valid. */
function couldContinue(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch (error) {
    const { message } = error as SyntaxError;
    return (
      message.startsWith("Unexpected end") ||
      / position (\d+)( \(.*\))?$/.exec(message)?.[1] === `${text.length}`
    );
  }
}

/** V8 gives no position for some errors, so this looks for the longest start of the text that has none. */
function describeError(text: string): string {
  let [good, bad] = [0, text.length + 1];
  while (bad - good > 1) {
    const middle = (good + bad) >>> 1;
    if (couldContinue(text.slice(0, middle))) good = middle;
    else bad = middle;
  }
  const lines = text.slice(0, good).split(/\r\n?|\n/);
  const found = good === text.length ? "end of file" : JSON.stringify([...text.slice(good, good + 2)][0]);
  return `unexpected ${found} at line ${lines.length}, column ${lines[lines.length - 1].length + 1} (position ${good})`;
}

export function readJson(path: string): unknown {
  const bytes = readFileSync(path);
  const text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`invalid JSON: ${describeError(text)}`);
  }
}
