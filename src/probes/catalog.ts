// What probes there are, and how an event's fields become a listener's arguments.

import { EVENTS, type EventSpec, type Field } from "../protocol/events.js";
import type { ProbeValue } from "./firings.js";
import type { ProbeInfo, ProbeParameters } from "./probes.js";

export const OWN_PROVIDER = "sgen";

/** The id of a collector's probe is that of its event. Clients' ids follow. */
export interface Probe extends ProbeInfo {
  readonly id: number;
}

export type TypeLookup = (id: number) => { readonly namespace: string; readonly name: string } | undefined;

function parametersOf(fields: readonly Field[]): ProbeParameters {
  const parameters: Record<string, "number" | "string"> = {};
  for (const [name, kind] of fields) {
    if (kind === "type") Object.assign(parameters, { namespace: "string", typeName: "string" });
    else parameters[name] = kind === "string" || typeof kind === "object" ? "string" : "number";
  }
  return Object.freeze(parameters);
}

export const COLLECTOR_PROBES: readonly Probe[] = EVENTS.filter((event) => event.probe).map(
  ({ id, name, fields, summary }) => ({
    id,
    provider: OWN_PROVIDER,
    name,
    parameters: parametersOf(fields),
    summary,
  }),
);

export function argumentsOf<Value extends ProbeValue | bigint>(
  { fields }: EventSpec,
  values: readonly Value[],
  typeOf: TypeLookup,
): (Value | string)[] {
  const args: (Value | string)[] = [];
  for (let i = 0; i < fields.length; i++) {
    const kind = fields[i][1];
    const value = values[i];
    if (kind === "type") {
      const type = value === 0 ? undefined : typeOf(value as number);
      args.push(type?.namespace ?? "", type?.name ?? "");
    } else {
      // A newer release's log can hold an index beyond the list.
      args.push(typeof kind === "object" ? (kind[value as number] ?? String(value)) : value);
    }
  }
  return args;
}

/** The name that `on` takes. */
export function fullName({ provider, name }: Pick<ProbeInfo, "provider" | "name">): string {
  return provider === OWN_PROVIDER ? name : `${provider}:${name}`;
}

export function describe({ provider, name, parameters, summary }: ProbeInfo): ProbeInfo {
  return { provider, name, parameters, summary };
}
