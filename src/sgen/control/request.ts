// Checks a caller's collection request, and fills it in from its preset.

import { SgenError, show } from "../../platform/errors.js";
import { nearestName } from "../../platform/nearest.js";
import type { Trigger } from "../../protocol/events.js";
import type { CollectPreset, CollectRequest } from "../api/collect.js";

const PRESETS: Record<CollectPreset, [Trigger, CollectRequest]> = {
  allocation: ["time", { when: "time", partial: true, concurrent: true }],
  idle: ["idle", { concurrent: true, cacheCleanup: true }],
  "end-of-task": ["end-of-task", { when: "bytes", concurrent: true, cacheCleanup: true }],
  "out-of-memory": [
    "out-of-memory",
    { inThread: true, exhaustive: true, cacheCleanup: true, decommit: true },
  ],
  suspend: ["suspend", { exhaustive: true, cacheCleanup: true, decommit: true }],
};

const FLAG = [true, false];
const CHOICES: Record<Exclude<keyof CollectRequest, "timeout">, readonly unknown[]> = {
  preset: Object.keys(PRESETS),
  generation: [0, 1],
  when: ["always", "bytes", "time", "time-if-active", "never"],
  partial: FLAG,
  concurrent: FLAG,
  exhaustive: FLAG,
  cacheCleanup: FLAG,
  runningCycle: ["finish", "force"],
  inThread: FLAG,
  skipConservativeRoots: FLAG,
  allowFinalizers: FLAG,
  decommit: FLAG,
};

const CONTRADICTIONS: [(request: CollectRequest) => unknown, string][] = [
  [
    (r) => r.inThread && r.concurrent,
    "inThread and concurrent: a concurrent collection runs on other threads",
  ],
  [(r) => r.inThread && r.partial, "inThread and partial: a partial collection may start a concurrent one"],
  [
    (r) => r.inThread && r.runningCycle === "finish",
    'inThread and runningCycle "finish", which waits for other threads; use "force"',
  ],
  [
    (r) => r.exhaustive && r.concurrent,
    "exhaustive and concurrent: an exhaustive collection waits for each round",
  ],
  [(r) => r.exhaustive && r.partial, "exhaustive and partial: a partial collection keeps old garbage"],
  [(r) => r.exhaustive && r.allowFinalizers === false, "exhaustive and allowFinalizers: false"],
  [(r) => r.generation === 0 && r.exhaustive, "generation 0 and exhaustive: a minor keeps old garbage"],
  [(r) => r.generation === 0 && r.concurrent, "generation 0 and concurrent: a minor always stops the world"],
  [(r) => r.generation === 0 && r.runningCycle, "generation 0 and runningCycle: a cycle is a major"],
  [
    (r) => r.generation === 1 && r.partial,
    "generation 1 and partial: a partial collection keeps the old marks",
  ],
  [
    (r) => r.concurrent && r.skipConservativeRoots,
    "concurrent and skipConservativeRoots: a later pause finishes it",
  ],
  [(r) => r.timeout !== undefined && r.runningCycle !== "finish", 'a timeout without runningCycle "finish"'],
];

export interface CheckedRequest extends CollectRequest {
  readonly trigger: Trigger;
  readonly generation: 0 | 1;
}

export function checkRequest(given: CollectRequest = {}): CheckedRequest {
  if (typeof given !== "object" || given === null)
    refuse(`expected a request such as { generation: 0 }, not ${show(given)}`);
  const fields = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [name, value] of fields) checkField(name, value);

  const [presetTrigger, defaults] = given.preset ? PRESETS[given.preset] : [];
  const request: CollectRequest = { ...defaults, ...Object.fromEntries(fields) };
  const contradiction = CONTRADICTIONS.find(([holds]) => holds(request));
  if (contradiction) refuse(`it contradicts itself, with ${contradiction[1]}`);

  const byHeuristic =
    request.when === "bytes" ? "bytes" : request.when?.startsWith("time") ? "time" : "explicit";
  return {
    ...request,
    trigger: presetTrigger ?? byHeuristic,
    generation: request.partial ? 0 : (request.generation ?? 1),
  };
}

function checkField(name: string, value: unknown): void {
  if (name === "timeout") {
    if (typeof value !== "number" || !(value >= 0))
      refuse(`timeout is milliseconds from 0 up, not ${show(value)}`);
    return;
  }
  if (!Object.hasOwn(CHOICES, name)) {
    refuse(
      `there is no field ${show(name)}; did you mean ${show(nearestName(name, [...Object.keys(CHOICES), "timeout"]))}?`,
    );
  }
  const choices = CHOICES[name as keyof typeof CHOICES];
  if (!choices.includes(value))
    refuse(`${name} is one of ${choices.map(show).join(", ")}; not ${show(value)}`);
}

function refuse(problem: string): never {
  throw new SgenError("BAD_REQUEST", `Bad collection request: ${problem}`);
}
