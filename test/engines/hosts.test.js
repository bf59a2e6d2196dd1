// Hosts that Node can stand in for. `run.js` has those that it cannot.

import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const node = (...args) => spawnSync(process.execPath, args, { encoding: "utf8", timeout: 60_000 });

test("without WebAssembly, making a heap says what is missing", () => {
  const program = `
    import { createHeap } from "sgen-gc";
    try { createHeap(); } catch (error) { console.log(error.code, error.message); }`;
  expect(node("--jitless", "--input-type=module", "-e", program).stdout).toMatch(/^UNSUPPORTED .*--jitless/);
});

test("a host like an Electron renderer can collect, listen and wait", () => {
  const result = node(fileURLToPath(new URL("renderer.js", import.meta.url)));
  expect(result).toMatchObject({ status: 0, stdout: "late\n", stderr: "" });
});
