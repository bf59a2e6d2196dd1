// An assigned object stays the same object.
//
// Assigning a plain object copies it into the heap, and links the two until the scope ends. Reading the heap's object
// then gives the plain one back, and assigning or looking up the plain one means the heap's. No trap sees a write to
// a plain object, so a link remembers what the object held, and publishing it writes the difference to the heap.
// Pulling does the reverse, for the writes of other threads.
//
// A link does not keep the heap's object alive. If that dies, nobody can miss a write to it, and the link is dropped.

import { TOMBSTONE } from "../../index.js";
import type { Mutator, Ref, RootSlot } from "../../index.js";
import type { Copies } from "../copy/copy-in.js";
import { SLOT } from "../heap/layout.js";
import { isReference } from "../heap/words.js";
import type { Word } from "../heap/words.js";
import type { Host } from "../host.js";
import { BoundLink, MirrorLink } from "./link.js";
import type { Link } from "./link.js";
import { MIRRORS } from "./mirrors.js";

const ENTRY_SIZE = 2 * SLOT;
const MIN_CAPACITY = 16;
/** Ending a view costs about as much as comparing this many values, which bounds how often that is done for it. */
const VALUES_PER_VIEW = 64;

/** The stores that have links on this thread now. */
let hosts: readonly Host[] = [];

/** The link of a plain object in any store. */
export function findLink(value: unknown): Link | undefined {
  for (const host of hosts) {
    const link = host.links?.linkOf(value);
    if (link) return link;
  }
  return undefined;
}

/** The links of the scopes that are open on this thread. All its methods are for a thread inside the heap. */
export class Links {
  private readonly m: Mutator;
  private readonly byPlain = new Map<unknown, Link>();
  /** Finds a link by the identity hash of its object in the heap. Links with the same hash are chained. */
  private readonly byHash = new Map<number, Link | undefined>();
  /** The links, grouped by the depth of the scope that they end with. */
  private byDepth: Link[][] = [];
  /** The size of the weak array. Each of its places is used once. */
  private capacity = 0;
  private used = 0;
  /** The link whose changes are being written. */
  private publishing: Link | undefined = undefined;
  /** Values compared when all links were last published, less those that ended views have paid for since. */
  private debt = 0;

  constructor(
    readonly host: Host,
    private readonly root: RootSlot,
  ) {
    this.m = host.m;
    hosts = [...hosts, host];
  }

  /** The scope that a new link ends with. What is found in a linked object lasts as long as that. */
  get depth(): number {
    return this.publishing?.depth ?? this.host.views.depth;
  }

  /** The object at a place of the weak array, or 0 if it has died. */
  refAt(place: number): Ref {
    const ref = place < 0 ? 0 : this.m.getRef(this.m.getRoot(this.root), place * ENTRY_SIZE);
    return ref === TOMBSTONE ? 0 : ref;
  }

  /** It may be one whose object has died. This method alone works outside the heap too. */
  linkOf(plain: unknown): Link | undefined {
    return this.byPlain.get(plain);
  }

  linkAt(word: Word): Link | undefined {
    if (this.byPlain.size === 0 || !isReference(word)) return undefined;
    let link = this.byHash.get(this.m.hash(word));
    while (link && !this.m.same(link.ref, word)) link = link.next;
    return link;
  }

  /** Links each object of a finished copy, from the one with number `first` on. */
  addAll({ sources, kinds, objects }: Copies, first = 0): void {
    const { m, depth } = this;
    this.reserve(sources.length - first);
    const list = (this.byDepth[depth] ??= []);
    for (let i = first; i < sources.length; i++) {
      const place = this.used++;
      m.setRef(m.getRoot(this.root), place * ENTRY_SIZE, objects.at(i));
      const identity = { plain: sources[i], kind: kinds[i], hash: m.hash(objects.at(i)), place, depth };
      const mirror = MIRRORS[kinds[i]];
      const link = mirror ? new MirrorLink(this, identity, mirror) : new BoundLink(this, identity);
      list.push(link);
      link.next = this.byHash.get(link.hash);
      this.byHash.set(link.hash, link);
      this.byPlain.set(link.plain, link);
      m.safepoint();
    }
  }

