// The probes of one heap by id: the collector's, then those that any thread has declared.

import { MAX_PROBES, ProbeState } from "../abi/table-records.js";
import { SgenError, show } from "../platform/errors.js";
import { EVENTS } from "../protocol/events.js";
import { COLLECTOR_PROBES, fullName, type Probe } from "./catalog.js";
import type { ProbeHost } from "./probe-hub.js";
import type { ProbeParameters } from "./probes.js";

type Declaration = [provider: string, name: string, parameters: ProbeParameters];

export class Declarations {
  private readonly probes: Probe[] = [];
  private lengthRead = 0;

  private readonly state = this.host.memory.words("probes");
  private readonly text = this.host.memory.bytes("probeDeclarations");

  constructor(private readonly host: ProbeHost) {
    for (const probe of COLLECTOR_PROBES) this.probes[probe.id] = probe;
    this.probes.length = EVENTS.length;
  }

  byId(id: number): Probe {
    if (id >= this.probes.length) this.catchUp();
    return this.probes[id];
  }

  all(): Probe[] {
    this.catchUp();
    return this.probes.filter(Boolean);
  }

  /** `isNew` is true on the one thread that declared it first. */
  declare(...declaration: Declaration): { probe: Probe; isNew: boolean } {
    const [provider, name, parameters] = declaration;
    return this.host.locked(() => {
      const probe = this.all().find((known) => known.provider === provider && known.name === name);
      if (!probe) return { probe: this.append(declaration), isNew: true };
      const before = JSON.stringify(probe.parameters);
      if (before === JSON.stringify(parameters)) return { probe, isNew: false };
      throw new SgenError(
        "TYPE_CONFLICT",
        `Probe ${show(fullName(probe))} is already declared as ${before}.`,
      );
    });
  }

  private append(declaration: Declaration): Probe {
    const line = new TextEncoder().encode(`${JSON.stringify(declaration)}\n`);
    const id = this.probes.length;
    if (id === MAX_PROBES || this.lengthRead + line.length > this.text.length) {
      throw new SgenError(
        "LIMIT_REACHED",
        `The heap has no room for more than its ${id - EVENTS.length} client probes.`,
      );
    }
    this.text.set(line, this.lengthRead);
    Atomics.store(this.state, ProbeState.declaredLength, this.lengthRead + line.length);
    return this.byId(id);
  }

  /** Needs no lock: lines never change once the length covers them. */
  private catchUp(): void {
    const length = Atomics.load(this.state, ProbeState.declaredLength);
    if (length === this.lengthRead) return;
    const text = new TextDecoder().decode(this.text.slice(this.lengthRead, length - 1));
    this.lengthRead = length;
    for (const line of text.split("\n")) {
      const [provider, name, parameters] = JSON.parse(line) as Declaration;
      const id = this.probes.length;
      this.probes.push({ id, provider, name, parameters: Object.freeze(parameters), summary: "" });
    }
  }
}
