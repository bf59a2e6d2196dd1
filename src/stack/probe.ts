// Finds out whether the JS stack has room. It knows nothing of heaps, so the collector and its clients all use it.
//
// To fill the stack would take microseconds. A WebAssembly function claims its whole frame with one comparison, so
// this goes through a few whose frames are huge, with room for the results of a call that is never made. The module
// is put together here, since as text it would be huge too:
//
//   (func (export "") (result i32)
//     (if (call $inner) (then (call_indirect (result v128 v128 ...) (i32.const 0)) (unreachable)))
//     (i32.const 0))

/** The most that a function may have. They take 16 KB, and twice that until the code is optimised. */
const RESULTS = 1000;

/** In frames. Work that has made sure of one has room to pass the check of any before it. */
export const Room = {
  /** For a step under a lock. V8 wants 40 KB before it compiles a function. */
  LOCK: 3,
  /** For a call that does not collect. */
  CALL: 4,
  /** For the collector's deepest calls, with a listener on top. */
  COLLECT: 5,
  /** For work that collects half way through. */
  ANYTHING: 6,
  /** For a finalizer, which may do anything. */
  FINALIZE: 8,
} as const;
export type Room = (typeof Room)[keyof typeof Room];

type Bytes = readonly number[];
type Probe = () => 0;

/** Every thread pays for this once, and `concat` is several times as quick as spreading. */
const join = (parts: readonly (number | Bytes)[]): Bytes => ([] as number[]).concat(...parts);
/** Its length, which is below 2 ** 14, takes two bytes. */
const list = (items: readonly (number | Bytes)[]): Bytes =>
  join([0x80 | (items.length & 0x7f), items.length >> 7, join(items)]);
const section = (id: number, ...entries: Bytes[]): Bytes => join([id, list(list(entries))]);

function assemble(): Uint8Array<ArrayBuffer> {
  const [I32, V128, FUNCREF, SIGNATURE, NO_RESULT] = [0x7f, 0x7b, 0x70, 0x60, 0x40];
  const [UNREACHABLE, IF, END, CALL, CALL_INDIRECT, I32_CONST] = [0x00, 0x04, 0x0b, 0x10, 0x11, 0x41];
  const [NARROW, WIDE, INNER, OUTER, NONE, FUNCTION] = [0, 1, 0, 1, 0, 0];
  const returning = (results: Bytes): Bytes => join([SIGNATURE, NONE, list(results)]);
  const never = [I32_CONST, 0, CALL_INDIRECT, WIDE, 0, UNREACHABLE];
  const parts = [
    [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    section(1, returning([I32]), returning(new Array<number>(RESULTS).fill(V128))), // types
    section(2, [NONE, NONE, FUNCTION, NARROW]), // an import with no name
    section(3, [NARROW]), // the function
    section(4, [FUNCREF, 0, 0]), // an empty table
    section(7, [NONE, FUNCTION, OUTER]), // an export with no name
    section(10, list([NONE, CALL, INNER, IF, NO_RESULT, ...never, END, I32_CONST, 0, END])),
  ];
  return new Uint8Array(join(parts));
}

/** By their number of frames. Each frame is in an instance of its own, or V8 would inline them into one. */
function createProbes(): Probe[] {
  const module = new WebAssembly.Module(assemble());
  const probes: Probe[] = [() => 0];
  for (let frames = 0; frames < Room.FINALIZE; frames++)
    probes.push(new WebAssembly.Instance(module, { "": { "": probes[frames] } }).exports[""] as Probe);
  return probes;
}

let probes: Probe[] | undefined;

export function hasRoom(room: Room): boolean {
  probes ??= createProbes();
  try {
    probes[room]();
    return true;
  } catch {
    return false;
  }
}
