// A heap and a plain-JS graph side by side. A "place" is `{ node, ref }`: one object in both, good until the next
// allocation. A slot's value in the model is a node, or a number for null and immediates.

import assert from "node:assert/strict";
import { TOMBSTONE } from "sgen-gc";
import { BUILDS } from "../builds.js";
import { heapRoots, threadRoots } from "./roots.js";
import { encodedShapes, ENCODINGS, SHAPES, STRUCT, TRACED, VECTOR, WORDS } from "./shapes.js";

export const isNode = (value) => typeof value === "object";

/** `values` are its words by offset, `entries` its ephemerons and `watched` the targets of its weak slots. One with an `address` must never move. */
export function blankNode(shape, length, address) {
  return { shape, length, address, values: new Map(), entries: new Map(), watched: new Map() };
}

/** The offset of an ephemeron's value, given its key's. */
export const dependentOf = (table, offset) => offset + table.shape.definition.elementSize / 2;

export class Model {
  /** `{ handle, kind, node }` for each weak, tracking and toggle handle. */
  weak = [];
  /** The nodes whose finalizers have yet to run, by id. */
  awaitingFinalizer = new Map();
  /** What the heap reported to `onError`, such as a failed assertion in a finalizer. */
  errors = [];
  highestAddress = 0;
  unloads = 0;
  /** `[node, ref]` for objects that stay alive out of the program's reach. */
  #ballast = [];
  #lastId = 0;

