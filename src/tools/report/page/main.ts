// Draws the report from the JSON block that precedes this script.

import { plain } from "../../common/text.js";
import type { Figure, Finding, Report } from "../model.js";
import { element, orAbsent, type Child } from "./dom.js";
import { heapMap } from "./map.js";
import { histogramChart, pauseChart, pinChart, sizeChart, utilisationChart } from "./plots.js";
import { collectionTable, pinTable, typeTable } from "./tables.js";

function section(id: string, title: string, hint: string, ...content: Child[]): HTMLElement {
  const made = element("section", "", element("h2", "", title, element("span", "hint", hint)), ...content);
  made.id = id;
  return made;
}

function figure({ label, value, detail }: Figure): HTMLElement {
  return element(
    "div",
    "figure",
    element("dt", "", label),
    element("dd", "value", value),
    element("dd", "", detail),
  );
}

function finding({ title, evidence, advice, option, stack = [] }: Finding): HTMLElement {
  const frames = stack.map((frame) => element("div", "", element("code", "", `at ${frame}`)));
  const remedy = element("p", "", `${advice} `, element("code", "", option));
  return element("article", "", element("h3", "", title), element("p", "", evidence), remedy, ...frames);
}

function header({ files, source, params, warnings, figures }: Report): HTMLElement {
  const options = element("details", "", element("summary", "", "Options"), params.replaceAll(",", ", "));
  return element(
    "header",
    "",
    element("h1", "", files.join(", ")),
    element("div", "source", source, ...(params === "" ? [] : [options])),
    ...warnings.map((warning) => element("p", "warning", warning)),
    element("dl", "", ...figures.map(figure)),
  );
}

function sections(report: Report): HTMLElement[] {
  const { run, findings } = report;
  const collections = "absent" in report.collections ? undefined : report.collections;
  const found =
    findings.length > 0
      ? findings.map(finding)
      : [element("p", "", "Nothing stands out in what this log records.")];
  // prettier-ignore
  return [
    section("findings", "Findings", "", element("div", "findings", ...found)),
    section("sizes", "Heap size", "After each collection. Drag to zoom, double-click to undo.",
      orAbsent(report.sizes, (sizes) => sizeChart(sizes, run))),
    section("pauses", "Pauses", "Each time the world stopped.",
      orAbsent(report.pauses, (pauses) => pauseChart(pauses, run))),
    section("histogram", "Pause histogram", "Pauses by length.",
      orAbsent(report.histogram, histogramChart)),
    section("utilisation", "Mutator utilisation", "The worst window of each length.",
      orAbsent(report.utilisation, utilisationChart)),
    section("map", "Heap map", "A cell has the colour of its main type, and is paler when less full.",
      orAbsent(report.map, (map) => heapMap(map, collections))),
    section("types", "Types", "Survival is the share that left the nursery alive.",
      orAbsent(report.types, typeTable)),
    section("pins", "Pins", "Objects that each collection could not move.",
      orAbsent(report.pins, (pins) => pinChart(pins, run)), orAbsent(report.pinnedTypes, pinTable)),
    section("collections", "Collections", "Why each began, and what became of it.",
      orAbsent(report.collections, collectionTable)),
  ];
}

const report = JSON.parse(document.getElementById("report")?.textContent ?? "") as Report;
document.title = plain(`${report.files.join(", ")} · sgen-gc report`);
document.body.append(header(report), element("main", "", ...sections(report)));
