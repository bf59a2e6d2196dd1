import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { instantiate } from "sgen-gc/c";
import { beforeAll, describe, expect, test } from "vitest";
import { describeInChromium } from "../support/chromium.js";
import { openPage } from "../support/static-page.js";
import { CLANG, PACKAGE, createProject, start } from "./build.js";

const { folder, node, cc } = createProject();
const path = (name) => join(folder, name);

describe("the manual's examples", () => {
  const manual = readFileSync(join(PACKAGE, "docs/c.md"), "utf8");

  // A block that starts with a file name is saved, and each command that builds one is run.
  beforeAll(async () => {
    for (const [, code, name] of manual.matchAll(/^```\w+\n((?:\/\/|<!--) ([\w.]+)\b.*?)^```$/gms))
      writeFileSync(path(name), code);
    for (const [, args] of manual.matchAll(/^npx sgen-cc (.*)$/gm))
      expect((await cc(args.split(" "))).stderr).toBe("");
  });

  test.each([
    ["list.wasm", "sum 4999950000\n"],
    ["pairs.wasm", "length 100000\n"],
  ])("%s runs under node:wasi", async (module, output) => {
    expect((await node(["run.js", module])).stdout).toBe(output);
  });

  describeInChromium("in Chromium", () => {
    test("the page runs with no cross-origin isolation", async () => {
      expect(await openPage(folder)).toEqual({ text: "sum 4999950000", isolated: false });
    });
  });
});

test("a module that plain clang linked is refused, with the command to use", async () => {
  writeFileSync(path("plain.c"), "int main(void) { return 0; }");
  execFileSync(CLANG, ["--target=wasm32-wasi", "plain.c", "-o", "plain.wasm"], { cwd: folder });
  await expect(instantiate(readFileSync(path("plain.wasm")))).rejects.toMatchObject({
    code: "BAD_MODULE",
    message: expect.stringMatching(/pointer spilling.*sgen-cc -O2/),
  });
});

test("compiles and links in separate steps, as a makefile does, and takes both headers in one program", async () => {
  writeFileSync(
    path("old style.c"),
    `#include <gc.h>
     int *box(int value) { int *result = GC_NEW(int); *result = value; return result; }\n`,
  );
  writeFileSync(
    path("both.c"),
    `#include <sgen.h>
     int *box(int value);
     static sgen_type number = {"Number", sizeof(int)};
     __attribute__((export_name("add"))) int add(void) {
       int *first = box(1), *second = sgen_alloc(&number);
       *second = 2;
       sgen_collect(1);
       return *first + *second;
     }`,
  );
  await cc(["-std=c89", "-pedantic", "-Werror", "-c", "old style.c"]);
  await cc(["-O1", "-g", "both.c", "old style.o", "-lgc", "-mexec-model=reactor", "-oboth.wasm"]);
  const { exports } = await start(readFileSync(path("both.wasm")), { debug: { poison: true } });
  expect(exports.add()).toBe(3);
});

test("a build that fails says why, and writes nothing", async () => {
  writeFileSync(path("broken.c"), "int main(void) { return missing; }");
  await expect(cc(["broken.c", "-o", "broken.wasm"])).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/undeclared identifier/),
  });
  expect(existsSync(path("broken.wasm"))).toBe(false);
  await expect(cc(["-c", "broken.c"], { SGEN_CLANG: path("absent") })).rejects.toMatchObject({
    stderr: expect.stringMatching(/^sgen-cc: Cannot run .*Install clang/),
  });
});

test("-v alone gives the compiler's version, as configure scripts expect", async () => {
  expect((await cc(["-v"])).stderr).toMatch(/clang version/);
});
