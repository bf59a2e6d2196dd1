// Tells the collector what a module refers to.
//
// The module runs outside `run`, and enters it for each call out. The client's root callback is called on the way out
// of each, so it must be cheap, and reports nothing. Instead two kinds of heap object stand for what lies outside
// the heap, and report it when they are traced:
//
// - One stands for the globals and the shadow stack. Those have no barrier, so it is remembered before every
//   collection. Every collection therefore traces it, which is how the module learns of one.
// - One stands for each static object that was ever given a reference into the heap, and is remembered in its place.

import type { Client, Heap, Mutator, Ref, TraceVisitor } from "../index.js";
import type { Manifest } from "./manifest.js";
import { MODULE_HEADER_SIZE, pointerOf, refOf } from "./boundary.js";
import type { RuntimeExports } from "./boundary.js";

export const TRACE_OBJECT = "assemblyscript.object";
const TRACE_ROOTS = "assemblyscript.roots";
const TRACE_STATIC = "assemblyscript.static";

export class Tracer {
  /** Called in every collection, and whenever else the roots are traced. */
  onCollection: (() => void) | undefined;
  private heap!: Heap;
  private m!: Mutator;
  private words!: Uint32Array;
  private runtime!: RuntimeExports;
  /** The index in `words` of the buffer in which the module leaves references. */
  private found = 0;
  /** Where `report` sends them. */
  private visitor!: TraceVisitor;
  private roots: Ref = 0;
  /** By a static object's address: what stands for it. */
  private readonly standIns = new Map<number, Ref>();
  /** Static objects that await a stand-in, since the barrier must not allocate. Until then they count as roots. */
  private readonly waiting = new Set<number>();

  constructor(private readonly manifest: Manifest) {}

  /** The caller's own callbacks, if any, with those that the module needs. No worker can load the result. */
  extend(client: Client = {}): Client {
    return {
      ...client,
      url: undefined,
      trace: {
        ...client.trace,
        [TRACE_OBJECT]: (ref, visitor) => this.traceMembers(pointerOf(ref), visitor),
        [TRACE_STATIC]: (ref, visitor) => this.traceMembers(this.words[ref / 4], visitor),
        [TRACE_ROOTS]: (_, visitor) => this.traceRoots(visitor),
      },
      roots: (visitor) => {
        if (this.roots !== 0) {
          this.runtime.__sgen_flushRemembered();
          this.m.rememberObject(this.roots);
        }
        client.roots?.(visitor);
      },
    };
  }

  /** Comes before any of the program's code runs. */
  attach(heap: Heap, runtime: RuntimeExports): void {
    this.heap = heap;
    this.m = heap.mutator;
    this.words = heap.memory.u32;
    this.runtime = runtime;
    this.found = runtime.__sgen_foundAddress() / 4;
    this.m.run(() => (this.roots = this.allocateHeld("(globals and stack)", TRACE_ROOTS)));
  }

  /** Inside `run`. */
  remember(list: number, count: number): void {
    const { words, m } = this;
    const { reserve } = this.manifest;
    for (let index = list / 4, end = index + count; index < end; index++) {
      const pointer = words[index];
      const ref = pointer >= reserve ? refOf(pointer) : this.standIns.get(pointer);
      if (ref === undefined) this.waiting.add(pointer);
      else m.rememberObject(ref);
    }
  }

  /** Inside `run`, where a collection is allowed. */
  makeStandIns(): void {
    if (this.waiting.size === 0) return;
    for (const pointer of this.waiting) {
      const { name } = this.manifest.classes[this.words[(pointer - MODULE_HEADER_SIZE) / 4]];
      const standIn = this.allocateHeld(`${name}:static`, TRACE_STATIC);
      this.m.setU32(standIn, 0, pointer);
      this.standIns.set(pointer, standIn);
      this.waiting.delete(pointer);
    }
  }

  report(count: number): void {
    const { words, visitor } = this;
    for (let index = this.found, end = index + count; index < end; index++)
      visitor.value(refOf(words[index]));
  }

  private allocateHeld(name: string, trace: string): Ref {
    const ref = this.m.alloc(this.heap.findType(name) ?? this.heap.defineType({ name, size: 4, trace }));
    this.m.createHandle(ref);
    return ref;
  }

  private traceMembers(pointer: number, visitor: TraceVisitor): void {
    this.visitor = visitor;
    this.report(this.runtime.__sgen_findMembers(pointer));
  }

  private traceRoots(visitor: TraceVisitor): void {
    this.runtime.__sgen_forget();
    this.onCollection?.();
    this.visitor = visitor;
    this.report(this.runtime.__sgen_findRoots());
    for (const pointer of this.waiting) this.traceMembers(pointer, visitor);
  }
}
