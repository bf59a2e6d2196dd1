import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { expect, it } from "vitest";
import { scratchFile } from "./support.js";

const MAIN = "build/examples/scheme/main.js";

const from = (folder) => ({ encoding: "utf8", env: { ...process.env, INIT_CWD: folder } });
const scheme = (args, input, folder = ".") =>
  spawnSync(process.execPath, [MAIN, ...args], { ...from(folder), input });

function sourceFile(content) {
  const path = scratchFile("my program.scm");
  writeFileSync(path, content);
  return path;
}

it("runs a file with a byte order mark and CRLF, up to its first error", () => {
  const path = sourceFile('\ufeff; note\r\n(display "a\r\nb")\r\n(car 1)\r\n(display "never")');
  expect(scheme([path])).toMatchObject({
    status: 1,
    stdout: "a\nb",
    stderr: `${path}:4: expected a pair, got 1\n`,
  });
});

it("finds a program, and the files that it opens, from where the user is", () => {
  const path = sourceFile('(open-input-file "my program.scm") (display "found")');
  expect(scheme([basename(path)], "", dirname(path))).toMatchObject({ status: 0, stdout: "found" });
});

it("refuses a file that is not UTF-8", () => {
  const path = sourceFile(Buffer.from('(display "café")', "latin1"));
  expect(scheme([path])).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("UTF-8") });
});

it("reads forms across lines in the REPL, and goes on after an error", () => {
  expect(
    scheme([], "(define (square x)\n  (* x x))\n(oops)\n(square 12) (display 1) 'next\n(display 2)\n"),
  ).toMatchObject({
    status: 0,
    stdout: "144\n1\nnext\n2\n",
    stderr: "input:1: oops is not defined\n",
  });
});

it("gets descriptors back from dead ports when it runs out", () => {
  const path = sourceFile(`(do ((i 0 (+ i 1))) ((= i 500) (display i)) (open-input-file "package.json"))`);
  const args = ["-c", 'ulimit -n 100 && exec "$@"', "sh", process.execPath, MAIN, path];
  expect(spawnSync("sh", args, from("."))).toMatchObject({ status: 0, stdout: "500" });
});
