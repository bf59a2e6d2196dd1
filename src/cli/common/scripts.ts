// Where `trace` gets its script and its command from.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { SgenError } from "../../platform/errors.js";
import { systemMessageOf } from "../../protocol/errors.js";

const SHIPPED = fileURLToPath(new URL("../../../probes", import.meta.url));

/** Reads the file with this name, or the shipped script with this name if there is no such file. */
export function readScript(name: string): string {
  const shipped = readdirSync(SHIPPED);
  const fallback = shipped.find((file) =>
    [name, `${name}.d`].some((each) => each === file || each === `probes/${file}`),
  );
  try {
    const bytes = readFileSync(fallback && !existsSync(name) ? join(SHIPPED, fallback) : name);
    if (bytes.includes(0)) throw new Error("it is not UTF-8 text");
    return new TextDecoder().decode(bytes);
  } catch (cause) {
    const hint = existsSync(name) ? "" : `. The shipped scripts are ${shipped.join(", ")}`;
    throw new SgenError("BAD_SCRIPT", `Cannot read ${name}: ${systemMessageOf(cause)}${hint}`, { cause });
  }
}

/** Joins the texts of several `-n`. One that is a bare probe gets an empty body, so that the next can follow it. */
export function joinClauses(texts: readonly string[]): string {
  return texts
    .map((text, i) => (i < texts.length - 1 && !/[{};#]/.test(text) ? `${text} {}` : text))
    .join("\n");
}

/** Splits the text of `-c` at spaces, as DTrace does. Quotes hold a word together. No shell sees it. */
export function splitCommand(text: string): string[] {
  const quoted = /"([^"]*)"|'([^']*)'/g;
  if (/["']/.test(text.replace(quoted, "")))
    throw new SgenError("BAD_ARGUMENT", "The command of -c has a quote that is not closed");
  return (text.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? []).map((word) => word.replace(quoted, "$1$2"));
}
