// Says where in a graph a value is, for an error message. Nothing is recorded for it but each object's parent.

import { BlockingQueue } from "../classes/queue.js";
import { describe } from "../errors.js";
import { classify } from "./classify.js";

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;
/** A longer path is shown by this many steps at each end. */
const SHOWN_STEPS = 20;

export function property(key: string): string {
  return IDENTIFIER.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
}

function step(parent: object, child: unknown): string {
  const indexIn = (values: Iterable<unknown>): number =>
    [...values].findIndex((each) => Object.is(each, child));
  if (parent instanceof BlockingQueue) return `.items[${indexIn(parent.items)}]`;
  const kind = classify(parent);
  if (kind === "array") return `[${indexIn(parent as unknown[])}]`;
  if (kind === "set") return `.values()[${indexIn(parent as Set<unknown>)}]`;
  if (kind === "map" || kind === "concurrentMap" || kind === "cache") {
    const map = new Map(parent as Iterable<[unknown, unknown]>);
    const index = indexIn(map.values());
    return index < 0 ? `.keys()[${indexIn(map.keys())}]` : `.get(${describe([...map.keys()][index])})`;
  }
  return property(Object.keys(parent)[indexIn(Object.values(parent))] ?? "?");
}

/** `chain` leads from the value that was stored under `key` down to the one in question. */
export function pathOf(key: unknown, chain: readonly unknown[]): string {
  let path =
    typeof key === "string"
      ? property(key).replace(/^\./, "")
      : typeof key === "number"
        ? `[${key}]`
        : "value";
  for (let i = 1; i < chain.length; i++) {
    if (i <= SHOWN_STEPS || i >= chain.length - SHOWN_STEPS) path += step(chain[i - 1] as object, chain[i]);
    else if (i === SHOWN_STEPS + 1) path += " … ";
  }
  return path;
}
