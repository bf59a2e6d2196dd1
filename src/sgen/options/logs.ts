import { GIB } from "../../abi/geometry.js";
import type { LogLevel, LogSink, LogTarget } from "../../protocol/log-writer.js";
import { TYPED } from "./settings.js";
import { badOption, badValue, checkObject, choice, parseSize, refuseUnknownKeys, size } from "./values.js";

export const logLevel = choice("light", "full");
const fileLimit = size(0, 1024 * GIB);

function fileTarget(path: unknown, level: LogLevel, limit: unknown, label: string): LogTarget {
  if (typeof path !== "string" || path === "") throw badValue(`The path of ${label}`, "a file name", path);
  const bytes = limit === undefined ? 0 : fileLimit.check(limit, `The limit of ${label}`);
  return bytes > 0 ? { level, path, limit: bytes } : { level, path };
}

/** The `log` option. */
export function checkLogOption(log: unknown, label = `log in ${TYPED}`): LogTarget {
  if (typeof log === "string") return fileTarget(log, "full", undefined, label);
  const options = checkObject(log, label, "a path, or an object with a path or a sink");
  refuseUnknownKeys(options, label, ["path", "sink", "level", "limit"]);
  const { path, sink, limit } = options;
  if (path === undefined && sink === undefined)
    throw badOption(`${label} must be a path as a string, or an object with a path or a sink`);
  const level = options.level === undefined ? "full" : logLevel.check(options.level, `The level of ${label}`);
  if (sink === undefined) return fileTarget(path, level, limit, label);

  if (path !== undefined || limit !== undefined)
    throw badOption(`${label} has a sink, so it takes no path or limit`);
  const { write, close } = checkObject(sink, `The sink of ${label}`);
  if (typeof write !== "function") throw badValue(`sink.write of ${label}`, "a function", write);
  if (close !== undefined && typeof close !== "function")
    throw badValue(`sink.close of ${label}`, "a function", close);
  return { level, sink: sink as LogSink };
}

/** `FILE[:LIMIT]`. A colon belongs to the name unless a size follows it; in double quotes anything does. */
export function parseLogFile(text: string, level: LogLevel, label: string): LogTarget {
  const quoted = /^"([^"]*)"(?::(.*))?$/s.exec(text);
  if (quoted) return fileTarget(quoted[1], level, quoted[2], label);
  if (text.startsWith('"')) throw badValue(label, '"FILE" or "FILE":LIMIT if it begins with a quote', text);
  const colon = text.lastIndexOf(":");
  const limit = text.slice(colon + 1);
  return colon >= 0 && parseSize(limit) >= 0
    ? fileTarget(text.slice(0, colon), level, limit, label)
    : fileTarget(text, level, undefined, label);
}
