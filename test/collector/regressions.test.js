import { expect, test } from "vitest";
import { failure, inHeap, MIB, open, times } from "./fixture.js";

test("a Ref that is pinned after concurrent compaction copied its object stays good", () => {
  inHeap({ workers: 0, compaction: "concurrent" }, ({ heap, m, Vector, pair, valueOf, minor, major }) => {
    const kept = 3000;
    const vector = m.allocPinned(Vector, kept);
    m.push(vector);
    heap.suspendCollection(() => {
      for (let i = 0; i < 10 * kept; i++) {
        const ref = pair(i / 10, m.allocMature);
        if (i % 10 === 0) m.setRef(vector, (4 * i) / 10, ref);
      }
    });
    major();
    heap.collect({ concurrent: true });
    while (heap.isCycleRunning() && heap.stats().compaction.phase !== "fix-up") minor();

    const refs = times(kept, (i) => m.getRef(vector, 4 * i));
    const handles = refs.map((ref) => m.createHandle(ref, "pinned"));
    const addresses = handles.map(m.deref);
    major();

    expect(heap.stats().compaction.objectsCopied).toBeGreaterThan(kept / 2);
    expect(refs.map(valueOf)).toEqual(times(kept, (i) => i));
    expect(handles.map(m.deref)).toEqual(addresses);
    expect(addresses.map((ref) => heap.memory.u32[ref / 4 + 2])).toEqual(times(kept, (i) => i));
  });
});

test("a running cycle can be finished while collection is suspended", () => {
  const { heap } = open({ workers: 0 });
  heap.collect({ concurrent: true });
  const { outcome } = heap.suspendCollection(() => heap.collect({ runningCycle: "finish", timeout: 60_000 }));
  expect(outcome).toBe("completed");
  expect(heap.stats().collections.major).toBe(1);
});

test("a handle that toggleStatus makes follows its object", () => {
  let keep;
  let handle;
  const toggleStatus = (ref) => {
    handle = keep(ref);
    return "drop";
  };
  inHeap({ client: { toggleStatus } }, ({ m, pair, valueOf, minor }) => {
    keep = m.createHandle;
    m.createHandle(pair(42), "toggle");
    minor();
    expect(valueOf(m.deref(handle))).toBe(42);
  });
});

test("external memory leads to majors while the last one's sweep is still pending", () => {
  const majorsWith = (lazySweep) => {
    const { heap, m, prepend, major } = open({ major: "marksweep", maxHeapSize: "256m", lazySweep });
    const Big = heap.defineType({ name: "Big", size: 4000, refs: [0] });
    return m.run(() => {
      const list = m.push(0);
      for (let i = 0; i < 10_000; i++) prepend(list, m.allocMature(Big));
      major();
      const before = heap.stats().collections.major;
      for (let i = 0; i < 1000; i++) heap.adjustExternalMemory(MIB);
      return heap.stats().collections.major - before;
    });
  };
  const eager = majorsWith(false);
  expect(eager).toBeGreaterThan(5);
  expect(majorsWith(true)).toBeGreaterThanOrEqual(eager - 1);
});

test("a root stack with no room for the client's roots leaves the heap whole", () => {
  let root = 0;
  const client = { roots: (visitor) => void (root = visitor.trace(root)) };
  const { m, pair, valueOf, major } = open({ rootStackSize: "4k", client });
  const collectWithFullStack = () => {
    root = pair(42);
    for (let i = 0; i < 1024; i++) m.push(0);
    major();
  };
  expect(() => m.run(collectWithFullStack)).toThrow(failure("ROOT_STACK_OVERFLOW"));
  major();
  expect(m.run(() => valueOf(root))).toBe(42);
});

test("a listener that inspects the heap while pages are being freed is refused, and does not wait for itself", () => {
  const { heap, errors } = open({ stopTimeout: 1000 });
  const range = heap.addRootRange({ kind: "precise", slots: 4 });
  const detach = heap.probes.on("gc-heap-free", () => heap.verify());
  heap.removeRootRange(range);
  detach();
  expect(errors.splice(0).map(({ cause }) => cause.code)).toEqual(["IN_CALLBACK"]);
});
