// Every way of holding an object strongly, behind one interface. `value` is the model's side of the root.

function movable(get, set) {
  return { value: 0, get, set };
}

/** It remembers the address in JS, which is only right if the object really stays where it is. */
function pinning(pin) {
  let address = 0;
  const set = (ref, interior) => pin((address = ref), ref && ref + interior);
  return { value: 0, pins: true, get: () => address, set };
}

function handleSetter(m, kind, holder) {
  return (ref) => {
    if (holder.handle) m.freeHandle(holder.handle);
    holder.handle = m.createHandle(ref, kind);
  };
}

function handleRoot(m) {
  const holder = {};
  return movable(() => (holder.handle ? m.deref(holder.handle) : 0), handleSetter(m, "normal", holder));
}

function rangeRoot(heap, kind) {
  const m = heap.mutator;
  const range = heap.addRootRange({ kind, slots: 200 });
  if (kind === "conservative") return pinning((ref, word) => m.setRangeRoot(range, 199, word));
  return movable(
    () => m.getRangeRoot(range, 199),
    (ref) => m.setRangeRoot(range, 199, ref),
  );
}

function valuesRoot(heap, { words }) {
  const m = heap.mutator;
  const range = heap.addRootRange({ kind: "values", slots: 200 });
  return movable(
    () => m.getRangeRoot(range, 199),
    (ref) => m.setRangeRoot(range, 199, ...(ref ? words(ref, 0) : [0])),
  );
}

/** The roots that belong to the heap, and outlast any `run`. */
export function heapRoots(heap, encoding) {
  const m = heap.mutator;
  const ranges = ["precise", "barriered", "conservative"].map((kind) => rangeRoot(heap, kind));
  if (encoding) ranges.push(valuesRoot(heap, encoding));
  return [...ranges, handleRoot(m), handleRoot(m), pinning(handleSetter(m, "pinned", {}))];
}

/** Call it inside the `run` that they are to last for. `clientRoots` is what the client's callback reports. */
export function threadRoots(m, clientRoots) {
  const frame = m.pushFrame(2);
  const slots = Array.from({ length: 5 }, () => m.push(0));
  const roots = [
    ...slots.map((slot) =>
      movable(
        () => m.getRoot(slot),
        (ref) => m.setRoot(slot, ref),
      ),
    ),
    ...[0, 1].map((index) => pinning((ref, word) => m.setWord(frame, index, word))),
  ];
  if (!clientRoots) return roots;
  return [
    ...roots,
    movable(
      () => clientRoots.traced,
      (ref) => (clientRoots.traced = ref),
    ),
    pinning((ref, word) => (clientRoots.pinned = word)),
  ];
}
