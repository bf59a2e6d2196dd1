import { GRANULE_SHIFT } from "../../abi/geometry.js";
import { MAX_TYPES } from "../../abi/object.js";
import type { Ref } from "../../client/types.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { captureStack, programFrames } from "../../platform/call-site.js";
import type { Outcome } from "../../protocol/events.js";
import type { ThreadStatus } from "../../threads/status.js";
import type { MutatorCalls } from "../api/mutator.js";
import type { Collector } from "../control/collector.js";
import type { Session } from "../control/session.js";
import type { Config } from "../options/config.js";
import type { Spaces } from "../space/spaces.js";
import type { ObjectModel } from "../types/object-model.js";
import type { TypeTable } from "../types/type-table.js";

/** For this many collections, their stacks are kept, and the cells that they emptied are left empty. */
const MEMORY = 4096;
const STACK_DEPTH = 10;
const NUMBER_BITS = 16;

/**
 * Collects far more often than need be, under `debug.collectEvery`.
 *
 * With `checked` and `poison`, and before every allocation, this hunts for stale Refs. It then collects wherever a
 * collection is possible, and moves every object that is not pinned to an address that has long been unused. So any Ref
 * that was held across such a place is dead at its next use, and the graves say what it was, and where it died.
 */
export class Stress {
  private allocations = 0;
  /** The number of majors when this thread's last hunt ended. */
  private huntedAt = -1;
  private readonly graves = this.memory.words("graves");
  /** Where this thread collected, by the collection's number. */
  private readonly stacks = new Map<number, Error>();

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly types: TypeTable,
    private readonly objects: ObjectModel,
    private readonly spaces: Spaces,
    private readonly session: Session,
    private readonly collector: Collector,
  ) {}

  beforeAllocation(): void {
    const { collector } = this;
    const { collectEvery } = this.config.debug;
    if (collectEvery === 0 || ++this.allocations < collectEvery || !collector.mayCollect) return;
    this.allocations = 0;
    if (this.config.hunts) return this.hunt();
    collector.pace(0);
    collector.collectAsDue("stress", 0);
  }

  /** Marks a place where another thread might have collected. */
  atSafepoint(): void {
    const { status } = this.session;
    if (
      this.config.hunts &&
      status.inside &&
      status.mayBlock &&
      this.collector.mayCollect &&
      !this.types.unsupported
    )
      this.hunt();
  }

  /** Whether a free cell is better left empty, since a stale Ref may name it. A heap that is short of room spares none. */
  readonly spares = (ref: number): boolean => {
    if (this.huntedAt !== this.collector.majors) return false;
    const grave = this.graves[ref >>> GRANULE_SHIFT];
    return grave !== 0 && (this.huntedAt - (grave >>> NUMBER_BITS)) % 2 ** NUMBER_BITS < MEMORY;
  };

  /** Says what a stale Ref was, and where it became stale, if that is known. */
  epitaphOf(ref: number): string | undefined {
    const grave = this.config.hunts ? this.graves[ref >>> GRANULE_SHIFT] : 0;
    const type = this.types.byId(grave & (MAX_TYPES - 1));
    if (!type) return undefined;
    const stack = this.stacks.get(grave >>> NUMBER_BITS);
    const where = stack
      ? ["here:", ...programFrames(stack, STACK_DEPTH)].join("\n    at ")
      : "on another thread, or long ago";
    return `it was a ${type.label}, which was moved or freed by a collection ${where}`;
  }

  private hunt(): void {
    const { collector, spaces, stacks } = this;
    const stack = captureStack();
    const work = (): Outcome => {
      const number = collector.majors % 2 ** NUMBER_BITS;
      stacks.set(number, stack);
      for (const oldest of stacks.keys()) if (stacks.size <= MEMORY || !stacks.delete(oldest)) break;
      spaces.makeWalkable();
      spaces.forEachObject(
        (ref) => (this.graves[ref >>> GRANULE_SHIFT] = (number << NUMBER_BITS) | this.objects.typeOf(ref).id),
      );
      collector.collectMajor("stress", true);
      collector.movePages((mover) => mover.scatterLargeObjects());
      this.huntedAt = collector.majors;
      return "completed";
    };
    collector.submit({ trigger: "stress", generation: 1, insistent: true, work });
  }
}

/** The mutator's calls at which a collection is possible, though none need happen. Each now has one. */
export function huntingSafepoints(
  calls: MutatorCalls,
  status: ThreadStatus,
  stress: Stress,
): Partial<MutatorCalls> {
  const { run, critical, enter, blocking, safepoint, push, pop } = calls;
  /** These calls keep their own object alive, and follow it. */
  const keeping =
    <Rest extends unknown[], Result>(call: (ref: Ref, ...rest: Rest) => Result) =>
    (ref: Ref, ...rest: Rest): Result => {
      if (!status.inside) return call(ref, ...rest);
      push(ref);
      stress.atSafepoint();
      return call(pop(), ...rest);
    };
  const beforeEntering = (): void => {
    if (!status.inside) run(() => stress.atSafepoint());
  };
  const thenCollect = <Result>(result: Result): Result => (stress.atSafepoint(), result);
  return {
    run: (fn) => (beforeEntering(), run(fn)),
    enter: () => (beforeEntering(), enter()),
    critical: (fn) => (beforeEntering(), thenCollect(critical(fn))),
    blocking: (fn, options) => thenCollect(blocking(fn, options)),
    safepoint: () => thenCollect(safepoint()),
    lock: keeping(calls.lock),
    withLock: keeping(calls.withLock) as MutatorCalls["withLock"],
    wait: keeping(calls.wait),
    freeze: keeping(calls.freeze),
  };
}
