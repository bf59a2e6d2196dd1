// A write is many calls, and a full JS stack could stop it between any two, with a lock held or an element missing.
// So it first makes sure of room for all of them: for the 40 KB that V8 wants before it compiles a function, and the
// 72 KB that the collector wants before it allocates.
//
// To fill that much stack would take many times as long as the write. A WebAssembly function claims its whole frame
// with one comparison, so this goes through a few whose frames are huge, with room for the results of a call that is
// never made. The module is put together here, since as text it would be huge too:
//
//   (func (export "") (result i32)
//     (if (call $inner) (then (call_indirect (result v128 v128 ...) (i32.const 0)) (unreachable)))
//     (i32.const 0))

import { SgenError } from "../../index.js";

/** The most that a function may have. They take 16 KB, and twice that until the code is optimised. */
const RESULTS = 1000;
/** Each is in an instance of its own, or V8 would inline them into one. */
const FRAMES = 5;

type Bytes = readonly number[];
type Probe = () => 0;

/** Its length, which is below 2 ** 14, takes two bytes. */
const list = (items: readonly (number | Bytes)[]): Bytes =>
  [0x80 | (items.length & 0x7f), items.length >> 7].concat(items.flat());
const section = (id: number, ...entries: Bytes[]): Bytes => [id, ...list(list(entries))];

function assemble(): Uint8Array<ArrayBuffer> {
  const [I32, V128, FUNCREF, SIGNATURE, NO_RESULT] = [0x7f, 0x7b, 0x70, 0x60, 0x40];
  const [UNREACHABLE, IF, END, CALL, CALL_INDIRECT, I32_CONST] = [0x00, 0x04, 0x0b, 0x10, 0x11, 0x41];
  const [NARROW, WIDE, INNER, OUTER, NONE, FUNCTION] = [0, 1, 0, 1, 0, 0];
  const returning = (results: Bytes): Bytes => [SIGNATURE, NONE, ...list(results)];
  const never = [I32_CONST, 0, CALL_INDIRECT, WIDE, 0, UNREACHABLE];
  return new Uint8Array([
    ...[0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    ...section(1, returning([I32]), returning(new Array<number>(RESULTS).fill(V128))), // types
    ...section(2, [NONE, NONE, FUNCTION, NARROW]), // an import with no name
    ...section(3, [NARROW]), // the function
    ...section(4, [FUNCREF, 0, 0]), // an empty table
    ...section(7, [NONE, FUNCTION, OUTER]), // an export with no name
    ...section(10, list([NONE, CALL, INNER, IF, NO_RESULT, ...never, END, I32_CONST, 0, END])),
  ]);
}

function createProbe(): Probe {
  const module = new WebAssembly.Module(assemble());
  let probe: Probe = () => 0;
  for (let i = 0; i < FRAMES; i++)
    probe = new WebAssembly.Instance(module, { "": { "": probe } }).exports[""] as Probe;
  return probe;
}

const probe = createProbe();

/** Throws now, while nothing is half done, if the JS stack is nearly full. */
export function requireHeadroom(): void {
  try {
    probe();
  } catch (cause) {
    const problem = "The JS stack would overflow: the recursion is too deep to use shared objects";
    throw new SgenError("STACK_OVERFLOW", problem, { cause });
  }
}

// With the stack full nothing can be compiled.
requireHeadroom();
