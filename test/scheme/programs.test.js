import { readFileSync } from "node:fs";
import { replayLog } from "sgen-gc/tools";
import { describe, expect, it } from "vitest";
import { openScheme, schemeForTest, scratchFile, STRESS } from "./support.js";

const scramble = (n, rounds) => (rounds === 0 ? n : scramble((37 * n + 11) % 101, rounds - 1));

function sortedItems(count, rounds) {
  const items = Array.from({ length: count }, (_, i) => scramble(i + 1, rounds));
  return [`(${items.sort((a, b) => a - b).join(" ")})`];
}

function placements(queens, all) {
  const lines = all.split(" ").map((columns) => `(${[...columns].join(" ")})`);
  return [`${lines.length} ways to place ${queens} queens:`, ...lines];
}

const OUTPUTS = {
  queens: placements(5, "24135 31425 13524 25314 14253 52413 41352 53142 35241 42531"),
  derivative: [
    "(+ (* 3 (expt x 2)) (+ (* a x) 5)) => (+ (* 3 (* 2 x)) a)",
    "(* x (sin x)) => (+ (sin x) (* x (cos x)))",
    "(cos (expt x 3)) => (* (* -1 (sin (expt x 3))) (* 3 (expt x 2)))",
  ],
  destructive: sortedItems(16, 4),
};

// A stale Ref is caught the first time that its line runs, so inputs that reach the same lines catch the same mistakes.
const SMALLER = {
  queens: { edit: (source) => source.replaceAll("5", "4"), lines: placements(4, "2413 3142") },
  derivative: { edit: (source) => source, lines: OUTPUTS.derivative },
  destructive: {
    edit: (source) => source.replace("(i 16", "(i 6").replace("round 4", "round 2"),
    lines: sortedItems(6, 2),
  },
};

const textOf = (lines) => `${lines.join("\n")}\n`;

describe.each(Object.entries(OUTPUTS))("%s", (name, lines) => {
  const source = readFileSync(`examples/scheme/programs/${name}.scm`, "utf8");

  it("is right with a collection at every allocation, and its log replays clean", async () => {
    const log = scratchFile("run.sgenlog");
    const scheme = openScheme({ ...STRESS, log });
    scheme.run(SMALLER[name].edit(source));
    const { collections } = scheme.heap.stats();
    scheme.close();
    expect(scheme.output()).toBe(textOf(SMALLER[name].lines));
    expect(collections.major).toBeGreaterThan(2000);
    expect(await replayLog(log)).toMatchObject({ violations: [], blocked: false, collections });
  });

  it.each(["minor=split", "minor=sticky", "major=marksweep-conc,compaction=concurrent"])(
    "is right with %s",
    (params) => {
      const scheme = schemeForTest({ params, debug: { collectEvery: 97, poison: true } });
      scheme.run(source);
      expect(scheme.output()).toBe(textOf(lines));
      scheme.heap.verify();
    },
  );
});
