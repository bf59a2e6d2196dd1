// A seeded program that uses every kind of object and root. It is also what the version 1 fixture recorded.

export const client = {
  trace: {
    // The first field says whether the second is a reference.
    tagged(ref, visitor, memory) {
      if (memory.i32[ref >>> 2] === 1) visitor.slot(4);
    },
  },
};

const SLOTS = 64;

export function defineTypes(heap) {
  return {
    Pair: heap.defineType({ name: "Pair", namespace: "Demo", size: 12, refs: [0, 4] }),
    Vector: heap.defineArrayType({ name: "Vector", elementSize: 4, refs: [0] }),
    Table: heap.defineArrayType({ name: "Table", elementSize: 8, ephemerons: true }),
    File: heap.defineType({ name: "File", size: 8, refs: [0], finalize: () => undefined }),
    Tagged: heap.defineType({ name: "Tagged", size: 8, trace: "tagged" }),
  };
}

/** Returns a handle to the vector that it kept things in. Threads that are given one share it. */
export function runProgram(heap, { steps, seed = 1, shared }) {
  const { Pair, Vector, Table, File, Tagged } = defineTypes(heap);
  const m = heap.mutator;
  const random = (limit) => ((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) % 65521) % limit;
  const vector = shared ?? m.run(() => m.createHandle(m.allocArray(Vector, SLOTS)));
  const range = heap.addRootRange({ kind: "barriered", slots: 8 });
  const pick = () => m.getRef(m.deref(vector), 4 * random(SLOTS));
  const keep = (ref) => m.setRef(m.deref(vector), 4 * random(SLOTS), ref);
  const link = (ref, offset = 0) => (m.setRef(ref, offset, pick()), ref);
  const handles = [];

  m.run(() => {
    const frame = m.pushFrame(2);
    const table = m.push(m.allocArray(Table, 8));
    const actions = [
      () => keep(link(m.alloc(Pair))),
      () => keep(link(link(m.alloc(Pair)), 4)),
      () => keep(link(m.allocMature(Pair))),
      () => keep(link(m.allocPinned(Pair))),
      () => keep(link(m.alloc(File))),
      () => keep(link(m.allocArray(Vector, random(20) === 0 ? 3000 : 1 + random(200)))),
      () => keep(0),
      () => keep(0),
      () => m.setRangeRoot(range, random(8), pick()),
      () => m.setWord(frame, random(2), pick() + 2),
      () => {
        const tagged = m.alloc(Tagged);
        m.setI32(tagged, 0, 1);
        keep(link(tagged, 4));
      },
      () => {
        const entry = 8 * random(8);
        const value = link(m.alloc(Pair));
        const key = pick();
        if (key === 0) return;
        m.setRef(m.getRoot(table), entry, key);
        m.setRef(m.getRoot(table), entry + 4, value);
      },
      () => {
        handles.push(m.createHandle(pick(), ["normal", "pinned", "weak", "weak-track"][random(4)]));
        if (handles.length > 6) m.freeHandle(handles.shift());
      },
    ];
    for (let step = 1; step <= steps; step++) {
      actions[random(actions.length)]();
      if (step % 300 === 0)
        heap.collect({ generation: step % 1200 === 0 ? 1 : 0, concurrent: step % 2400 === 0 });
      if (step % 500 === 0) heap.runFinalizers();
    }
    for (const handle of handles) m.freeHandle(handle);
  });
  heap.removeRootRange(range);
  return vector;
}

/** How many objects the heap itself holds once all garbage is gone. */
export function countSurvivors(heap) {
  heap.collect({ exhaustive: true });
  let objects = 0;
  heap.walk({ object: () => void objects++ });
  return objects;
}
