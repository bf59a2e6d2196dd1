// Values as text. Printing never allocates in the heap, so it needs no roots, and addresses can stand for objects.

import type { Ref } from "sgen-gc";
import type { Objects } from "./objects.js";
import { CHARACTER_NAMES } from "./reader.js";
import {
  EOF,
  FALSE,
  isCharacter,
  isPrimitive,
  NIL,
  payloadOf,
  TRUE,
  UNSPECIFIED,
  type Value,
} from "./values.js";

const CONSTANTS = new Map([
  [FALSE, "#f"],
  [TRUE, "#t"],
  [NIL, "()"],
  [UNSPECIFIED, "#<unspecified>"],
  [EOF, "#<eof>"],
]);

export function print(objects: Objects, root: Value, style: "write" | "display" = "write"): string {
  const { m, types } = objects;
  const { Pair, Vector } = types;
  const enclosing = new Set<Value>();

  function show(value: Value): string {
    const atom = CONSTANTS.get(value) ?? objects.numberValue(value);
    if (atom !== undefined) return String(atom);
    if (isCharacter(value)) return showCharacter(String.fromCharCode(payloadOf(value)));
    if (isPrimitive(value)) return "#<primitive>";
    if (enclosing.has(value)) return "#<cycle>";
    if (m.is(value, Pair)) return showList(value);
    if (m.is(value, Vector)) return showVector(value);
    if (m.is(value, types.Symbol)) return objects.symbolName(value);
    if (!m.is(value, types.String)) return `#<${m.typeOf(value).name.toLowerCase()}>`;
    return style === "write" ? JSON.stringify(m.readString(value)) : m.readString(value);
  }

  function showCharacter(text: string): string {
    if (style === "display") return text;
    return `#\\${[...CHARACTER_NAMES].find(([, named]) => named === text)?.[0] ?? text}`;
  }

  function showList(list: Value): string {
    const pairs: Value[] = [];
    const words: string[] = [];
    for (; m.is(list, Pair) && !enclosing.has(list); list = Pair.get.cdr(list)) {
      pairs.push(list);
      enclosing.add(list);
      words.push(show(Pair.get.car(list)));
    }
    if (list !== NIL) words.push(".", show(list));
    for (const pair of pairs) enclosing.delete(pair);
    return `(${words.join(" ")})`;
  }

  function showVector(vector: Ref<"Vector">): string {
    enclosing.add(vector);
    const words = Array.from({ length: m.length(vector) }, (_, i) => show(Vector.get.item(vector, i)));
    enclosing.delete(vector);
    return `#(${words.join(" ")})`;
  }

  return show(root);
}
