// The entry point of a collector worker.

import type { Client } from "../../client/client.js";
import { onWorkerStart } from "../../platform/workers.js";
import { serve } from "./collector-work.js";
import type { WorkerStart } from "./start-workers.js";

onWorkerStart<WorkerStart>(async ({ shared, clientUrl }) => {
  const client =
    clientUrl === undefined
      ? undefined
      : ((await import(/* @vite-ignore */ clientUrl)) as { default?: Client }).default;
  if (clientUrl !== undefined && !client)
    throw new Error(`The client module ${clientUrl} has no default export`);
  serve(shared, client);
});
