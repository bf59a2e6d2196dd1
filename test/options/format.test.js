import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { formatParams } from "../../dist/sgen/options/format.js";
import { resolveOptions } from "../../dist/sgen/options/resolve.js";
import { OPTIONS } from "../../dist/sgen/options/table.js";

const configOf = (params) => resolveOptions({ params }, {}).config;

const ITEMS =
  `mode=balanced mode=throughput mode=pause mode=pause:7.5 mode=pause:100 major=marksweep major=marksweep-conc-par
  minor=split minor=sticky minor=simple-par max-heap-size=1m max-heap-size=12345678 max-heap-size=4g soft-heap-limit=1m
  nursery-size=512 nursery-size=256k nursery-size=1m nursery-size=4m nursery-size=64m dynamic-nursery no-dynamic-nursery
  alloc-ratio=5 promotion-age=9 default-allowance-ratio=1.5 no-cementing no-lazy-sweep no-concurrent-sweep no-precleaning
  compaction=concurrent evacuation-threshold=0 evacuation-max-fraction=10 evacuation-max-bytes=4g evacuation-max-bytes=256k
  evacuation-pin-penalty=0 evacuation-delay=8 workers=0 workers=1 concurrent-threshold=0 concurrent-threshold=32m
  stop-timeout=5 root-stack-size=300 gray-queue-size=256 ;`.split(/\s+/);

function acceptedConfig(params) {
  try {
    return configOf(params);
  } catch (error) {
    if (error.code !== "BAD_OPTION") throw error;
    return undefined;
  }
}

test("formatted params give the same config", () => {
  const configs = fc
    .array(fc.constantFrom(...ITEMS), { maxLength: 8 })
    .map((items) => acceptedConfig(items.join()))
    .filter(Boolean);
  const roundTrips = (config) => void expect(configOf(formatParams(config))).toEqual(config);
  fc.assert(fc.property(configs, roundTrips), { seed: 1, numRuns: 300 });
});

test.each([
  ["", "nursery-size=16m"],
  ["", "mode=pause"],
  ["", "max-heap-size=2m"],
  ["", "minor=sticky,major=marksweep"],
  ["minor=split,nursery-size=64k", "mode=throughput"],
  ["mode=pause", "nursery-size=16m"],
  ["mode=pause", "mode=throughput"],
  ["mode=pause", "major=marksweep,minor=split"],
  ["mode=pause", "compaction=concurrent"],
])("params appended to those of %j override them: %s", (base, more) => {
  expect(configOf(`${formatParams(configOf(base))},${more}`)).toEqual(configOf(`${base};${more}`));
});

test("what describes the client is left out", () => {
  expect(formatParams(configOf("checked,reserve=1m"))).toBe(formatParams(configOf("")));
});

test("the manual lists every option", () => {
  const manual = readFileSync(new URL("../../docs/options.md", import.meta.url), "utf8");
  expect(OPTIONS.map(({ name }) => name).filter((name) => !manual.includes(`| \`${name}\``))).toEqual([]);
});
