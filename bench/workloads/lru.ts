// A least-recently-used cache: a chained hash table over string keys, and a circular list in order of use.
// A miss allocates an entry, a key and a value of varying size, and evicts an old entry.

import type { Heap, Ref } from "sgen-gc";
import { GapMeter, mix, Random, type Outcome } from "./workload.js";

const KEYS_PER_ENTRY = 8;

/** `get` returns the last element of the key's value. Low ids are asked for more often. */
function drive(
  get: (key: string, id: number) => number,
  capacity: number,
  requests: number,
  misses: () => number,
): Outcome {
  const random = new Random();
  const gaps = new GapMeter();
  let check = 0;
  for (let i = 0; i < requests; i++) {
    const id = random.below(1 + random.below(capacity * KEYS_PER_ENTRY));
    check = mix(check, get(`user:${id}`, id));
    if (i % 256 === 0) gaps.tick();
  }
  return { check: mix(check, misses()), metrics: { gapMs: gaps.longestMs } };
}

function hashOf(key: string): number {
  let hash = 0;
  for (let i = 0; i < key.length; i++) hash = Math.imul(hash ^ key.charCodeAt(i), 0x01000193);
  return hash >>> 1;
}

function valueLength(id: number): number {
  return 4 + (id & 15);
}

class Entry {
  chain: Entry | null = null;
  older: Entry = this;
  newer: Entry = this;

  constructor(
    readonly key: string,
    readonly value: number[],
    readonly hash: number,
  ) {}
}

export function plain(capacity: number, requests: number): Outcome {
  const buckets = new Array<Entry | null>(capacity).fill(null);
  const ring = new Entry("", [], 0);
  let misses = 0;

  function unlink({ older, newer }: Entry): void {
    older.newer = newer;
    newer.older = older;
  }

  function evict(): void {
    const oldest = ring.newer;
    unlink(oldest);
    const bucket = oldest.hash % capacity;
    let before = buckets[bucket] as Entry;
    if (before === oldest) {
      buckets[bucket] = oldest.chain;
      return;
    }
    while (before.chain !== oldest) before = before.chain as Entry;
    before.chain = oldest.chain;
  }

  function add(key: string, id: number, hash: number): Entry {
    if (++misses > capacity) evict();
    const value = new Array<number>(valueLength(id));
    for (let i = 0; i < value.length; i++) value[i] = id + i;
    const entry = new Entry(key, value, hash);
    entry.chain = buckets[hash % capacity];
    buckets[hash % capacity] = entry;
    return entry;
  }

  function get(key: string, id: number): number {
    const hash = hashOf(key);
    let entry = buckets[hash % capacity];
    while (entry !== null && (entry.hash !== hash || entry.key !== key)) entry = entry.chain;
    if (entry === null) entry = add(key, id, hash);
    else unlink(entry);
    entry.older = ring.older;
    entry.newer = ring;
    ring.older.newer = entry;
    ring.older = entry;
    return entry.value[entry.value.length - 1];
  }

  return drive(get, capacity, requests, () => misses);
}

const CHAIN = 0;
const OLDER = 4;
const NEWER = 8;
const KEY = 12;
const VALUE = 16;
const HASH = 20;

export function managed(heap: Heap, capacity: number, requests: number): Outcome {
  const CacheEntry = heap.defineType({ name: "Entry", size: 24, refs: [CHAIN, OLDER, NEWER, KEY, VALUE] });
  const Refs = heap.defineArrayType({ name: "Refs", elementSize: 4, refs: [0] });
  const Ints = heap.defineArrayType({ name: "Ints", elementSize: 4 });
  const Text = heap.defineStringType({ name: "Text" });
  const { alloc, allocArray, allocString, length, same, push, pop, getRoot } = heap.mutator;
  const { getRef, setRef, getI32, setI32, getU16 } = heap.mutator;
  const bucketsSlot = push(allocArray(Refs, capacity));
  const ringSlot = push(alloc(CacheEntry));
  setRef(getRoot(ringSlot), OLDER, getRoot(ringSlot));
  setRef(getRoot(ringSlot), NEWER, getRoot(ringSlot));
  let misses = 0;

  function spells(text: Ref, key: string): boolean {
    if (length(text) !== key.length) return false;
    for (let i = 0; i < key.length; i++) if (getU16(text, i * 2) !== key.charCodeAt(i)) return false;
    return true;
  }

  function unlink(entry: Ref): void {
    const older = getRef(entry, OLDER);
    const newer = getRef(entry, NEWER);
    setRef(older, NEWER, newer);
    setRef(newer, OLDER, older);
  }

  function evict(): void {
    const oldest = getRef(getRoot(ringSlot), NEWER);
    unlink(oldest);
    const buckets = getRoot(bucketsSlot);
    const bucket = (getI32(oldest, HASH) % capacity) * 4;
    let before = getRef(buckets, bucket);
    if (same(before, oldest)) {
      setRef(buckets, bucket, getRef(oldest, CHAIN));
      return;
    }
    while (!same(getRef(before, CHAIN), oldest)) before = getRef(before, CHAIN);
    setRef(before, CHAIN, getRef(oldest, CHAIN));
  }

  function add(key: string, id: number, hash: number): Ref {
    if (++misses > capacity) evict();
    const count = valueLength(id);
    const value = allocArray(Ints, count);
    for (let i = 0; i < count; i++) setI32(value, i * 4, id + i);
    push(value);
    push(allocString(Text, key));
    const entry = alloc(CacheEntry);
    setRef(entry, KEY, pop());
    setRef(entry, VALUE, pop());
    setI32(entry, HASH, hash);
    const buckets = getRoot(bucketsSlot);
    setRef(entry, CHAIN, getRef(buckets, (hash % capacity) * 4));
    setRef(buckets, (hash % capacity) * 4, entry);
    return entry;
  }

  function get(key: string, id: number): number {
    const hash = hashOf(key);
    let entry = getRef(getRoot(bucketsSlot), (hash % capacity) * 4);
    while (entry !== 0 && (getI32(entry, HASH) !== hash || !spells(getRef(entry, KEY), key))) {
      entry = getRef(entry, CHAIN);
    }
    if (entry === 0) entry = add(key, id, hash);
    else unlink(entry);
    const ring = getRoot(ringSlot);
    const newest = getRef(ring, OLDER);
    setRef(entry, OLDER, newest);
    setRef(entry, NEWER, ring);
    setRef(newest, NEWER, entry);
    setRef(ring, OLDER, entry);
    const value = getRef(entry, VALUE);
    return getI32(value, (length(value) - 1) * 4);
  }

  return drive(get, capacity, requests, () => misses);
}
