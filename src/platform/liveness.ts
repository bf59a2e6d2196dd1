// Proof that a thread has died. Each thread publishes something that its host takes away when the thread ends, however
// it ends, and only then. A proof may come late or never, but it is never early.

import { builtin, nodeProcess } from "./node.js";
import { hasWebWorkers, hostThreadId, isWebWorker } from "./threads.js";

export const ProofKind = {
  NONE: 0,
  /** A main thread, with which every other thread ends. */
  MAIN_THREAD: 1,
  /** Linux lists a process's threads. This needs no writable file system. */
  KERNEL_THREAD: 2,
  /** Node closes a worker's file descriptors, on every system. */
  DESCRIPTOR: 3,
  /** A browser releases a worker's Web Locks. Only a thread with a free event loop can see that. */
  WEB_LOCK_REQUESTED: 4,
  WEB_LOCK_HELD: 5,
} as const;

/** A kind and its evidence, each a signed 32-bit number. */
export type Proof = readonly [kind: number, first: number, second: number, third: number];

const NO_PROOF: Proof = [ProofKind.NONE, 0, 0, 0];

const random = (): number => Math.floor(Math.random() * 2 ** 30);
const lockName = ([, first, second]: Proof): string => `sgen-gc:${first}:${second}`;

let own: Proof | undefined;

/** Resolves once `ownProof` has its final value. */
export const proofSettled: Promise<void> = holdWebLock();

export function ownProof(): Proof {
  if (hasWebWorkers) return own ?? (isWebWorker ? NO_PROOF : [ProofKind.MAIN_THREAD, 0, 0, 0]);
  if (hostThreadId() === 0) return [ProofKind.MAIN_THREAD, 0, 0, 0];
  return (own ??= attempt(kernelThreadProof) ?? attempt(descriptorProof) ?? NO_PROOF);
}

/** Whether a thread that blocks its own event loop would learn of this thread's death. */
export function isCheckable([kind]: Proof): boolean {
  return kind !== ProofKind.NONE && kind <= ProofKind.DESCRIPTOR;
}

export function provesDeath([kind, first, second, third]: Proof): boolean {
  const fs = builtin("node:fs");
  if (!fs) return false;
  try {
    if (kind === ProofKind.KERNEL_THREAD)
      return fs.statSync(`/proc/self/task/${first}`, { throwIfNoEntry: false }) === undefined;
    if (kind !== ProofKind.DESCRIPTOR) return false;
    // Both the descriptor's number and the inode's are soon given to another file, which the random time tells apart.
    const { ino, mtimeMs } = fs.fstatSync(first);
    return (ino | 0) !== second || mtimeMs !== third * 1000;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EBADF";
  }
}

/** Whether a browser's worker has its Web Lock. A request that came before the worker's own would be granted at once. */
export async function isWatchable(proof: Proof): Promise<boolean> {
  if (proof[0] !== ProofKind.WEB_LOCK_REQUESTED) return proof[0] === ProofKind.WEB_LOCK_HELD;
  const { held = [] } = await navigator.locks.query();
  return held.some(({ name }) => name === lockName(proof));
}

/** Resolves when a worker that `isWatchable` has died. */
export function awaitDeath(proof: Proof): Promise<void> {
  return navigator.locks.request(lockName(proof), { mode: "shared" }, () => undefined);
}

/** The lock is requested as the library loads, since a worker that has attached may never return to its event loop. */
function holdWebLock(): Promise<void> {
  if (!isWebWorker || !globalThis.navigator?.locks) return Promise.resolve();
  const requested: Proof = (own = [ProofKind.WEB_LOCK_REQUESTED, random(), random(), 0]);
  return new Promise((settle) => {
    const hold = (): Promise<never> => {
      own = [ProofKind.WEB_LOCK_HELD, requested[1], requested[2], 0];
      settle();
      return new Promise(() => undefined);
    };
    navigator.locks.request(lockName(requested), hold).catch(() => settle());
  });
}

function attempt(make: () => Proof | undefined): Proof | undefined {
  try {
    return make();
  } catch {
    return undefined;
  }
}

function kernelThreadProof(): Proof | undefined {
  if (nodeProcess?.platform !== "linux") return undefined;
  const id = Number(builtin("node:fs")?.readlinkSync("/proc/thread-self").split("/").pop());
  return id > 0 ? [ProofKind.KERNEL_THREAD, id, 0, 0] : undefined;
}

function descriptorProof(): Proof | undefined {
  const [fs, os] = [builtin("node:fs"), builtin("node:os")];
  if (!fs || !os) return undefined;
  // FAT keeps times to two seconds, and none before 1980.
  const time = 2 ** 29 + (random() & ~1);
  const path = `${os.tmpdir()}/sgen-gc-${random()}-${time}`;
  const descriptor = fs.openSync(path, "wx", 0o600);
  fs.unlinkSync(path);
  fs.futimesSync(descriptor, time, time);
  const proof: Proof = [ProofKind.DESCRIPTOR, descriptor, fs.fstatSync(descriptor).ino | 0, time];
  return provesDeath(proof) ? undefined : proof;
}
