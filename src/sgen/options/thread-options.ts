// What each thread supplies for itself: the client, and where errors and the time come from.

import { checkCallbacks } from "../../platform/callbacks.js";
import type { ThreadOptions } from "../api/options.js";
import { TYPED } from "./settings.js";
import { badValue, checkObject } from "./values.js";

export const THREAD_KEYS = ["client", "onError", "clock", "name"];

const CALLBACK_TABLES = ["trace", "size", "afterCopy", "finalize"];
const CALLBACKS = ["roots", "isCritical", "finalizersPending", "toggleStatus", "cleanCaches"];

export function readThreadOptions({ client, onError, clock, name }: Record<string, unknown>): ThreadOptions {
  if (client !== undefined) checkClient(client);
  if (onError !== undefined) checkFunction(onError, "onError");
  if (name !== undefined && typeof name !== "string") throw badValue(`name in ${TYPED}`, "a string", name);
  if (clock !== undefined) checkFunction(clock, "clock");
  return { client, onError, clock, name } as ThreadOptions;
}

function checkClient(value: unknown): void {
  const client = checkObject(value, `client in ${TYPED}`);
  if (client.url !== undefined && typeof client.url !== "string") {
    throw badValue(`client.url in ${TYPED}`, "a string, such as import.meta.url", client.url);
  }
  checkCallbacks("client", client, CALLBACKS, "BAD_OPTION");
  for (const key of CALLBACK_TABLES) {
    if (client[key] === undefined) continue;
    const table = checkObject(client[key], `client.${key} in ${TYPED}`, "an object of functions by name");
    for (const [name, callback] of Object.entries(table)) checkFunction(callback, `client.${key}.${name}`);
  }
}

function checkFunction(value: unknown, name: string): void {
  if (typeof value !== "function") throw badValue(`${name} in ${TYPED}`, "a function", value);
}
