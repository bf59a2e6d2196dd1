// What a random program can do. An operation is a name and a seed, from which it draws all its choices.

import assert from "node:assert/strict";
import fc from "fast-check";
import { blankNode, dependentOf, isNode } from "./model.js";
import { PAIR, STRUCTS, VECTOR } from "./shapes.js";

class Dice {
  constructor(seed) {
    this.state = seed;
  }

  below(limit) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor(((Math.imul(this.state ^ (this.state >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32) * limit);
  }

  of(list) {
    return list[this.below(list.length)];
  }
}

/** A reachable object: some steps from some root. Undefined if it finds none that is `wanted`. */
function pick(model, dice, wanted = () => true) {
  const held = model.roots.filter((root) => isNode(root.value));
  for (let attempt = 0; attempt < 6 && held.length > 0; attempt++) {
    const root = dice.of(held);
    let place = { node: root.value, ref: root.get() };
    for (let steps = dice.below(6); steps > 0; steps--) {
      const edge = dice.of([...place.node.values].filter(([, value]) => isNode(value)));
      if (edge) place = { node: edge[1], ref: model.load(place, edge[0]) };
    }
    if (wanted(place.node)) return place;
  }
  return undefined;
}

const slotsOf = (node) => node.shape.slots(node.length);
const hasSlots = (node) => slotsOf(node).length > 0;
const is = (shape) => (node) => node.shape === shape;

/** Makes a place reachable, from a slot or a root, at the expense of what was there. */
function keep(model, dice, place) {
  const holder = dice.below(4) > 0 && pick(model, dice, hasSlots);
  if (holder) model.link(holder, dice.of(slotsOf(holder.node)), place);
  else model.setRoot(dice.of(model.roots), place, dice.below(10_000));
}

function copyValues(to, toOffset, from, fromOffset, bytes) {
  const values = Array.from({ length: bytes / 4 }, (_, i) => from.node.values.get(fromOffset + 4 * i));
  values.forEach((value, i) =>
    value ? to.node.values.set(toOffset + 4 * i, value) : to.node.values.delete(toOffset + 4 * i),
  );
}

const STORES = [
  ({ m }, ref, offset, value) => m.setRef(ref, offset, value),
  ({ m }, ref, offset, value) => m.storeRef(ref, offset, value),
  ({ m }, ref, offset, value) => m.exchangeRef(ref, offset, value),
  ({ m }, ref, offset, value) => m.compareExchangeRef(ref, offset, m.loadRef(ref, offset), value),
  ({ m, heap }, ref, offset, value) => {
    if (heap.traits.concurrentCompaction) return m.setRef(ref, offset, value);
    heap.memory.u32[(ref + offset) / 4] = value;
    m.writeBarrier(ref, offset);
  },
];

/** By name: how often it is drawn, and what it does. */
const OPERATIONS = {
  allocate: [
    24,
    (model, dice) => {
      const shape = dice.of(model.shapes);
      const length = shape.isArray ? 2 + dice.below(dice.of([4, 4, 4, 40, 40, 600, 2500])) : 0;
      const place = model.allocate(
        shape,
        length,
        dice.of(["nursery", "nursery", "nursery", "pinned", "mature"]),
      );
      if (hasSlots(place.node)) model.link(place, dice.of(slotsOf(place.node)), pick(model, dice));
      keep(model, dice, place);
    },
  ],
  /** A list or a fan, among garbage. Made old, it leaves sparse blocks to evacuate. */
  build: [
    4,
    (model, dice) => {
      const { m, heap } = model;
      const [count, gap, space] =
        heap.traits.moving && dice.below(4) === 0
          ? [600, 7, "mature"]
          : [dice.below(150), dice.below(3), "nursery"];
      const { node: fan, ref } = model.allocate(VECTOR, 2 + count);
      const slot = m.push(ref);
      const isList = dice.below(2) === 0;
      for (let i = 0; i < count; i++) {
        for (let j = 0; j < gap; j++) model.allocate(PAIR, 0, space);
        const cell = model.allocate(PAIR, 0, space);
        const holder = { node: fan, ref: m.getRoot(slot) };
        if (isList && i > 0) model.link(cell, 8, { node: fan.values.get(4), ref: m.getRef(holder.ref, 4) });
        model.link(holder, isList ? 4 : 4 + 4 * i, cell);
      }
      keep(model, dice, { node: fan, ref: m.pop() });
    },
  ],
  /** Enough old slots that point at one pinned young object to cement it. */
  cement: [
    1,
    (model, dice) => {
      const { m } = model;
      const { node, ref } = model.allocate(VECTOR, 1100, "mature");
      const slot = m.push(ref);
      const target = model.allocate(PAIR);
      const holder = { node, ref: m.getRoot(slot) };
      for (const offset of slotsOf(node)) model.link(holder, offset, target);
      keep(model, dice, holder);
      model.setRoot(dice.of(model.roots.filter((root) => root.pins)), target);
    },
  ],
  batch: [
    1,
    (model, dice) => {
      const { first, stride, count } = model.m.allocBatch(model.types.get(PAIR), 1 + dice.below(100));
      const ref = first + stride * dice.below(count);
      keep(model, dice, model.adopt(blankNode(PAIR, 0, ref), ref));
    },
  ],
  churn: [
    5,
    (model, dice) => {
      for (let i = dice.below(40); i > 0; i--) model.allocate(VECTOR, 2 + dice.below(500));
    },
  ],
  store: [
    20,
    (model, dice) => {
      const from = pick(model, dice, hasSlots);
      if (!from) return;
      const offset = dice.of(slotsOf(from.node));
      const to = pick(model, dice);
      if (from.node.shape.encoded?.(offset)) {
        if (dice.below(3) > 0) return model.link(from, offset, to);
        // A number whose low word is an address must neither keep its object nor follow it.
        model.m.setValue(from.ref, offset, to.ref, 0x40000000);
        return void from.node.values.set(offset, to.ref);
      }
      // An immediate that is nearly an address is the likeliest to be mistaken for one.
      const immediate = dice.of([undefined, undefined, undefined, undefined, 0, to.ref + 1 + dice.below(7)]);
      dice.of(STORES)(model, from.ref, offset, immediate ?? to.ref);
      from.node.values.set(offset, immediate ?? to.node);
    },
  ],
  /** Takes a reference out of an object and puts it elsewhere, which is how a marker loses one. */
  move: [
    8,
    (model, dice) => {
      const from = pick(model, dice);
      const edge = from && dice.of([...from.node.values].filter(([, value]) => isNode(value)));
      if (!edge) return;
      const place = { node: edge[1], ref: model.load(from, edge[0]) };
      model.link(from, edge[0], undefined);
      keep(model, dice, place);
    },
  ],
  write: [
    6,
    (model, dice) => {
      const place = pick(model, dice);
      const offset = place && dice.of(place.node.shape.data(place.node.length));
      if (offset === undefined) return;
      // An address in a plain word must neither keep its object nor follow it.
      const word = pick(model, dice).ref | 0;
      model.m.setI32(place.ref, offset, word);
      place.node.values.set(offset, word);
    },
  ],
  root: [8, (model, dice) => model.setRoot(dice.of(model.roots), pick(model, dice), dice.below(10_000))],
  unroot: [2, (model, dice) => model.setRoot(dice.of(model.roots), undefined)],
  clone: [
    3,
    (model, dice) => {
      const source = pick(model, dice);
      if (!source) return;
      const { shape, length, values, entries, watched } = source.node;
      const node = {
        shape,
        length,
        values: new Map(values),
        entries: new Map(entries),
        watched: new Map(watched),
      };
      keep(model, dice, model.adopt(node, model.m.clone(source.ref)));
    },
  ],
  copyElements: [
    4,
    (model, dice) => {
      const to = pick(model, dice, is(VECTOR));
      const from = dice.of([to, pick(model, dice, is(VECTOR))]);
      if (!to || !from) return;
      const [toIndex, fromIndex] = [to, from].map(({ node }) => 1 + dice.below(node.length - 1));
      const count = dice.below(1 + Math.min(to.node.length - toIndex, from.node.length - fromIndex));
      model.m.copyElements(to.ref, toIndex, from.ref, fromIndex, count);
      copyValues(to, 4 * toIndex, from, 4 * fromIndex, 4 * count);
    },
  ],
  copyStruct: [
    3,
    (model, dice) => {
      const [to, from] = [pick(model, dice, is(STRUCTS)), pick(model, dice, is(STRUCTS))];
      const slot = from && dice.of([...from.node.values.keys()].filter((offset) => offset % 12 === 8));
      if (!to || !slot) return;
      const toOffset = 4 + 12 * dice.below(to.node.length);
      model.m.copyStruct(to.ref, toOffset, from.ref, slot - 4, model.structType);
      copyValues(to, toOffset, from, slot - 4, 8);
    },
  ],
  hash: [
    3,
    (model, dice) => {
      const place = pick(model, dice);
      if (place) place.node.hash ??= model.m.hash(place.ref);
    },
  ],
  /** The value is new, so that only the entry keeps it; it often refers to a key. */
  ephemeron: [
    6,
    (model, dice) => {
      const value = model.allocate(PAIR);
      const table = pick(model, dice, (node) => node.shape.isTable);
      if (!table) return;
      const key = pick(model, dice);
      model.link(value, 8, dice.of([key, pick(model, dice)]));
      const offset = table.node.shape.bytes(dice.below(table.node.length));
      model.store(table, offset, key.ref);
      model.store(table, dependentOf(table.node, offset), value.ref);
      table.node.entries.set(offset, { key: key.node, value: value.node });
    },
  ],
  weaken: [
    5,
    (model, dice) => {
      const place = pick(model, dice);
      const kind = dice.of(["weak", "weak", "weak-track", "toggle"]);
      if (place) model.weak.push({ kind, node: place.node, handle: model.m.createHandle(place.ref, kind) });
      if (model.weak.length > 12) model.m.freeHandle(model.weak.shift().handle);
    },
  ],
  /** Whatever a short weak handle still yields must be whole, even if it was garbage. */
  rescue: [
    3,
    (model, dice) => {
      const weak = dice.of(model.weak.filter(({ kind }) => kind === "weak"));
      const ref = weak && model.m.deref(weak.handle);
      if (ref) keep(model, dice, { node: weak.node, ref });
    },
  ],
  /** Fills a weak slot, having first rescued what it still yields, now and then. */
  watch: [
    6,
    (model, dice) => {
      const fresh = model.allocate(PAIR);
      const holder = pick(model, dice, (node) => node.shape.weak);
      if (!holder) return;
      const offset = dice.of([
        ...holder.node.watched.keys(),
        dice.of(holder.node.shape.weak(holder.node.length)),
      ]);
      const before = { node: holder.node.watched.get(offset), ref: model.m.getRef(holder.ref, offset) };
      const target = dice.of([fresh, pick(model, dice)]);
      model.m.setRef(holder.ref, offset, target.ref);
      holder.node.watched.set(offset, target.node);
      if (before.ref !== 0 && dice.below(2) === 0) keep(model, dice, before);
    },
  ],
  /** It must fail exactly if the model reaches an object of the domain. Often the references to those are cut first. */
  unload: [
    1,
    (model, dice) => {
      const isMember = (value) => isNode(value) && value.shape.inDomain;
      if (dice.below(3) > 0) {
        for (const [node, ref] of model.check())
          for (const [offset, value] of node.values)
            if (isMember(value)) model.link({ node, ref }, offset, undefined);
        for (const root of model.roots) if (isMember(root.value)) model.setRoot(root, undefined);
      }
      if ([...model.check().keys()].some(isMember))
        assert.throws(() => model.reload(), { code: "DOMAIN_IN_USE" });
      else model.reload();
    },
  ],
  toggleFinalizer: [
    2,
    (model, dice) => {
      const { m, awaitingFinalizer } = model;
      const place = pick(model, dice, (node) => node.shape.finalizable);
      if (!place) return;
      if (awaitingFinalizer.delete(place.node.id)) return m.suppressFinalize(place.ref);
      m.reRegisterFinalize(place.ref);
      awaitingFinalizer.set(place.node.id, place.node);
    },
  ],
  critical: [
    1,
    (model, dice) =>
      model.m.critical(() => {
        const [held, fresh] = [pick(model, dice), model.allocate(PAIR)];
        model.heap.collect({ generation: 0 });
        model.allocate(VECTOR, 1000);
        if (held) assert.equal(model.idAt(held.ref), held.node.id);
        model.link(fresh, 8, held);
        keep(model, dice, fresh);
      }),
  ],
  block: [1, ({ m, heap }, dice) => m.blocking(() => dice.below(2) && heap.collect({ generation: 0 }))],
  minor: [5, ({ heap }) => heap.collect({ generation: 0 })],
  major: [1, ({ heap }) => heap.collect()],
  startCycle: [3, ({ heap }) => heap.collect({ concurrent: true })],
  endCycle: [
    1,
    ({ heap }, dice) => heap.isCycleRunning() && heap.collect({ runningCycle: dice.of(["finish", "force"]) }),
  ],
  finalize: [1, ({ heap }) => heap.runFinalizers()],
  check: [3, (model) => model.check()],
  verify: [1, ({ heap }) => heap.verify()],
  settle: [1, (model) => model.settle()],
};

const names = Object.entries(OPERATIONS).flatMap(([name, [weight]]) => Array(weight).fill(name));
const operation = fc.tuple(fc.constantFrom(...names), fc.noShrink(fc.nat()));

export function programs(maxLength) {
  return fc.noBias(fc.array(operation, { maxLength, size: "max" }));
}

/** Returns how many operations ran out of memory, which leaves the model as right as before. */
export function perform(model, program) {
  let exhausted = 0;
  for (const [name, seed] of program) {
    try {
      model.m.run(() => OPERATIONS[name][1](model, new Dice(seed)));
    } catch (error) {
      if (error.code !== "OUT_OF_MEMORY" && error.code !== "CRITICAL_REGION") throw error;
      exhausted++;
    }
  }
  return exhausted;
}
