import { atomic, BlockingQueue, ConcurrentMap, Lock, struct } from "sgen-gc/objects";
import { describe, expect, test, vi } from "vitest";
import { expectError, inWorker, MODES, open } from "./support.js";

const die = (heap, task) => inWorker(heap, task, undefined, "dying-worker.js");

describe("after a thread has died in the middle of a write", () => {
  test.each(["checked", "concurrent compaction"])("the store takes names and structs (%s)", async (mode) => {
    const { heap, store } = open(MODES[mode]);
    store.set("kept", { n: 1 });
    store.set("dropped", 2);
    await die(heap, "names");
    const Mine = struct("Mine", { n: "i32" });
    store.set("mine", new Mine({ n: 3 }));
    expect(store.delete("dropped")).toBe(true);
    expect(store.names().map((name) => [name, store.get(name).n])).toEqual([
      ["kept", 1],
      ["mine", 3],
    ]);
  });

  test("writers that race to mend the store lose none of their names", async () => {
    const { heap, store } = open();
    await die(heap, "names");
    await Promise.all(["a", "b", "c"].map((name) => inWorker(heap, "register", name)));
    expect(store.names().sort()).toEqual(["a", "b", "c"]);
  });

  test("a concurrent map is whole, at whichever store the write stopped", async () => {
    const { heap, store } = open(MODES.checked);
    const maps = (entries) => Array.from({ length: 16 }, () => new ConcurrentMap(entries));
    store.set("maps", { adding: maps([]), deleting: maps([["key", "theirs"]]) });
    const counts = await die(heap, "concurrentMaps");
    store.use("maps", ({ adding, deleting }) => {
      for (const damaged of [adding.slice(0, counts[0]), deleting.slice(0, counts[1])]) {
        const found = damaged.map((map) => atomic.exchange(map, "key", "mine"));
        expect(new Set(found)).toEqual(new Set([undefined, "theirs"]));
        for (const map of damaged) expect([map.size, ...map]).toEqual([1, ["key", "mine"]]);
      }
    });
  });

  test("any other object refuses writes, but can be read, replaced and deleted", async () => {
    const { heap, store } = open(MODES.checked);
    const plain = {
      object: { a: 1 },
      array: [1, 2],
      map: new Map([["a", 1]]),
      set: new Set(["a"]),
      queue: new BlockingQueue({ items: ["a"] }),
      lock: new Lock(),
    };
    const writes = {
      object: (object) => (object.a = 2),
      array: (array) => array.pop(),
      map: (map) => map.delete("a"),
      set: (set) => set.clear(),
      queue: (queue) => queue.take(),
      lock: (lock) => lock.hold(() => {}),
    };
    store.set("all", plain);
    await die(heap, "containers");
    expect(store.get("all")).toStrictEqual(plain);
    store.use("all", (all) => {
      expect([all.object.a, ...all.array, all.map.get("a"), all.set.has("a")]).toEqual([1, 1, 2, 1, true]);
      for (const [name, write] of Object.entries(writes)) {
        expectError(() => write(all[name]), "THREAD_DIED");
        store.set(name, all[name]);
        all[name] = store.copy(all[name]);
        write(all[name]);
        expect(store.delete(name)).toBe(true);
      }
    });
  });

  test("a thread that was waiting on the queue is told so", async () => {
    const { heap, store } = open();
    store.set("all", { queue: new BlockingQueue(), taking: false });
    const death = die(heap, "wakeTaker");
    store.use("all", (all) => {
      const { wait } = heap.mutator;
      vi.spyOn(heap.mutator, "wait").mockImplementation((ref, ...rest) =>
        heap.mutator.run(() => {
          const slot = heap.mutator.push(ref);
          all.taking = true;
          return wait(heap.mutator.getRoot(slot), ...rest);
        }),
      );
      expectError(() => all.queue.take(), "THREAD_DIED");
    });
    await death;
  });
});
