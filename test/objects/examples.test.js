import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { createJob, edit, sameJson } from "../../build/examples/json/job.js";
import { readJson } from "../../build/examples/json/read-json.js";

const folder = mkdtempSync(join(tmpdir(), "sgen-examples-"));
afterAll(() => rmSync(folder, { recursive: true }));

function write(contents, name = "input.json") {
  writeFileSync(join(folder, name), contents);
  return join(folder, name);
}

function run(example, ...args) {
  const env = { ...process.env, TMPDIR: folder, INIT_CWD: folder };
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [`build/examples/${example}/main.js`, ...args],
      { env },
      (error, stdout, stderr) => resolve({ status: error ? error.code : 0, stdout, stderr }),
    );
  });
}

test("the JSON job edits package-lock.json on two workers, and its log passes the audit", async () => {
  const { status, stdout, stderr } = await run("json");
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout).toMatch(/matches the plain JS copy/);
  expect(stdout).toMatch(/Audit: +passed, 0 violations/);
  const [minor, major, heard] = /(\d+) minor, (\d+) major.* heard (\d+)/.exec(stdout).slice(1).map(Number);
  expect(minor).toBeGreaterThan(0);
  expect(heard).toBe(minor + major);
});

test("the JSON job finds a file from where the user is, and says what is wrong with it", async () => {
  write('{\r\n  "a": nope\r\n}', "bad.json");
  const stderr = 'bad.json: invalid JSON: unexpected "o" at line 2, column 9 (position 11)\n';
  expect(await run("json", "bad.json")).toEqual({ status: 2, stdout: "", stderr });
  expect(await run("json", "missing.json")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no such file"),
  });
});

test("a byte order mark or CRLF makes no difference", () => {
  const text = '\ufeff{\r\n"é": [1]\r\n}\r\n';
  const utf16 = Buffer.from(text, "utf16le");
  for (const bytes of [text, utf16, Buffer.from(utf16).swap16()])
    expect(readJson(write(bytes))).toEqual({ é: [1] });
});

test.each([
  ["", "end of file at line 1, column 1"],
  ['{"a": [1, 2', "end of file at line 1, column 12"],
  ["[1,\n2,\n]", '"]" at line 3, column 1'],
  ["{'a': 1}", `"'" at line 1, column 2`],
  ['["\\u00e9", -1.5e+3, true] x', '"x" at line 1, column 27'],
  ['"a\nb"', '"\\n" at line 1, column 3'],
])("invalid JSON gets its position: %j", (text, message) => {
  expect(() => readJson(write(text))).toThrow(`unexpected ${message}`);
});

test("any JSON value can be edited, and the comparison notices an edit", () => {
  for (const text of ["null", "[]", '{"__proto__": 1}', "[[1], {}]"]) {
    const job = createJob(JSON.parse(text));
    expect(sameJson(job.file.document, JSON.parse(text))).toBe(true);
    for (const worker of [0, 1]) edit(job, worker, 0);
    expect(sameJson(job.file.document, JSON.parse(text))).toBe(false);
  }
  expect(sameJson({ a: 1, b: 2 }, { b: 2, a: 1 })).toBe(false);
});

test("a piscina pool shares one cache", async () => {
  const { status, stdout, stderr } = await run("piscina");
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout).toMatch(/^9592 primes below 100000\n/);
  // At worst, each of three workers computes each of five values.
  expect(Number(/(\d+) found in the cache/.exec(stdout)[1])).toBeGreaterThanOrEqual(45);
});
