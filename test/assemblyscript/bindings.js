import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { describeInChromium } from "../support/chromium.js";
import { createProject } from "./build.js";
import { openPage } from "../support/static-page.js";

const ASINIT = fileURLToPath(new URL("../../node_modules/assemblyscript/bin/asinit.js", import.meta.url));
const { folder, runAsc } = createProject();
const read = (name) => readFileSync(join(folder, name), "utf8");

function runScript(script) {
  const args = ["--input-type=module", "-e", script];
  const env = { ...process.env, SGEN_GC_DEBUG: "collect-before-allocs,poison" };
  return JSON.parse(execFileSync(process.execPath, args, { cwd: folder, env, encoding: "utf8" }));
}

// asinit's own project, with the one line added to it.
beforeAll(async () => {
  execFileSync(process.execPath, [ASINIT, ".", "--yes"], { cwd: folder });
  const config = { extends: "sgen-gc/assemblyscript/asconfig.json", ...JSON.parse(read("asconfig.json")) };
  writeFileSync(join(folder, "asconfig.json"), JSON.stringify(config));
  writeFileSync(join(folder, "assembly/index.ts"), read("assembly/index.ts") + read("bound.ts"));
  await runAsc("assembly/index.ts", "--target", "release");
});

test("esm bindings pass strings, arrays, records and objects, and show the heap", () => {
  const result = runScript(`
    import * as app from "./build/release.js";
    let collections = 0;
    app.__heap.probes.on("gc-end", () => collections++);
    const counter = app.newCounter("apples");
    const lines = app.label([{ name: "a", count: 1 }, { name: "b", count: 2 }], app.prefix.value);
    const failure = await (async () => app.fail())().catch(String);
    const buffer = app.encode("é");
    console.log(JSON.stringify({
      sum: app.add(1, 2), lines, counted: app.count(counter), failure,
      bytes: [...new Uint8Array(buffer)], heard: collections > 0,
    }));`);
  expect(result).toEqual({
    sum: 3,
    lines: ["no. 1 a=1", "no. 1 b=2"],
    counted: "1 apples",
    failure: expect.stringMatching(/^Error: on purpose in assembly\/index\.ts:\d+/),
    bytes: [0xc3, 0xa9],
    heard: true,
  });
  expect(read("build/release.d.ts")).toContain('const __heap: import("sgen-gc").Heap');
});

test("raw bindings take imports and heap options, and give each instance its heap", async () => {
  writeFileSync(
    join(folder, "raw.ts"),
    `declare function ask(question: string): string;
     const answer = ask("name" + "?".repeat(2));
     export function greet(): string { return "hi " + answer; }`,
  );
  writeFileSync(join(folder, "raw.json"), '{ "extends": "sgen-gc/assemblyscript/asconfig.json" }');
  await runAsc("raw.ts", "--config", "raw.json", "--bindings", "raw", "-o", "raw.wasm");
  const result = runScript(`
    import { readFileSync } from "node:fs";
    import { instantiate } from "./raw.js";
    const module = await WebAssembly.compile(readFileSync("raw.wasm"));
    const first = await instantiate(module, { raw: { ask: (question) => question + "1" } });
    const second = await instantiate(module, { raw: { ask: () => "2" } }, { checked: true });
    console.log(JSON.stringify([first, second].map((app) => [app.greet(), app.__heap.traits.checked])));`);
  expect(result).toEqual([
    ["hi name??1", false],
    ["hi 2", true],
  ]);
  expect(read("raw.d.ts")).toMatch(/raw: unknown,\n}, heapOptions\?/);
  expect(read("raw.d.ts")).not.toContain("sgen: unknown");
});

describeInChromium("asinit's page in Chromium", () => {
  test("loads with no bundler and no cross-origin isolation", async () => {
    expect(await openPage(folder)).toEqual({ text: "3", isolated: false });
  });
});
