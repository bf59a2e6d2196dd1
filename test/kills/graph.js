// A graph with every kind of object, root and weak reference, and what a survivor checks of it. Victims change it only
// by putting an equal copy in an object's place, so it has the same description wherever they stop.

import assert from "node:assert/strict";
import { TOMBSTONE } from "sgen-gc";
import { defineTypes, ID, LEAVES, LEFT, RIGHT, SELF, slotAt, SPARE, TAG } from "./types.js";

const CEMENTING_REFERRERS = 1000;

export class Graph {
  #lastId = 0;
  /** What is dead: weak handles to it, addresses of it, and the ids of its finalizable objects with their children's. */
  #doomed = { handles: [], addresses: [], mortals: new Map() };
  #weakHandles = [];
  #weakHolders = [];

  /** The caller is inside `run`, and stays so for the graph's life. */
  constructor(heap, { cements }) {
    const m = (this.m = heap.mutator);
    this.heap = heap;
    this.types = defineTypes(heap);
    this.ranges = ["precise", "barriered", "conservative"].map((kind) =>
      heap.addRootRange({ kind, slots: 2 }),
    );
    this.strayWords = heap.addRootRange({ kind: "conservative", slots: 32, address: 1024 });
    this.stack = [m.push(0), m.push(0)];
    this.frame = m.pushFrame(2);
    this.pins = [];
    this.root = m.createHandle(this.make("Vector", m.allocMature, SPARE + 1));
    this.next = LEAVES;

    // What is old, with the sparse blocks that make moving it worthwhile.
    heap.suspendCollection(() => {
      for (let i = 0; i < 64; i++) {
        const wide = this.make("Wide", m.allocMature);
        if (i % 8 === 3) this.#keep(this.#link(wide, this.make("Node", m.allocMature)));
      }
      this.#keep(m.freeze(this.#tree(1, m.alloc)).root);
      this.#addGeneration(0, m.allocMature);
    });
    const condemned = m.push(heap.suspendCollection(() => this.#makeDoomed(m.allocMature)));
    heap.collect();

    heap.suspendCollection(() => {
      this.#noteDoomed(m.getRoot(condemned));
      m.popTo(condemned);
      this.#addGeneration(1, m.alloc);
      this.#noteDoomed(this.#makeDoomed(m.alloc));
      for (let i = 0; i < LEAVES; i++)
        m.setRef(m.deref(this.root), slotAt(i), this.make("Node", i % 2 ? m.alloc : m.allocMature));
      for (let i = 0; cements && i < CEMENTING_REFERRERS; i++) this.#keep(m.deref(this.pins[1]));
    });
  }

  /** `allocate` is one of the mutator's calls. */
  make(name, allocate, length) {
    const { m } = this;
    const ref = (length && allocate === m.alloc ? m.allocArray : allocate)(this.types[name], length);
    m.setI32(ref, ID, ++this.#lastId);
    if (name === "Mended") m.setU32(ref, SELF, ref);
    return ref;
  }

  /** A line for each object that is alive. */
  describe() {
    const { m, heap } = this;
    const idOf = (ref) => (ref === 0 || ref === TOMBSTONE ? ref : m.getI32(ref, ID));
    const roots = [
      m.deref(this.root),
      ...this.pins.map((pin) => m.deref(pin)),
      ...[0, 1].flatMap((i) => [
        m.getRoot(this.stack[i]),
        m.getWord(this.frame, i) - LEFT,
        m.getRangeRoot(this.ranges[0], i),
        m.getRangeRoot(this.ranges[1], i),
        m.getRangeRoot(this.ranges[2], i) - LEFT,
      ]),
    ];
    const lines = [`roots ${roots.map(idOf)}, weak ${this.#weakHandles.map((each) => idOf(m.deref(each)))}`];
    const found = new Map(roots.map((ref) => [idOf(ref), ref]));
    let objects = 0;
    for (const [id, ref] of found) {
      const { name } = m.typeOf(ref);
      // The second slot of a Weak and the last entry of a Table are for what is dead.
      const count =
        { Vector: () => m.length(ref), Table: () => 2 * m.length(ref) - 2, Weak: () => 1, Bytes: () => 0 }[
          name
        ]?.() ?? 2;
      let line = `${name} ${id}:`;
      for (let i = 0; i < count; i++) {
        const target = name === "Values" ? m.getValueRef(ref, slotAt(i)) : m.getRef(ref, slotAt(i));
        if (target === 0) continue;
        line += ` ${i}=${idOf(target)}`;
        if (!found.has(idOf(target))) found.set(idOf(target), target);
      }
      if (name === "Mended" && m.getU32(ref, SELF) !== ref && heap.traits.moving) line += " unmended";
      if (!m.isFrozen(ref)) objects++;
      lines.push(line);
    }
    return { lines, objects };
  }

  /** Has conservative words point at what was dead, as any number may. The caller need not be inside the heap. */
  pointAtTheDead(isOn) {
    const { addresses } = this.#doomed;
    this.heap.memory.u32.set(
      addresses.map((address) => (isOn ? address : 0)),
      this.strayWords.address / 4,
    );
  }

  /** After collections that were exhaustive. Each of `deaths` may have taken one finalizer with it. */
  checkTheDead(finalized, deaths) {
    const { m } = this;
    const { handles, mortals } = this.#doomed;
    for (const handle of handles) assert.equal(m.deref(handle), 0, "a weak handle keeps what is dead");
    for (const holder of this.#weakHolders) {
      const ref = m.deref(holder);
      const isTable = m.typeOf(ref).name === "Table";
      const left = isTable ? [6, 7].map((i) => m.getRef(ref, slotAt(i))) : [m.getRef(ref, RIGHT)];
      assert.deepEqual(left, isTable ? [TOMBSTONE, 0] : [0], "a weak slot keeps what is dead");
    }
    for (const [id, child] of finalized)
      assert.equal(child, mortals.get(id), `the finalizer of ${id} had no right to run`);
    assert.equal(new Set(finalized.map(([id]) => id)).size, finalized.length, "a finalizer ran twice");
    assert.ok(finalized.length >= mortals.size - deaths, `only ${finalized.length} finalizers ran`);
  }

  #keep(ref) {
    this.m.setRef(this.m.deref(this.root), slotAt(this.next++), ref);
    return ref;
  }

  #link(ref, ...targets) {
    targets.forEach((target, i) => this.m.setRef(ref, slotAt(i), target));
    return ref;
  }

  #tree(depth, allocate) {
    const children = depth === 0 ? [] : [0, 1].map(() => this.#tree(depth - 1, allocate));
    return this.#link(this.make("Node", allocate), ...children);
  }

  /** One of everything, for each generation. Each refers to an object of the first too. */
  #addGeneration(generation, allocate) {
    const { m } = this;
    const node = () =>
      this.#link(this.make("Node", allocate), m.getRef(m.deref(this.root), slotAt(LEAVES + generation)));
    const make = (name, length) => this.make(name, allocate, length);
    this.#keep(this.#tree(2, allocate));
    const ring = this.#keep(node());
    m.setRef(ring, RIGHT, this.#link(make("Node"), ring));
    for (const name of ["Traced", "Mended", "Mortal"]) this.#keep(this.#link(make(name), node(), ring));
    this.#keep(this.#link(this.make("Node", m.allocPinned), node()));
    this.#keep(this.#link(make("Vector", 80), ...Array.from({ length: generation * 70 }, node)));
    this.#keep(make("Bytes", 9000));
    m.setValue(this.#keep(make("Values")), LEFT, node() + TAG);

    // The entries chain against their order, so each key is reached only after it has been looked at.
    const [first, second, third] = [node(), node(), node()];
    const table = this.#link(make("Table", 4), third, node(), second, third, first, second, node(), node());
    const weak = this.#link(make("Weak"), first, node());
    for (const holder of [table, weak]) this.#weakHolders.push(m.createHandle(this.#keep(holder)));
    this.#keep(this.#link(make("Node"), first));
    for (const kind of ["weak", "weak-track"]) this.#weakHandles.push(m.createHandle(ring, kind));

    this.pins.push(m.createHandle(node(), "pinned"));
    m.setRoot(this.stack[generation], node());
    m.setWord(this.frame, generation, node() + LEFT);
    this.ranges.forEach((range, i) => m.setRangeRoot(range, generation, node() + (i === 2 ? LEFT : 0)));
  }

  /** Each holder's children are in other blocks or pages than its own, which a sweep frees at other times. */
  #makeDoomed(allocate) {
    const { m } = this;
    const make = (name, length) => this.make(name, allocate, length);
    const holders = [
      this.#link(make("Node"), make("Bytes", 9000), make("Wide")),
      this.#link(make("Wide"), make("Node"), this.make("Node", m.allocPinned)),
      this.#link(this.make("Node", m.allocPinned), make("Node"), make("Wide")),
      this.#link(make("Vector", 2100), make("Node"), make("Bytes", 9000)),
      ...["Mortal", "Mortal", "Critical"].map((name) => this.#link(make(name), make("Node"))),
    ];
    return this.#link(make("Vector", holders.length), ...holders);
  }

  #noteDoomed(vector) {
    const { m } = this;
    const { handles, addresses, mortals } = this.#doomed;
    for (let i = 0; i < m.length(vector); i++) {
      const ref = m.getRef(vector, slotAt(i));
      handles.push(m.createHandle(ref, i % 2 ? "weak" : "weak-track"));
      if (i < 4) addresses.push(ref);
      else mortals.set(m.getI32(ref, ID), m.getI32(m.getRef(ref, LEFT), ID));
    }
  }
}
