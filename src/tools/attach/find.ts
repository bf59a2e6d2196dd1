// Finds the heaps of running processes, by asking them to answer.

import type { Endpoint, Status } from "../../attach/messages.js";
import { EVERY_PROCESS } from "../../attach/rendezvous.js";
import { SgenError, show } from "../../platform/errors.js";
import { Session, type Target } from "./session.js";

/** An idle thread looks for requests every 250 ms, so after one has answered the others get a little longer. */
const OTHER_THREADS_MS = 350;
const EVERY_PROCESS_MS = 1200;
const FIRST_ANSWER_MS = 5000;

export interface FoundHeap {
  /** The thread to ask. It is the main thread if that has answered, since no pool terminates it. */
  readonly endpoint: Endpoint;
  readonly status: Status;
  /** The thread that has the most namers, and so takes the best snapshot. */
  readonly naming: Endpoint;
}

interface Answer {
  readonly endpoint: Endpoint;
  readonly status: Status;
}

function heapOf(answers: readonly Answer[]): FoundHeap {
  const mainFirst = answers.toSorted((a, b) => Number(b.status.isMainThread) - Number(a.status.isMainThread));
  const [naming] = mainFirst.toSorted((a, b) => b.status.namers - a.status.namers);
  return { ...mainFirst[0], naming: naming.endpoint };
}

async function rollCall(
  target: Target,
  limitMs: number,
): Promise<{ heaps: FoundHeap[]; warnings: string[] }> {
  const answers = new Map<string, Answer[]>();
  let deadline = performance.now() + limitMs;
  const warnings = await Session.run(
    target,
    "status",
    { intervalMs: Infinity },
    {
      onData(status, endpoint) {
        const key = `${endpoint.pid} ${endpoint.heap}`;
        answers.set(key, [...(answers.get(key) ?? []), { endpoint, status }]);
        deadline = Math.max(target === EVERY_PROCESS ? deadline : 0, performance.now() + OTHER_THREADS_MS);
      },
      shouldStop: () => performance.now() > deadline,
      skipsLastData: true,
    },
  );
  const heaps = [...answers.values()]
    .map(heapOf)
    .sort((a, b) => a.endpoint.pid - b.endpoint.pid || b.status.now - a.status.now);
  return { heaps, warnings };
}

/** The heaps of all this user's processes. */
export function listHeaps(): Promise<{ heaps: FoundHeap[]; warnings: string[] }> {
  return rollCall(EVERY_PROCESS, EVERY_PROCESS_MS);
}

/** A process's heaps, the oldest first. Throws if it has none. */
export async function findHeaps(pid: number): Promise<FoundHeap[]> {
  try {
    process.kill(pid, 0);
  } catch (error) {
    const isForeign = (error as NodeJS.ErrnoException).code === "EPERM";
    throw new SgenError(
      "NOT_FOUND",
      isForeign ? `Process ${pid} belongs to another user` : `There is no process ${pid}`,
    );
  }
  const { heaps, warnings } = await rollCall(pid, FIRST_ANSWER_MS);
  if (heaps.length > 0) return heaps;
  const causes =
    "it has no heap, has attaching turned off, is another user's, or is blocked and does not allocate";
  throw new SgenError("NOT_FOUND", warnings[0] ?? `Process ${pid} does not answer: ${causes}`);
}

/** The heap with this id, or else the process's largest, with a warning if there are others. */
export async function findHeap(pid: number, id?: string): Promise<FoundHeap & { warnings: string[] }> {
  const heaps = await findHeaps(pid);
  const ids = heaps.map(({ endpoint }) => endpoint.heap).join(", ");
  const [heap] = heaps
    .filter(({ endpoint }) => id === undefined || endpoint.heap === id)
    .sort((a, b) => b.status.stats.usedBytes - a.status.stats.usedBytes);
  if (!heap) throw new SgenError("NOT_FOUND", `Process ${pid} has no heap ${show(id)}. It has ${ids}`);
  const choice = `Process ${pid} has the heaps ${ids}. This is the largest, ${heap.endpoint.heap}; --heap chooses another`;
  return { ...heap, warnings: id === undefined && heaps.length > 1 ? [choice] : [] };
}
