// Threads pass tokens around a shared table, write to them, and hang trees on them. What must hold at the end:
// every token is there exactly once, no write was lost, every tree is whole, and all that was dropped is gone.

import assert from "node:assert/strict";

export const TOKENS = 512;
const SHELVES = 16;
const SHELF_SIZE = TOKENS / SHELVES;
const TOKEN = { id: 0, count: 4, tree: 8, mutex: 12, guarded: 16, size: 40 };
const NODE = { left: 0, right: 4, label: 8, depth: 12 };

export function defineTypes(heap, onFinalize) {
  return {
    Table: heap.defineArrayType({ name: "Table", elementSize: 4, refs: [0] }),
    Token: heap.defineType({ name: "Token", size: TOKEN.size, refs: [TOKEN.tree] }),
    Node: heap.defineType({ name: "Node", size: 16, refs: [NODE.left, NODE.right] }),
    Either: heap.defineType({ name: "Either", size: 12, trace: "either" }),
    Mortal: heap.defineType({ name: "Mortal", size: 8, finalize: onFinalize }),
    Ephemerons: heap.defineArrayType({ name: "Ephemerons", elementSize: 8, ephemerons: true }),
    Bytes: heap.defineArrayType({ name: "Bytes", elementSize: 1 }),
  };
}

/** Fills the table. Each token starts in a block of garbage, which makes those blocks worth compacting. */
export function setUp(heap, types) {
  const m = heap.mutator;
  return m.run(() => {
    const table = m.push(m.allocArray(types.Table, SHELVES));
    for (let shelf = 0; shelf < SHELVES; shelf++) {
      // One shelf is a large object.
      const slots = m.push(m.allocArray(types.Table, shelf === 0 ? 3000 : SHELF_SIZE));
      m.setRef(m.getRoot(table), shelf * 4, m.getRoot(slots));
      for (let i = 0; i < SHELF_SIZE; i++) {
        for (let junk = 0; junk < 15; junk++) m.allocMature(types.Token);
        const token = m.allocMature(types.Token);
        m.setI32(token, TOKEN.id, shelf * SHELF_SIZE + i);
        m.setRef(m.getRoot(slots), i * 4, token);
      }
      m.pop();
    }
    return m.createHandle(m.getRoot(table));
  });
}

function checkTree(m, node) {
  if (node === 0) return;
  const label = m.getI32(node, NODE.label);
  for (const side of [NODE.left, NODE.right]) {
    const child = m.getRef(node, side);
    if (m.getI32(node, NODE.depth) === 0) assert.equal(child, 0);
    else assert.equal(m.getI32(child, NODE.label), (Math.imul(label, 31) + side) | 0);
    checkTree(m, child);
  }
}

