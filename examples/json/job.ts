// The edits. The same code runs on the workers' views and on the plain copy that they are checked against.

type Container = Record<string, unknown>;

/** A place in the document that holds a leaf. */
interface Site {
  readonly parent: Container;
  readonly key: string;
  readonly original: unknown;
}

export interface Job {
  readonly file: { document: unknown };
  /** They refer into the document, and still do once the job is in the store. */
  readonly sites: readonly Site[];
  /** Counted by all the workers together. */
  edits: number;
}

export const WORKERS = 2;

function isContainer(value: unknown): value is Container {
  return typeof value === "object" && value !== null;
}

export function createJob(document: unknown): Job {
  const file = { document };
  const sites: Site[] = [];
  const containers: Container[] = [file];
  for (const parent of containers) {
    for (const [key, value] of Object.entries(parent)) {
      if (isContainer(value) && Object.keys(value).length > 0) containers.push(value);
      else sites.push({ parent, key, original: value });
    }
  }
  // The workers share the sites out, and each needs one.
  while (sites.length < WORKERS) sites.push({ parent: { spare: null }, key: "spare", original: null });
  return { file, sites, edits: 0 };
}

/** Workers write to the same objects but never to the same key, so the outcome does not depend on their timing. */
export function edit({ sites }: Job, worker: number, step: number): void {
  const random = Math.imul(step + 1, 0x9e3779b1) >>> 8;
  const share = Math.ceil((sites.length - worker) / WORKERS);
  const { parent, key, original } = sites[(random % share) * WORKERS + worker];
  const present = parent[key];
  if (Array.isArray(present) && present.length > 0 && present.length < 8) present.push(step / 8);
  else if (step % 4 === 0) parent[key] = [original, `revision ${step}`];
  else if (step % 4 === 1) parent[key] = { was: original, by: worker, step };
  else if (step % 4 === 2) parent[key] = `edit ${step} by worker ${worker}`;
  else parent[key] = original;
}

/** Compares values and the order of keys, at any depth. */
export function sameJson(left: unknown, right: unknown): boolean {
  const pairs = [[left, right]];
  for (const [a, b] of pairs) {
    if (!isContainer(a) || !isContainer(b)) {
      if (Object.is(a, b)) continue;
      return false;
    }
    const [keys, otherKeys] = [Object.keys(a), Object.keys(b)];
    if (Array.isArray(a) !== Array.isArray(b) || keys.length !== otherKeys.length) return false;
    if (keys.some((key, i) => key !== otherKeys[i])) return false;
    for (const key of keys) pairs.push([a[key], b[key]]);
  }
  return true;
}
