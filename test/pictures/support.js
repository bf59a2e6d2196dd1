import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

const FIXTURES = fileURLToPath(new URL("../fixtures/mono/", import.meta.url));

export const HOSTILE_NAME = `</script><!--<img src=x onerror="alert('$&')">\\\u001b[2J\u202e`;

/** What Mono's own reader finds in each sample. */
export const MONO_LOGS = readdirSync(FIXTURES)
  .filter((file) => file.endsWith(".expected.json"))
  .map((file) => ({ name: file.split(".")[0], ...JSON.parse(readFileSync(join(FIXTURES, file), "utf8")) }));

export function monoLog(name) {
  return join(FIXTURES, `${name}.binprot`);
}

/** A path in a folder of its own, which goes when the test ends. */
export function scratchPath(name) {
  const folder = mkdtempSync(join(tmpdir(), "sgen-gc-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, name);
}
