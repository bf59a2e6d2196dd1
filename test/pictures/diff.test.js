import { readFileSync, writeFileSync } from "node:fs";
import { createHeap } from "sgen-gc";
import { diffSnapshots, writeHeapSnapshot } from "sgen-gc/tools";
import { describe, expect, onTestFinished, test } from "vitest";
import { sgenGc } from "../support/cli.js";
import { prepend } from "./programs.js";
import { scratchPath } from "./support.js";

/** Snapshots the heap as `build` leaves it, and again after the function that it returns, and a collection. */
async function snapshots(build) {
  const heap = createHeap({ workers: 0 });
  onTestFinished(() => heap.close());
  const paths = [scratchPath("a"), scratchPath("b")];
  const change = build(heap);
  await writeHeapSnapshot(heap, paths[0]);
  change();
  heap.collect();
  await writeHeapSnapshot(heap, paths[1]);
  return paths;
}

/** `grow` gets the means to add to a root object that has two slots. */
function rawSnapshots(grow) {
  return snapshots((heap) => {
    const m = heap.mutator;
    const Cell = heap.defineType({ name: "Cell", size: 8, refs: [0] });
    const Vector = heap.defineArrayType({ name: "Vector", elementSize: 4, refs: [0] });
    const root = m.run(() =>
      m.createHandle(m.alloc(heap.defineType({ name: "App", size: 8, refs: [0, 4] }))),
    );
    m.nameHandle("app", root);
    const step = (count) => m.run(() => grow({ m, Cell, Vector, root, count }));
    step(10);
    return () => step(1010);
  });
}

describe("without names", () => {
  test("a list that has grown is found by its slot", async () => {
    const paths = await rawSnapshots(({ m, Cell, root, count }) => {
      const list = m.push(0);
      prepend(m, Cell, list, count);
      m.setRef(m.deref(root), 4, m.getRoot(list));
    });
    expect(await diffSnapshots(...paths)).toMatchObject({
      paths: [{ root: "(Handles, normal)", path: expect.stringMatching(/^App\+4/), bytes: 16_000 }],
      types: [{ name: "Cell", objects: 1000, bytes: 16_000 }],
    });
  });

  test("so is an array, with its members counted", async () => {
    const paths = await rawSnapshots(({ m, Cell, Vector, root, count }) => {
      const vector = m.push(m.allocArray(Vector, 2000));
      for (let i = 0; i < count; i++) {
        const cell = m.alloc(Cell);
        m.setRef(m.getRoot(vector), 4 * i, cell);
      }
      m.setRef(m.deref(root), 0, m.getRoot(vector));
    });
    expect((await diffSnapshots(...paths)).paths).toEqual([
      {
        root: "(Handles, normal)",
        path: "App+0",
        bytes: 16_000,
        members: { before: 10, after: 1010 },
        example: "App+0[1009]",
      },
    ]);
    expect((await sgenGc(["diff", ...paths])).stdout).toMatch(/\+15\.6 KiB +10 -> 1,010 +App\+0 /);
    expect((await diffSnapshots(paths[1], paths[0])).paths).toEqual([]);
  });

  test("and handles that are never freed", async () => {
    const paths = await rawSnapshots(({ m, Cell, count }) => {
      for (let i = 0; i < count; i++) m.createHandle(m.alloc(Cell));
    });
    expect((await diffSnapshots(...paths)).paths).toMatchObject([
      { root: "(Handles, normal)", path: "Cell", members: { before: 10, after: 1020 } },
    ]);
  });
});

test("a snapshot that was saved again reads the same, and a broken one is named", async () => {
  const [path, other] = await rawSnapshots(({ m, Cell }) => m.createHandle(m.alloc(Cell)));
  const text = readFileSync(path, "utf8");
  const expected = await diffSnapshots(path, other);
  for (const saved of [`\ufeff${text.replaceAll("\n", "\r\n")}`, JSON.stringify(JSON.parse(text), null, 2)]) {
    writeFileSync(path, saved);
    expect(await diffSnapshots(path, other)).toEqual(expected);
  }
  for (const broken of ["", "{}", text.slice(0, -9), text.replace('"edges":[', '"edges":[1,')]) {
    writeFileSync(path, broken);
    await expect(diffSnapshots(path, other)).rejects.toThrow(`${path} is not a whole heap snapshot`);
  }
});
