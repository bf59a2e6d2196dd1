import { createReadStream, existsSync, readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { parse } from "heap-snapshot-toolkit";
import { createHeap } from "sgen-gc";
import { exportLog, writeHeapSnapshot } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { sgenGc } from "../support/cli.js";
import { leak, record } from "./programs.js";
import { HOSTILE_NAME, monoLog, scratchPath } from "./support.js";

/** A snapshot's nodes, as DevTools works them out. */
async function nodesOf(path) {
  JSON.parse(readFileSync(path, "utf8"));
  const snapshot = await parse(createReadStream(path, "utf8"));
  const nodes = [];
  for (let i = 0; i < snapshot.nodeCount; i++) {
    const node = snapshot.createNode(i * snapshot.nodeFieldCount);
    const edges = [];
    for (const at = node.edges(); at.hasNext(); at.next()) {
      edges.push({ type: at.edge.type(), name: at.edge.name(), to: at.edge.node().id() });
    }
    nodes.push({
      id: node.id(),
      name: node.name(),
      size: node.selfSize(),
      retained: node.retainedSize(),
      edges,
    });
  }
  return {
    objects: nodes.filter(({ size }) => size > 0),
    at: (id) => nodes.find((node) => node.id === id),
    named: (name) => nodes.find((node) => node.name === name),
  };
}

/** Both take the heap as `build` leaves it, and return what that returned beside the nodes. */
async function snapshotOf(source, build, options) {
  const [log, output] = [scratchPath("heap.log"), scratchPath("heap.heapsnapshot")];
  const heap = createHeap({ maxHeapSize: "32m", workers: 0, log, ...options });
  const Pair = heap.defineType({ name: "Pair", size: 8, refs: [0, 4] });
  const refs = heap.mutator.run(() => build({ heap, m: heap.mutator, Pair }));
  if (source === "live heap") await writeHeapSnapshot(heap, output);
  heap.close();
  if (source === "log") await exportLog(log, { format: "heapsnapshot", output });
  return { ...refs, ...(await nodesOf(output)) };
}

const PAIR = 16;

describe.each(["live heap", "log"])("a snapshot of a %s", (source) => {
  test("charges an object with what only it keeps, and leaves garbage out", async () => {
    const { top, left, right, shared, at, objects } = await snapshotOf(source, ({ m, Pair }) => {
      const [top, left, right, shared, own, garbage] = Array.from({ length: 6 }, () => m.alloc(Pair));
      m.createHandle(top);
      m.setRef(top, 0, left);
      m.setRef(top, 4, right);
      for (const from of [left, right, garbage]) m.setRef(from, 0, shared);
      m.setRef(left, 4, own);
      m.setRef(own, 0, top);
      m.setRef(right, 4, 5);
      return { top, left, right, shared };
    });
    expect([top, left, right, shared].map((id) => at(id).retained / PAIR)).toEqual([5, 2, 1, 1]);
    expect(objects).toHaveLength(5);
    expect(at(right).edges).toEqual([{ type: "property", name: "+0", to: shared }]);
  });

  test("agrees on random graphs with what removing each object frees", async () => {
    const edge = fc.integer({ min: -4, max: 11 });
    const graphs = fc.array(fc.tuple(edge, edge), { minLength: 12, maxLength: 12 });
    const property = fc.asyncProperty(graphs, async (graph) => {
      const { refs, at, objects } = await snapshotOf(source, ({ heap, m, Pair }) => {
        const slots = graph.map(() => m.push(m.alloc(Pair)));
        graph.forEach((targets, i) =>
          targets.forEach((to, k) => to >= 0 && m.setRef(m.getRoot(slots[i]), 4 * k, m.getRoot(slots[to]))),
        );
        heap.collect({ generation: 0 });
        for (const slot of slots.slice(0, 2)) m.createHandle(m.getRoot(slot));
        return { refs: slots.map(m.getRoot) };
      });
      const reached = (without) => {
        const seen = new Set([0, 1].filter((i) => i !== without));
        for (const i of seen) for (const to of graph[i]) if (to >= 0 && to !== without) seen.add(to);
        return seen;
      };
      expect(objects).toHaveLength(reached().size);
      for (const i of reached()) expect(at(refs[i]).retained).toBe(PAIR * (reached().size - reached(i).size));
    });
    await fc.assert(property, { numRuns: 10, seed: 5 });
  });

  test("charges an ephemeron's value to its key, and only while key and table live", async () => {
    const { table, key, underImmediate, at, objects } = await snapshotOf(source, ({ heap, m, Pair }) => {
      const Table = heap.defineArrayType({ name: "Table", elementSize: 8, ephemerons: true });
      const [table, deadTable] = [m.allocArray(Table, 4), m.allocArray(Table, 1)];
      const [key, value, chained, deadKey, lost, underImmediate] = Array.from({ length: 6 }, () =>
        m.alloc(Pair),
      );
      [value, chained, key, value, deadKey, lost, 3, underImmediate].forEach((ref, i) =>
        m.setRef(table, 4 * i, ref),
      );
      [key, lost].forEach((ref, i) => m.setRef(deadTable, 4 * i, ref));
      m.setRef(lost, 0, deadKey);
      for (const root of [table, key]) m.createHandle(root);
      return { table, key, underImmediate };
    });
    expect(objects).toHaveLength(5);
    expect(at(key).retained).toBe(3 * PAIR);
    expect(at(table).retained).toBe(at(table).size + at(underImmediate).size);
  });

  test("groups roots by kind, and a weak handle keeps nothing", async () => {
    const { named, objects } = await snapshotOf(source, ({ heap, m, Pair }) => {
      m.alloc(heap.defineType({ name: "File", size: 8, finalize() {} }));
      heap.collect();
      const held = m.alloc(Pair);
      m.createHandle(held, "pinned");
      m.createHandle(held, "weak");
      m.createHandle(m.alloc(Pair), "weak-track");
      m.setRangeRoot(heap.addRootRange({ kind: "precise", slots: 1 }), 0, m.alloc(Pair));
    });
    const groups = ["(Handles, pinned)", "(Handles, weak)", "(Root ranges)", "(Finalizer queue)"];
    expect(groups.map((name) => named(name).retained)).toEqual([PAIR, 0, PAIR, named("File").size]);
    expect(named("(Handles, weak)").edges).toMatchObject([{ type: "weak" }]);
    expect(objects).toHaveLength(3);
  });

  test("names types and slots, also above 2 GiB", async () => {
    const build = ({ heap, m, Pair }) => {
      const prefix = { size: 8, refs: [4] };
      const list = m.allocArray(
        heap.defineArrayType({ name: HOSTILE_NAME, namespace: "N", elementSize: 4, refs: [0], prefix }),
        3,
      );
      const rows = m.allocArray(heap.defineArrayType({ name: "Rows", elementSize: 12, refs: [0, 8] }), 2);
      m.createHandle(list);
      m.setRef(list, 4, rows);
      m.setRef(list, 16, rows);
      m.setRef(rows, 20, m.alloc(Pair));
      return { list, rows };
    };
    const { list, rows, at } = await snapshotOf(source, build, { reserve: "2g" });
    expect(list).toBeGreaterThan(2 ** 31);
    expect(at(list).name).toBe(`N.${HOSTILE_NAME}`);
    expect(at(list).edges.map(({ type, name }) => `${type} ${name}`)).toEqual(["property +4", "element 2"]);
    expect(at(rows).edges).toMatchObject([{ name: "[1]+8" }]);
  });

  test("follows what a client's callback traces", async () => {
    const client = { trace: { boxed: (ref, visitor, memory) => visitor.value(memory.u32[ref / 4]) } };
    const build = ({ heap, m, Pair }) => {
      const box = m.alloc(heap.defineType({ name: "Box", size: 8, trace: "boxed" }));
      m.createHandle(box);
      m.setU32(box, 0, m.alloc(Pair));
      m.rememberObject(box);
      heap.collect();
      return { box };
    };
    const { box, at } = await snapshotOf(source, build, { client, minor: "sticky" });
    expect(at(box)).toMatchObject({ retained: at(box).size + PAIR, edges: [{ name: "(traced)" }] });
  });

  test("with no objects still opens", async () => {
    expect((await snapshotOf(source, () => {})).objects).toEqual([]);
  });
});

test("writeHeapSnapshot replaces an earlier file", async () => {
  const [heap, output] = [createHeap({ maxHeapSize: "16m" }), scratchPath("again.heapsnapshot")];
  writeFileSync(output, "earlier");
  await writeHeapSnapshot(heap, output);
  heap.close();
  expect(JSON.parse(readFileSync(output, "utf8")).strings).toContain("(GC roots)");
});

test("writeHeapSnapshot says what is wrong with its arguments", async () => {
  const heap = createHeap({ maxHeapSize: "16m" });
  await expect(writeHeapSnapshot("heap.log", "x")).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
  await expect(writeHeapSnapshot(heap, scratchPath("no/such"))).rejects.toThrow(/Cannot write/);
  heap.close();
  await expect(writeHeapSnapshot(heap, scratchPath("late"))).rejects.toMatchObject({ code: "HEAP_CLOSED" });
});

describe("export --format heapsnapshot", () => {
  test("takes the heap after any collection", async () => {
    const [log, output] = [scratchPath("leak.log"), scratchPath("leak.heapsnapshot")];
    const { collections } = record(log, (program) => leak(program, 1500));
    expect(collections).toEqual({ minor: 0, major: 6 });
    expect(
      (await sgenGc(["export", log, "--format", "heapsnapshot", "--collection", "2", "-o", output])).status,
    ).toBe(0);
    const { objects, named } = await nodesOf(output);
    expect(objects).toHaveLength(3000);
    expect(named("(Root stack, thread 1)").retained).toBe(3000 * 64);

    const late = exportLog(log, { format: "heapsnapshot", collection: 7, output: scratchPath("late") });
    await expect(late).rejects.toThrow("There is no collection 7: the log ends after 6");
    const trace = exportLog(log, { format: "perfetto", collection: 1, output: scratchPath("trace") });
    await expect(trace).rejects.toThrow(/Only a heapsnapshot/);
  });

  test("refuses a log with no objects in it, and writes nothing", async () => {
    const [path, output] = [scratchPath("light.log"), scratchPath("none.heapsnapshot")];
    record({ path, level: "light" }, leak);
    for (const log of [path, monoLog("compiler")]) {
      await expect(exportLog(log, { format: "heapsnapshot", output })).rejects.toThrow(
        /no per-object events/,
      );
    }
    expect(existsSync(output)).toBe(false);
  });
});
