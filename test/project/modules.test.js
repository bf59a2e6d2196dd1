import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, test } from "vitest";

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
  // Each touches 4 MiB, so keeping them would take 1.6 GiB.
  const program = `
    import { createHeap } from "sgen-gc";
    for (let i = 0; i < 400; i++) {
      const heap = createHeap();
      const Bytes = heap.defineArrayType({ name: "Bytes", elementSize: 1 });
      heap.mutator.run(() => {
        for (let j = 0; j < 1000; j++) heap.mutator.allocArray(Bytes, 4096);
      });
      heap.close();
    }
    console.log(process.memoryUsage().rss / 2 ** 20);`;
  const megabytes = Number(
    execFileSync(process.execPath, ["--input-type=module", "-e", program], { encoding: "utf8" }),
  );
  expect(megabytes).toBeLessThan(500);
});
