// Probe descriptions: `provider:module:function:name`, with fields left out from the left.

import { nearestName } from "../../../platform/nearest.js";
import { COLLECTOR_PROBES, OWN_PROVIDER } from "../../../probes/catalog.js";
import type { ProbeInfo } from "../../../probes/probes.js";
import { NS_PER_MS, NS_PER_SECOND, NS_PER_US } from "../../../protocol/time.js";
import { quote, refuse, type Token } from "./scanner.js";
import { COMMON_PROVIDERS, likelyName, SYSTEM_PROVIDERS } from "./unsupported.js";

export type ProbeId = Pick<ProbeInfo, "provider" | "name">;

function probe(provider: string, name: string, parameters: ProbeInfo["parameters"] = {}): ProbeInfo {
  return { provider, name, parameters, summary: "" };
}

export const BEGIN = probe("dtrace", "BEGIN");
export const END = probe("dtrace", "END");
export const ERROR = probe("dtrace", "ERROR");

const METHOD = { class: "string", method: "string", signature: "string" } as const;
/** The probes of Mono's runtime. They never fire, but a script that names them runs. */
export const RUNTIME_PROBES = [
  probe("mono", "ves-init-begin"),
  probe("mono", "ves-init-end"),
  probe("mono", "method-compile-begin", METHOD),
  probe("mono", "method-compile-end", { ...METHOD, success: "number" }),
];

export const BUILT_IN_PROBES = [BEGIN, END, ERROR, ...COLLECTOR_PROBES, ...RUNTIME_PROBES];

const TICK_UNITS: readonly [RegExp, number][] = [
  [/^ns(ec)?$/, 1],
  [/^us(ec)?$/, NS_PER_US],
  [/^ms(ec)?$/, NS_PER_MS],
  [/^s(ec)?$/, NS_PER_SECOND],
  [/^m(in)?$/, 60 * NS_PER_SECOND],
  [/^h(our)?$/, 3600 * NS_PER_SECOND],
  [/^d(ay)?$/, 86400 * NS_PER_SECOND],
];
/** DTrace has the same limit. */
const MIN_TICK_NS = 200 * NS_PER_US;

/** The nanoseconds between the firings of `tick-5s`, or of `tick-10` and `tick-10hz`, which give a rate. */
function tickInterval(at: Token, name: string): number {
  const [, count, unit = ""] = /^tick-(\d+)([a-z]*)$/.exec(name.toLowerCase()) ?? [];
  const scale = TICK_UNITS.find(([pattern]) => pattern.test(unit))?.[1] ?? NaN;
  const interval = unit === "" || unit === "hz" ? NS_PER_SECOND / Number(count) : Number(count) * scale;
  if (interval >= MIN_TICK_NS && interval < Infinity) return interval;
  refuse(at, `a tick has an interval of 200us or more, as in tick-1s or tick-10hz, not ${quote(name)}`);
}

/** `*`, `?`, `[a-c]` and `[!a-c]`, as in a shell. */
function globOf(at: Token, glob: string): RegExp {
  const translate = (part: string): string =>
    part.replace(/\[(!?)([^\]]+)\]|[^\w-]/g, (text, not: string, members: string | undefined) =>
      members ? `[${not && "^"}${members}]` : text === "?" ? "." : `\\${text}`,
    );
  const [first, ...rest] = glob.split("*").map(translate);
  const last = rest.pop();
  // Each part between two stars takes its first match and never backtracks, so that no pattern takes exponential time.
  const inner = rest.map((part, i) => `(?=(.*?${part}))(?:\\${i + 1})`).join("");
  try {
    return new RegExp(`^${first}${inner}${last === undefined ? "" : `.*${last}`}$`);
  } catch {
    refuse(at, `a range in ${quote(glob)} is out of order`);
  }
}

export class Description {
  /** The probes that it matches, other than clients'. */
  readonly builtIn: readonly ProbeInfo[];
  /** Whether a client's probe could match it. */
  readonly open: boolean;
  /** For a `tick-` probe: the nanoseconds between its firings. */
  readonly interval: number | undefined;
  private readonly provider: string;
  private readonly name: string;
  private readonly providerGlob: RegExp;
  private readonly nameGlob: RegExp;

  /** Refuses a description that can match no probe, unless `allowsUnmatched` is set. */
  constructor(
    readonly at: Token,
    allowsUnmatched: boolean,
  ) {
    const fields = at.text.split(":").reverse();
    if (fields.length > 4) refuse(at, "a probe description is provider:module:function:name");
    this.name = fields[0] || "*";
    this.provider = fields[3]?.replace("$target", "") || "*";
    this.providerGlob = globOf(at, this.provider);
    this.nameGlob = globOf(at, this.name);

    if (this.name.startsWith("tick-") && this.matchesProvider("profile"))
      this.interval = tickInterval(at, this.name);
    this.builtIn = this.interval
      ? [probe("profile", this.name)]
      : BUILT_IN_PROBES.filter((each) => this.matches(each));
    const namesClient =
      !this.interval && !BUILT_IN_PROBES.some((each) => this.matchesProvider(each.provider));
    this.open = namesClient || (this.provider === "*" && /[*?[]/.test(this.name));
    const mayMatchLater = namesClient && !SYSTEM_PROVIDERS.test(this.provider) && !this.isSampling;
    if (this.builtIn.length === 0 && !mayMatchLater && !allowsUnmatched) this.refuse([]);
  }

  matches({ provider, name }: ProbeId): boolean {
    return this.matchesProvider(provider) && this.nameGlob.test(name);
  }

  refuse(declared: readonly ProbeId[]): never {
    const { at, provider } = this;
    if (this.isSampling)
      refuse(at, `${quote(at.text)} is not supported: nothing samples threads; tick-N is a timer`);
    const isDeclared = declared.some((each) => each.provider === provider);
    if (!isDeclared && (SYSTEM_PROVIDERS.test(provider) || COMMON_PROVIDERS.test(provider)))
      refuse(at, `the system's provider ${quote(provider)} is not supported: scripts see only heaps`);
    const known = [...BUILT_IN_PROBES, ...declared];
    const name = likelyName(this.name, new Set(known.map((each) => each.name)));
    const providers = known.flatMap((each) => (each.name === name ? each.provider : []));
    const nearest = `${nearestName(provider, providers) ?? providers[0]}:::${name}`;
    refuse(at, `no probe matches ${quote(at.text)}${name ? `; the nearest is ${quote(nearest)}` : ""}`);
  }

  private get isSampling(): boolean {
    return /^profile-\d/.test(this.name) && this.matchesProvider("profile");
  }

  /** DTrace puts the process id after a provider's name, so any number there is ignored. */
  private matchesProvider(provider: string): boolean {
    const names = provider === OWN_PROVIDER ? [provider, "mono"] : [provider];
    const withoutPid = this.provider.replace(/(?<!\d)\d+$/, "");
    return names.some((name) => this.providerGlob.test(name) || withoutPid === name);
  }
}
