// Runs a compiled script over firings, wherever they come from.

import { SgenError, show } from "../../platform/errors.js";
import type { ProbeInfo } from "../../probes/probes.js";
import { checkArgument } from "../common/arguments.js";
import { Fault, type Firing, type Machine, type Target } from "./compile/code.js";
import { Program, type CompiledClause } from "./compile/program.js";
import {
  BEGIN,
  END,
  ERROR,
  RUNTIME_PROBES,
  type Description,
  type ProbeId,
} from "./language/descriptions.js";
import { parseScript } from "./language/parser.js";
import { located, quote, refuse } from "./language/scanner.js";

export interface TraceOptions {
  /** Receives the output as it is made. Without it, the output is collected in the result. */
  write?: (text: string) => void;
  /** The values of `$1`, `$2` and so on. */
  args?: readonly string[];
  /** Options of D, as `#pragma D option` takes them, such as `"aggsortkey"`. */
  options?: readonly string[];
}

/** @internal */
export const TRACE_OPTIONS = ["write", "args", "options"];

/** @internal The nth heap's threads have a `tid` from n times this, counting heaps from 0. */
export const THREADS_PER_HEAP = 1_000_000;

interface Timer {
  readonly probe: ProbeId;
  readonly interval: number;
  due: number;
}

export interface TraceResult {
  readonly output: string;
  /** What the script passed to `exit`. Otherwise a traced command's status, or 0. */
  readonly status: number;
  /** Faults in the script, events that were lost, and probes that could not fire. One line each. */
  readonly warnings: readonly string[];
}

export class Tracer {
  readonly machine: Machine = {
    firing: { ...BEGIN, args: [], thread: 0, timestamp: 0 },
    target: { pid: 0, name: "" },
    output: "",
    exitStatus: undefined,
  };
  private readonly program: Program;
  private readonly descriptions: readonly Description[];
  private readonly write: (text: string) => void;
  /** Each probe's clauses, keyed by provider and then by name. The map also records which probes are known to exist. */
  private readonly clauses = new Map<string, Map<string, readonly CompiledClause[]>>();
  /** Each warning, and how often it arose. */
  private readonly warnings = new Map<string, number>();
  private collected = "";
  private latest = 0;
  /** There is one timer for each `tick-` probe. The timers start at the first call of `reach`. */
  private readonly timers: Timer[];
  private hasStartedTimers = false;

  /** `hasStacks` says whether the firings will come with their stacks. */
  constructor(script: string, { write, args = [], options = [] }: TraceOptions = {}, hasStacks = false) {
    if (typeof script !== "string")
      throw new SgenError("BAD_ARGUMENT", `A script is a string, not ${show(script)}`);
    for (const [name, list] of Object.entries({ args, options }))
      checkArgument(
        Array.isArray(list) && list.every((each) => typeof each === "string"),
        `${name} is a list of strings`,
        list,
      );
    this.program = new Program(parseScript(script, args, options), this.machine);
    const stackUse = this.program.clauses.find((clause) => clause.stackUse)?.stackUse;
    if (stackUse && !hasStacks)
      refuse(stackUse, "logs hold no stacks, so ustack() needs a running process: use -p PID");
    this.descriptions = this.program.clauses.flatMap(({ descriptions }) => descriptions);
    const ticks = this.descriptions.flatMap(({ builtIn: [probe], interval }) =>
      interval ? [[probe.name, { probe, interval, due: Infinity }] as const] : [],
    );
    this.timers = [...new Map(ticks).values()];
    this.write = write ?? ((text) => (this.collected += text));
    this.warnOfSilent((probe) => RUNTIME_PROBES.includes(probe), "it belongs to Mono's runtime");
  }

  /** The script has called `exit`. */
  get done(): boolean {
    return this.machine.exitStatus !== undefined;
  }

  /** Asking about a client's probe also declares it. */
  wants(probe: ProbeId): boolean {
    return this.clausesOf(probe).length > 0;
  }

