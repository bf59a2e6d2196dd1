// One plain object, and the object in the heap that it was copied to.

import type { Ref } from "../../index.js";
import { Binding, cellOf } from "../cell.js";
import type { Cell, KeyedCell } from "../cell.js";
import { refuseStrayProperty } from "../copy/classify.js";
import { refill } from "../copy/copy-out.js";
import { hasVersion, ONE_WRITE } from "../heap/guard.js";
import { ALIASED, VERSION } from "../heap/layout.js";
import type { Kind } from "../heap/layout.js";
import type { Located } from "../heap/words.js";
import type { Links } from "./links.js";
import type { Contents, Mirror } from "./mirrors.js";

interface Identity {
  readonly plain: object;
  readonly kind: Kind;
  readonly hash: number;
  readonly place: number;
  readonly depth: number;
}

/** Its methods are for a thread that is inside the heap, and may allocate. */
export abstract class Link implements Located {
  readonly plain: object;
  readonly kind: Kind;
  readonly hash: number;
  /** The depth of the scope that the link ends with. */
  readonly depth: number;
  /** The place of the heap's object in the weak array of `links`. */
  place: number;
  /** Another link with the same hash. */
  next: Link | undefined = undefined;

  constructor(
    readonly links: Links,
    identity: Identity,
  ) {
    this.plain = identity.plain;
    this.kind = identity.kind;
    this.hash = identity.hash;
    this.depth = identity.depth;
    this.place = identity.place;
  }

  /** The heap's object, or 0 once that has died. */
  get ref(): Ref {
    return this.links.refAt(this.place);
  }

  /** The object must be alive. */
  protected get cell(): Cell {
    return this.links.host.views.cellFor(this.ref, this.kind);
  }

  /** About how many values `publish` compares. */
  abstract get weight(): number;
  /** The values that the object held when it was last published. */
  abstract parts(): readonly unknown[];
  /** Writes what has changed in the plain object to the heap. */
  abstract publish(): void;
  /** Publishes at least this key's value, if it can in a time that does not depend on the object's size. */
  abstract publishKey(key: unknown): void;
  /** Writes what other threads have changed in the heap to the plain object. */
  abstract pull(): void;
  /** The plain object, for code that has read it from a view. */
  abstract read(): object;
  /** Brings the two objects into agreement for the last time, at the end of the scope. */
  abstract finish(): void;
  /** Makes the plain object independent. It is called after `finish`, whether or not that worked. */
  abstract unbind(): void;
  /** Runs an atomic operation on one key of the heap's object. This one is called from outside the heap. */
  abstract operate<T>(key: unknown, operation: (cell: Cell | undefined) => T): T;
}

/** Links an instance of one of this library's classes. Its methods can act on the heap, so it becomes a view for a while. */
export class BoundLink extends Link {
  constructor(links: Links, identity: Identity) {
    super(links, identity);
    const { cell } = this;
    cell.keep(this.depth);
    Binding.set(this.plain, cell);
  }

  get weight(): number {
    return 1;
  }

  parts(): readonly unknown[] {
    return [];
  }

  publish(): void {}

  publishKey(): void {}

  pull(): void {}

  read(): object {
    return this.plain;
  }

  /** The instance keeps what it holds now. */
  finish(): void {
    const { host } = this.links;
    refill(host.model, this.ref, this.plain, (ref) => host.decodeAsIs(ref));
  }

  unbind(): void {
    Binding.set(this.plain, undefined);
  }

  operate<T>(_key: unknown, operation: (cell: Cell | undefined) => T): T {
    return operation(cellOf(this.plain));
  }
}

/** Links a built-in kind of object. Changes to it can only be found by comparing it with what it held before. */
export class MirrorLink extends Link {
  private contents: Contents;
  /** The version of the heap's container when the plain object last reflected all writes to it. */
  private version = 0;

  constructor(
    links: Links,
    identity: Identity,
    private readonly mirror: Mirror,
  ) {
    super(links, identity);
    this.contents = mirror.read(this.plain);
  }

  get weight(): number {
    return 1 + this.contents.values.length;
  }

  parts(): readonly unknown[] {
    return this.kind === "typedArray" ? [] : [...this.contents.keys, ...Array.from(this.contents.values)];
  }

  publish(): void {
    const { mirror, plain, contents } = this;
    if (mirror.matches(plain, contents) || this.ref === 0) return;
    const view = this.cell.view as object;
    const present = mirror.read(plain);
    this.links.writeFor(this, () => mirror.patch(view, contents, present));
    this.contents = present;
  }

  publishKey(key: unknown): void {
    const { mirror, plain, contents } = this;
    const view = this.cell.view as object;
    const before = this.versionInHeap;
    const writes = this.links.writeFor(this, () => mirror.patchAt(view, plain, contents, key));
    if (writes === undefined) this.publish();
    else this.countOwnWrites(before, writes);
  }

  pull(): void {
    const { ref } = this;
    if (ref === 0) return;
    // A plain load will do, since a thread that must see a write has taken a lock after it.
    if (hasVersion(this.kind) && (this.links.host.m.getI32(ref, VERSION) & ~ALIASED) === this.version) return;
    this.publish();
    const { mirror, plain } = this;
    if (this.ref === 0 || (mirror.needsExtensible && !Object.isExtensible(plain))) return;
    const version = this.versionInHeap;
    mirror.patch(plain, this.contents, mirror.read(this.links.host.copyShallow(this.ref)));
    this.contents = mirror.read(plain);
    this.version = version;
    for (const part of this.parts()) cellOf(part)?.keep(this.depth);
  }

  /** A typed array has no version to tell that it is unchanged, and is too long to compare at every read. */
  read(): object {
    if (this.kind !== "typedArray") this.pull();
    return this.plain;
  }

  finish(): void {
    this.publish();
    if (this.ref !== 0) refuseStrayProperty(this.plain, this.kind);
  }

  unbind(): void {}

  /** Only that key is published and pulled, so that the time does not depend on the object's size. */
  operate<T>(key: unknown, operation: (cell: Cell) => T): T {
    const { mirror, plain } = this;
    const { host } = this.links;
    const { m } = host;
    const [link, cell] = m.run(() => {
      // If the heap's object has died, this stores the plain one again, under a new link.
      const { ref } = host.encode(plain);
      return [this.links.linkAt(ref) as MirrorLink, host.views.cellFor(ref, this.kind)] as const;
    });
    if (link !== this) return link.operate(key, operation);
    m.run(() => this.publishKey(key));
    const before = m.run(() => this.versionInHeap);
    const result = operation(cell);
    const value = (cell as KeyedCell).load(key);
    cellOf(value)?.keep(this.depth);
    if (mirror.record(plain, this.contents, key, value)) m.run(() => this.countOwnWrites(before, 1));
    return result;
  }

  /** Spares the next read a `pull`, if the only writes since version `before` are these, which `contents` reflects. */
  private countOwnWrites(before: number, writes: number): void {
    const after = before + writes * ONE_WRITE;
    if (before === this.version && this.versionInHeap === after) this.version = after;
  }

  private get versionInHeap(): number {
    return hasVersion(this.kind) ? this.links.host.m.loadI32(this.ref, VERSION) & ~ALIASED : 0;
  }
}
