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
  /**
   * A browser releases a worker's Web Locks and revokes its object URLs. Only a thread with a free event loop can see
   * that. The evidence is the UUID of one such URL, which also names the lock.
   */
  WEB_LOCK_REQUESTED: 4,
  WEB_LOCK_HELD: 5,
} as const;

/** A kind and its evidence, each a signed 32-bit number. */
export type Proof = readonly [kind: number, first: number, second: number, third: number, fourth: number];

export const NO_PROOF: Proof = [ProofKind.NONE, 0, 0, 0, 0];
const MAIN_THREAD: Proof = [ProofKind.MAIN_THREAD, 0, 0, 0, 0];

const random = (): number => Math.floor(Math.random() * 2 ** 30);
const lockName = (proof: Proof): string => `sgen-gc:${uuidOf(proof)}`;
const UUID_LENGTH = 36;
const PF_EXITING = 4;

let own: Proof | undefined;
/** An object URL of this thread's own, which lives as long as it does. */
let ownUrl: string | undefined;
let mayFetchObjectUrls = true;

/** Resolves once `ownProof` has its final value. */
export const proofSettled: Promise<void> = holdWebLock();

export function ownProof(): Proof {
  if (hasWebWorkers) return own ?? (isWebWorker ? NO_PROOF : MAIN_THREAD);
  if (hostThreadId() === 0) return MAIN_THREAD;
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
    if (kind === ProofKind.KERNEL_THREAD) {
      const path = `/proc/self/task/${first}/stat`;
      // The first check needs no file descriptor, so it also works in a process that has run out of them.
      return !fs.statSync(path, { throwIfNoEntry: false }) || isExiting(fs.readFileSync(path, "utf8"));
    }
    if (kind !== ProofKind.DESCRIPTOR) return false;
    // Both the descriptor's number and the inode's are soon given to another file, which the random time tells apart.
    const { ino, mtimeMs } = fs.fstatSync(first);
    return (ino | 0) !== second || mtimeMs !== third * 1000;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return kind === ProofKind.DESCRIPTOR ? code === "EBADF" : code === "ENOENT" || code === "ESRCH";
  }
}

/** Whether a browser's worker has its Web Lock. A request that came before the worker's own would be granted at once. */
export async function isWatchable(proof: Proof): Promise<boolean> {
  if (proof[0] !== ProofKind.WEB_LOCK_REQUESTED) return proof[0] === ProofKind.WEB_LOCK_HELD;
  const { held = [] } = await navigator.locks.query();
  return held.some(({ name }) => name === lockName(proof));
}

/**
 * For a worker that is not `isWatchable`: its lock may have come and gone unseen, or be still to come. Chromium does
 * not even send the request until the worker returns to its event loop. Its URL, though, was there from the start.
 */
export async function isUrlRevoked(proof: Proof): Promise<boolean> {
  if (proof[0] !== ProofKind.WEB_LOCK_REQUESTED || !mayFetchObjectUrls) return false;
  const control = (ownUrl ??= URL.createObjectURL(new Blob()));
  const url = control.slice(0, -UUID_LENGTH) + uuidOf(proof);
  if (await canFetch(url)) return false;
  // A page's policy may forbid every such fetch, and then a failure proves nothing.
  mayFetchObjectUrls = await canFetch(control);
  return mayFetchObjectUrls && !(await canFetch(url));
}

/** Resolves when a worker that `isWatchable` has died. */
export function awaitDeath(proof: Proof): Promise<void> {
  return navigator.locks.request(lockName(proof), { mode: "shared" }, () => undefined);
}

/** The lock is requested as the library loads, since a worker that has attached may never return to its event loop. */
function holdWebLock(): Promise<void> {
  // A service worker has no object URLs, and cannot share memory.
  if (!isWebWorker || !globalThis.navigator?.locks || !URL.createObjectURL) return Promise.resolve();
  ownUrl = URL.createObjectURL(new Blob());
  const digits = ownUrl.slice(-UUID_LENGTH).replaceAll("-", "");
  const word = (i: number): number => parseInt(digits.slice(8 * i, 8 * i + 8), 16) | 0;
  const proofOf = (kind: number): Proof => [kind, word(0), word(1), word(2), word(3)];
  // A URL of another form could not be found again, and its thread would be taken for dead.
  if (!ownUrl.endsWith(uuidOf(proofOf(ProofKind.NONE)))) return Promise.resolve();
  const requested = (own = proofOf(ProofKind.WEB_LOCK_REQUESTED));
  return new Promise((settle) => {
    const hold = (): Promise<never> => {
      own = proofOf(ProofKind.WEB_LOCK_HELD);
      settle();
      return new Promise(() => undefined);
    };
    navigator.locks.request(lockName(requested), hold).catch(() => settle());
  });
}

function uuidOf([, ...words]: Proof): string {
  const digits = words.map((word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

function canFetch(url: string): Promise<boolean> {
  return fetch(url).then(
    () => true,
    () => false,
  );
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
  return id > 0 ? [ProofKind.KERNEL_THREAD, id, 0, 0, 0] : undefined;
}

/** Linux can list a thread for milliseconds after `terminate()` has resolved, but it is flagged as exiting by then. */
function isExiting(stat: string): boolean {
  const flags = stat.slice(stat.lastIndexOf(")") + 2).split(" ")[6];
  return (Number(flags) & PF_EXITING) !== 0;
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
  const proof: Proof = [ProofKind.DESCRIPTOR, descriptor, fs.fstatSync(descriptor).ino | 0, time, 0];
  return provesDeath(proof) ? undefined : proof;
}
