// The only way that the page makes elements. A string is always a text node, never markup.

import { plain } from "../../common/text.js";
import type { Absent } from "../model.js";

export type Child = Node | string;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className !== "") made.className = className;
  fill(made, ...children);
  return made;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.map((child) => (typeof child === "string" ? plain(child) : child)));
}

export function button(label: string, onClick: () => void): HTMLButtonElement {
  const made = element("button", "", label);
  made.addEventListener("click", onClick);
  return made;
}

/** The first `textColumns` columns hold words, and the rest figures. */
export function table(headings: readonly string[], rows: readonly Child[][], textColumns = 1): HTMLElement {
  const row = (tag: "th" | "td", cells: readonly Child[]): HTMLElement =>
    element("tr", "", ...cells.map((cell, i) => element(tag, i < textColumns ? "words" : "", cell)));
  const body = element("tbody", "", ...rows.map((cells) => row("td", cells)));
  return element("div", "scroller", element("table", "", element("thead", "", row("th", headings)), body));
}

/** `share` runs from 0 to 1. */
export function meter(text: string, share: number, className: string): HTMLElement {
  const bar = element("span", className);
  bar.style.width = `${100 * Math.min(share, 1)}%`;
  return element("span", "meter", text, element("span", "track", bar));
}

/** Returns what `draw` makes of the data, or the reason why the log has no such data. */
export function orAbsent<Data extends object>(data: Data | Absent, draw: (data: Data) => Child): Child {
  return "absent" in data ? element("p", "absent", data.absent) : draw(data);
}

/** One of the style sheet's colours, for a canvas. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
