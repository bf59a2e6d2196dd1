// File ports. The heap object holds only a number, and the open file stays in JS under that number. Whoever comes
// first closes it: the program, the port's finalizer, or the interpreter as it shuts down.

import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import type { Ref } from "sgen-gc";
import type { Objects } from "./objects.js";
import type { SchemeProbes } from "./probes.js";
import { SchemeError } from "./values.js";

const FLUSH_AT = 8192;

type Port = Ref<"Port">;
type Direction = "input" | "output";

interface OpenFile {
  readonly path: string;
  readonly descriptor: number;
  readonly direction: Direction;
  /** Output not yet written. */
  pending: string;
  /** Input not yet read, last line first. */
  lines?: string[];
}

export class Ports {
  private readonly files = new Map<number, OpenFile>();
  private lastId = 0;

  constructor(
    private readonly objects: Objects,
    private readonly probes: SchemeProbes,
  ) {}

  open(path: string, direction: Direction): Port {
    const descriptor = this.openDescriptor(path, direction === "input" ? "r" : "w");
    const id = ++this.lastId;
    this.files.set(id, { path, descriptor, direction, pending: "" });
    this.probes["port-open"](path);
    const { m, types } = this.objects;
    const port = m.alloc(types.Port);
    types.Port.set.id(port, id);
    return port;
  }

  readLine(port: Port): string | undefined {
    const file = this.fileOf(port, "input");
    if (file.lines === undefined) {
      const bytes = this.objects.m.blocking(() => readFileSync(file.descriptor));
      file.lines = new TextDecoder().decode(bytes).split(/\r?\n/).reverse();
      if (file.lines[0] === "") file.lines.shift();
    }
    return file.lines.pop();
  }

  write(port: Port, text: string): void {
    const file = this.fileOf(port, "output");
    file.pending += text;
    if (file.pending.length >= FLUSH_AT) flush(file);
  }

  close(port: Port): void {
    this.objects.m.suppressFinalize(port);
    this.release(this.objects.types.Port.get.id(port), "program");
  }

  finalize(port: Port): void {
    this.release(this.objects.types.Port.get.id(port), "finalizer");
  }

  /** Closing a heap runs no finalizers. */
  closeAll(): void {
    for (const id of this.files.keys()) this.release(id, "exit");
  }

  /** Dead ports may be holding all the descriptors, and the collector cannot know that those are scarce. */
  private openDescriptor(path: string, flags: string): number {
    try {
      return openSync(path, flags);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EMFILE") throw error;
      this.objects.heap.collect({ allowFinalizers: true });
      return openSync(path, flags);
    }
  }

  private fileOf(port: Port, direction: Direction): OpenFile {
    const file = this.files.get(this.objects.types.Port.get.id(port));
    if (file?.direction !== direction) throw new SchemeError(`the port is not open for ${direction}`);
    return file;
  }

  private release(id: number, by: "program" | "finalizer" | "exit"): void {
    const file = this.files.get(id);
    if (file === undefined) return;
    this.files.delete(id);
    try {
      flush(file);
    } finally {
      closeSync(file.descriptor);
      this.probes["port-close"](file.path, by);
    }
  }
}

function flush(file: OpenFile): void {
  if (file.pending !== "") writeFileSync(file.descriptor, file.pending);
  file.pending = "";
}
