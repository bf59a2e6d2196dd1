// Text for people. Whatever comes from a log or a command line goes through `plain` before it reaches a terminal.

import stringWidth from "string-width";
import type { StackFrame } from "../../attach/call-stack.js";

/** Control characters, line separators, and the marks that reorder the text around them. */
const UNSAFE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Escapes what a terminal would obey instead of showing. The escapes are also valid in a JSON string. */
export function plain(text: string): string {
  return text.replace(UNSAFE, (unsafe) => `\\u${unsafe.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

export function formatBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

export function formatMs(ms: number): string {
  return `${ms.toFixed(ms < 100 ? 3 : 1)} ms`;
}

/** `share` runs from 0 to 1. */
export function formatPercent(share: number): string {
  return `${(share * 100).toFixed(1)}%`;
}

export function formatThread({ thread, name }: { thread: number; name: string }): string {
  return name === "" ? `Thread ${thread}` : `Thread ${thread} (${name})`;
}

/** A frame as V8 prints it. */
export function formatFrame({ name, url, line, column }: StackFrame): string {
  const place = `${url}:${line}:${column}`;
  return name === "" ? place : `${name} (${place})`;
}

/** Lines of aligned, escaped columns. `align` has an `l` or an `r` for each column; the default is right. */
export function formatTable(rows: readonly (readonly string[])[], align = "l"): string[] {
  const cells = rows.map((row) => row.map(plain));
  const widths: number[] = [];
  for (const row of cells)
    row.forEach((cell, i) => (widths[i] = Math.max(widths[i] ?? 0, stringWidth(cell))));
  return cells.map((row) =>
    row
      .map((cell, i) => {
        const padding = " ".repeat(widths[i] - stringWidth(cell));
        return align[i] === "l" ? cell + padding : padding + cell;
      })
      .join("  ")
      .trimEnd(),
  );
}
