// Probes that a client declares and fires.

import { SgenError, show } from "../platform/errors.js";
import { Ev, type EventSpec } from "../protocol/events.js";
import { fullName, OWN_PROVIDER, type Probe } from "./catalog.js";
import type { Dispatcher } from "./dispatcher.js";
import type { ProbeValue } from "./firings.js";
import type { ProbeHost } from "./probe-hub.js";
import type { ClientProbe, ProbeParameters } from "./probes.js";

// With these limits the longest event fits in one chunk of an inbox.
const MAX_PARAMETERS = 10;
const MAX_STRING_LENGTH = 1024;

/** Scripts take `mono` to mean the collector too. */
const RESERVED_PROVIDERS = [OWN_PROVIDER, "mono", "dtrace"];

function refuse(message: string): never {
  throw new SgenError("BAD_ARGUMENT", message);
}

function checkName(what: string, name: unknown): void {
  if (typeof name === "string" && /^[a-z_][\w-]{0,63}$/i.test(name)) return;
  refuse(`A ${what}'s name is a letter, then up to 63 letters, digits, "-" or "_"; not ${show(name)}.`);
}

function entriesOf<T>(what: string, record: Readonly<Record<string, T>>): [string, T][] {
  if (typeof record === "object" && record !== null && !Array.isArray(record)) return Object.entries(record);
  refuse(`${what} are given as an object, not ${show(record)}.`);
}

function checkProbe(name: string, parameters: ProbeParameters): void {
  checkName("probe", name);
  const entries = entriesOf(`The parameters of ${show(name)}`, parameters);
  if (entries.length > MAX_PARAMETERS) refuse(`Probe ${show(name)} has over ${MAX_PARAMETERS} parameters.`);
  for (const [parameter, kind] of entries) {
    checkName("parameter", parameter);
    if (kind === "number" || kind === "string") continue;
    refuse(`Parameter ${show(parameter)} of ${show(name)} is "number" or "string", not ${show(kind)}.`);
  }
}

function fit(kinds: readonly string[], args: readonly ProbeValue[]): boolean {
  const fits = (value: ProbeValue, i: number): boolean =>
    kinds[i] === "number" ? Number.isFinite(value) : typeof value === "string";
  return args.length === kinds.length && args.every(fits);
}

function log(host: ProbeHost, event: EventSpec, probe: Probe, detail: object): void {
  if (host.isLogging()) host.log(event, [probe.provider, probe.name, JSON.stringify(detail)]);
}

function clientProbe(dispatcher: Dispatcher, probe: Probe): ClientProbe {
  const { host } = dispatcher;
  const kinds = Object.values(probe.parameters);
  const enabled = (): boolean => (dispatcher.wantsClient(probe.id) || host.isLogging()) && !dispatcher.closed;
  let hasReported = false;
  // Arguments are checked only while someone watches, so a throw would break a program by watching it.
  const drop = (args: readonly ProbeValue[]): void => {
    if (hasReported) return;
    hasReported = true;
    const problem = `takes (${kinds.join(", ")}), not (${args.map(show).join(", ")})`;
    dispatcher.report(new SgenError("BAD_ARGUMENT", `Probe ${show(fullName(probe))} ${problem}.`));
  };
  const fire = (...args: ProbeValue[]): void => {
    if (!enabled()) return;
    if (!fit(kinds, args)) return drop(args);
    const values = args.map((value) =>
      typeof value === "string" ? value.slice(0, MAX_STRING_LENGTH) : value,
    );
    log(host, Ev.probeFire, probe, values);
    if (dispatcher.wantsClient(probe.id)) dispatcher.fire(probe.id, values);
  };
  return Object.defineProperty(fire, "enabled", { get: enabled }) as ClientProbe;
}

export function defineProvider<Name extends string>(
  dispatcher: Dispatcher,
  provider: string,
  probes: Readonly<Record<Name, ProbeParameters>>,
): Record<Name, ClientProbe> {
  dispatcher.checkOpen();
  checkName("provider", provider);
  if (RESERVED_PROVIDERS.includes(provider)) refuse(`The provider name ${show(provider)} is taken.`);
  const entries = entriesOf<ProbeParameters>("A provider's probes", probes);
  for (const [name, parameters] of entries) checkProbe(name, parameters);

  const functions = entries.map(([name, parameters]) => {
    const { probe, isNew } = dispatcher.declarations.declare(provider, name, parameters);
    if (isNew) log(dispatcher.host, Ev.probeDeclare, probe, parameters);
    return [name, clientProbe(dispatcher, probe)];
  });
  return Object.fromEntries(functions) as Record<Name, ClientProbe>;
}
