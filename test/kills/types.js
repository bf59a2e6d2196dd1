// The graph's types and layout, which victims and survivors share.

/** Every object starts with its id, and one more word. A Mended object has its own address there. */
export const ID = 0;
export const SELF = 4;
export const LEFT = 8;
export const RIGHT = 12;
/** The graph's root is a large vector. Victims replace the leaves in its first slots, and a scenario may use its last. */
export const LEAVES = 6;
export const SPARE = 2099;
export const TAG = 3;

export const slotAt = (index) => LEFT + 4 * index;

export const OPTIONS = { reserve: "64k", values: { kind: "tagged", pointerTags: [TAG] } };

export function clientOf(finalized, mutator) {
  return {
    trace: { traced: (ref, visitor) => (visitor.slot(LEFT), visitor.slot(RIGHT)) },
    afterCopy: { mend: (to, from, { u32 }) => (u32[(to + SELF) >>> 2] = to) },
    finalize: {
      note(ref) {
        const m = mutator();
        const [id, child] = [m.getI32(ref, ID), m.getRef(ref, LEFT)];
        if (id !== 0) finalized.push([id, child && m.getI32(child, ID)]);
      },
    },
  };
}

export function defineTypes(heap) {
  const refs = [LEFT, RIGHT];
  const fixed = (name, more) => heap.defineType({ name, size: 16, ...more });
  const array = (name, more) => heap.defineArrayType({ name, prefix: { size: 8 }, ...more });
  return {
    Node: fixed("Node", { refs }),
    Wide: fixed("Wide", { refs, size: 2000 }),
    Traced: fixed("Traced", { trace: "traced" }),
    Mended: fixed("Mended", { refs, afterCopy: "mend" }),
    Mortal: fixed("Mortal", { refs, finalize: "note" }),
    Critical: fixed("Critical", { refs, finalize: "note", critical: true }),
    Weak: fixed("Weak", { weak: refs }),
    Values: fixed("Values", { values: refs }),
    Vector: array("Vector", { elementSize: 4, refs: [0] }),
    Table: array("Table", { elementSize: 8, ephemerons: true }),
    Bytes: array("Bytes", { elementSize: 1 }),
  };
}

/** Puts a copy in the place of each leaf, by each way that there is to store one. */
export function replaceLeaves({ m, types, root }) {
  const stores = [
    (slot, copy) => m.setRef(m.deref(root), slot, copy),
    (slot, copy) => m.storeRef(m.deref(root), slot, copy),
    (slot, copy) => m.compareExchangeRef(m.deref(root), slot, m.loadRef(m.deref(root), slot), copy),
    (slot, copy) => {
      const held = m.push(copy);
      const vector = m.allocArray(types.Vector, 1);
      m.setRef(vector, LEFT, m.getRoot(held));
      m.copyElements(m.deref(root), (slot - LEFT) / 4, vector, 0, 1);
    },
  ];
  m.run(() => {
    for (let i = 0; i < LEAVES; i++) {
      const copy = [m.alloc, m.allocMature, m.allocPinned][i % 3](types.Node);
      m.setI32(copy, 0, m.getI32(m.getRef(m.deref(root), slotAt(i)), 0));
      stores[i % stores.length](slotAt(i), copy);
    }
  });
}
