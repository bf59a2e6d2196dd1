// Joins the parts into what the collector calls and what `heap.probes` offers.

import { checkCallbacks } from "../platform/callbacks.js";
import { SgenError, show } from "../platform/errors.js";
import { checkOptions } from "../platform/options.js";
import { requireStackRoom } from "../platform/stack.js";
import { sampleAllocations } from "./allocation-sampler.js";
import { describe } from "./catalog.js";
import { Dispatcher } from "./dispatcher.js";
import type { ProbeFiring } from "./firings.js";
import { isPattern, select } from "./patterns.js";
import type { ProbeHost, ProbeHub } from "./probe-hub.js";
import type { ListenOptions, Probes } from "./probes.js";
import { attachProfiler } from "./profiler-session.js";
import { defineProvider } from "./providers.js";

/** A change to this thread's listeners is made whole or not at all, so it does not begin at the end of the JS stack. */
function whole<Args extends unknown[], Result>(call: (...args: Args) => Result): (...args: Args) => Result {
  return (...args) => {
    requireStackRoom();
    return call(...args);
  };
}

function allThreadsOf(call: string, options: ListenOptions | undefined): boolean | undefined {
  checkOptions(`probes.${call}`, options, ["allThreads", "onLost"]);
  checkCallbacks("options", options ?? {}, ["onLost"]);
  const allThreads: unknown = options?.allThreads;
  if (allThreads === undefined || typeof allThreads === "boolean") return allThreads;
  throw new SgenError("BAD_ARGUMENT", `allThreads is true or false, not ${show(allThreads)}.`);
}

function listen(
  dispatcher: Dispatcher,
  names: unknown,
  listener: unknown,
  options?: ListenOptions,
): () => void {
  const selection = select([names].flat(), dispatcher.declarations.all());
  if (typeof listener !== "function") {
    throw new SgenError("BAD_ARGUMENT", `A listener is a function, not ${show(listener)}.`);
  }
  const takesArguments = typeof names === "string" && !isPattern(names);
  const hear = (firing: ProbeFiring): unknown =>
    takesArguments ? listener(...firing.args) : listener(firing);
  const { end } = dispatcher.subscribe({
    selection,
    hear,
    allThreads: allThreadsOf("on", options) ?? false,
    onLost: options?.onLost,
  });
  return whole(end);
}

export function createProbeHub(host: ProbeHost): ProbeHub<Probes> {
  const dispatcher = new Dispatcher(host);
  const probes: Probes = {
    on: whole((names: unknown, listener: unknown, options?: ListenOptions) =>
      listen(dispatcher, names, listener, options),
    ),
    list: () => dispatcher.declarations.all().map(describe),
    defineProvider: (provider, declared) => defineProvider(dispatcher, provider, declared),
    attach: whole((profiler, options) =>
      attachProfiler(dispatcher, profiler, allThreadsOf("attach", options) ?? true),
    ),
    sampleAllocations: (options) => sampleAllocations(probes, options),
    now: () => Math.floor(host.now()),
    flush: whole(() => dispatcher.flush()),
    get lost() {
      return dispatcher.lost;
    },
  };
  return {
    probes,
    wants: (event) => dispatcher.wants(event.id),
    fire: (event, values) => dispatcher.fire(event.id, values),
    releaseThread: (slot) => dispatcher.releaseThread(slot),
    close: () => dispatcher.close(),
  };
}
