// Compiled by types.test.js, and never run.

import { logCollections, type Heap, type Trigger } from "sgen-gc";

declare const heap: Heap;
declare function accepts<T>(value: T): [T];

heap.probes.on("gc-obj-pinned", (...args) => accepts<[number, number, string, string, number]>(args));
heap.probes.on("gc-end", (_generation, _index, trigger) => accepts<Trigger>(trigger));
heap.probes.on(
  ["gc-end", "gc-locked"],
  (event) => event.name === "gc-end" && accepts<Trigger>(event.args[2]),
);
heap.probes.on("gc-*", ({ name }) => accepts<string>(name));
heap.probes.on("vm:compile", (name: string, size: number) => [name, size]);
heap.probes.attach({ objectPinned: ({ args }) => accepts<string>(args[3]) });
logCollections(heap, { debug: (fields: object) => accepts(fields) }, { level: "debug" });

// @ts-expect-error There is no such probe.
heap.probes.on("gc-ned", () => {});
// @ts-expect-error It is in logs only.
heap.probes.on("gc-store", () => {});
// @ts-expect-error A generation is a number.
heap.probes.on("gc-end", (generation: string) => generation);
