// Compiled by types.test.js. Each `@ts-expect-error` line must fail to compile, and the rest must not.

import { createHeap } from "sgen-gc";
import { BlockingQueue, ConcurrentMap, Lock, LruCache, openStore, ref, struct } from "sgen-gc/objects";
import type { NotAsync, Storable } from "sgen-gc/objects";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): { is<Expected>(proof: Same<Actual, Expected>): void };

const Node = struct("Node", { value: "f64", next: "self", tags: ref<string[]>() });
type Node = InstanceType<typeof Node>;
typeOf(new Node().next?.next?.value).is<number | undefined>(true);

interface Item {
  name: string;
  added: Date;
  bytes: Uint8Array;
  related: Item[];
  sale?: { price: number };
}

type Json = null | number | string | Json[] | { [key: string]: Json };

interface Schema {
  json: Json;
  items: Map<string, Item>;
  list: Node;
  cache: LruCache<number, Item>;
  work: { jobs: BlockingQueue<Item>; lock: Lock; seen: Set<string>; counts: ConcurrentMap<string, number> };
  broken: { format(): string };
}

const store = openStore<Schema>(createHeap());
store.set("items", new Map());
store.set("json", { a: [1, { b: null }] });
store.set("list", new Node({ next: new Node() }));
store.set("cache", new LruCache<number, Item>({ maxEntries: 1 }));
store.set("work", {
  jobs: new BlockingQueue(),
  lock: new Lock(),
  seen: new Set(),
  counts: new ConcurrentMap(),
});

typeOf(store.get("items")).is<Map<string, Item> | undefined>(true);
typeOf(store.names()).is<(keyof Schema)[]>(true);
typeOf(store.use("items", (items) => items.size)).is<number>(true);
typeOf(store.use("work", ({ lock }) => lock.hold(() => "text"))).is<string>(true);
typeOf(await store.use("work", ({ jobs }) => jobs.takeAsync())).is<Item | undefined>(true);
typeOf(store.read("items", "tea")).is<Item | undefined>(true);
typeOf(store.read("items", "tea", "related", 0, "sale", "price")).is<number | undefined>(true);
typeOf(store.read("cache", 1, "bytes", 0)).is<number | undefined>(true);
typeOf(store.read("list", "next", "tags", "length")).is<number | undefined>(true);

// @ts-expect-error There is no such name.
store.get("itmes");
// @ts-expect-error The value has another type.
store.set("items", []);
// @ts-expect-error There is no such property.
store.read("items", "tea", "nmae");
// @ts-expect-error The keys are numbers.
store.read("cache", "1");
// @ts-expect-error A function cannot be stored.
store.set("broken", { format: () => "" });
// @ts-expect-error The callback is async.
void store.use("items", async (items) => items.size);
// @ts-expect-error The callback is async.
void store.scope(async () => {});
// @ts-expect-error The callback is async.
store.use("work", ({ jobs }) => jobs.consume(async () => {}));

const untyped = openStore(createHeap());
declare const anything: unknown;
untyped.set("a", anything);
untyped.set("a", JSON.parse("1"));
untyped.set("a", { items: store.get("items"), work: store.get("work"), pair: [1, "two"] as const });
typeOf(untyped.use("a", (item: Item) => item.name)).is<string>(true);
typeOf(untyped.get<Item>("a")).is<Item>(true);
untyped.use("a", () => JSON.parse("1"));
untyped.retain(new Node()).use((node) => node.value);

const put = <T>(value: T & Storable<T>): void => untyped.set<T>("a", value);
const within = <R>(fn: (items: Map<string, Item>) => NotAsync<R>): R => store.use("items", fn);
put(store.get("json"));
typeOf(within((items) => items.size)).is<number>(true);

// @ts-expect-error A function cannot be stored.
put([1, () => {}] as const);
// @ts-expect-error The callback is async.
void within(async () => {});
// @ts-expect-error A function cannot be stored.
untyped.set("a", { rows: [new Map([[1, { format() {} }]])] });
// @ts-expect-error The callback is async.
void untyped.use("a", async () => {});
