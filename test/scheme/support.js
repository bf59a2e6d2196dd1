import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { read } from "../../build/examples/scheme/reader.js";
import { Scheme } from "../../build/examples/scheme/scheme.js";

/** A collection at every allocation, so that any reference held without a root goes stale and is caught. */
export const STRESS = { checked: true, nurserySize: "64k", debug: { collectEvery: 1, poison: true } };

/** `run` returns the last form's result, as written. */
export function openScheme(options = {}) {
  const printed = [];
  const scheme = new Scheme((text) => printed.push(text), { maxHeapSize: "64m", ...options });
  return {
    heap: scheme.heap,
    run: (text) => read(text, "test").reduce((_, form) => scheme.evaluate(form), undefined),
    output: () => printed.join(""),
    close: () => scheme.close(),
  };
}

export function schemeForTest(options) {
  const scheme = openScheme(options);
  onTestFinished(scheme.close);
  return scheme;
}

export function scratchFile(name) {
  const folder = mkdtempSync(join(tmpdir(), "sgen-scheme-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, name);
}
