// The entry point of a collector worker, and of a watcher.

import type { Client } from "../../client/client.js";
import { LinearMemory } from "../../memory/linear-memory.js";
import { onWorkerStart } from "../../platform/workers.js";
import { watchForDeaths } from "../../threads/watcher.js";
import { serve } from "./collector-work.js";
import type { WorkerStart } from "./start-workers.js";

onWorkerStart<WorkerStart>(async ({ shared, clientUrl, watches }) => {
  if (watches) return watchForDeaths(new LinearMemory(shared.wasm, shared.map));
  const client =
    clientUrl === undefined
      ? undefined
      : ((await import(/* @vite-ignore */ clientUrl)) as { default?: Client }).default;
  if (clientUrl !== undefined && !client)
    throw new Error(`The client module ${clientUrl} has no default export`);
  serve(shared, client);
});
