// Where a tool and a process meet: a folder that only their user can enter, with one subfolder for each session.
//
// A session's name is TARGET.TOOL.RANDOM, where TARGET is a process id or "all", and TOOL is the tool's process id. It
// holds the tool's `request`, the tool's `stop` once that has been asked for, and the messages that await the tool.

import type { Stats } from "node:fs";
import { builtin } from "../platform/node.js";

export const EVERY_PROCESS = "all";
export const REQUEST_FILE = "request";
export const STOP_FILE = "stop";

export interface Session {
  readonly path: string;
  readonly target: string;
  readonly tool: number;
}

/** Only code that runs in Node may call this. */
export function files(): typeof import("node:fs") {
  return builtin("node:fs") as typeof import("node:fs");
}

/**
 * TMPDIR is ignored, because a service and its operator's shell seldom agree on it. Another user can take the folder's
 * name in /tmp first, and both sides then turn to the home folder.
 */
export function rendezvousFolder(): { path: string; state: "private" | "missing" | "foreign" } {
  const os = (): typeof import("node:os") => process.getBuiltinModule("node:os");
  const name = `sgen-gc-${process.geteuid?.() ?? "attach"}`;
  const shared = examine(
    `${process.env.SGEN_GC_ATTACH_DIR || (process.geteuid ? "/tmp" : os().tmpdir())}/${name}`,
  );
  return shared.state === "foreign" ? examine(`${os().homedir()}/.${name}`) : shared;
}

function examine(path: string): ReturnType<typeof rendezvousFolder> {
  const stats = files().lstatSync(path, { throwIfNoEntry: false });
  return {
    path,
    state: !stats ? "missing" : stats.isDirectory() && isPrivate(stats) ? "private" : "foreign",
  };
}

/** Windows has no owner or mode to check, but gives each user a temporary folder of their own. */
function isPrivate({ uid, mode }: Stats): boolean {
  return !process.geteuid || (uid === process.geteuid() && (mode & 0o077) === 0);
}

/** Every session in the folder. There are none if it is missing, is a link, or is open to another user. */
export function allSessions(): Session[] {
  const { path: folder, state } = rendezvousFolder();
  if (state !== "private") return [];
  return files()
    .readdirSync(folder)
    .flatMap((name) => {
      const [, target, tool] = /^(all|\d+)\.([1-9]\d*)\.\w+$/.exec(name) ?? [];
      return target ? { path: `${folder}/${name}`, target, tool: Number(tool) } : [];
    });
}

/** The sessions that this process should serve. It removes any of its own that a killed tool has left behind. */
export function listSessions(): Session[] {
  try {
    return allSessions().filter(({ path, target, tool }) => {
      const isOwn = target === String(process.pid);
      if (!isOwn && target !== EVERY_PROCESS) return false;
      if (isRunning(tool)) return true;
      if (isOwn) files().rmSync(path, { recursive: true, force: true });
      return false;
    });
  } catch {
    // A process that cannot read the folder simply cannot be attached to.
    return [];
  }
}

/** Whether this user has a process with that id. */
export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The file appears under its name only once it is whole. */
export function writeValue(path: string, value: unknown): void {
  const bytes = process.getBuiltinModule("node:v8").serialize(value);
  files().writeFileSync(`${path}~`, bytes, { flag: "wx", mode: 0o600 });
  files().renameSync(`${path}~`, path);
}

/** Undefined if there is no such file. Its owner is checked once it is open, in case the folder has been swapped. */
export function readValue(path: string): unknown {
  const fs = files();
  if (!fs.existsSync(path)) return undefined;
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  const fd = fs.openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    if (!isPrivate(fs.fstatSync(fd))) throw new Error(`${path} is not private to this user`);
    return process.getBuiltinModule("node:v8").deserialize(fs.readFileSync(fd));
  } finally {
    fs.closeSync(fd);
  }
}
