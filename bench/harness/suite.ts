// What a file in bench/suites default-exports. Add its name to SUITES in bench/main.ts.

export interface Suite {
  readonly benchmarks: readonly Benchmark[];
  /** Geometric means of a ratio over all the benchmarks. */
  readonly means?: readonly Figure[];
}

export interface Benchmark {
  /** Unique among all suites. */
  readonly name: string;
  readonly summary: string;
  /** The table gives the first one's time and memory as ratios to each of the others'. */
  readonly contenders: readonly Contender[];
  readonly figures?: readonly Figure[];
  /** For a slow benchmark: fewer runs than the default. `--runs` overrides it. */
  readonly runs?: number;
}

export type Contender = ScriptContender | NativeContender;

/** `run` is called in a fresh process that has loaded only its suite, so import anything heavy inside it. */
export interface ScriptContender {
  readonly name: string;
  readonly nodeFlags?: readonly string[];
  /** Builds what `run` needs, once, before the runs. It returns false if its tools are not installed. */
  prepare?(): boolean;
  run(): Sample | Promise<Sample>;
}

/** A program that prints a `Sample` as one line of JSON, with `rssMb` taken from VmHWM as in run.ts. */
export interface NativeContender {
  readonly name: string;
  /** Builds the program and returns its command line, or undefined if its tools are not installed. */
  command(): readonly string[] | undefined;
}

export interface Sample {
  /** What the work computed. Every run of every contender must give the same. */
  readonly check: string | number;
  /** `ms` is the time of the work alone. The harness adds `rssMb`, and reports the median of each. */
  readonly metrics: { readonly ms: number } & Readonly<Record<string, number>>;
}

/** A median of contender `of`, divided by that of contender `over` if there is one. A bound makes it a target. */
export interface Figure {
  readonly metric: string;
  readonly of: string;
  readonly over?: string;
  readonly atMost?: number;
  readonly atLeast?: number;
}

/** Times `work`, which returns the check. */
export function timed(work: () => string | number): Sample {
  const start = performance.now();
  const check = work();
  return { check, metrics: { ms: performance.now() - start } };
}

export async function loadSuite(name: string): Promise<Suite> {
  const module = (await import(`../suites/${name}.js`)) as { default: Suite };
  return module.default;
}
