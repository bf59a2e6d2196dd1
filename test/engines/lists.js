/** A cell has a link, its distance from the end, and a mutex. */
export const defineCell = (heap) => heap.defineType({ name: "Cell", size: 12, refs: [0] });

/** Returns a handle, which goes with this thread. */
export function buildList(heap, length) {
  const m = heap.mutator;
  const Cell = defineCell(heap);
  return m.run(() => {
    const head = m.push(0);
    for (let i = 0; i < length; i++) {
      const cell = m.alloc(Cell);
      m.setRef(cell, 0, m.getRoot(head));
      m.setI32(cell, 4, i);
      m.setRoot(head, cell);
    }
    return m.createLocalHandle(m.getRoot(head));
  });
}

/** Returns -1 if the list is damaged. */
export function lengthOf(m, list) {
  return m.run(() => {
    const length = m.getI32(m.deref(list), 4) + 1;
    for (let i = length - 1, cell = m.deref(list); i >= 0; i--, cell = m.getRef(cell, 0))
      if (cell === 0 || m.getI32(cell, 4) !== i) return -1;
    return length;
  });
}
