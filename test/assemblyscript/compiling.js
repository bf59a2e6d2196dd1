import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { instantiate } from "sgen-gc/assemblyscript";
import { expect, test } from "vitest";
import { CONFIG, createProject, start } from "./build.js";

const { folder, runAsc, compile, compileForSgen } = createProject();
writeFileSync(
  join(folder, "app.ts"),
  "export let length = 0; length = [1, 2].join().length; export function f(): i32 { return length; }",
);

test("a module built without our runtime gets an error with a command that works", async () => {
  const error = await instantiate(await compile("app.ts")).catch((error) => error);
  expect(error.code).toBe("BAD_MODULE");
  expect(error.message).toContain(`asc app.ts --config ${CONFIG}`);

  await runAsc(...error.message.split(": asc ")[1].split(" "));
  const { exports } = await start(readFileSync(join(folder, "app.wasm")));
  expect(exports.f()).toBe(3);
});

test("a module built for another version of the runtime or the schema is refused", async () => {
  const built = await compileForSgen("app.ts");
  for (const key of ['"version":', '"schema":']) {
    const bytes = Buffer.from(built);
    bytes.write(`${key}0`, bytes.indexOf(key));
    await expect(instantiate(bytes)).rejects.toThrow(/another version/);
  }
});

test("a project's own asconfig.json can extend ours, and name its own start function", async () => {
  const config = { extends: "sgen-gc/assemblyscript/asconfig.json", options: { exportStart: "main" } };
  writeFileSync(join(folder, "own.json"), JSON.stringify(config));
  const { exports } = await start(
    await compile("app.ts", "--config", "own.json", "--noUnsafe", "--sourceMap"),
  );
  expect(exports.f()).toBe(0);
  exports.main();
  expect(exports.f()).toBe(3);
});

test("a program that never allocates compiles and runs", async () => {
  writeFileSync(join(folder, "plain.ts"), "export function f(): i32 { return 5; }");
  const { exports, heap } = await start(await compileForSgen("plain.ts"));
  heap.collect();
  expect(exports.f()).toBe(5);
});

test("--runtime is refused", async () => {
  await expect(compileForSgen("app.ts", "--runtime", "stub")).rejects.toThrow(/leave out --runtime/);
});

test("-O3 does not inline a short recursive function into itself until the build hangs", async () => {
  writeFileSync(
    join(folder, "tree.ts"),
    `class Tree { constructor(public left: Tree | null, public right: Tree | null) {} }
     function build(depth: i32): Tree | null { return depth ? new Tree(build(depth - 1), build(depth - 1)) : null; }
     function count(tree: Tree | null): i32 { return tree ? 1 + count(tree.left) + count(tree.right) : 0; }
     export function f(depth: i32): i32 { return count(build(depth)); }`,
  );
  const bytes = await compileForSgen("tree.ts", "-O3", "--noAssert");
  expect(bytes.length).toBeLessThan(5000);
  const { exports } = await start(bytes, {}, { debug: { collectEvery: 1, poison: true } });
  expect(exports.f(6)).toBe(63);
});

test("a project's own bounds on the memory's size do not keep the heap's from fitting", async () => {
  for (const bound of ["--initialMemory=30000", "--maximumMemory=16"]) {
    const { exports } = await start(await compileForSgen("app.ts", ...bound.split("=")));
    expect(exports.f()).toBe(3);
  }
});

test("the memory is shared only if the build asks for that", async () => {
  const sharing = ["--sharedMemory", "--enable", "threads"];
  const [plain, shared] = [
    await start(await compileForSgen("app.ts")),
    await start(await compileForSgen("app.ts", ...sharing)),
  ];
  expect(plain.exports.memory.buffer).toBeInstanceOf(ArrayBuffer);
  expect(shared.exports.memory.buffer).toBeInstanceOf(SharedArrayBuffer);
});
