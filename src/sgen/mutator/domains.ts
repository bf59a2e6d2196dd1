import type { VTable } from "../../client/vtable.js";
import { SgenError, show } from "../../platform/errors.js";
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

/** Unloads domains. Once nothing outside a domain refers to its objects, they are garbage like any other. */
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
    const { collector, events, spaces } = this;
    const isMember = (type: VTable): boolean => type.layout.domain === domain;
    const inUse = (reason: string): SgenError =>
      new SgenError("DOMAIN_IN_USE", `Cannot unload the domain ${show(domain)}: ${reason}`);
    const requireUnreachable = (): void => {
      const path = this.paths.find(isMember);
      if (path) throw inUse(`one of its objects is still reachable, by ${path}`);
    };
    this.session.status.requireMayBlock("unload a domain");
    collector.inspect(() => {
      requireUnreachable();
      events.emit(Ev.domainUnloadBegin, domain);
    });
    let left = 1;
    for (let round = 0; left > 0; round++) {
      if (round === MAX_FINALIZER_ROUNDS)
        throw inUse(`toggle handles or finalizers keep ${left} of its objects alive`);
      if (round > 0) this.finalizers.awaitAll();
      collector.submitMajor("explicit", () => {
        left = 0;
        spaces.makeWalkable();
        spaces.forEachObject((ref) => isMember(this.objects.typeOf(ref)) && left++);
        // A finalizer may have stored its object somewhere.
        if (left > 0) return requireUnreachable();
        events.emit(Ev.domainUnloadEnd, domain);
        this.types.removeDomain(domain);
      });
    }
  }
}
