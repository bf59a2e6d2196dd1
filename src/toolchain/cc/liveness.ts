// Finds what a function still needs after each of its calls that may collect.

import type binaryen from "binaryen";
import type { Expression, Editor } from "../editor.js";

type Ref = binaryen.ExpressionRef;

export interface CallSite {
  readonly call: Ref;
  /** A bit for each local that may be read after the call before it is written. */
  locals: bigint;
  /** Operands that were computed before the call, and wait on Wasm's value stack until after it. */
  readonly operands: Ref[];
}

/** What matters to liveness in a function, in the order in which it is written. */
type Step =
  | { is: "read" | "write"; local: bigint }
  | { is: "label"; label: Label }
  | { is: "branch"; to: readonly Label[]; fallsThrough: boolean }
  | { is: "call"; site: CallSite };

/** A block's or loop's name, which is unique in its function, or an object that stands for a part of an `if`. */
type Label = string | object;

/** Whether a call may collect, and if so whether the callee keeps its own arguments alive. */
export type Classify = (kind: string, call: Expression) => "harmless" | "collects" | "collects outside";

export function findCallSites(editor: Editor, body: Ref, classify: Classify): CallSite[] {
  const steps = listStepsBackward(editor, body, classify);
  const liveAt = new Map<Label, bigint>();
  for (let changed = true; changed;) {
    changed = false;
    let live = 0n;
    for (const step of steps) {
      if (step.is === "read") live |= step.local;
      else if (step.is === "write") live &= ~step.local;
      else if (step.is === "call") step.site.locals = live;
      else if (step.is === "branch") {
        if (!step.fallsThrough) live = 0n;
        for (const label of step.to) live |= liveAt.get(label) ?? 0n;
      } else if (step.is === "label" && live !== liveAt.get(step.label)) {
        liveAt.set(step.label, live);
        changed = true;
      }
    }
  }
  return steps.flatMap((step) => (step.is === "call" ? [step.site] : []));
}

/** It does not recurse, since a large `switch` nests thousands of blocks. */
function listStepsBackward(editor: Editor, body: Ref, classify: Classify): Step[] {
  type Task = Ref | Step | (() => void);
  const steps: Step[] = [];
  const sites: CallSite[] = [];
  const label = (label: Label): Step => ({ is: "label", label });
  const branch = (to: Label[], fallsThrough: boolean): Step => ({ is: "branch", to, fallsThrough });

  /** Each operand waits for the calls in the later ones, which are the sites that have been found since now. */
  const operandsOf = (ref: Ref): Task[] => {
    const firstSite = sites.length;
    return editor.childrenOf(ref).flatMap((operand) => [
      operand,
      () => {
        for (let i = firstSite; i < sites.length; i++) sites[i].operands.push(operand);
      },
    ]);
  };

  const expand = (ref: Ref): Task[] => {
    const kind = editor.kindOf(ref);
    const e = editor.wrap(ref);
    switch (kind) {
      case undefined:
        throw new UnknownInstruction();
      case "Block":
        return [...editor.childrenOf(ref), ...(e.name ? [label(e.name as string)] : [])];
      case "Loop":
        return [...(e.name ? [label(e.name as string)] : []), e.body as Ref];
      case "If": {
        const [otherwise, end] = [{}, {}];
        const [condition, ifTrue, ...ifFalse] = editor.childrenOf(ref);
        const thenPart = [branch([otherwise], true), ifTrue, branch([end], false)];
        return [condition, ...thenPart, label(otherwise), ...ifFalse, label(end)];
      }
      case "Break":
        return [...operandsOf(ref), branch([e.name as string], e.condition !== 0)];
      case "Switch":
        return [...operandsOf(ref), branch([...(e.names as string[]), e.defaultName as string], false)];
      case "Return":
      case "Unreachable":
        return [...operandsOf(ref), branch([], false)];
      case "LocalGet":
      case "LocalSet":
        return [
          ...operandsOf(ref),
          { is: kind === "LocalGet" ? "read" : "write", local: 1n << BigInt(e.index as number) },
        ];
      case "Call":
      case "CallIndirect": {
        const effect = classify(kind, e);
        if (effect === "harmless") return operandsOf(ref);
        const operands = effect === "collects outside" ? editor.childrenOf(ref) : [];
        const site = { call: ref, locals: 0n, operands };
        sites.push(site);
        return [...operandsOf(ref), { is: "call", site }];
      }
      default:
        return operandsOf(ref);
    }
  };

  const tasks: Task[] = [body];
  for (let task = tasks.pop(); task !== undefined; task = tasks.pop()) {
    if (typeof task === "function") task();
    else if (typeof task === "object") steps.push(task);
    else for (const part of expand(task)) tasks.push(part);
  }
  return steps;
}

export class UnknownInstruction extends Error {}
