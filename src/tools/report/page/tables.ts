// The tables. A long one shows a page at a time, so its length costs nothing.

import { generationName } from "../../common/event-fields.js";
import { formatBytes, formatCount, formatMs, formatPercent } from "../../common/text.js";
import type { Collections, PinRow, TypeRow } from "../model.js";
import { button, element, fill, meter, table, type Child } from "./dom.js";

const PAGE_ROWS = 12;

function paged<Row>(
  headings: string[],
  rows: readonly Row[],
  cells: (row: Row) => Child[],
  textColumns = 1,
): HTMLElement {
  const box = element("div", "");
  const position = element("span", "position");
  const lastPage = Math.max(Math.ceil(rows.length / PAGE_ROWS) - 1, 0);
  let page = 0;
  const turnTo = (wanted: number): void => {
    page = Math.min(Math.max(wanted, 0), lastPage);
    const first = page * PAGE_ROWS;
    const shown = rows.slice(first, first + PAGE_ROWS);
    fill(box, table(headings, shown.map(cells), textColumns));
    fill(
      position,
      `${formatCount(first + 1)} to ${formatCount(first + shown.length)} of ${formatCount(rows.length)}`,
    );
  };
  turnTo(0);
  if (lastPage === 0) return box;
  const buttons = [
    button("First", () => turnTo(0)),
    button("Previous", () => turnTo(page - 1)),
    button("Next", () => turnTo(page + 1)),
    button("Last", () => turnTo(lastPage)),
  ];
  return element("div", "", box, element("div", "controls", ...buttons, position));
}

function known(value: number | null, format: (value: number) => string): string {
  return value === null ? "–" : format(value);
}

function choice(label: string, options: readonly string[], onChange: () => void): HTMLSelectElement {
  const select = element("select", "", ...options.map((option) => element("option", "", option)));
  select.ariaLabel = label;
  select.addEventListener("change", onChange);
  return select;
}

export function typeTable(types: readonly TypeRow[]): HTMLElement {
  const most = types.reduce((bytes, type) => Math.max(bytes, type.bytes), 1);
  const cells = ({ name, objects, bytes, promotedBytes, survival }: TypeRow): Child[] => [
    name,
    formatCount(objects),
    meter(formatBytes(bytes), bytes / most, "minor"),
    formatBytes(promotedBytes),
    meter(known(survival, formatPercent), survival ?? 0, "major"),
  ];
  const box = element("div", "");
  const show = (): void => {
    const key = order.selectedIndex === 0 ? "bytes" : "promotedBytes";
    const rows = types.toSorted((a, b) => b[key] - a[key]);
    fill(box, paged(["Type", "Objects", "Allocated", "Promoted", "Survival"], rows, cells));
  };
  const order = choice("Order", ["Most allocated first", "Most promoted first"], show);
  show();
  return element("div", "", element("div", "controls", order), box);
}

export function pinTable(types: readonly PinRow[]): HTMLElement {
  return paged(["Type", "Times pinned", "Bytes", "Times cemented"], types, (type) => [
    type.name,
    // A cemented object was also pinned, so a pin count of 0 means that the log records only cementing.
    known(type.pinned || null, formatCount),
    known(type.pinnedBytes || null, formatBytes),
    formatCount(type.cemented),
  ]);
}

export function collectionTable(all: Collections): HTMLElement {
  const { labels, trigger, outcome } = all;
  const headings = [
    "No.",
    "Generation",
    "Trigger",
    "Outcome",
    "Began at",
    "Stopped for",
    "Promoted",
    "In use after",
  ];
  const cells = (row: number): Child[] => [
    known(all.number[row], formatCount),
    element("span", `tag ${generationName(all.generation[row])}`, generationName(all.generation[row])),
    labels[trigger[row]],
    labels[outcome[row]],
    formatMs(all.startMs[row]),
    known(all.stoppedMs[row], formatMs),
    known(all.promotedBytes[row], formatBytes),
    known(all.usedBytes[row], formatBytes),
  ];

  const box = element("div", "");
  const show = (): void => {
    const rows = [...trigger.keys()].filter((row) => filters.every((filter) => filter.admits(row)));
    if (order.selectedIndex === 1) rows.sort((a, b) => (all.stoppedMs[b] ?? 0) - (all.stoppedMs[a] ?? 0));
    fill(
      box,
      rows.length > 0 ? paged(headings, rows, cells, 4) : element("p", "absent", "No collection matches."),
    );
  };
  const filters = [
    columnFilter("generation", all.generation, generationName, show),
    columnFilter("trigger", trigger, (label) => labels[label], show),
    columnFilter("outcome", outcome, (label) => labels[label], show),
  ];
  const order = choice("Order", ["Earliest first", "Longest first"], show);
  show();
  return element("div", "", element("div", "controls", ...filters.map(({ select }) => select), order), box);
}

/** Offers each value that the column holds, with its count. */
function columnFilter(
  name: string,
  column: readonly number[],
  labelOf: (value: number) => string,
  onChange: () => void,
): { select: HTMLSelectElement; admits(row: number): boolean } {
  const counts = new Map<number, number>();
  for (const value of column) counts.set(value, (counts.get(value) ?? 0) + 1);
  const values = [...counts.keys()];
  const options = [...counts].map(([value, count]) => `${labelOf(value)} (${formatCount(count)})`);
  let wanted: number | undefined;
  const select = choice(name, [`Any ${name}`, ...options], () => {
    wanted = values[select.selectedIndex - 1];
    onChange();
  });
  return { select, admits: (row) => wanted === undefined || column[row] === wanted };
}
