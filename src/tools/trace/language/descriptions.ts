// Probe descriptions: `provider:module:function:name`, with fields left out from the left.

import { nearestName } from "../../../platform/nearest.js";
import { COLLECTOR_PROBES, OWN_PROVIDER } from "../../../probes/catalog.js";
import { matchesGlob } from "../../../probes/patterns.js";
import type { ProbeInfo } from "../../../probes/probes.js";
import { quote, refuse, type Token } from "./scanner.js";

export type ProbeId = Pick<ProbeInfo, "provider" | "name">;

function probe(provider: string, name: string, parameters: ProbeInfo["parameters"] = {}): ProbeInfo {
  return { provider, name, parameters, summary: "" };
}

export const BEGIN = probe("dtrace", "BEGIN");
export const END = probe("dtrace", "END");

const METHOD = { class: "string", method: "string", signature: "string" } as const;
/** Those of Mono's runtime. They never fire, but a script that names them runs. */
export const RUNTIME_PROBES = [
  probe("mono", "ves-init-begin"),
  probe("mono", "ves-init-end"),
  probe("mono", "method-compile-begin", METHOD),
  probe("mono", "method-compile-end", { ...METHOD, success: "number" }),
];

const BUILT_IN = [BEGIN, END, ...COLLECTOR_PROBES, ...RUNTIME_PROBES];

export class Description {
  /** The probes that it matches, other than clients'. */
  readonly builtIn: readonly ProbeInfo[];
  /** Whether a client's probe could match it. */
  readonly open: boolean;
  private readonly provider: string;
  private readonly name: string;

  constructor(readonly at: Token) {
    const fields = at.text.split(":").reverse();
    if (fields.length > 4) refuse(at, "a probe description is provider:module:function:name");
    this.name = fields[0] || "*";
    this.provider = fields[3]?.replace("$target", "") || "*";
    this.builtIn = BUILT_IN.filter((each) => this.matches(each));
    const namesClient = !BUILT_IN.some((each) => this.matchesProvider(each.provider));
    this.open = namesClient || (this.provider === "*" && /[*?]/.test(this.name));
    if (this.builtIn.length === 0 && !namesClient) this.refuse([]);
  }

  matches({ provider, name }: ProbeId): boolean {
    return this.matchesProvider(provider) && matchesGlob(this.name, name);
  }

  refuse(declared: readonly ProbeId[]): never {
    const known = [...BUILT_IN, ...declared];
    const name = nearestName(this.name, new Set(known.map((each) => each.name)));
    const providers = known.flatMap((each) => (each.name === name ? each.provider : []));
    const nearest = `${nearestName(this.provider, providers)}:::${name}`;
    refuse(this.at, `no probe matches ${quote(this.at.text)}; the nearest is ${quote(nearest)}`);
  }

  /** DTrace puts the process id after a provider's name, so any number there is ignored. */
  private matchesProvider(provider: string): boolean {
    const names = provider === OWN_PROVIDER ? [provider, "mono"] : [provider];
    const withoutPid = this.provider.replace(/(?<!\d)\d+$/, "");
    return names.some((name) => matchesGlob(this.provider, name) || withoutPid === name);
  }
}
