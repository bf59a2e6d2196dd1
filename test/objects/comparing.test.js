// Views under the functions that compare, clone and print values.

import assert from "node:assert";
import { isDeepStrictEqual } from "node:util";
import lodash from "lodash";
import { BlockingQueue, ConcurrentMap, struct } from "sgen-gc/objects";
import { describe, expect, test } from "vitest";
import { expectError, open } from "./support.js";

const Point = struct("Point", { x: "f64", label: "string" });

const KINDS = {
  object: (n) => ({ n }),
  dictionary: (n) => Object.assign(Object.create(null), { n }),
  array: (n) => [n],
  Map: (n) => new Map([["key", { n }]]),
  Set: (n) => new Set([n, { n }]),
  ConcurrentMap: (n) => new ConcurrentMap([["key", n]]),
  Date: (n) => new Date(n),
  struct: (n) => new Point({ x: n }),
};

function passes(assertion) {
  try {
    assertion();
    return true;
  } catch (error) {
    if (error.name !== "AssertionError") throw error;
    return false;
  }
}

const COMPARISONS = {
  isDeepStrictEqual,
  deepEqual: (a, b) => passes(() => assert.deepEqual(a, b)),
  toEqual: (a, b) => passes(() => expect(a).toEqual(b)),
  toStrictEqual: (a, b) => passes(() => expect(a).toStrictEqual(b)),
  isEqual: lodash.isEqual,
};

function withViews(values, fn) {
  const { store } = open();
  store.set("values", values);
  return store.use("values", fn);
}

describe.each(Object.entries(KINDS))("the view of a %s", (_, make) => {
  test.each(Object.entries(COMPARISONS))("equals what its value equals, by %s", (_, equal) => {
    withViews([make(1), make(1), make(2)], ([one, same, other]) => {
      const alike = [same, make(1)].flatMap((each) => [equal(one, each), equal(each, one)]);
      const unlike = [other, make(2)].flatMap((each) => [equal(one, each), equal(each, one)]);
      expect([alike, unlike]).toEqual([new Array(4).fill(true), new Array(4).fill(false)]);
    });
  });

  test("has its value's tag and own properties, and lodash clones it", () => {
    const describe = (value) => [Object.prototype.toString.call(value), { ...value }];
    const clone = withViews([make(1)], ([view]) => {
      assert.deepStrictEqual(describe(view), describe(make(1)));
      return lodash.cloneDeep(view);
    });
    assert.deepStrictEqual(clone, lodash.cloneDeep(make(1)));
  });

  test("does not pass for frozen", () => {
    const { store } = open();
    store.set("value", make(1));
    expect(store.use("value", Object.isFrozen)).toBe(false);
  });

  test("is cloned whole by structuredClone, or refused", () => {
    withViews([make(1)], ([view]) => {
      if (view instanceof Date) expect(structuredClone(view)).toEqual(make(1));
      else expect(() => structuredClone(view)).toThrow(expect.objectContaining({ name: "DataCloneError" }));
    });
  });

  test.each([
    ["Node", (view) => assert.deepStrictEqual({ view }, { view: make(2) })],
    ["vitest", (view) => expect({ view }).toEqual({ view: make(2) })],
  ])("fails an assertion of %s with an error that can be read after the scope", (_, assertion) => {
    let failure;
    try {
      withViews([make(1)], ([view]) => assertion(view));
    } catch (error) {
      failure = error;
    }
    expect(failure.name).toBe("AssertionError");
    expect(failure.message.length).toBeLessThan(500);
    assert.deepStrictEqual(failure.actual, { view: make(1) });
  });
});

test("a failed assertion shows what a view holds", () => {
  const messageOf = (value) => {
    try {
      assert.deepStrictEqual(value, {});
    } catch ({ message }) {
      return message;
    }
  };
  const value = { list: [1, { cell: "two" }], map: new Map([["k", [3]]]), when: new Date(0) };
  value.self = value;
  expect(withViews(value, messageOf)).toBe(messageOf(value));
});

test("queues and typed arrays are told apart by their contents", () => {
  for (const make of [(n) => new BlockingQueue({ items: [n] }), (n) => Uint8Array.of(n)]) {
    withViews([make(1), make(1), make(2)], ([one, same, other]) => {
      for (const equal of [isDeepStrictEqual, COMPARISONS.toStrictEqual]) {
        expect([equal(one, same), equal(one, other)]).toEqual([true, false]);
      }
      expect(one).toEqual(make(1));
    });
  }
});

test("native code that would take a typed array's view for text is refused", () => {
  withViews([Uint8Array.of(104, 105)], ([bytes]) => {
    for (const send of [() => new Response(bytes), () => new Blob([bytes])]) {
      expectError(send, "UNSUPPORTED", "view.slice()");
    }
    expect(Buffer.from(bytes.slice()).toString()).toBe("hi");
  });
});

test("lodash's everyday functions give what they give on plain data", () => {
  const make = () => ({
    rows: [3, 1, 2].map((n) => ({ n, tags: [`t${n % 2}`] })),
    settings: { a: { b: 1 } },
  });
  const edit = (state) => {
    lodash.set(state, "deep.list[1].value", 1);
    lodash.merge(state.settings, { a: { c: [2] }, d: { e: 3 } });
    lodash.defaultsDeep(state, { deep: { other: {} } });
    state.groups = lodash.groupBy(state.rows, "tags[0]");
    lodash.update(state, "groups.t1[0].n", (n) => n * 10);
    lodash.pull(state.rows, lodash.minBy(state.rows, "n"));
    return JSON.stringify([lodash.sortBy(state.rows, "n"), lodash.isPlainObject(state), state]);
  };
  const { store } = open();
  const plain = make();
  store.set("state", plain);
  expect(store.use("state", edit)).toBe(edit(plain));
  expect(store.get("state")).toStrictEqual(plain);
});
