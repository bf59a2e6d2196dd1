// States that a program reaches only by a narrow race or with gigabytes, set up by hand.

import { createHeap } from "sgen-gc";
import { expect, test } from "vitest";
import { AddressMap } from "../../dist/sgen/types/address-map.js";
import { arrive, depart } from "../../dist/sgen/heap/membership.js";
import { buildParts } from "../../dist/sgen/wiring/parts.js";
import { MIB, times } from "./fixture.js";

/** Runs `body` in a heap, with a second attachment's marker. Returns what `body` does. */
function withMarker(options, body) {
  const heap = createHeap({ maxHeapSize: "64m", ...options });
  const attachment = { options, isCollector: true, openLog: () => undefined };
  const parts = buildParts(heap.share().sgenHeap, attachment);
  arrive(parts);
  const { marker } = parts.plan.cycle.marking;
  marker.use(marker.gray.contexts[0]);
  try {
    return heap.mutator.run(() => body(heap, marker, parts.spaces));
  } finally {
    depart(parts);
    heap.close();
  }
}

test("the concurrent marker copies nothing, whatever has become of a young object that it read", () =>
  withMarker({ reserve: "64k" }, (heap, marker) => {
    const m = heap.mutator;
    const { u32 } = heap.memory;
    const Box = heap.defineType({ name: "Box", size: 4, refs: [0] });
    const [holder, young] = [m.allocMature(Box), m.alloc(Box)];
    m.setRef(holder, 0, young);
    // The client's prefix happens to read as a block with room, and the young object's place has been reused.
    u32.set([1024, 2048]);
    u32[young / 4 - 2] = 0xffffffff;
    const prefix = u32.slice(0, 1024);

    marker.shadeRoot(holder);
    marker.drain();

    expect([m.getRef(holder, 0), u32[young / 4 - 2]]).toEqual([young, 0xffffffff]);
    expect(u32.slice(0, 1024)).toEqual(prefix);
  }));

test("the concurrent marker follows a slot that a callback reports only if it holds an object", () => {
  const client = { url: "data:,", trace: { both: (_, visitor) => [0, 4].forEach(visitor.slot) } };
  withMarker({ client }, (heap, marker, { marks }) => {
    const m = heap.mutator;
    const Union = heap.defineType({ name: "Union", size: 8, trace: "both" });
    const Leaf = heap.defineType({ name: "Leaf", size: 16 });
    const holder = m.allocMature(Union);
    const [kept, other] = times(4, () => m.allocMature(Leaf)).filter((ref) => ref % 16 === 0);
    m.setRef(holder, 0, kept);
    // Data by now, though it looks like a Ref and shares a mark bit with one.
    m.setU32(holder, 4, other + 8);

    marker.shadeRoot(holder);
    marker.drain();

    expect([marks.isWhite(kept), marks.isWhite(other)]).toEqual([false, true]);
  });
});

test("no part of an address map gets more keys than a Map can hold, from a full 4 GiB of the smallest objects", () => {
  const map = new AddressMap();
  for (let address = 0; address < 4096 * MIB; address += MIB / 4) map.set(address, address);
  const objectsPerKey = MIB / 4 / 16;
  expect(Math.max(...map.parts.map((part) => part.size)) * objectsPerKey).toBeLessThan(2 ** 24);
  expect(map.get(4095 * MIB)).toBe(4095 * MIB);
});