  /** `callbacks` adds a custom-traced type and roots that are kept in JS. */
  constructor(options, { callbacks = false, build = "asserting" } = {}) {
    this.clientRoots = callbacks ? { traced: 0, pinned: 0 } : undefined;
    this.shapes = SHAPES.filter((shape) => callbacks || shape !== TRACED);
    this.encoding = ENCODINGS[options.values?.kind];
    if (this.encoding) this.shapes.push(...encodedShapes(this.encoding.width));
    this.heap = BUILDS[build].createHeap({
      ...options,
      client: this.#client(),
      onError: (error) => this.errors.push(error),
    });
    this.m = this.heap.mutator;
    this.domain = this.heap.createDomain("plug-in");
    this.types = new Map(this.shapes.map((shape) => [shape, this.#define(shape)]));
    this.structType = this.heap.defineType(STRUCT);
    this.roots = heapRoots(this.heap, this.encoding);
  }

  /** Runs `program` inside the heap, with some more roots that are dropped when it ends. */
  run(program) {
    return this.m.run(() => {
      const own = threadRoots(this.m, this.clientRoots);
      this.roots.push(...own);
      const result = program();
      for (const root of this.roots.splice(-own.length)) this.setRoot(root, undefined);
      return result;
    });
  }

  allocate(shape, length = 0, space = "nursery") {
    const { m } = this;
    const type = this.types.get(shape);
    const args = shape.isArray ? [type, length] : [type];
    const inNursery = shape.isArray ? m.allocArray : m.alloc;
    const ref = { nursery: inNursery, pinned: m.allocPinned, mature: m.allocMature }[space](...args);
    return this.adopt(blankNode(shape, length, space === "pinned" ? ref : 0), ref);
  }

  /** Takes up all of the heap but this many bytes. */
  crowd(bytesLeft) {
    const { maxHeapSize, committedBytes } = this.heap.stats();
    this.m.run(() => {
      const { node, ref } = this.allocate(WORDS, (maxHeapSize - committedBytes - bytesLeft) / 4);
      this.m.createHandle(ref, "pinned");
      this.#ballast.push([node, ref]);
    });
  }

  /** Gives a new object its id. */
  adopt(node, ref) {
    node.id = ++this.#lastId;
    if (node.shape === VECTOR) this.m.setRef(ref, 0, node.id * 8 + 1);
    else this.m.setI32(ref, 0, node.id);
    if (node.shape.finalizable) this.awaitingFinalizer.set(node.id, node);
    this.highestAddress = Math.max(this.highestAddress, ref);
    return { node, ref };
  }

  idAt(ref) {
    return this.m.typeOf(ref).name === VECTOR.name ? this.m.getRef(ref, 0) >>> 3 : this.m.getI32(ref, 0);
  }

  setRoot(root, place, interior = 0) {
    root.value = place?.node ?? 0;
    root.set(place?.ref ?? 0, place ? interior % place.node.shape.bytes(place.node.length) : 0);
  }

  /** The object that a slot of either kind refers to. */
  load({ node, ref }, offset) {
    return node.shape.encoded?.(offset) ? this.m.getValueRef(ref, offset) : this.m.getRef(ref, offset);
  }

  store({ node, ref }, offset, target) {
    if (!node.shape.encoded?.(offset)) this.m.setRef(ref, offset, target);
    else this.m.setValue(ref, offset, ...(target ? this.encoding.words(target, offset) : [0]));
  }

  /** Unloads the domain, and loads it again with its types in another order, so that they swap ids. */
  reload() {
    this.domain.unload();
    this.unloads++;
    for (const node of this.awaitingFinalizer.values())
      assert.ok(!node.shape.inDomain, `${node.id} was unloaded but not finalized`);
    for (const { handle, node } of this.weak) if (node.shape.inDomain) assert.equal(this.m.deref(handle), 0);
    this.domain = this.heap.createDomain("plug-in");
    const shapes = this.shapes.filter((shape) => shape.inDomain);
    for (const shape of this.unloads % 2 ? shapes.reverse() : shapes)
      this.types.set(shape, this.#define(shape));
  }

  link(from, offset, to) {
    this.store(from, offset, to?.ref ?? 0);
    from.node.values.set(offset, to?.node ?? 0);
  }

  /** Asserts that all that is reachable is intact. Returns its address by node. */
  check() {
    assert.deepEqual(this.errors, []);
    const strong = [
      ...this.#ballast,
      ...this.roots.filter((root) => isNode(root.value)).map((root) => [root.value, root.get()]),
      ...this.weak.filter(isStrongToggle).map(({ node, handle }) => [node, this.m.deref(handle)]),
    ];
    const reached = this.#compare(strong);
    for (const { handle, kind, node } of this.weak) {
      const ref = kind === "toggle" && !reached.has(node) ? 0 : this.m.deref(handle);
      if (reached.has(node))
        assert.ok(this.m.same(ref, reached.get(node)), `${kind} handle lost live ${node.id}`);
      else if (ref !== 0) assert.equal(this.idAt(ref), node.id, `${kind} handle of dead ${node.id}`);
    }
    for (const [holder, ref] of reached) {
      for (const [offset, node] of holder.watched) {
        const target = this.m.getRef(ref, offset);
        if (reached.has(node))
          assert.ok(this.m.same(target, reached.get(node)), `a weak slot lost live ${node.id}`);
        else if (target !== 0) assert.equal(this.idAt(target), node.id, `a weak slot of dead ${node.id}`);
      }
    }
    return reached;
  }

  /** Collects completely, and asserts that exactly what is reachable is left. Returns how many objects that is. */
  settle() {
    const { heap, m } = this;
    // What only a queued object refers to is found dead a round later.
    for (let round = 0; round < 2 || heap.stats().finalization.pending > 0; round++) {
      heap.runFinalizers();
      heap.collect();
    }
    heap.verify();
    const reached = this.check();
    const present = [];
    heap.walk({ object: (ref) => present.push(this.idAt(ref)) });
    const ascending = (a, b) => a - b;
    assert.deepEqual(present.sort(ascending), [...reached.keys()].map(({ id }) => id).sort(ascending));

    for (const node of this.awaitingFinalizer.values())
      assert.ok(reached.has(node), `${node.id} was not finalized`);
    for (const { handle, kind, node } of this.weak) {
      if (!reached.has(node)) assert.equal(m.deref(handle), 0, `${kind} handle keeps dead ${node.id}`);
    }
    for (const [holder, ref] of reached) {
      const read = holder.shape.encoded ? m.getU32 : m.getRef;
      for (const [offset, { key }] of holder.entries) {
        if (!reached.has(key))
          assert.deepEqual([read(ref, offset), read(ref, dependentOf(holder, offset))], [TOMBSTONE, 0]);
      }
      for (const [offset, node] of holder.watched)
        if (!reached.has(node)) assert.equal(m.getRef(ref, offset), 0, `a weak slot keeps dead ${node.id}`);
    }
    return reached.size;
  }

  /** Walks the model and the heap together from `[node, ref]` pairs, following ephemerons whose keys it reaches. */
  #compare(pending) {
    const { m } = this;
    const reached = new Map();
    let entries = [];
    while (pending.length > 0) {
      const [node, ref] = pending.pop();
      if (reached.has(node)) assert.ok(m.same(ref, reached.get(node)), `${node.id} is in two places`);
      else {
        reached.set(node, ref);
        this.#compareObject(node, ref, pending);
        entries.push(
          ...[...node.entries].map(([offset, entry]) => ({ table: { node, ref }, offset, ...entry })),
        );
      }
      if (pending.length > 0) continue;
      for (const { table, offset, key, value } of entries.filter(({ key }) => reached.has(key))) {
        pending.push(
          [key, this.load(table, offset)],
          [value, this.load(table, dependentOf(table.node, offset))],
        );
      }
      entries = entries.filter(({ key }) => !reached.has(key));
    }
    return reached;
  }

  #compareObject(node, ref, pending) {
    const { m } = this;
    const { shape, length, values } = node;
    const expect = (actual, wanted, what) => {
      if (actual !== wanted)
        assert.fail(`${shape.name} ${node.id} at ${ref}: ${what} is ${actual}, not ${wanted}`);
    };
    expect(ref !== 0 && ref % 8 === 0, true, "being a reference");
    expect(m.typeOf(ref).name, shape.name, "the type");
    expect(this.idAt(ref), node.id, "the id");
    if (shape.isArray) expect(m.length(ref), length, "the length");
    if (node.hash) expect(m.hash(ref), node.hash, "the hash");
    if (node.address) expect(ref, node.address, "the pinned address");
    for (const offset of shape.data(length)) expect(m.getI32(ref, offset), values.get(offset) ?? 0, offset);
    for (const offset of shape.slots(length)) {
      const value = values.get(offset) ?? 0;
      const target = this.load({ node, ref }, offset);
      if (isNode(value)) pending.push([value, target]);
      if (!shape.encoded?.(offset)) expect(isNode(value) ? value : target, value, offset);
      else {
        const words = isNode(value) ? this.encoding.words(target, offset) : [value];
        words.forEach((word, i) => expect(m.getU32(ref, offset + 4 * i), word, offset + 4 * i));
      }
    }
  }

  #define({ definition, isArray, finalizable, critical, inDomain }) {
    const definer = inDomain ? this.domain : this.heap;
    if (isArray) return definer.defineArrayType(definition);
    return definer.defineType(
      finalizable ? { ...definition, critical, finalize: (ref) => this.#finalize(ref) } : definition,
    );
  }

  #finalize(ref) {
    const id = this.idAt(ref);
    const node = this.awaitingFinalizer.get(id);
    assert.ok(this.awaitingFinalizer.delete(id), `${id} was finalized twice, or though suppressed`);
    this.#compare([[node, ref]]);
    assert.ok(!this.check().has(node), `${id} was finalized while reachable`);
  }

  #client() {
    const { clientRoots } = this;
    const toggleStatus = (ref) => (this.idAt(ref) % 2 === 0 ? "strong" : "weak");
    if (!clientRoots) return { toggleStatus };
    return {
      toggleStatus,
      trace: { traced: (ref, visitor) => TRACED.slots().forEach((offset) => visitor.slot(offset)) },
      roots(visitor) {
        clientRoots.traced = visitor.trace(clientRoots.traced);
        visitor.pin(clientRoots.pinned);
      },
    };
  }
}

function isStrongToggle({ kind, node }) {
  return kind === "toggle" && node.id % 2 === 0;
}
