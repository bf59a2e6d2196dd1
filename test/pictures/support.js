import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";

const FIXTURES = fileURLToPath(new URL("../fixtures/mono/", import.meta.url));

export const HOSTILE_NAME = `</script><!--<img src=x onerror="alert('$&')">\\\u001b[2J\u202e`;

/** What Mono's own reader finds in each sample. */
export const MONO_LOGS = readdirSync(FIXTURES)
  .filter((file) => file.endsWith(".expected.json"))
  .map((file) => ({ name: file.split(".")[0], ...JSON.parse(readFileSync(join(FIXTURES, file), "utf8")) }));

export function monoLog(name) {
  return join(FIXTURES, `${name}.binprot`);
}

/** A path in a folder of its own, which goes when the test ends. */
export function scratchPath(name) {
  const folder = mkdtempSync(join(tmpdir(), "sgen-gc-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, name);
}

/** Checks what the Trace Event Format demands: slices nest on their track, tracks have names, and each `b` has its `e`. */
export function traceOf(text) {
  const events = JSON.parse(text).traceEvents;
  const find = (ph, name) =>
    events.filter((event) => event.ph === ph && (name === undefined || event.name === name));
  const threads = new Map(find("M", "thread_name").map(({ tid, args }) => [tid, args.name]));
  const ends = new Map([...threads.keys()].map((tid) => [tid, []]));
  for (const slice of find("X").sort((a, b) => a.ts - b.ts || b.dur - a.dur)) {
    // Viewers add these in floating point, or in whole nanoseconds.
    const [start, end, open] = [slice.ts, slice.ts + slice.dur, ends.get(slice.tid)];
    expect([start, end].every((time) => Number.isInteger(1000 * time))).toBe(true);
    while (open.at(-1) <= start) open.pop();
    expect(end >= start && end <= (open.at(-1) ?? Infinity), JSON.stringify(slice)).toBe(true);
    open.push(end);
  }
  const key = ({ cat, id, name }) => [cat, id, name];
  expect(find("e").map(key)).toEqual(find("b").map(key));
  return { find, threads };
}
