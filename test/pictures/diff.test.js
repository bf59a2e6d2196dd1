import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { createHeap } from "sgen-gc";
import { BlockingQueue, ConcurrentMap, LruCache, openStore, struct } from "sgen-gc/objects";
import { diffSnapshots, writeHeapSnapshot } from "sgen-gc/tools";
import { describe, expect, onTestFinished, test } from "vitest";
import { upTo } from "../log/support.js";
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
      paths: [{ root: "app", path: expect.stringMatching(/^App\+4/), bytes: 16_000 }],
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
        root: "app",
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

describe("of shared objects", () => {
  const Link = struct("Link", { weight: "f64", next: "ref" });
  const entry = (i) => ({ id: i, note: `note ${i}`.padEnd(100, ".") });

  /** `add` is called ten times before the first snapshot, and a thousand times in all. */
  function storeSnapshots(leak, add) {
    return snapshots((heap) => {
      const store = openStore(heap);
      store.set("app", { steady: upTo(100).map(entry), leak });
      const fill = (from, to) =>
        store.use("app", (app) => upTo(to - from).forEach((i) => add(app.leak, from + i)));
      fill(0, 10);
      return () => fill(10, 1000);
    });
  }

  const set = (map, i) => map.set(`key ${i}`, entry(i));
  test.each([
    ["an array", [], (list, i) => list.push(entry(i)), /^\[999\]\.note$/],
    [
      "an array that is shifted",
      [0, 0],
      (list, i) => (i < 2 && list.shift(), list.push(entry(i))),
      /^\[999\]\.note$/,
    ],
    ["a queue", new BlockingQueue(), (queue, i) => queue.put(entry(i)), /^\[999\]\.note$/],
    ["a map", new Map(), set, /^\["key 999"\]\.note$/],
    ["a map by number", new Map(), (map, i) => map.set(2 * i, entry(i)), /^\[1998\]\.note$/],
    ["a concurrent map", new ConcurrentMap(), set, /^\["key \d+"\]\.note$/],
    ["a cache", new LruCache({ maxEntries: 5000 }), set, /^\["key 999"\]\.note$/],
    ["a dictionary", {}, (object, i) => (object[`k${i}`] = entry(i)), /^\.k999\.note$/],
    ["a set of strings", new Set(), (all, i) => all.add(entry(i).note), /^\[999\]$/],
    ["a set of objects", new Set(), (all, i) => all.add(entry(i)), /^\[999\]\.note$/],
  ])("%s that grows is named", async (_, leak, add, example) => {
    const { paths } = await diffSnapshots(...(await storeSnapshots(leak, add)));
    expect(paths).toMatchObject([{ path: "app.leak", members: { before: 10, after: 1000 } }]);
    expect(paths[0].example.replace("app.leak", "")).toMatch(example);
  });

  test("so is a chain of structs, and the lists inside a map that does not grow", async () => {
    const chain = await storeSnapshots({ head: null }, (leak) => (leak.head = new Link({ next: leak.head })));
    expect((await diffSnapshots(...chain)).paths).toMatchObject([{ path: "app.leak.head.next" }]);
    const users = new Map(upTo(100).map((i) => [`user ${i}`, { history: [] }]));
    const lists = await storeSnapshots(users, (map, i) => map.get(`user ${i % 100}`).history.push(entry(i)));
    expect((await diffSnapshots(...lists)).paths).toMatchObject([
      { path: "app.leak[*].history", members: { before: 10, after: 1000 } },
    ]);
  });

  test("a snapshot has the contents of strings, up to a limit", async () => {
    const texts = ["café", "\u{1f375} tea", "x".repeat(5000)];
    const [path] = await storeSnapshots(texts, () => {});
    const { strings } = JSON.parse(readFileSync(path, "utf8"));
    expect(strings).toEqual(expect.arrayContaining(texts.map((text) => text.slice(0, 1024))));
  });
});

test("a snapshot that was saved again reads the same, and a broken one is named", async () => {
  const [path, other] = await rawSnapshots(({ m, Cell }) => m.createHandle(m.alloc(Cell)));
  const text = readFileSync(path, "utf8");
  const expected = await diffSnapshots(path, other);
  for (const saved of [
    `\ufeff${text.replaceAll("\n", "\r\n")}`,
    JSON.stringify(JSON.parse(text), null, 2),
    gzipSync(text),
  ]) {
    writeFileSync(path, saved);
    expect(await diffSnapshots(path, other)).toEqual(expected);
  }
  for (const broken of ["", "{}", text.slice(0, -9), text.replace('"edges":[', '"edges":[1,')]) {
    writeFileSync(path, broken);
    await expect(diffSnapshots(path, other)).rejects.toThrow(`${path} is not a whole heap snapshot`);
  }
});
