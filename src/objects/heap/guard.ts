// How threads share a container, and how it outlives a writer that stops at any point.
//
// A writer holds the container's lock, and sets WRITING in its version for as long as it changes anything. Each
// write takes effect with one store. What comes before that store is invisible to readers, and what comes after it
// is bookkeeping that can be done again from the container alone. So when a writer dies or throws, whoever takes the
// lock next finds WRITING set and repairs the bookkeeping. A repair that is cut short is simply run again.
//
// A reader of one value takes no lock. A reader of several checks that the version stood still meanwhile, and takes
// the lock only if it keeps changing.

import type { Mutator, Ref } from "../../index.js";
import { ALIASED, LOCK, VERSION, WRITING } from "./layout.js";
import type { Kind } from "./layout.js";
import type { Space } from "./space.js";
import type { Located } from "./words.js";

/** What one write adds to a version. */
export const ONE_WRITE = 2 * WRITING;
const OPTIMISTIC_READS = 3;

const fenceWord = new Int32Array(1);

/** Orders the plain loads before it ahead of those after it, which ARM would otherwise not. */
export function fence(): void {
  Atomics.store(fenceWord, 0, 0);
  Atomics.load(fenceWord, 0);
}

export function hasVersion(kind: Kind): boolean {
  return (
    kind === "object" ||
    kind === "array" ||
    kind === "map" ||
    kind === "set" ||
    kind === "queue" ||
    kind === "cache"
  );
}

/** A date is written with one store, so all that its VERSION ever holds is ALIASED. */
function tracksAliases(kind: Kind): boolean {
  return hasVersion(kind) || kind === "date";
}

export class Guard {
  private readonly m: Mutator;

  constructor(
    private readonly space: Space,
    /** Redoes a container's bookkeeping. It must not allocate. */
    private readonly repair: (container: Ref) => void,
  ) {
    this.m = space.m;
  }

  /** Runs `body` as the container's only writer. No code of the user's may run in it. */
  write<T>(container: Located, body: () => T): T {
    const { m } = this;
    return this.exclude(container, () => {
      m.addI32(container.ref, VERSION, WRITING);
      const result = body();
      m.addI32(container.ref, VERSION, WRITING);
      return result;
    });
  }

  /** Keeps writers out while `body` runs. */
  exclude<T>(container: Located, body: () => T): T {
    const { m } = this;
    return m.withLock(this.space.writable(container.ref), LOCK, body, () => {
      if ((m.loadI32(container.ref, VERSION) & WRITING) === 0) return;
      this.repair(container.ref);
      m.addI32(container.ref, VERSION, WRITING);
    });
  }

  /**
   * What `look` gives for a state that the containers were all in at once. It may be called several times, and must
   * stay within bounds whatever it sees. This is a safepoint if it has to wait for a writer.
   */
  read<T>(containers: readonly Located[], look: () => T): T {
    for (let attempt = 0; attempt < OPTIMISTIC_READS; attempt++) {
      const version = this.versionOf(containers);
      if (Number.isNaN(version)) continue;
      const result = look();
      fence();
      if (this.versionOf(containers) === version) return result;
    }
    const lockFrom = (index: number): T =>
      index === containers.length ? look() : this.exclude(containers[index], () => lockFrom(index + 1));
    return lockFrom(0);
  }

  /** A number that changes with each write to any of the containers, and is NaN during one. */
  versionOf(containers: readonly Located[]): number {
    let sum = 0;
    for (const { ref } of containers) {
      const version = this.m.loadI32(ref, VERSION) & ~ALIASED;
      sum += version & WRITING ? NaN : version;
    }
    return sum;
  }

  /** Returns the version to pass to `endRead`. Version 0 needs no atomic load, since no write comes before it. */
  beginRead(container: Ref): number {
    const { m } = this;
    return (m.getI32(container, VERSION) & ~ALIASED) === 0 ? 0 : m.loadI32(container, VERSION) & ~ALIASED;
  }

  /** Whether the loads since `beginRead` saw one state of the container. */
  endRead(container: Ref, version: number): boolean {
    fence();
    return (version & WRITING) === 0 && (this.m.getI32(container, VERSION) & ~ALIASED) === version;
  }

  /** To be called before a second reference to an object is stored. Everything frozen is marked already. */
  markAliased(object: Ref): void {
    const { m } = this;
    if (!tracksAliases(this.space.kindOf(object))) return;
    for (let version; ((version = m.getI32(object, VERSION)) & ALIASED) === 0;) {
      m.compareExchangeI32(object, VERSION, version, version | ALIASED);
    }
  }

  mayBeAliased(object: Ref, kind: Kind): boolean {
    return !tracksAliases(kind) || (this.m.getI32(object, VERSION) & ALIASED) !== 0;
  }
}
