import { SgenError } from "../../index.js";
import type { Handle, Heap, HeapType, Mutator, Ref, RootSlot } from "../../index.js";
import { defineTypedArrays, defineTypes } from "./layout.js";
import type { Kind, Types } from "./layout.js";
import { isReference } from "./words.js";
import type { Located, Word } from "./words.js";

/** An object is prefetched from its header to this far into its payload, which may be on another cache line. */
const HEADER = 8;
const REACH = 24;

/** A word on the root stack. It lasts until the enclosing `run` ends. */
export class Rooted implements Located {
  private readonly slot: RootSlot;

  constructor(
    private readonly m: Mutator,
    word: Word,
  ) {
    this.slot = m.push(word);
  }

  get ref(): Ref {
    return this.m.getRoot(this.slot);
  }

  set ref(word: Word) {
    this.m.setRoot(this.slot, word);
  }
}

/** One thread's knowledge of this layer's types in a heap. */
export class Space {
  readonly m: Mutator;
  readonly types: Types;
  readonly typedArrays: Readonly<Record<string, HeapType>>;
  readonly bytes: Uint8Array;
  readonly words: Uint32Array;
  private prefetched = 0;
  /** The kind of each type, indexed by the type's id. */
  private readonly kinds: (Kind | undefined)[] = [];

  constructor(readonly heap: Heap) {
    this.m = heap.mutator;
    this.bytes = heap.memory.u8;
    this.words = heap.memory.u32;
    this.types = defineTypes(heap);
    this.typedArrays = defineTypedArrays(heap);
    for (const [kind, type] of Object.entries(this.types)) this.kinds[type.id] = kind as Kind;
    this.kinds[this.types.bareObject.id] = "object";
    for (const type of Object.values(this.typedArrays)) this.kinds[type.id] = "typedArray";
  }

  kindOf(ref: Ref): Kind {
    return this.kinds[this.m.typeOf(ref).id] ?? "struct";
  }

  /**
   * Starts to bring the objects in `count` slots into the processor's cache, so that their misses are waited for at
   * once. The result of the loads is kept only so that the compiler does not drop them.
   */
  prefetch(holder: Ref, first: number, count: number): void {
    const { bytes, words } = this;
    let loaded = 0;
    for (let i = 0; i < count; i++) {
      const word = words[((holder + first) >>> 2) + i] as Word;
      if (isReference(word)) loaded ^= bytes[word - HEADER] ^ bytes[word + REACH];
    }
    this.prefetched = loaded;
  }

  root(word: Word): Rooted {
    return new Rooted(this.m, word);
  }

  /** A handle that keeps a word, which need not be a reference, until this thread ends. May allocate. */
  hold(value: Located): Handle {
    const box = this.m.alloc(this.types.box);
    this.m.setRef(box, 0, value.ref);
    return this.m.createLocalHandle(box);
  }

  held(handle: Handle): Word {
    const box = this.m.deref(handle);
    if (box === 0 || this.kindOf(box) !== "box")
      throw new SgenError("BAD_HANDLE", "This handle holds no view");
    return this.m.getRef(box, 0);
  }

  release(handle: Handle): void {
    if (!this.heap.closed) this.m.freeHandle(handle);
  }

  /** Returns `ref`, unless it is frozen. */
  writable(ref: Ref): Ref {
    if (this.m.isFrozen(ref)) throw new SgenError("FROZEN", "This value is frozen, so it cannot be changed");
    return ref;
  }
}