/** One thread's share of the work. It goes on past `steps` until `enough()`. Returns what it did. */
export function work(heap, types, table, seed, steps, enough = () => true) {
  const m = heap.mutator;
  const done = { increments: 0, guarded: 0, mortals: 0, dropped: [] };
  let state = seed;
  const random = (n) => ((state = (Math.imul(state, 1664525) + 1013904223) | 0) >>> 8) % n;

  const makeTree = (depth, label) => {
    const node = m.push(random(40) === 0 ? m.allocMature(types.Node) : m.alloc(types.Node));
    m.setI32(m.getRoot(node), NODE.label, label);
    m.setI32(m.getRoot(node), NODE.depth, depth);
    for (const side of depth > 0 ? [NODE.left, NODE.right] : []) {
      const child = makeTree(depth - 1, (Math.imul(label, 31) + side) | 0);
      m.setRef(m.getRoot(node), side, child);
    }
    return m.pop();
  };
  const anyShelf = () => m.getRef(m.deref(table), random(SHELVES) * 4);
  const anyToken = () => {
    for (;;) {
      const token = m.loadRef(anyShelf(), random(SHELF_SIZE) * 4);
      if (token !== 0) return token;
    }
  };
  /** Takes a token off the table, so that for a while only this thread's root has it. */
  const whileHolding = (task) => {
    const slot = m.push(0);
    while (m.getRoot(slot) === 0) m.setRoot(slot, m.exchangeRef(anyShelf(), random(SHELF_SIZE) * 4, 0));
    task(slot);
    // Swapping it in displaces another, which goes into the first gap.
    m.setRoot(slot, m.exchangeRef(anyShelf(), random(SHELF_SIZE) * 4, m.getRoot(slot)));
    for (let i = 0; m.getRoot(slot) !== 0; i = (i + 1) % TOKENS) {
      const shelf = m.getRef(m.deref(table), Math.floor(i / SHELF_SIZE) * 4);
      if (m.compareExchangeRef(shelf, (i % SHELF_SIZE) * 4, 0, m.getRoot(slot)) === 0) m.setRoot(slot, 0);
    }
  };
  const churn = () => checkTree(m, makeTree(4, random(1000)));

  const operations = [
    () => {
      for (let i = 0; i < 20; i++, done.increments++) m.addI32(anyToken(), TOKEN.count, 1);
    },
    () => {
      const tree = makeTree(random(6), random(1000));
      const old = m.exchangeRef(anyToken(), TOKEN.tree, tree);
      checkTree(m, old);
      if (old !== 0 && random(20) === 0) done.dropped.push(m.createHandle(old, "weak"));
    },
    () => {
      // Moves a tree, which may be unmarked, behind a token that may have been scanned.
      const tree = m.push(m.exchangeRef(anyToken(), TOKEN.tree, 0));
      if (random(2) === 0) churn();
      m.storeRef(anyToken(), TOKEN.tree, m.getRoot(tree));
    },
    () => whileHolding(churn),
    () => checkTree(m, m.loadRef(anyToken(), TOKEN.tree)),
    () => {
      const token = m.push(m.lock(anyToken(), TOKEN.mutex));
      const before = m.getI32(m.getRoot(token), TOKEN.guarded);
      churn();
      m.setI32(m.getRoot(token), TOKEN.guarded, before + 1);
      done.guarded++;
      m.unlock(m.getRoot(token), TOKEN.mutex);
    },
    () => {
      const frame = m.pushFrame(1);
      const tree = random(2) === 0 ? makeTree(2, 7) : m.loadRef(anyToken(), TOKEN.tree);
      m.setWord(frame, 0, tree && tree + 4);
      churn();
      checkTree(m, tree);
    },
    () => {
      const handle = m.createHandle(anyToken(), "pinned");
      const address = m.deref(handle);
      churn();
      assert.equal(m.deref(handle), address);
      m.freeHandle(handle);
    },
    () => {
      const holder = m.push(m.allocMature(types.Either));
      const side = random(2);
      m.setU32(m.getRoot(holder), 0, side);
      m.setRef(m.getRoot(holder), 4 + side * 4, m.exchangeRef(anyToken(), TOKEN.tree, 0));
      churn();
      m.storeRef(anyToken(), TOKEN.tree, m.getRef(m.getRoot(holder), 4 + side * 4));
    },
    () => {
      const entries = m.push(m.allocMature(types.Ephemerons, 1));
      m.setRef(m.getRoot(entries), 0, anyToken());
      m.setRef(m.getRoot(entries), 4, m.exchangeRef(anyToken(), TOKEN.tree, 0));
      churn();
      m.storeRef(anyToken(), TOKEN.tree, m.getRef(m.getRoot(entries), 4));
    },
    () => {
      m.alloc(types.Mortal);
      done.mortals++;
      if (random(10) === 0) heap.runFinalizers();
    },
    () => m.critical(() => checkTree(m, m.loadRef(anyToken(), TOKEN.tree))),
    () => m.allocArray(types.Bytes, random(10) === 0 ? 9000 + random(30000) : random(600)),
    () => {
      const choice = random(60);
      if (choice === 0) heap.collect({ concurrent: true });
      else if (choice === 1) heap.collect({ generation: 0 });
      else if (choice === 2 && random(8) === 0) heap.collect();
      else m.blocking(() => undefined);
    },
  ];

  for (let step = 0; step < steps || !enough();) {
    m.run(() => {
      for (let batch = 1 + random(30); batch > 0; batch--, step++)
        m.run(operations[random(operations.length)]);
    });
  }
  return done;
}

/** Once every thread has stopped. `finalized` counts the finalizers that have run anywhere. */
export function checkOutcome(heap, table, results, finalized) {
  const m = heap.mutator;
  const total = (key) => results.reduce((sum, result) => sum + result[key], 0);
  heap.collect({ exhaustive: true });
  heap.waitFor("finalizers");
  heap.collect();
  heap.verify();
  assert.equal(finalized(), total("mortals"));

  let reachable = 1 + SHELVES + TOKENS;
  m.run(() => {
    const ids = [];
    let [increments, guarded] = [0, 0];
    for (let i = 0; i < TOKENS; i++) {
      const token = m.getRef(m.getRef(m.deref(table), Math.floor(i / SHELF_SIZE) * 4), (i % SHELF_SIZE) * 4);
      const tree = m.getRef(token, TOKEN.tree);
      ids.push(m.getI32(token, TOKEN.id));
      increments += m.getI32(token, TOKEN.count);
      guarded += m.getI32(token, TOKEN.guarded);
      checkTree(m, tree);
      if (tree !== 0) reachable += 2 ** (m.getI32(tree, NODE.depth) + 1) - 1;
    }
    assert.deepEqual(
      ids.sort((a, b) => a - b),
      [...Array(TOKENS).keys()],
    );
    assert.deepEqual([increments, guarded], [total("increments"), total("guarded")]);
    for (const handle of results.flatMap((result) => result.dropped)) assert.equal(m.deref(handle), 0);
  });

  let present = 0;
  heap.walk({ object: () => present++ });
  assert.equal(present, reachable);
  return reachable;
}
