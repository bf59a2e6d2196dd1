import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { currentPage, PAGE } from "../../scripts/probe-reference.js";

test("the manual's tables of probes and profiler callbacks are current", async () => {
  expect(readFileSync(PAGE, "utf8"), "run node scripts/probe-reference.js").toBe(await currentPage());
});
