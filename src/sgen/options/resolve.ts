// From what the program and the environment ask for to a checked, complete `Config`.

import { valueFormatOf } from "../../client/value-format.js";
import { show } from "../../platform/errors.js";
import type { LogTarget } from "../../protocol/log-writer.js";
import type { HeapOptions, ThreadOptions } from "../api/options.js";
import type { Config } from "./config.js";
import { DEBUG_NAMES, DEBUG_OFF, parseDebug, readDebug } from "./debug.js";
import { refuseConflicts, withDefaults } from "./defaults.js";
import { checkLogOption } from "./logs.js";
import { merge, readParams, readTyped, TYPED } from "./settings.js";
import { DEFAULT_MAX_HEAP_SIZE, OPTIONS } from "./table.js";
import { readThreadOptions, THREAD_KEYS } from "./thread-options.js";
import { badOption, badValue, checkObject, refuseUnknownKeys } from "./values.js";

const HEAP_KEYS = [...OPTIONS.map(({ name }) => name), "params", "debug", "log", "values"];

/** Checks every option of `createHeap`, the thread's own included. */
export function resolveOptions(
  options: HeapOptions | undefined,
  env: Record<string, string | undefined>,
  defaultSize = DEFAULT_MAX_HEAP_SIZE,
): { config: Config; logs: LogTarget[]; isSizeGiven: boolean } {
  const typed = optionsObject(options, "createHeap");
  refuseUnknownKeys(typed, TYPED, [...HEAP_KEYS, ...THREAD_KEYS]);
  readThreadOptions(typed);
  const { params = "", debug = "", log } = typed;
  if (typeof params !== "string") throw badValue(`params in ${TYPED}`, "a string", params);

  const settings = merge([
    readTyped(typed),
    ...readParams(params, "params", DEBUG_NAMES),
    ...readParams(env.SGEN_GC_PARAMS ?? "", "SGEN_GC_PARAMS", DEBUG_NAMES),
  ]);
  const collector = withDefaults({ maxHeapSize: defaultSize, ...settings.given });
  refuseConflicts(collector, settings);

  const inCode = readDebug(debug);
  const inEnv = parseDebug(env.SGEN_GC_DEBUG ?? "", "SGEN_GC_DEBUG");
  const { checked = collector.checked, ...switches } = { ...inCode.switches, ...inEnv.switches };
  const debugging = { ...DEBUG_OFF, ...switches };
  return {
    config: {
      ...collector,
      checked: checked || debugging.checkDomains,
      attachable: collector.attachable && /^(|1|true|on|yes)$/i.test(env.SGEN_GC_ATTACH ?? ""),
      values: valueFormatOf(options?.values),
      hunts: checked && debugging.poison && debugging.collectEvery === 1,
      debug: debugging,
    },
    isSizeGiven: settings.given.maxHeapSize !== undefined,
    logs: [...(log === undefined ? [] : [checkLogOption(log)]), ...inCode.logs, ...inEnv.logs],
  };
}

/** Checks the options of `attachHeap`. */
export function checkThreadOptions(options: ThreadOptions | undefined): ThreadOptions {
  const typed = optionsObject(options, "attachHeap");
  const misplaced = Object.keys(typed).find((key) => HEAP_KEYS.includes(key));
  if (misplaced)
    throw badOption(`${show(misplaced)} holds for the whole heap: give it to createHeap, not attachHeap`);
  refuseUnknownKeys(typed, "the options of attachHeap", THREAD_KEYS);
  return readThreadOptions(typed);
}

function optionsObject(options: unknown, call: string): Record<string, unknown> {
  return options === undefined ? {} : checkObject(options, `The options of ${call}`);
}
