// Makes dist/tools/report/bundle.js: the report page's script and style sheet as strings, with uPlot and its licence.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

const root = new URL("../", import.meta.url);
const uplot = new URL(import.meta.resolve("uplot/package.json"));
const read = (path, base) => readFileSync(new URL(path, base), "utf8");

const { output } = await build({
  input: fileURLToPath(new URL("dist/tools/report/page/main.js", root)),
  output: { format: "iife", minify: true },
  write: false,
});
const notice = `/*! Includes uPlot ${JSON.parse(read(uplot)).version}.\n\n${read("LICENSE", uplot).trim()}\n*/\n`;
// A browser turns every line end into \n before it checks the page's hashes.
const [script, style] = [
  notice + output[0].code,
  read("dist/uPlot.min.css", uplot) + read("src/tools/report/page/page.css", root),
].map((text) => text.replace(/\r\n?/g, "\n"));
if (/<\/(script|style)|<!--/i.test(script + style))
  throw new Error("The report's bundle cannot stand inside HTML");

writeFileSync(
  new URL("dist/tools/report/bundle.js", root),
  `export const script = ${JSON.stringify(script)};\nexport const style = ${JSON.stringify(style)};\n`,
);
