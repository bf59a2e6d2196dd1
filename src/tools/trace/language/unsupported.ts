// The parts of D that have no meaning here. A script that uses one is told so, instead of being offered a similar name.

import { distance } from "fastest-levenshtein";
import { nearestName } from "../../../platform/nearest.js";
import { quote, refuse, type Position } from "./scanner.js";

type Kind = "function" | "aggregating function" | "variable" | "option";

const MEMORY = "scripts cannot read memory";
const KERNEL = "scripts see neither the kernel nor native code";

/** For each kind of name: the reason, and the names that it applies to. */
const UNSUPPORTED: Partial<Record<Kind, Record<string, string>>> = {
  function: {
    [MEMORY]: "copyin copyinto copyout copyoutstr alloca bcopy tracemem print sizeof offsetof",
    [KERNEL]: "stack func sym mod ufunc usym umod uaddr progenyof mutex_owned mutex_owner msgsize",
    "scripts cannot act on the system": "system raise stop chill panic breakpoint freopen ftruncate",
    "there are no speculative buffers": "speculation speculate commit discard",
    "options are set with -x or #pragma D option": "setopt",
    "the manual lists the functions that there are":
      "basename dirname cleanpath rand rindex strchr strrchr strtok strtoll json " +
      "htonl htons htonll ntohl ntohs ntohll inet_ntoa inet_ntoa6 inet_ntop",
  },
  variable: {
    [KERNEL]:
      "cpu curcpu curthread curpsinfo curlwpsinfo errno uid gid ppid caller ucaller stackdepth ustackdepth uregs " +
      "fds ipl zonename cwd root chip lgrp pset execargs",
    "the macros are $target and the script's arguments":
      "$0 $pid $ppid $pgid $sid $uid $euid $gid $egid $projid $taskid",
    "use timestamp": "vtimestamp machtimestamp",
    "use probename": "id epid",
  },
  option: {
    "probes have no entry and return to indent": "flowindent",
    "aggregations are sorted by their first key or value": "aggsortpos aggsortkeypos",
    "histograms have one layout": "agghist aggpack aggzoom",
    "there is no preprocessor": "cpp cpphdrs cpppath define undef incdir",
    "scripts use no libraries, and are not linked": "nolibs libdir syslibdir linkmode linktype evaltime",
    "a script is always checked strictly": "argref errtags empty knodefs unodefs verbose",
    "firings are not buffered for each processor": "cpu temporal rawbytes grabanon",
    "give ustack its depth as an argument": "ustackframes jstackframes stackframes stackindent",
  },
};

/** The system's providers. A client is unlikely to have these names, so they are refused before anything runs. */
export const SYSTEM_PROVIDERS = /^(syscall|fbt|pid\d*|p?lockstat|sysinfo|vminfo|sdt|mach_trap|objc)$/;
/** More of the system's providers. A client may well have taken one of these names. */
export const COMMON_PROVIDERS = /^(io|proc|sched|ip|tcp|udp|profile)$/;

export const UNSUPPORTED_KEYWORDS = /^(struct|union|enum|typedef|translator|provider|for|while|do|switch)$/;

/** The nearest known name, unless it is so far that the script must have meant something else. */
export function likelyName(name: string, known: Iterable<string>): string | undefined {
  const nearest = nearestName(name, known);
  if (nearest === undefined) return undefined;
  const [given, found] = [name.toLowerCase(), nearest.toLowerCase()];
  const isLike =
    found.includes(given) || given.includes(found) || distance(given, found) <= Math.ceil(given.length / 3);
  return isLike ? nearest : undefined;
}

/** Refuses a name that is not among the `known`: as unsupported if D has it, and otherwise as a misspelling. */
export function refuseName(at: Position, kind: Kind, name: string, known: Iterable<string>): never {
  const [reason] =
    Object.entries(UNSUPPORTED[kind] ?? {}).find(([, all]) => all.split(" ").includes(name)) ?? [];
  if (reason) refuse(at, `DTrace's ${kind} ${quote(name)} is not supported: ${reason}`);
  const nearest = likelyName(name, known);
  refuse(at, `unknown ${kind} ${quote(name)}${nearest ? `; the nearest is ${quote(nearest)}` : ""}`);
}
