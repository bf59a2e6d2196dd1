import { SLOT_SIZE } from "../../client/layout.js";
import { TOMBSTONE } from "../../client/types.js";
import { AddressMap } from "../address-map.js";
import type { Core } from "../core.js";
import type { Spaces } from "../spaces.js";
import type { PauseTracer } from "../trace/pause-tracer.js";

const ENTRY_SIZE = 2 * SLOT_SIZE;

/**
 * Traces the values of ephemeron entries whose keys are alive. An entry whose key has not been reached waits under
 * that key, and the tracer says when it is. So each entry is looked at twice at most, in whatever order they chain.
 */
export class Ephemerons {
  private readonly waiting = new AddressMap<number[]>();
  private readonly ready: number[] = [];

  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly tracer: PauseTracer,
  ) {}

  traceToFixpoint(drain: () => void): void {
    const { ephemerons } = this.tracer;
    const { ready } = this;
    do {
      while (ephemerons.length > 0) {
        const [start, end] = ephemerons.splice(-2);
        this.core.registry.beat();
        for (let entry = start; entry < end; entry += ENTRY_SIZE) this.consider(entry);
      }
      for (let entry; (entry = ready.pop()) !== undefined;) this.keep(entry);
      drain();
    } while (ephemerons.length + ready.length > 0);
  }

  /** Tombstones the entries whose keys nothing reached. */
  clearDead(): void {
    const { tracer } = this;
    this.waiting.drain((entries) => {
      for (const entry of entries) {
        tracer.rewrite(entry, TOMBSTONE);
        tracer.rewrite(entry + SLOT_SIZE, 0);
      }
      this.core.registry.beat();
    });
    tracer.watch(undefined);
  }

  private consider(entry: number): void {
    const { tracer, waiting } = this;
    const { memory, objects } = this.core;
    const value = memory.u32[entry >>> 2];
    if (value === 0 || tracer.survivor(value) !== 0) return this.keep(entry);

    const key = this.spaces.major.evacuation.moveOf(value) === 0 ? value : objects.resolve(value);
    const entries = waiting.get(key);
    if (entries) entries.push(entry);
    else waiting.set(key, [entry]);
    if (!tracer.isWatching) tracer.watch((ref) => this.keyReached(ref));
  }

  private keyReached(key: number): void {
    const entries = this.waiting.get(key);
    if (!entries) return;
    this.waiting.delete(key);
    for (const entry of entries) this.ready.push(entry);
  }

  private keep(entry: number): void {
    this.tracer.visit(entry);
    this.tracer.visit(entry + SLOT_SIZE);
  }
}
