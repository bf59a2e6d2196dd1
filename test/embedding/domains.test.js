import { replayLog } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { failure, inHeap, open } from "../collector/fixture.js";
import { atSeam } from "../support/seams.js";
import { memoryLog, MODES, NAN_BOX } from "./support.js";

const THING = { name: "Thing", namespace: "Plugin", fields: { next: "ref", id: "i32" } };

describe.each(MODES)("%s", (params) => {
  test("unloading finalizes and frees the objects, clears what watches them, and frees the names and ids", async () => {
    const { log, bytes } = memoryLog();
    const { heap, m, record, count } = open({ params, log, debug: { poison: true, verify: true } });
    const [begun, ended] = [record("gc-domain-unload-begin"), record("gc-domain-unload-end")];
    const Watcher = heap.defineType({ name: "Watcher", fields: { target: "weak" } });
    const domain = heap.createDomain("plugin");
    const finalized = [];
    const Thing = domain.defineType({ ...THING, finalize: (ref) => finalized.push(Thing.get.id(ref)) });
    const Big = domain.defineArrayType({ name: "Big", elements: { item: "ref" } });
    m.run(() => {
      const watcher = m.getRoot(m.push(m.allocPinned(Watcher)));
      const big = m.push(m.allocArray(Big, 10_000));
      [m.alloc, m.allocMature, m.allocPinned].forEach((allocate, i) => {
        const thing = allocate(Thing);
        Thing.set.id(thing, i);
        Thing.set.next(thing, m.getRoot(big));
        Big.set.item(m.getRoot(big), i, thing);
        Watcher.set.target(watcher, thing);
      });
      const handles = ["weak", "weak-track"].map((kind) => m.createHandle(m.getRoot(big), kind));
      heap.collect({ concurrent: params.includes("concurrent") });
      m.pop();
      domain.unload();
      expect([finalized.sort(), handles.map(m.deref), Watcher.get.target(watcher)]).toEqual([
        [0, 1, 2],
        [0, 0],
        0,
      ]);
      expect([begun, ended, count(Thing), count(Big)]).toEqual([[["plugin"]], [["plugin"]], 0, 0]);
      expect(heap.findType("Plugin.Thing")).toBeUndefined();
      const Other = heap.defineType({ ...THING, fields: { weight: "f64" } });
      expect(Other.id).toBe(Thing.id);
      m.createHandle(m.alloc(Other));
      expect(() => m.alloc(Thing)).toThrow(failure("BAD_ARGUMENT", /"plugin", which has been unloaded/));
      expect(() => domain.defineType(THING)).toThrow(failure("BAD_ARGUMENT", /has been unloaded/));
      heap.collect();
    });
    heap.close();
    expect(await replayLog(bytes())).toMatchObject({ violations: [], blocked: false, liveObjects: 1 });
  });
});

/** Each way of keeping `thing`, and the path that it makes. Each returns how to let go. */
const HOLDS = {
  'a root of thread \\d+ -> "Plugin.Thing"$': ({ m }, thing) => (m.push(thing), m.pop),
  'a conservative word -> "Plugin.Thing"$': ({ m }, thing) => {
    const frame = m.pushFrame(1);
    m.setWord(frame, 0, thing + 4);
    return () => m.popFrame(frame);
  },
  'the toggle handle \\d+ -> "Plugin.Thing"$': ({ m }, thing) => {
    const handle = m.createHandle(thing, "toggle");
    return () => m.freeHandle(handle);
  },
  'the normal handle "cache" -> "Cache.entries" -> "Entries\\[2\\].value" -> "Plugin.Thing"$': (
    { heap, m },
    thing,
  ) => {
    const Cache = heap.defineType({ name: "Cache", fields: { entries: "value" } });
    const Entries = heap.defineArrayType({
      name: "Entries",
      elements: { key: "ref", value: "ref" },
      ephemerons: true,
    });
    const [cache, entries] = [m.allocPinned(Cache), m.allocPinned(Entries, 3)];
    Cache.set.entries(cache, entries, NAN_BOX.tag);
    Entries.set.key(entries, 2, cache);
    Entries.set.value(entries, 2, thing);
    m.nameHandle("cache", m.createHandle(cache));
    return () => Entries.set.key(entries, 2, thing);
  },
  '"Test.Pair\\+0" -> \\(19 more\\) -> .* -> "Plugin.Thing"$': ({ m, pair, prepend }, thing) => {
    const list = m.push(thing);
    for (let i = 0; i < 30; i++) prepend(list, pair(i));
    return m.pop;
  },
};

test.each(Object.entries(HOLDS))("unloading changes nothing while there is the path %s", (path, hold) =>
  inHeap({ values: NAN_BOX, client: { toggleStatus: () => "strong" } }, (fixture) => {
    const { heap, m, record } = fixture;
    const begun = record("gc-domain-unload-begin");
    const domain = heap.createDomain("plugin");
    let finalized = 0;
    const Thing = domain.defineType({ ...THING, finalize: () => finalized++ });
    const garbage = m.createHandle(m.alloc(Thing), "weak");
    const letGo = hold(fixture, m.alloc(Thing));
    expect(domain.unload).toThrow(failure("DOMAIN_IN_USE", new RegExp(path)));
    expect([begun, finalized, heap.stats().collections.major, m.is(m.deref(garbage), Thing)]).toEqual([
      [],
      0,
      0,
      true,
    ]);
    letGo();
    domain.unload();
    expect(finalized).toBe(2);
  }),
);

