import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { createProject, readString, start } from "./build.js";

const project = createProject();
let module;

// The benchmarks' programs, as one module, since json-as is slow to compile.
beforeAll(async () => {
  cpSync(new URL("../../bench/assembly", import.meta.url), project.folder, { recursive: true });
  writeFileSync(
    join(project.folder, "libraries.ts"),
    `export { makeOrders } from "./orders";
     export { throughClasses } from "./json-as";
     export { addContacts } from "./json-as-dynamic";
     export { throughTree } from "./assemblyscript-json";`,
  );
  module = await WebAssembly.compile(
    await project.compileForSgen("libraries.ts", "--transform", "json-as", "--disableWarning", "201"),
  );
});

const withContacts = (orders) =>
  orders.map((order) => ({ ...order, contact: `${order.customer.name} <${order.customer.email}>` }));

describe.each([
  ["on default options", 3000, {}],
  ["collecting at every allocation", 4, { debug: { collectEvery: 1, poison: true } }],
])("%s", (_, count, options) => {
  test.each([
    ["json-as keeps a document in classes", "throughClasses", (orders) => orders],
    ["json-as keeps a document in its untyped values", "addContacts", withContacts],
    ["assemblyscript-json keeps a document", "throughTree", (orders) => orders],
  ])("%s", async (_, name, expected) => {
    const { exports, heap } = await start(module, {}, options);
    const text = exports.__pin(exports.makeOrders(count));
    const wanted = JSON.stringify(expected(JSON.parse(readString(exports.memory, text))));
    const before = heap.stats().collections.major;
    while (heap.stats().collections.major < before + 3) {
      expect(readString(exports.memory, exports[name](text)) === wanted).toBe(true);
    }
  });
});
