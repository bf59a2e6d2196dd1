// What a way to collect has to supply. Each plan is a folder here, and composes the steps of `steps.ts`.

import type { CompactionPhase, Trigger } from "../../protocol/events.js";
import type { Config } from "../options/config.js";
import type { Spaces } from "../space/spaces.js";
import type { Steps } from "./steps.js";

/** The independent checks and logging that a plan calls for while the heap is whole, or its marks complete. */
export interface Inspector {
  verify(): void;
  checkRememberedSet(): void;
  checkMarks(conservative: boolean): void;
  /** Logs the references that no store event accounts for. */
  logEdges(generation: number): void;
  /** Logs all that is in the heap, so that replay can start afresh from there. */
  logState(): void;
}

/** A major that marks while the program runs. Those of its methods that do not say otherwise run in a pause. */
export interface ConcurrentCycle {
  readonly isRunning: boolean;
  /** The work between pauses is done, and it takes one to go on. */
  readonly awaitsPause: boolean;
  readonly isReadyToFinish: boolean;
  readonly compactionPhase: CompactionPhase | undefined;
  /** Just after a minor. */
  start(trigger: Trigger): void;
  /** Just after a minor, when the cycle awaits a pause. */
  advance(): void;
  /** Does whatever is left, however much that is. */
  finish(fullSweep: boolean): void;
  /** Gives the cycle up, in a recovery. */
  abandon(): void;
  /** Puts in about `budget` objects' worth of work, from inside the heap. Returns false if there was none to do. */
  assist(budget: number): boolean;
  /** As `assist`, on a collector worker, which is outside the heap. */
  serve(isInterrupted: () => boolean): boolean;
}

/** The world is stopped for each method. */
export interface Plan {
  /** A plan without one never marks concurrently. */
  readonly cycle?: ConcurrentCycle;
  /** A plan without it has only majors. */
  minor?(trigger: Trigger): void;
  major(trigger: Trigger, fullSweep: boolean): void;
  /** Frees what the present collection found dead. Recovery calls it again if it is cut short. */
  reclaim(generation: number): void;
  /** The bytes of new objects among the old after which to collect. The world need not be stopped for this. */
  youngBudget(youngBytes: number): number;
}

/** What a plan is made from. */
export interface PlanParts {
  readonly config: Config;
  readonly spaces: Spaces;
  readonly steps: Steps;
  /** Only a plan that marks concurrently pays for these. */
  makeCycle(major: MajorSteps): ConcurrentCycle;
}

/** A major in two halves, between which a cycle can mark. */
export interface MajorSteps {
  beginMajor(trigger: Trigger): void;
  /** `resumes` says that the marks so far are a concurrent marker's. */
  completeMajor(resumes: boolean, fullSweep: boolean): void;
}

export interface PlanDefinition {
  /** It has a nursery, and may move old objects too. */
  readonly moves: boolean;
  /** It has minors, and so relies on the write barrier. */
  readonly generational: boolean;
  /** Survivors stay marked, so that white means young. */
  readonly keepsMarks: boolean;
  create(parts: PlanParts): Plan;
}
