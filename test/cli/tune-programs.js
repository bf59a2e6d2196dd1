// Programs to record, each of which leans on another part of the mutator.

function randomFrom(seed) {
  let state = seed;
  return (bound) => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) % bound;
}

/** Every object is reached through the root stack. */
export function trees(heap) {
  const m = heap.mutator;
  const Node = heap.defineType({ name: "Node", size: 8, refs: [0, 4] });
  function build(depth) {
    if (depth === 0) return m.alloc(Node);
    m.push(build(depth - 1));
    m.push(build(depth - 1));
    const node = m.alloc(Node);
    m.setRef(node, 4, m.pop());
    m.setRef(node, 0, m.pop());
    return node;
  }
  const kept = m.push(0);
  for (let i = 0; i < 12; i++) m.setRoot(kept, build(11));
}

/** Old objects are reached by loads, which the log does not show. */
export function table(heap) {
  const m = heap.mutator;
  const random = randomFrom(1);
  const Table = heap.defineArrayType({
    name: "Table",
    elementSize: 4,
    refs: [0],
    prefix: { size: 4, refs: [0] },
  });
  const Entry = heap.defineType({ name: "Entry", namespace: "Cache", size: 12, refs: [0, 4] });
  const Text = heap.defineStringType({ name: "Text" });
  const Grid = heap.defineArrayType({ name: "Grid", elementSize: 3, rank: 2 });
  const slots = m.push(m.allocArray(Table, 3001));
  const pick = () => m.getRef(m.getRoot(slots), 4 * random(3002));
  for (let i = 0; i < 12_000; i++) {
    const model = i % 7 === 0 ? pick() : 0;
    const entry = model === 0 ? m.alloc(Entry) : m.clone(model);
    m.setRef(m.getRoot(slots), 4 * random(3002), entry);
    const text = i % 500 === 0 ? m.allocGrid(Grid, [100, 70]) : m.allocString(Text, "x".repeat(random(60)));
    const other = pick();
    if (other !== 0) m.setRef(other, 4 * random(2), i % 9 === 0 ? 0xfffffff1 : text);
    if (i % 1000 === 0) m.copyElements(m.getRoot(slots), 0, m.getRoot(slots), 10, 200);
    if (i % 2500 === 0) heap.collect({ generation: random(2), when: i % 5000 === 0 ? "always" : "never" });
  }
}

/** Pins, ranges, handles, ephemerons and finalizers that resurrect. */
export function roots(heap) {
  const m = heap.mutator;
  const random = randomFrom(2);
  const Box = heap.defineType({ name: "Box", size: 100, refs: [0] });
  const Weak = heap.defineArrayType({ name: "Weak", elementSize: 8, ephemerons: true });
  const ranges = ["precise", "conservative", "barriered"].map((kind) =>
    heap.addRootRange({ kind, slots: 50 }),
  );
  const finalize = (ref) => random(4) === 0 && m.setRangeRoot(ranges[0], random(50), ref);
  const File = heap.defineType({ name: "File", size: 200, refs: [0], finalize });
  const weak = m.push(m.allocArray(Weak, 64));
  const frame = m.pushFrame(20);
  const handles = [];
  const steps = [
    () => m.setWord(frame, random(20), m.alloc(Box) + random(100)),
    () => m.setWord(frame, random(20), random(1000)),
    () => m.setRangeRoot(ranges[random(3)], random(50), m.alloc(Box)),
    () => handles.push(m.createHandle(m.allocPinned(Box), "pinned")),
    () => handles.push(m.createHandle(m.allocMature(Box), "weak")),
    () => handles.push(m.createHandle(m.alloc(File), ["normal", "weak-track"][random(2)])),
    () => m.suppressFinalize(m.alloc(File)),
    () => {
      const inner = m.pushFrame(3);
      m.setWord(inner, 2, m.alloc(Box));
      const value = m.alloc(Box);
      const at = 8 * random(64);
      m.setRef(m.getRoot(weak), at, m.getWord(inner, 2));
      m.setRef(m.getRoot(weak), at + 4, value);
      m.popFrame(inner);
    },
  ];
  for (let i = 0; i < 15_000; i++) {
    steps[random(steps.length)]();
    if (handles.length > 100) m.freeHandle(handles.splice(random(100), 1)[0]);
    if (i % 1500 === 0) heap.runFinalizers();
  }
  heap.removeRootRange(ranges[1]);
  heap.collect({ exhaustive: true });
}
