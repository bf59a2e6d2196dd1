import { createHeap } from "sgen-gc";
import { expect, onTestFinished } from "vitest";

export const KIB = 1024;
export const MIB = 1024 * KIB;
/** A Pair has slots at 0 and 4, and a number here. */
export const VALUE = 8;
/** Header included. */
export const PAIR_SIZE = 24;

/**
 * A small heap that is verified and closed when the test ends, with three types and some shorthand.
 * `errors` has what the heap reported; a test that expects some takes them out.
 */
export function open(options = {}) {
  const errors = [];
  const heap = createHeap({
    maxHeapSize: "64m",
    nurserySize: "256k",
    onError: (error) => errors.push(error),
    ...options,
  });
  onTestFinished(() => {
    try {
      if (!heap.closed) heap.verify();
    } finally {
      heap.close();
    }
    expect(errors).toEqual([]);
  });
  const m = heap.mutator;
  const Pair = heap.defineType({ name: "Pair", namespace: "Test", size: 12, refs: [0, 4] });
  const Vector = heap.defineArrayType({ name: "Vector", elementSize: 4, refs: [0] });
  const Bytes = heap.defineArrayType({ name: "Bytes", elementSize: 1 });

  function pair(value, allocate = m.alloc, type = Pair) {
    const ref = allocate(type);
    m.setI32(ref, VALUE, value);
    return ref;
  }

  /** Stores a new pair in the object that a root slot holds. */
  function attach(slot, offset, value) {
    const ref = pair(value);
    m.setRef(m.getRoot(slot), offset, ref);
  }

  function prepend(slot, ref) {
    m.setRef(ref, 0, m.getRoot(slot));
    m.setRoot(slot, ref);
  }

  return {
    heap,
    m,
    Pair,
    Vector,
    Bytes,
    errors,
    pair,
    attach,
    prepend,
    valueOf: (ref) => m.getI32(ref, VALUE),
    valueAt: (slot, offset) => m.getI32(m.getRef(m.getRoot(slot), offset), VALUE),
    minor: () => heap.collect({ generation: 0 }),
    major: () => heap.collect(),
    /** The kind of segment that an address is in. */
    spaceOf: (ref) =>
      heap.segments().find(({ address, size }) => ref >= address && ref < address + size)?.kind,
    /** How many objects of a type the heap has, dead ones included until they are collected. */
    count(type = Pair) {
      let count = 0;
      heap.walk({ object: (ref, { id }) => void (count += Number(id === type.id)) });
      return count;
    },
    /** Allocates about this much short-lived garbage. */
    churn(bytes) {
      for (let i = 0; i < bytes; i += KIB) m.allocArray(Bytes, KIB - 16);
    },
    /** Pushes a list whose values count down to 0. Returns its slot. */
    list(length, allocate = m.alloc) {
      const slot = m.push(0);
      for (let i = 0; i < length; i++) prepend(slot, pair(i, allocate));
      return slot;
    },
    /** The length of such a list, if it is intact. */
    lengthOf(slot) {
      let ref = m.getRoot(slot);
      const length = ref && m.getI32(ref, VALUE) + 1;
      for (let i = length - 1; i >= 0; i--, ref = m.getRef(ref, 0)) {
        if (ref === 0 || m.getI32(ref, VALUE) !== i) throw new Error(`Cell ${i} of ${length} is damaged`);
      }
      return length;
    },
    /** A list that grows by the arguments of each such event. */
    record(probe) {
      const events = [];
      heap.probes.on(probe, (...args) => void events.push(args));
      return events;
    },
  };
}

/** A test's body, run inside a heap that poisons what it frees, so that a lost object cannot pass for intact. */
export function inHeap(options, body) {
  const fixture = open({ debug: { poison: true }, ...options });
  fixture.m.run(() => body(fixture));
}

export function failure(code, message = /./) {
  return expect.objectContaining({ code, message: expect.stringMatching(message) });
}

export function times(count, make) {
  return Array.from({ length: count }, (_, i) => make(i));
}