  /** Runs a link's writes to the heap. */
  writeFor<T>(link: Link, write: () => T): T {
    const outer = this.publishing;
    this.publishing = link;
    try {
      return write();
    } finally {
      this.publishing = outer;
    }
  }

  /** Publishes the link of one object, if it has one. */
  readonly publishAt = (ref: Ref): void => this.linkAt(ref)?.publish();

  /** Publishes the links of these values, and of all the linked objects that they lead to. */
  publishFrom(values: readonly unknown[]): void {
    const links = new Set(values.map((value) => this.linkOf(value)));
    for (const link of links) {
      link?.publish();
      for (const part of link?.parts() ?? []) links.add(this.linkOf(part));
    }
  }

  publishAll(): void {
    this.forEach(0, (link) => link.publish());
  }

  pullAll(): void {
    this.forEach(0, (link) => link.pull());
  }

  /**
   * For the end of an inner scope with so many views. Publishing at each such end could take quadratic time, so it
   * is done only once enough views have ended to pay for it. Returns whether all links that can hold a view are now
   * published.
   */
  publishIfDue(views: number): boolean {
    this.debt -= (views + 1) * VALUES_PER_VIEW;
    if (this.debt > 0) return false;
    this.debt = 0;
    try {
      this.forEach(0, (link) => {
        if (link.kind === "typedArray") return;
        this.debt += link.weight;
        link.publish();
      });
      return true;
    } catch {
      // The object may be mended before its own scope ends, and otherwise the error is thrown then.
      return false;
    }
  }

  /** Publishes the links of the scope at `depth` for the last time, and drops them. */
  end(depth: number): void {
    if (depth >= this.byDepth.length) return;
    try {
      this.forEach(depth, (link) => link.finish());
    } finally {
      for (const list of this.byDepth.splice(depth)) {
        for (const link of list ?? []) {
          link.unbind();
          if (depth > 0) this.remove(link);
        }
      }
    }
  }

  /** It is called when the outermost scope has ended. */
  close(): void {
    hosts = hosts.filter((host) => host !== this.host);
  }

  /** Visits the links from a depth inwards. One that fails does not stop the others, and its error is thrown last. */
  private forEach(first: number, visit: (link: Link) => void): void {
    const errors: unknown[] = [];
    for (const list of this.byDepth.slice(first)) {
      for (const link of list ?? []) {
        try {
          this.m.safepoint();
          visit(link);
        } catch (error) {
          errors.push(error);
        }
      }
    }
    if (errors.length > 0) throw errors[0];
  }

  private remove(link: Link): void {
    const { byHash, byPlain } = this;
    link.place = -1;
    if (byPlain.get(link.plain) === link) byPlain.delete(link.plain);
    let earlier = byHash.get(link.hash);
    if (earlier === link)
      return void (link.next ? byHash.set(link.hash, link.next) : byHash.delete(link.hash));
    while (earlier && earlier.next !== link) earlier = earlier.next;
    if (earlier) earlier.next = link.next;
  }

  /** When the weak array is full, the links whose objects are alive move to a new one. */
  private reserve(count: number): void {
    if (this.used + count <= this.capacity) return;
    const { m } = this;
    if (this.used === 0) {
      m.setRoot(this.root, m.allocArray(this.host.model.types.weakSlots, count));
      this.capacity = count;
      return;
    }
    const isAlive = (link: Link): boolean => link.ref !== 0;
    const alive = this.byDepth.reduce((sum, list) => sum + list.filter(isAlive).length, 0);
    const capacity = Math.max(MIN_CAPACITY, 2 * alive + count);
    const fresh = m.allocArray(this.host.model.types.weakSlots, capacity);
    for (const list of this.byDepth) for (const link of list ?? []) if (!isAlive(link)) this.remove(link);
    this.byDepth = this.byDepth.map((list) => list.filter(isAlive));
    const links = this.byDepth.flat();
    links.forEach((link, place) => m.setRef(fresh, place * ENTRY_SIZE, link.ref));
    m.setRoot(this.root, fresh);
    // No call comes between the new array and the new places, so a stack overflow cannot part them.
    for (let place = 0; place < links.length; place++) links[place].place = place;
    this.used = links.length;
    this.capacity = capacity;
  }
}
