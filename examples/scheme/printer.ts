// Values as text. Printing never allocates in the heap, so it needs no roots, and addresses can stand for objects.

import { SLOT, type Objects } from "./objects.js";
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
  const { m } = objects;
  const enclosing = new Set<Value>();

  function show(value: Value): string {
    const atom = CONSTANTS.get(value) ?? objects.numberValue(value);
    if (atom !== undefined) return String(atom);
    if (isCharacter(value)) return showCharacter(String.fromCharCode(payloadOf(value)));
    if (isPrimitive(value)) return "#<primitive>";
    if (enclosing.has(value)) return "#<cycle>";
    if (objects.is(value, "pair")) return showList(value);
    if (objects.is(value, "vector")) return showVector(value);
    if (objects.is(value, "symbol")) return objects.symbolName(value);
    if (!objects.is(value, "string")) return `#<${m.typeOf(value).name.toLowerCase()}>`;
    return style === "write" ? JSON.stringify(m.readString(value)) : m.readString(value);
  }

  function showCharacter(text: string): string {
    if (style === "display") return text;
    return `#\\${[...CHARACTER_NAMES].find(([, named]) => named === text)?.[0] ?? text}`;
  }

  function showList(list: Value): string {
    const pairs: Value[] = [];
    const words: string[] = [];
    for (; objects.is(list, "pair") && !enclosing.has(list); list = objects.cdr(list)) {
      pairs.push(list);
      enclosing.add(list);
      words.push(show(objects.car(list)));
    }
    if (list !== NIL) words.push(".", show(list));
    for (const pair of pairs) enclosing.delete(pair);
    return `(${words.join(" ")})`;
  }

  function showVector(vector: Value): string {
    enclosing.add(vector);
    const words = Array.from({ length: m.length(vector) }, (_, i) => show(m.getRef(vector, i * SLOT)));
    enclosing.delete(vector);
    return `#(${words.join(" ")})`;
  }

  return show(root);
}
