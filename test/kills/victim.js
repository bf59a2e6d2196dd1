// A thread that can be stopped for good at a chosen point. It is a fresh copy of the instrumented library, which runs on
// the caller's own thread, so that the same point is the same state in every run. It never reaches an event loop.

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { fileURLToPath } from "node:url";
import { Header, Thread } from "../../dist/abi/heap-records.js";

/** Unwinds a dead victim's stack. No `catch` or `finally` of the library's runs on the way. */
const DEATH = Symbol("death");
const GLOBALS = [
  "$life",
  "process",
  "Atomics",
  "WebAssembly",
  "performance",
  "setTimeout",
  "setInterval",
  "queueMicrotask",
  "FinalizationRegistry",
];

const [copy, ...inputs] = [
  "../../build/instrumented.json",
  "instrument.js",
  "../../dist/index.asserting.js",
].map((path) => fileURLToPath(new URL(path, import.meta.url)));
const timeOf = (path) => fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
if (inputs.some((input) => timeOf(input) > timeOf(copy))) execFileSync(process.execPath, [inputs[0], copy]);
const instrumented = JSON.parse(fs.readFileSync(copy, "utf8"));

export const { sites } = instrumented;
const load = new Function(...GLOBALS, `${instrumented.source}; return library;`);
/** By the length of the original. */
const kernels = new Map(
  instrumented.kernels.map(([length, bytes]) => [length, new WebAssembly.Module(Uint8Array.from(bytes))]),
);
const PROCESS = { ...process };
const nothing = () => undefined;

// A dead victim's promises reject.
process.on("unhandledRejection", (reason) => {
  if (reason !== DEATH) throw reason;
});

export class Victim {
  /** The points so far, each named by the site of the write before it. Stopping between two writes is all one. */
  points = [];
  isDead = false;
  #lastPoint;
  #isCounting = false;
  #lastWrite = -1;
  #descriptors = new Set();

  /** It dies at the point with this index. Its clock starts with the heap's, and runs the same way each time. */
  constructor(lastPoint, token) {
    this.#lastPoint = lastPoint;
    let now = 0;
    this.library = load(
      this,
      this.#process(),
      // A victim that is about to sleep for long has nothing left to do.
      {
        __proto__: this.#atomics(),
        wait: (words, index, value, ms) => (ms >= 1000 ? this.die() : "timed-out"),
      },
      this.#webAssembly(),
      { timeOrigin: token.sgenHeap.startTime, now: () => (now += 0.01) },
      () => ({}),
      () => ({}),
      nothing,
      class {
        register() {}
        unregister() {}
      },
    );
  }

  /** Runs `task` until it ends or the victim dies. Only what comes after `begin` has points. */
  live(task) {
    try {
      task();
    } catch (error) {
      if (!this.isDead) throw error;
    }
    this.isDead = true;
  }

  begin() {
    this.#isCounting = true;
    this.#lastWrite = -1;
  }

  /** Does what the host does for a thread that has ended: closes its files, and proves to the others that it is dead. */
  bury(survivor, threadId) {
    for (const descriptor of this.#descriptors) fs.closeSync(descriptor);
    const { u32, header } = survivor.memory;
    const { threads } = survivor.share().sgenHeap.map;
    for (let slot = 0; slot < u32[header / 4 + Header.slotsUsed]; slot++) {
      const record = (threads.start + slot * Thread.BYTES) / 4;
      // A thread that has published no proof is never found dead.
      if (u32[record + Thread.id] === threadId && u32[record + Thread.proof] !== 0)
        u32[record + Thread.provedDead] = threadId;
    }
  }

  die() {
    this.isDead = true;
    throw DEATH;
  }

  // The instrumented library calls these four.

  requireAlive() {
    if (this.isDead) throw DEATH;
  }

  wrote(site, value) {
    this.#lastWrite = site;
    return value;
  }

  stepAfter(value) {
    this.step();
    return value;
  }

  step() {
    if (this.isDead) throw DEATH;
    if (this.#lastWrite < 0 || !this.#isCounting) return;
    const index = this.points.push(this.#lastWrite) - 1;
    this.#lastWrite = -1;

    if (index === this.#lastPoint) this.die();
  }

  #process() {
    const modules = {
      "node:fs": {
        ...fs,
        openSync: (...args) => {
          const descriptor = fs.openSync(...args);
          this.#descriptors.add(descriptor);
          return descriptor;
        },
        closeSync: (descriptor) => this.#descriptors.delete(descriptor) && fs.closeSync(descriptor),
      },
    };
    const getBuiltinModule = (name) =>
      name === "node:worker_threads" ? { threadId: 0 } : (modules[name] ?? process.getBuiltinModule(name));
    const stub = { ...PROCESS, getBuiltinModule, env: {}, on: () => stub, off: () => stub };
    return stub;
  }

  #atomics() {
    const names = Object.getOwnPropertyNames(Atomics).filter((name) => name !== "waitAsync");
    return Object.fromEntries(names.map((name) => [name, Atomics[name]]));
  }

  #webAssembly() {
    const life = { step: () => this.step(), wrote: (site) => this.wrote(site) };
    return {
      Memory: WebAssembly.Memory,
      Module: function (bytes) {
        return kernels.get(bytes.length);
      },
      Instance: function (module, imports) {
        return new WebAssembly.Instance(module, { ...imports, life });
      },
    };
  }
}
