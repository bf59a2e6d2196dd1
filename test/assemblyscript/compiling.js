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

test("a module built for another version of the runtime is refused", async () => {
  const bytes = await compileForSgen("app.ts");
  bytes.write('{"version":0', bytes.indexOf('{"version":2'));
  await expect(instantiate(bytes)).rejects.toThrow(/another version/);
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
