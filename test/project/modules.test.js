import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { createHeap } from "sgen-gc";
import ts from "typescript";
import { expect, test } from "vitest";
import { CONSTANTS } from "../../dist/abi/constants.js";
import { SCHEMA_VERSION } from "../../dist/abi/heap-records.js";

const dist = fileURLToPath(new URL("../../dist", import.meta.url));

function importsOf(file) {
  const names = ts.preProcessFile(readFileSync(file, "utf8")).importedFiles.map(({ fileName }) => fileName);
  return names.map((name) => (name.startsWith(".") ? join(dirname(file), name) : name));
}

/** Everything that loading `file` loads. Throws on a cycle. */
function closure(file, seen = new Set(), path = []) {
  if (path.includes(file))
    throw new Error(`An import cycle: ${[...path.slice(path.indexOf(file)), file].join(" > ")}`);
  if (seen.has(file)) return seen;
  seen.add(file);
  for (const next of file.startsWith(dist) ? importsOf(file) : []) closure(next, seen, [...path, file]);
  return seen;
}

test("no module imports itself, however indirectly", () => {
  const seen = new Set();
  for (const name of readdirSync(dist, { recursive: true }))
    if (name.endsWith(".js")) closure(join(dist, name), seen);
  expect(seen.size).toBeGreaterThan(100);
});

test.each(["index.js", "objects/index.js", "assemblyscript/index.js"])(
  "%s loads no other package, and none of Node's",
  (entry) => {
    expect([...closure(join(dist, entry))].filter((name) => !name.startsWith(dist))).toEqual([]);
  },
);

test("closed heaps give their memory back, even in a loop that never yields", () => {
  // Each touches 4 MiB, but that takes four times as much where the kernel hands out huge pages. So it is measured.
  const program = `
    import { createHeap } from "sgen-gc";
    const { rss } = process.memoryUsage;
    function usedHeap() {
      const heap = createHeap();
      const Bytes = heap.defineArrayType({ name: "Bytes", elementSize: 1 });
      heap.mutator.run(() => {
        for (let j = 0; j < 1000; j++) heap.mutator.allocArray(Bytes, 4096);
      });
      return heap;
    }
    const start = rss();
    const open = Array.from({ length: 10 }, usedHeap);
    const warm = rss();
    open.push(...Array.from({ length: 10 }, usedHeap));
    const perHeap = (rss() - warm) / 10;
    while (open.length > 0) open.pop().close();
    for (let i = 0; i < 400; i++) usedHeap().close();
    console.log(JSON.stringify({ perHeap, growth: rss() - start }));`;
  const { perHeap, growth } = JSON.parse(
    execFileSync(process.execPath, ["--input-type=module", "-e", program], { encoding: "utf8" }),
  );
  expect(growth).toBeLessThan(100 * perHeap);
});

test("the schema's version changes whenever its layout does", () => {
  const heap = createHeap({ maxHeapSize: "64m", workers: 0 });
  const { map } = heap.share().sgenHeap;
  heap.close();
  const layout = JSON.stringify([CONSTANTS, Object.keys(map)]);
  expect([SCHEMA_VERSION, createHash("sha256").update(layout).digest("hex").slice(0, 12)]).toEqual([
    1,
    "4661e0cdf9aa",
  ]);
});
