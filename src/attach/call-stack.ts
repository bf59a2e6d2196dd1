// The program's JS stack at a probe, without the frames of this package.

export interface StackFrame {
  readonly name: string;
  readonly url: string;
  /** Both count from 1. */
  readonly line: number;
  readonly column: number;
}

const DEPTH = 16;
/** Enough for the frames between the program and a listener, unless the store is copying a deep value. */
const FIRST_LIMIT = 2 * DEPTH;
const MAX_LIMIT = 1024;

/** The innermost frame comes first. */
export function programStack(): StackFrame[] {
  for (let limit = FIRST_LIMIT; ; limit *= 4) {
    const sites = callSites(limit);
    // A program that has bundled this package has no such folder, and all its frames are kept.
    const library = /^.*[\\/]dist[\\/](?=(attach|sgen)[\\/][^\\/]+$)/.exec(
      sites[0]?.getFileName() ?? "",
    )?.[0];
    const frames = sites.filter((site) => {
      const url = site.getFileName();
      return url && !url.startsWith("node:") && !(library && url.startsWith(library));
    });
    if (frames.length >= DEPTH || sites.length < limit || limit >= MAX_LIMIT)
      return frames.slice(0, DEPTH).map(frameOf);
  }
}

/** V8's own records are several times cheaper than the text of a stack. */
function callSites(limit: number): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = { stack: [] };
  try {
    Error.prepareStackTrace = (_, sites) => sites;
    Error.stackTraceLimit = limit;
    Error.captureStackTrace(holder);
    return holder.stack;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

function frameOf(site: NodeJS.CallSite): StackFrame {
  return {
    name: site.getFunctionName() ?? "",
    url: site.getFileName() ?? "",
    line: site.getLineNumber() ?? 0,
    column: site.getColumnNumber() ?? 0,
  };
}
