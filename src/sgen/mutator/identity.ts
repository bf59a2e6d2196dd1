import { BLOCK_SHIFT } from "../../abi/geometry.js";
import { HEADER_SIZE } from "../../abi/object.js";
import { Owner } from "../../abi/space-records.js";
import type { Ref } from "../../client/types.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError } from "../../platform/errors.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { Spaces } from "../space/spaces.js";
import type { ObjectModel } from "../types/object-model.js";
import type { FinalizerTable } from "../weak/finalizer-table.js";
import type { Checks } from "./checks.js";

const HASH_RUN_BITS = 4;

/** What the heap knows of an object apart from its contents: its hash, its place, and whether it is to be finalized. */
export class Identity {
  private readonly u32 = this.memory.u32;
  /** Threads start far apart, so that their hashes differ. */
  private hashes = Math.imul(this.registry.id, 0x2545f491);

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    private readonly spaces: Spaces,
    private readonly finalizers: FinalizerTable,
    private readonly check: Checks,
  ) {}

  hash(ref: Ref): number {
    const { objects } = this;
    const type = this.check.object(ref);
    const known = this.u32[objects.hashWord(objects.resolve(ref), type)];
    if (known !== 0) return known;
    // Hashes come in runs, so that objects that are hashed together are near each other in a table too.
    const count = this.hashes++;
    const run = Math.imul(count >>> HASH_RUN_BITS, 0x9e3779b9);
    const mixed = Math.imul(run ^ (run >>> 16), 0x85ebca6b);
    const hash =
      (((mixed ^ (mixed >>> 13)) << HASH_RUN_BITS) | (count & ((1 << HASH_RUN_BITS) - 1))) & 0x7fffffff || 1;
    return (
      Atomics.compareExchange(this.u32, objects.hashWord(objects.resolveForWrite(ref), type), 0, hash) || hash
    );
  }

  isFrozen(ref: Ref): boolean {
    return this.objects.isRef(ref) && this.spaces.frozen.contains(this.check.value(ref));
  }

  objectAt(word: number): Ref {
    const address = word - HEADER_SIZE;
    const { nursery, major, pool } = this.spaces;
    if (nursery.exists)
      throw new SgenError(
        "UNSUPPORTED",
        'objectAt needs a heap where nothing moves: minor: "none" or "sticky"',
      );
    if (!(address >= this.memory.map.nurseryEnd && address < pool.top)) return 0;
    if (pool.ownerOf(address) === Owner.BLOCK) major.sweeper.ensureSwept(address >>> BLOCK_SHIFT);
    return this.spaces.oldObjectAt(address) as Ref;
  }

  suppressFinalize(ref: Ref): void {
    this.setFinalizeWanted(ref, false);
  }

  reRegisterFinalize(ref: Ref): void {
    this.setFinalizeWanted(ref, true);
  }

  private setFinalizeWanted(ref: Ref, wanted: boolean): void {
    const { finalizers } = this;
    const type = this.check.object(ref);
    if (!type.layout.finalizable) throw new SgenError("BAD_ARGUMENT", `${type.label} has no finalizer`);
    if (wanted && finalizers.isFull) throw finalizers.fullError();
    const present = this.objects.resolveForWrite(ref);
    if (wanted) finalizers.register(present);
    else finalizers.suppress(present);
    this.events.emit(Ev.finalizeWanted, present, Number(wanted));
  }
}