test("the verifier and replay each catch an unloading that leaves an object behind", async () => {
  const { log, bytes } = memoryLog();
  const { heap, m } = open({ log });
  const domain = heap.createDomain("plugin");
  m.run(() => m.alloc(domain.defineType({ ...THING, finalize() {} })));
  atSeam("unload too soon", () => true);
  domain.unload();
  expect(() => heap.verify()).toThrow(failure("VERIFY_FAILED", /names no type/));
  heap.close();
  const { violations } = await replayLog(bytes());
  expect(violations[0].message).toMatch(
    /"Plugin.Thing" .* is left after the unloading of its domain "plugin"/,
  );
});

test("a frozen object keeps its domain until its segment goes", () =>
  inHeap({}, ({ heap, m }) => {
    const domain = heap.createDomain("plugin");
    const segment = m.freeze(m.alloc(domain.defineType(THING)));
    expect(domain.unload).toThrow(failure("DOMAIN_IN_USE", /a frozen segment/));
    heap.unregisterFrozen(segment);
    domain.unload();
  }));

test("a finalizer that brings its object back stops the unloading, which can be asked for again", () => {
  const { heap, m } = open();
  const domain = heap.createDomain("plugin");
  let handle;
  const Thing = domain.defineType({ ...THING, finalize: (ref) => (handle = m.createHandle(ref)) });
  m.run(() => Thing.set.id(m.alloc(Thing), 7));
  expect(domain.unload).toThrow(failure("DOMAIN_IN_USE", /the normal handle/));
  expect(m.run(() => Thing.get.id(m.deref(handle)))).toBe(7);
  m.freeHandle(handle);
  domain.unload();
  expect(heap.findType("Plugin.Thing")).toBeUndefined();
});

test("a dead object outside the domain is finalized first, with what it refers to intact", () => {
  const { heap, m } = open({ debug: { poison: true } });
  const domain = heap.createDomain("plugin");
  const Thing = domain.defineType(THING);
  const seen = [];
  const Host = heap.defineType({
    name: "Host",
    fields: { thing: "ref" },
    finalize: (ref) => seen.push(Thing.get.id(Host.get.thing(ref))),
  });
  m.run(() => {
    const [host, thing] = [m.allocPinned(Host), m.alloc(Thing)];
    Thing.set.id(thing, 3);
    Host.set.thing(host, thing);
  });
  domain.unload();
  expect(seen).toEqual([3]);
});

test("a finalizer can unload a domain, unless that has finalizers of its own", () => {
  const { heap, m, errors } = open();
  const [plain, finalizing] = ["plain", "finalizing"].map((name) => heap.createDomain(name));
  const types = [plain.defineType(THING), finalizing.defineType({ name: "F", size: 4, finalize() {} })];
  const Owner = heap.defineType({
    name: "Owner",
    size: 4,
    finalize: () => (plain.unload(), finalizing.unload()),
  });
  m.run(() => [...types, Owner].forEach((type) => m.alloc(type)));
  heap.collect({ allowFinalizers: true });
  expect([heap.findType("Plugin.Thing"), heap.findType("F")]).toEqual([undefined, types[1]]);
  expect(errors.splice(0)).toMatchObject([{ cause: { code: "IN_CALLBACK" } }]);
});

test("a host that loads and unloads over and over uses the same ids, and no more memory", () => {
  const { heap, m } = open();
  let highestId = 0;
  const sizes = [];
  for (let round = 0; round < 30; round++) {
    const domain = heap.createDomain(`plugin ${round}`);
    m.run(() => {
      for (let i = 0; i < 50; i++)
        highestId = Math.max(highestId, domain.defineType({ name: `T${round}.${i}`, size: 4 }).id);
      m.alloc(heap.findType(`T${round}.49`));
    });
    domain.unload();
    sizes.push(heap.stats().usedBytes);
  }
  expect([highestId, sizes.at(-1)]).toEqual([53, sizes[0]]);
});

test("checkDomains refuses each store that lets an outsider keep a domain's object, and verify finds a raw one", () =>
  inHeap({ debug: "xdomain-checks", values: NAN_BOX }, ({ heap, m, Vector, pair }) => {
    const [domain, rival] = ["plugin", "rival"].map((name) => heap.createDomain(name));
    const Things = domain.defineArrayType({ name: "Things", elements: { item: "ref" } });
    const Host = rival.defineType({ name: "Host", fields: { strong: "ref", weak: "weak", boxed: "value" } });
    const [things, host, vector] = [m.allocPinned(Things, 2), m.allocPinned(Host), m.allocPinned(Vector, 2)];
    Things.set.item(things, 0, pair(1));
    Things.set.item(things, 1, things);
    Host.set.weak(host, things);
    m.copyElements(vector, 0, things, 0, 1);
    for (const store of [
      () => Host.set.strong(host, things),
      () => Host.set.boxed(host, things, NAN_BOX.tag),
      () => m.exchangeRef(vector, 0, things),
      () => m.copyElements(vector, 0, things, 0, 2),
    ]) {
      expect(store).toThrow(failure("CROSS_DOMAIN", /"Things" of the domain "plugin"/));
    }
    heap.memory.u32[vector / 4] = things;
    expect(() => heap.verify()).toThrow(failure("VERIFY_FAILED", /keeps a "Things" of another domain/));
    m.setRef(vector, 0, 0);
  }));
