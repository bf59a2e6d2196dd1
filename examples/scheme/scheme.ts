// Puts the interpreter together. This is where it becomes a client of the collector.

import { readFileSync } from "node:fs";
import { createHeap, OutOfMemoryError, type Client, type Heap, type HeapOptions, type Ref } from "sgen-gc";
import { Compiler } from "./compiler.js";
import { Globals } from "./globals.js";
import { Machine } from "./machine.js";
import { Objects } from "./objects.js";
import { Ports } from "./ports.js";
import { definePrimitives } from "./primitives.js";
import { print } from "./printer.js";
import { defineProbes } from "./probes.js";
import { read, type Form } from "./reader.js";
import type { Registers } from "./registers.js";
import { Symbols } from "./symbols.js";
import { Tables } from "./tables.js";
import { SchemeError, UNSPECIFIED } from "./values.js";

const PRELUDE = new URL("../../../examples/scheme/prelude.scm", import.meta.url);

export class Scheme {
  readonly heap: Heap;
  private readonly registers: Registers[] = [];
  private readonly objects: Objects;
  private readonly symbols: Symbols;
  private readonly ports: Ports;
  private readonly compiler: Compiler;
  private readonly machine: Machine;

  constructor(output: (text: string) => void, options: HeapOptions = {}) {
    const heap = (this.heap = createHeap({ maxHeapSize: "256m", ...options, client: this.client() }));
    const objects = (this.objects = new Objects(heap));
    const globals = new Globals(heap);
    const probes = defineProbes(heap);
    const symbols = (this.symbols = new Symbols(objects));
    const ports = (this.ports = new Ports(objects, probes));
    this.compiler = new Compiler(objects, symbols, globals);
    const machine = (this.machine = new Machine(objects, this.compiler, globals, probes, this.registers));
    heap.mutator.run(() => {
      machine.defineControl();
      definePrimitives({ objects, machine, symbols, ports, output, tables: new Tables(objects) });
    });
    for (const form of read(readFileSync(PRELUDE, "utf8"), "prelude.scm")) this.evaluate(form);
  }

  /** Returns the result as `write` prints it, or undefined if there is none. No Value leaves `run`. */
  evaluate({ datum, where }: Form): string | undefined {
    try {
      return this.heap.mutator.run(() => {
        const value = this.machine.execute(this.compiler.compile(datum));
        return value === UNSPECIFIED ? undefined : print(this.objects, value);
      });
    } catch (error) {
      throw isProgramFault(error) ? new SchemeError(`${where}: ${error.message}`, { cause: error }) : error;
    }
  }

  close(): void {
    try {
      this.ports.closeAll();
    } finally {
      this.heap.close();
    }
  }

  private client(): Client {
    return {
      roots: (visitor) => this.registers.forEach((registers) => registers.trace(visitor)),
      finalize: {
        closePort: (port) => this.ports.finalize(port as Ref<"Port">),
        executeWill: (will) => this.machine.callThunk(this.objects.types.Will.get.thunk(will as Ref<"Will">)),
      },
      finalizersPending: () => (this.machine.finalizersPending = true),
      cleanCaches: () => this.symbols.prune(),
    };
  }
}

/** The program erred, filled the heap, nested data deeper than the JS stack, or was refused a file. */
function isProgramFault(error: unknown): error is Error {
  return (
    [SchemeError, OutOfMemoryError, RangeError].some((kind) => error instanceof kind) ||
    (error instanceof Error && "syscall" in error)
  );
}
