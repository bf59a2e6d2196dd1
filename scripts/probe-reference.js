// Rewrites the two tables of docs/probes.md that derive from the source. Build first. A test keeps them current.

import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { format, resolveConfig } from "prettier";
import { COLLECTOR_PROBES } from "../dist/probes/catalog.js";
import { CALLBACKS } from "../dist/probes/profiler.js";
import { EVENTS } from "../dist/protocol/events.js";

export const PAGE = fileURLToPath(new URL("../docs/probes.md", import.meta.url));

const code = (...names) => names.map((name) => `\`${name}\``).join(", ");

const TABLES = [
  [
    ["Probe", "Arguments", "Log", "Meaning"],
    ...COLLECTOR_PROBES.map(({ id, name, parameters, summary }) => [
      code(name),
      Object.keys(parameters).join(", "),
      EVENTS[id].level.replace("probe", "full"),
      summary,
    ]),
  ],
  [
    ["Callback", "Bit of `ProfilerMask`", "Probes"],
    ...Object.entries(CALLBACKS).map(([name, [bit, ...probes]]) => [code(name), code(bit), code(...probes)]),
  ],
];

export async function currentPage() {
  const blocks = readFileSync(PAGE, "utf8").split("\n\n");
  for (const [headings, ...rows] of TABLES) {
    const index = blocks.findIndex((block) => block.startsWith(`| ${headings[0]} `));
    if (index < 0) throw new Error(`${PAGE} has no table headed "${headings[0]}"`);
    blocks[index] = [headings, headings.map(() => "-"), ...rows]
      .map((cells) => `| ${cells.join(" | ")} |`)
      .join("\n");
  }
  return format(blocks.join("\n\n"), { ...(await resolveConfig(PAGE)), filepath: PAGE });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, await currentPage());
