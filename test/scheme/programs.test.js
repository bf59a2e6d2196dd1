import { readFileSync } from "node:fs";
import { replayLog } from "sgen-gc/tools";
import { describe, expect, it } from "vitest";
import { openScheme, schemeForTest, scratchFile, STRESS } from "./support.js";

const scramble = (n) => (37 * n + 11) % 101;
const scrambled = Array.from({ length: 16 }, (_, i) => scramble(scramble(scramble(scramble(i + 1)))));

const PLACEMENTS = "24135 31425 13524 25314 14253 52413 41352 53142 35241 42531";

const OUTPUTS = {
  queens: [
    "10 ways to place 5 queens:",
    ...PLACEMENTS.split(" ").map((columns) => `(${[...columns].join(" ")})`),
  ],
  derivative: [
    "(+ (* 3 (expt x 2)) (+ (* a x) 5)) => (+ (* 3 (* 2 x)) a)",
    "(* x (sin x)) => (+ (sin x) (* x (cos x)))",
    "(cos (expt x 3)) => (* (* -1 (sin (expt x 3))) (* 3 (expt x 2)))",
  ],
  destructive: [`(${scrambled.sort((a, b) => a - b).join(" ")})`],
};

describe.each(Object.entries(OUTPUTS))("%s", (name, lines) => {
  const source = readFileSync(`examples/scheme/programs/${name}.scm`, "utf8");
  const output = `${lines.join("\n")}\n`;

  it("is right with a collection at every allocation, and its log replays clean", async () => {
    const log = scratchFile("run.sgenlog");
    const scheme = openScheme({ ...STRESS, log });
    scheme.run(source);
    const { collections } = scheme.heap.stats();
    scheme.close();
    expect(scheme.output()).toBe(output);
    expect(collections.major).toBeGreaterThan(2000);
    expect(await replayLog(log)).toMatchObject({ violations: [], blocked: false, collections });
  });

  it.each(["minor=split", "minor=sticky", "major=marksweep-conc,compaction=concurrent"])(
    "is right with %s",
    (params) => {
      const scheme = schemeForTest({ params, debug: { collectEvery: 97, poison: true } });
      scheme.run(source);
      expect(scheme.output()).toBe(output);
      scheme.heap.verify();
    },
  );
});
