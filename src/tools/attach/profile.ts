// Which call sites of a running process allocate, and how much of that stays alive.

import type { StackFrame } from "../../attach/call-stack.js";
import type { Samples, Site } from "../../attach/messages.js";
import { isRunning } from "../../attach/rendezvous.js";
import { messageOf } from "../../platform/errors.js";
import { findHeaps } from "./find.js";
import { endpointKey, Session } from "./session.js";

/** The bytes are estimates from samples, about one for each 100 KiB. */
export interface ProfiledSite extends Site {
  liveBytes: number;
  allocatedBytes: number;
}

export interface Profile {
  /** The site with the most live bytes comes first. */
  readonly sites: readonly ProfiledSite[];
  readonly warnings: readonly string[];
}

interface Sample {
  readonly site: ProfiledSite;
  readonly bytes: number;
}

class Tally {
  dropped = 0;
  /** Threads that allocate at the same place share a site. */
  readonly sites = new Map<string, ProfiledSite>();
  /** The samples that are not known to have died, keyed by heap and then by handle. */
  readonly live = new Map<string, Map<number, Sample>>();
  private readonly sitesByThread = new Map<string, ProfiledSite[]>();

  add({ newSites, samples, died, dropped }: Samples, heap: string, thread: string): void {
    const numbered = this.sitesByThread.get(thread) ?? [];
    const live = this.live.get(heap) ?? new Map<number, Sample>();
    this.sitesByThread.set(thread, numbered);
    this.live.set(heap, live);
    for (const site of newSites) {
      const key = JSON.stringify(site);
      const shared = this.sites.get(key) ?? { ...site, liveBytes: 0, allocatedBytes: 0 };
      this.sites.set(key, shared);
      numbered.push(shared);
    }
    for (const { handle, site, bytes } of samples) {
      numbered[site].allocatedBytes += bytes;
      live.set(handle, { site: numbered[site], bytes });
    }
    for (const handle of died) live.delete(handle);
    this.dropped += dropped;
  }
}

/** Samples until `shouldStop` says so. Then a major collection tells which of the sampled objects are alive. */
export async function profileAttached(
  pid: number,
  { onStart, shouldStop }: { onStart?: () => void; shouldStop: () => boolean },
): Promise<Profile> {
  await findHeaps(pid);
  const tally = new Tally();
  // The threads free their handles when they stop, so the session stays open until the survivors are known.
  let finishing: Promise<string[]> | undefined;
  let isFinished = false;
  const warnings = await Session.run(
    pid,
    "sample",
    {},
    {
      onStart,
      onData(samples, from) {
        if (!finishing) tally.add(samples, from.heap, endpointKey(from));
      },
      shouldStop() {
        if (shouldStop()) finishing ??= keepSurvivors(pid, tally).finally(() => (isFinished = true));
        return isFinished;
      },
      skipsLastData: true,
    },
  );
  warnings.push(...(await (finishing ?? keepSurvivors(pid, tally))));
  if (tally.sites.size === 0)
    warnings.push("There are no samples, because no thread allocated enough meanwhile");
  if (tally.dropped > 0)
    warnings.push(`${tally.dropped} samples were dropped, because they were not read in time`);

  for (const live of tally.live.values())
    for (const { site, bytes } of live.values()) site.liveBytes += bytes;
  const sites = [...tally.sites.values()].sort(
    (a, b) => b.liveBytes - a.liveBytes || b.allocatedBytes - a.allocatedBytes,
  );
  return { sites, warnings };
}

/** Has the process collect, and drops the samples whose objects have died. Resolves to the warnings. */
async function keepSurvivors(pid: number, { live }: Tally): Promise<string[]> {
  const doubt = "so some objects that count as live may be garbage";
  if (!isRunning(pid)) return [`There was no last collection, ${doubt}`];
  try {
    const endpoints = (await findHeaps(pid))
      .map(({ endpoint }) => endpoint)
      .filter(({ heap }) => live.has(heap));
    const handles = Object.fromEntries([...live].map(([heap, samples]) => [heap, [...samples.keys()]]));
    const alive = new Map<string, Set<number>>();
    await Session.run(
      pid,
      "survivors",
      { handles },
      { endpoints, onData: (found, { heap }) => alive.set(heap, new Set(found)) },
    );
    for (const [heap, samples] of live)
      for (const handle of samples.keys()) if (!alive.get(heap)?.has(handle)) samples.delete(handle);
    return [];
  } catch (error) {
    return [`The last collection failed, ${doubt}: ${messageOf(error)}`];
  }
}

interface ProfileNode {
  readonly id: number;
  readonly callFrame: object;
  selfSize: number;
  readonly children: ProfileNode[];
}

/** The live bytes as a `.heapprofile`, which DevTools opens. Each stack ends in a frame that names the type. */
export function heapProfileOf({ sites }: Profile): object {
  const nodes = new Map<string, ProfileNode>();
  const nodeOf = (parent: ProfileNode | undefined, { name, url, line, column }: StackFrame): ProfileNode => {
    const key = JSON.stringify([parent?.id, name, url, line, column]);
    const known = nodes.get(key);
    if (known) return known;
    const callFrame = {
      functionName: name,
      scriptId: "0",
      url,
      lineNumber: line - 1,
      columnNumber: column - 1,
    };
    const node = { id: nodes.size + 1, callFrame, selfSize: 0, children: [] };
    nodes.set(key, node);
    parent?.children.push(node);
    return node;
  };
  const placeless = (name: string): StackFrame => ({ name, url: "", line: 0, column: 0 });
  const head = nodeOf(undefined, placeless("(root)"));
  const samples = sites
    .filter(({ liveBytes }) => liveBytes > 0)
    .map(({ type, stack, liveBytes }, ordinal) => {
      const leaf = [placeless(`(${type})`), ...stack].reduceRight(nodeOf, head);
      leaf.selfSize += liveBytes;
      return { size: liveBytes, nodeId: leaf.id, ordinal };
    });
  return { head, samples };
}