  needsStack(probe: ProbeId): boolean {
    return this.clausesOf(probe).some(({ stackUse }) => stackUse);
  }

  get hasTicks(): boolean {
    return this.timers.length > 0;
  }

  begin(target: Target, thread = 0): void {
    this.machine.target = target;
    this.run({ ...BEGIN, args: [], thread, timestamp: this.latest });
  }

  fire(firing: Firing): void {
    if (!this.done) this.run(firing);
  }

  /** Moves the clock on, and fires the ticks that are due. `END` fires at the latest time that was reached. */
  reach(timestamp: number): void {
    if (timestamp <= this.latest) return;
    if (this.timers.length > 0) this.tick(timestamp);
    this.latest = timestamp;
  }

  end(status = 0, thread = 0): TraceResult {
    this.run({ ...END, args: [], thread, timestamp: this.latest });
    this.write(this.program.epilogue());
    const warnings = [...this.warnings].map(([text, count]) =>
      count > 1 ? `${text} (${count} times)` : text,
    );
    return { output: this.collected, status: this.machine.exitStatus ?? status, warnings };
  }

  warn(warning: string): void {
    this.warnings.set(warning, (this.warnings.get(warning) ?? 0) + 1);
  }

  /** Warns of each description that matches only probes that cannot fire. */
  warnOfSilent(isSilent: (probe: ProbeInfo) => boolean, reason: string): void {
    for (const { at, builtIn } of this.descriptions) {
      if (builtIn.length > 0 && builtIn.every(isSilent))
        this.warn(located(at, `${quote(at.text)} never fires: ${reason}`));
    }
  }

  /** Refuses a description that matches none of the clients' probes that have been declared by now. */
  checkClientProbes(): void {
    if (this.program.allowsUnmatched || this.done) return;
    const known = [...this.clauses].flatMap(([provider, names]) =>
      [...names.keys()].map((name) => ({ provider, name })),
    );
    this.descriptions
      .find((each) => each.builtIn.length === 0 && !known.some((probe) => each.matches(probe)))
      ?.refuse(known);
  }

  private tick(now: number): void {
    if (!this.hasStartedTimers) for (const timer of this.timers) timer.due = now + timer.interval;
    this.hasStartedTimers = true;
    while (!this.done) {
      const next = this.timers.reduce((soonest, timer) => (timer.due < soonest.due ? timer : soonest));
      if (next.due > now) return;
      this.run({ ...next.probe, args: [], thread: 0, timestamp: next.due });
      next.due += next.interval;
    }
  }

  private clausesOf(probe: ProbeId): readonly CompiledClause[] {
    let byName = this.clauses.get(probe.provider);
    if (!byName) this.clauses.set(probe.provider, (byName = new Map()));
    let clauses = byName.get(probe.name);
    if (!clauses) {
      clauses = this.program.clauses.filter(({ descriptions }) =>
        descriptions.some((each) => each.matches(probe)),
      );
      byName.set(probe.name, clauses);
    }
    return clauses;
  }

  private run(firing: Firing): void {
    const { machine } = this;
    const exitedBefore = this.done;
    const failed: CompiledClause[] = [];
    machine.firing = firing;
    this.latest = Math.max(this.latest, firing.timestamp);
    this.program.variables.beginFiring();
    for (const clause of this.clausesOf(firing)) {
      machine.output = "";
      try {
        clause.run();
        if (machine.output !== "") this.write(machine.output);
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        this.warn(located(error.at, `${error.message}, in ${quote(firing.name)}`));
        failed.push(clause);
      }
      if (this.done && !exitedBefore) return;
    }
    if (firing.provider === ERROR.provider && firing.name === ERROR.name) return;
    // As in DTrace, arg1 of ERROR identifies the clause that failed.
    for (const clause of failed)
      this.run({ ...firing, ...ERROR, args: [0, this.program.clauses.indexOf(clause) + 1] });
  }
}
