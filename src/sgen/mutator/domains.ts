import type { VTable } from "../../client/vtable.js";
import { SgenError, show } from "../../platform/errors.js";
import { seam } from "../../platform/assert.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Collector } from "../control/collector.js";
import type { FinalizerRunner } from "../control/finalizer-runner.js";
import { MAX_FINALIZER_ROUNDS } from "../control/requests.js";
import type { Session } from "../control/session.js";
import type { Paths } from "../inspect/paths.js";
import type { Spaces } from "../space/spaces.js";
import type { ObjectModel } from "../types/object-model.js";
import type { TypeTable } from "../types/type-table.js";

/**
 * Unloads domains. Once nothing outside a domain refers to its objects, they are garbage like any other, so ordinary
 * majors finalize and free them. The one step that is not an ordinary collection, removing the types, commits with one
 * store. An unload that is cut short therefore leaves the domain loaded, and any thread can ask for it again.
 */
export class Domains {
  constructor(
    private readonly types: TypeTable,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    private readonly spaces: Spaces,
    private readonly paths: Paths,
    private readonly session: Session,
    private readonly collector: Collector,
    private readonly finalizers: FinalizerRunner,
  ) {}

  /** The caller is inside the heap. */
  unload(domain: string): void {
    const { collector, events, finalizers } = this;
    const isMember = (type: VTable): boolean => type.layout.domain === domain;
    const inUse = (reason: string): SgenError =>
      new SgenError("DOMAIN_IN_USE", `Cannot unload the domain ${show(domain)}: ${reason}`);
    this.session.status.requireMayBlock("unload a domain");
    if (finalizers.isRunningHere && this.types.all.some((type) => isMember(type) && type.layout.finalizable))
      throw new SgenError(
        "IN_CALLBACK",
        `Cannot unload the domain ${show(domain)} from a finalizer, since its own have to run`,
      );

    let [hasBegun, hasEnded] = [false, false];
    for (let round = 1; round <= MAX_FINALIZER_ROUNDS; round++) {
      // A finalizer on another thread has its object in a root, but only until it ends.
      const isUnreachable = (): boolean => {
        const path = this.paths.find(isMember);
        if (path && (round === MAX_FINALIZER_ROUNDS || !finalizers.isRunningElsewhere()))
          throw inUse(`one of its objects is still reachable, by ${path}`);
        return !path;
      };
      if (!hasBegun)
        collector.inspect(() => (hasBegun = isUnreachable()) && events.emit(Ev.domainUnloadBegin, domain));
      if (hasBegun) {
        collector.submitMajor("explicit", () => {
          // What is left awaits a finalizer, unless one has stored it somewhere.
          if (this.anyObjectIs(isMember) && !seam("unload too soon")) return void isUnreachable();
          events.emit(Ev.domainUnloadEnd, domain);
          this.types.removeDomain(domain);
          hasEnded = true;
        });
      }
      if (hasEnded) return;
      if (finalizers.runAll(false) === 0) finalizers.awaitAll();
    }
    throw inUse(`its objects still await finalizers after ${MAX_FINALIZER_ROUNDS} collections`);
  }

  private anyObjectIs(isWanted: (type: VTable) => boolean): boolean {
    let found = false;
    this.spaces.makeWalkable();
    this.spaces.forEachObject((ref) => (found ||= isWanted(this.objects.typeOf(ref))));
    return found;
  }
}
