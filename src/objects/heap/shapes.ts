// Objects with the same keys share a shape: the list of those keys, which never changes.
//
// A shape is an ordinary object, so it dies with its last user. The caches that make sharing happen are all of
// bounded size, and a miss costs only a second shape with the same keys.

import type { Ref } from "../../index.js";
import { Builder } from "./builder.js";
import { hashText } from "./hash.js";
import { ROOT_SHAPE_COUNT, ROOT_SHAPES, SHAPE_ID, SHAPE_KEYS, SLOT } from "./layout.js";
import type { Primitives } from "./primitives.js";
import type { Space } from "./space.js";

/** An object with more keys, or longer ones, is a dictionary, and gets a table of its own. */
const MAX_KEYS = 64;
const MAX_KEY_LENGTH = 128;
/** Up to here, comparing a key with each in turn beats hashing it. */
const FEW_KEYS = 8;
/** Slots of the heap-wide cache. */
export const SHARED_SHAPES = 1024;
/** Entries in each of a thread's caches. */
const LOCAL_LIMIT = 8192;
const RECENT = 64;

/** A list of keys, as this thread knows it. */
export class Shape {
  readonly hash: number;
  /** The id of the shape in the heap that was last found to have these keys. */
  id = -1;
  readonly builder: Builder;
  private readonly indexes: ReadonlyMap<unknown, number> | undefined;

  constructor(readonly keys: readonly string[]) {
    this.builder = new Builder(keys);
    this.hash = keys.reduce((hash, key) => hashText(key, hash), 0);
    this.indexes = keys.length > FEW_KEYS ? new Map(keys.map((key, index) => [key, index])) : undefined;
  }

  has(keys: readonly string[]): boolean {
    if (keys.length !== this.keys.length) return false;
    for (let i = 0; i < keys.length; i++) if (keys[i] !== this.keys[i]) return false;
    return true;
  }

  /** The key's index, or -1. */
  indexOf(key: string): number {
    const { keys, indexes } = this;
    if (indexes) return indexes.get(key) ?? -1;
    for (let i = 0; i < keys.length; i++) if (keys[i] === key) return i;
    return -1;
  }
}

/** Where the heap-wide cache keeps a shape with these keys. */
function slotOf({ hash }: Shape): number {
  return (hash & (SHARED_SHAPES - 1)) * SLOT;
}

class TrieNode {
  shape: Shape | undefined = undefined;
  next: Map<string, TrieNode> | undefined = undefined;
}

export class Shapes {
  private trie = new TrieNode();
  private trieNodes = 0;
  /** The last shape with each number of keys is tried before the trie, since the rows of a table have the same keys. */
  private readonly lastByLength = new Array<Shape | undefined>(MAX_KEYS + 1).fill(undefined);
  private readonly byId = new Map<number, Shape>();
  /** These are tried before `byId`. The low bits of an id give its place. */
  private readonly recentIds = new Float64Array(RECENT).fill(-1);
  private readonly recent = new Array<Shape>(RECENT);

  constructor(
    private readonly space: Space,
    private readonly primitives: Primitives,
    private readonly top: Ref,
  ) {}

  /** The heap-wide cache. */
  private get shared(): Ref {
    return this.space.m.getRef(this.top, ROOT_SHAPES);
  }

  /** Returns undefined if the keys are those of a dictionary. */
  forKeys(keys: readonly string[]): Shape | undefined {
    if (keys.length > MAX_KEYS) return undefined;
    const last = this.lastByLength[keys.length];
    return last?.has(keys) ? last : (this.lastByLength[keys.length] = this.findInTrie(keys));
  }

  private findInTrie(keys: readonly string[]): Shape | undefined {
    if (this.trieNodes > LOCAL_LIMIT) [this.trie, this.trieNodes] = [new TrieNode(), 0];
    let node = this.trie;
    for (const key of keys) {
      if (key.length > MAX_KEY_LENGTH) return undefined;
      node = this.child(node, key);
    }
    return (node.shape ??= new Shape(keys));
  }

  private child(node: TrieNode, key: string): TrieNode {
    let child = node.next?.get(key);
    if (child === undefined) {
      (node.next ??= new Map()).set(key, (child = new TrieNode()));
      this.trieNodes++;
    }
    return child;
  }

  /** What a shape in the heap stands for. */
  read(ref: Ref): Shape {
    const id = this.space.m.getF64(ref, SHAPE_ID);
    const place = id & (RECENT - 1);
    if (this.recentIds[place] !== id) {
      this.recent[place] = this.byId.get(id) ?? this.decode(ref, id);
      this.recentIds[place] = id;
    }
    return this.recent[place];
  }

  private decode(ref: Ref, id: number): Shape {
    const { m } = this.space;
    const entries = Array.from({ length: m.length(ref) }, (_, i) => [
      this.primitives.text(m.getRef(ref, SHAPE_KEYS + i * SLOT)),
    ]);
    // The engine interns the keys of an object, and compares interned strings by address.
    const shape = new Shape(Object.keys(Object.fromEntries(entries)));
    if (this.byId.size > LOCAL_LIMIT) this.byId.clear();
    this.byId.set(id, shape);
    return shape;
  }

  /** A shape in the heap with these keys. May allocate. */
  materialize(shape: Shape): Ref {
    const { m } = this.space;
    const cached = m.getRef(this.shared, slotOf(shape));
    return cached !== 0 && m.getF64(cached, SHAPE_ID) === shape.id
      ? cached
      : this.findOrCreate(shape, cached);
  }

  private findOrCreate(local: Shape, cached: Ref): Ref {
    const { m, types } = this.space;
    const { keys } = local;
    if (cached !== 0 && this.read(cached).has(keys)) {
      local.id = m.getF64(cached, SHAPE_ID);
      return cached;
    }
    const shape = this.space.root(m.allocArray(types.shape, keys.length));
    m.setF64(shape.ref, SHAPE_ID, Number(m.addI64(this.top, ROOT_SHAPE_COUNT, 1n)));
    keys.forEach((key, i) => {
      const word = this.primitives.encode(key);
      m.setRef(shape.ref, SHAPE_KEYS + i * SLOT, word);
    });
    m.storeRef(this.shared, slotOf(local), shape.ref);
    return m.pop();
  }
}
