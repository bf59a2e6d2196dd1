// Opens a heap's logs, and joins other threads to them.

import { MAX_LOGS } from "../../abi/table-records.js";
import { SgenError, show } from "../../platform/errors.js";
import { builtin } from "../../platform/node.js";
import { systemMessageOf } from "../errors.js";
import type { HeapInfo, LogTarget, LogWriter, ThreadHost } from "../log-writer.js";
import { claim, isStream, ownerProcess } from "./claim.js";
import { LogSet } from "./log-set.js";
import { headerOf } from "./output.js";
import { SharedLog } from "./shared.js";
import { Writer } from "./writer.js";

/** For the thread that makes the heap. Throws `LOG_FAILED` if a file cannot be made. */
export function createLogs(host: ThreadHost, targets: readonly LogTarget[], info: HeapInfo): LogWriter {
  if (targets.length > MAX_LOGS)
    throw new SgenError("BAD_OPTION", `A heap can have ${MAX_LOGS} logs at most`);
  const shared = new SharedLog(host);
  const logs = new LogSet(host, shared, info);
  try {
    for (const target of targets) start(logs, target, info);
    if (!shared.publish({ heap: info, logs: logs.plans })) {
      throw new SgenError("BAD_OPTION", "The paths of the logs are too long");
    }
  } catch (error) {
    logs.close(true);
    throw error;
  }
  return new Writer(host, shared, logs);
}

/** For every other thread. Undefined if the heap has no log. */
export function attachLogs(host: ThreadHost): LogWriter | undefined {
  if (host.region.size === 0) return undefined;
  const shared = new SharedLog(host);
  const plan = shared.plan();
  if (!plan) return undefined;
  const logs = new LogSet(host, shared, plan.heap);
  for (const log of plan.logs) logs.add(log);
  return new Writer(host, shared, logs);
}

function start(logs: LogSet, target: LogTarget, info: HeapInfo): void {
  const id = Math.floor(Math.random() * 2 ** 52).toString(16);
  const plan = { id, level: target.level, owner: "sink" in target ? 0 : ownerProcess() };
  const header = headerOf(plan, info, 0);
  if ("sink" in target) return logs.add(plan, target.sink, header);
  try {
    const paths = builtin("node:path");
    if (["/", paths?.sep].includes(target.path.at(-1))) throw new Error("it names a directory");
    const wanted = paths?.resolve(target.path) ?? target.path;
    const limit = target.limit || undefined;
    if (isStream(wanted)) logs.add({ ...plan, path: wanted }, undefined, header);
    else claim(wanted, limit !== undefined, (path) => logs.add({ ...plan, path, limit }, undefined, header));
  } catch (cause) {
    if (cause instanceof SgenError) throw cause;
    throw new SgenError(
      "LOG_FAILED",
      `Cannot create the log ${show(target.path)}: ${systemMessageOf(cause)}`,
      { cause },
    );
  }
}
