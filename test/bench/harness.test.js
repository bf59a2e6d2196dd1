import { spawnSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { evaluate } from "../../build/bench/harness/figures.js";
import { summarize } from "../../build/bench/harness/measure.js";
import { formatFigure } from "../../build/bench/harness/print.js";

const bench = (...args) =>
  spawnSync(process.execPath, ["build/bench/main.js", ...args], { encoding: "utf8" });
const sample = (name, ms, check = 7) => ({ name, check, metrics: { ms } });

describe("the benchmark harness", () => {
  it("takes each contender's median", () => {
    const taken = [sample("a", 100), sample("b", 2), sample("a", 9), sample("b", 4), sample("a", 10)];
    expect(summarize(taken).medians).toEqual({ a: { ms: 10 }, b: { ms: 3 } });
  });

  it("refuses contenders that disagree", () => {
    expect(() => summarize([sample("a", 1), sample("b", 1, 8)])).toThrow("b computed 8, but a computed 7");
  });

  it("judges geometric means, and leaves out a contender that is missing", () => {
    const medians = [1, 16].map((ms) => ({ a: { ms }, b: { ms: 2 } }));
    const figures = [
      { metric: "ms", of: "a", over: "b", atMost: 1.5 },
      { metric: "ms", of: "a", atLeast: 3 },
      { metric: "ms", of: "a", over: "absent", atMost: 1 },
    ];
    expect(evaluate(figures, medians).map(formatFigure)).toEqual([
      "  ms of a / b: 2× (target: at most 1.5×, MISSED)",
      "  ms of a: 4 (target: at least 3, met)",
    ]);
  });

  it("runs a benchmark in fresh processes and prints JSON", () => {
    const { status, stdout } = bench("create-heap", "--only", "16m", "--runs", "2", "--json");
    expect(status).toBe(0);
    const [{ name, samples, figures }] = JSON.parse(stdout).benchmarks;
    expect(name).toBe("create-heap");
    expect(samples["16m"].map(Object.keys)).toEqual(Array(2).fill(["ms", "touchedMb", "rssMb"]));
    expect(figures.map((figure) => figure.metric)).toEqual(["ms", "touchedMb"]);
  });

  it("names an unknown benchmark", () => {
    expect(bench("nope")).toMatchObject({ status: 2, stderr: expect.stringContaining('"nope"') });
  });
});
