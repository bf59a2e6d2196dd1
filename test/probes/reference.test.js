import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { COLLECTOR_PROBES } from "../../dist/probes/catalog.js";
import { CALLBACKS } from "../../dist/probes/profiler.js";
import { EVENTS } from "../../dist/protocol/events.js";

const page = readFileSync(new URL("../../docs/probes.md", import.meta.url), "utf8");

/** The rows of the table whose first heading this is, without their padding. */
function rowsUnder(heading) {
  const table = page.split("\n\n").find((block) => block.startsWith(`| ${heading} `));
  return table.trim().split("\n").slice(2).join("\n").replace(/ +/g, " ");
}

const code = (names) => names.map((name) => `\`${name}\``).join(", ");
const row = (...cells) => `| ${cells.join(" | ")} |`.replace(/ +/g, " ");

test("the manual's probe reference is the event table", () => {
  const rows = COLLECTOR_PROBES.map(({ id, name, parameters, summary }) =>
    row(code([name]), Object.keys(parameters).join(", "), EVENTS[id].level.replace("probe", "none"), summary),
  );
  expect(rowsUnder("Probe")).toBe(rows.join("\n"));
});

test("the manual lists every profiler callback", () => {
  const rows = Object.entries(CALLBACKS).map(([name, [bit, ...probes]]) =>
    row(code([name]), code([bit]), code(probes)),
  );
  expect(rowsUnder("Callback")).toBe(rows.join("\n"));
});
