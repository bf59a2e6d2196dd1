// Bulk operations and atomics, which Wasm does two to four times faster than JS on shared memory.
//
// A thread can be terminated as it enters any function of `Atomics`, but not within a kernel that has no call or loop.
// So atomic writes that must be made all together or not at all are kernels too.

import * as A from "../../../assemblyscript/runtime/abi";

/** The offset in a bitmap of the word that has an object's bit. */
function wordOf(ref: u32): u32 {
  return (ref >> A.CARD_SHIFT) << 2;
}

function bitOf(ref: u32): u32 {
  return (<u32>1) << (ref >> A.GRANULE_SHIFT);
}

/** Sets the `added` bits of finished objects, in a word of the allocated bitmap that was `before`. */
function record(allocatedBits: usize, whiteBits: usize, word: u32, before: u32, added: u32): void {
  if (whiteBits) {
    store<u32>(whiteBits + word, load<u32>(whiteBits + word) | added);
    store<u32>(allocatedBits + word, before | added);
  } else {
    // A concurrent marker may be reading this card, and must not see a bit before its object's header.
    atomic.store<u32>(allocatedBits + word, before | added);
  }
}

export function fill(start: usize, byte: u8, size: usize): void {
  memory.fill(start, byte, size);
}

export function copy(to: usize, from: usize, size: usize): void {
  memory.copy(to, from, size);
}

/** Copies whole words, eight bytes at a time if it can, so that no other thread ever reads half of a slot or a value. */
export function copyWords(to: usize, from: usize, size: usize): void {
  const step: usize = (to | from | size) & 7 ? 4 : 8;
  for (let done: usize = 0; done < size; done += step) {
    const at = to > from ? size - step - done : done;
    if (step == 8) store<u64>(to + at, load<u64>(from + at));
    else store<u32>(to + at, load<u32>(from + at));
  }
}

export function atomicLoad(address: usize): u32 {
  return atomic.load<u32>(address);
}

/** One side of a handshake: announces `value`, and then reads what the other side announced. */
export function storeThenLoad(address: usize, value: u32, other: usize): u32 {
  atomic.store<u32>(address, value);
  return atomic.load<u32>(other);
}

export function compareExchange(address: usize, expected: u32, value: u32): u32 {
  return atomic.cmpxchg<u32>(address, expected, value);
}

/** As `compareExchange`, and if that succeeds it adds one to `signal` and wakes those who sleep on that. */
export function exchangeAndWake(address: usize, expected: u32, value: u32, signal: usize): bool {
  if (atomic.cmpxchg<u32>(address, expected, value) != expected) return false;
  atomic.add<u32>(signal, 1);
  atomic.notify(signal, -1);
  return true;
}

/** Clears an entry of a table, and if it was not clear already takes one from `count`. */
export function takeEntry(entry: usize, count: usize): bool {
  if (atomic.xchg<u32>(entry, 0) == 0) return false;
  atomic.sub<u32>(count, 1);
  return true;
}

/** Takes a thread's record if it is free. The kind of proof goes last, since it makes the evidence count. */
export function takeThread(
  thread: usize,
  id: u32,
  isCollector: u32,
  kind: u32,
  first: u32,
  second: u32,
  third: u32,
  fourth: u32,
): bool {
  if (atomic.cmpxchg<u32>(thread, 0, id, A.THREAD_ID) != 0) return false;
  store<u32>(thread, isCollector, A.THREAD_IS_COLLECTOR);
  store<u32>(thread + 4, first, A.THREAD_PROOF);
  store<u32>(thread + 8, second, A.THREAD_PROOF);
  store<u32>(thread + 12, third, A.THREAD_PROOF);
  store<u32>(thread + 16, fourth, A.THREAD_PROOF);
  atomic.store<u32>(thread, kind, A.THREAD_PROOF);
  return true;
}

/** The id goes last, so that the next thread in the record is never judged by this one's proof. */
export function freeThread(thread: usize): void {
  atomic.store<u32>(thread, 0, A.THREAD_PROOF);
  atomic.store<u32>(thread, 0, A.THREAD_ID);
}

/** Flags an object as wanting its finalizer, and appends it to `table` unless it is flagged as listed already. */
export function listFinalizable(ref: u32, table: usize, count: usize): void {
  const before = atomic.or<u32>(ref + 4 * A.TYPE_WORD, A.FINALIZE_WANTED | A.FINALIZE_LISTED);
  if (!(before & A.FINALIZE_LISTED)) store<u32>(table + 4 * atomic.add<u32>(count, 1), ref);
}

/** The index of the first nonzero byte of `table` in [index, end), or `end`. It reads up to 15 bytes past that. */
export function findNonZero(table: usize, index: u32, end: u32): u32 {
  for (; index < end; index += 16) {
    const bytes = v128.load(table + index);
    if (v128.any_true(bytes))
      return min<u32>(end, index + ctz(i8x16.bitmask(i8x16.ne(bytes, i8x16.splat(0)))));
  }
  return end;
}

/**
 * Clears the allocated bit of each white object, and then every white bit. Returns the number of objects left, plus
 * 65536 times the number freed. Doing it twice, or again after an interruption, frees nothing more.
 */
export function freeWhite(allocated: usize, white: usize, size: usize): u32 {
  let counts: u64 = 0;
  for (let at: usize = 0; at < size; at += 8) {
    const before = load<u64>(allocated + at);
    const after = before & ~load<u64>(white + at);
    store<u64>(allocated + at, after);
    store<u64>(white + at, 0);
    counts += popcnt(after) + (popcnt(before ^ after) << 16);
  }
  return <u32>counts;
}

/**
 * Makes objects in up to `count` free cells of a run, and returns how many. If `chained` is set, it passes over cells
 * that are taken and links the objects through their first words; otherwise it stops at the first such cell.
 */
export function makeObjects(
  run: usize,
  vtable: u32,
  count: u32,
  chained: bool,
  allocatedBits: usize,
  whiteBits: usize,
): u32 {
  const size = load<u32>(run, A.RUN_CELL_SIZE);
  const header = i32x4.replace_lane(i32x4.splat(0), 0, vtable);
  let limit = load<u32>(run, A.RUN_LIMIT);
  let ref = load<u32>(run, A.RUN_CURSOR);
  let previous: u32 = 0;
  let made: u32 = 0;
  // Each round does the cells whose bits share a word, and writes that word once.
  while (ref < limit && made < count) {
    const word = wordOf(ref);
    const taken = load<u32>(allocatedBits + word);
    let bits: u32 = 0;
    for (const last = min(limit - 1, ref | (A.CARD_SIZE - 1)); ref <= last && made < count; ref += size) {
      const bit = bitOf(ref);
      if (taken & bit) {
        if (chained) continue;
        limit = 0;
        break;
      }
      const start = ref - A.HEADER_SIZE;
      // The last step may overlap the first 16 bytes, so the header is written after it.
      for (let end = size; end > 16; end -= 16) v128.store(start + end - 16, i32x4.splat(0));
      v128.store(start, header);
      if (chained && previous) store<u32>(previous, ref);
      previous = ref;
      bits |= bit;
      made++;
    }
    inline.always(record(allocatedBits, whiteBits, word, taken, bits));
  }
  store<u32>(run, ref, A.RUN_CURSOR);
  return made;
}

/** Zeroes the free cells of a run, and opens it. */
export function openRun(run: usize, allocatedBits: usize): void {
  const size = load<u32>(run, A.RUN_CELL_SIZE);
  const limit = load<u32>(run, A.RUN_LIMIT);
  for (let ref = load<u32>(run, A.RUN_CURSOR); ref < limit; ref += size) {
    if (load<u32>(allocatedBits + wordOf(ref)) & bitOf(ref)) continue;
    const start = ref - A.HEADER_SIZE;
    v128.store(start, i32x4.splat(0));
    for (let end = size; end > 16; end -= 16) v128.store(start + end - 16, i32x4.splat(0));
  }
  store<u32>(run, load<u32>(run, A.RUN_CURSOR), A.RUN_UNRECORDED);
}

/** Sets the bits of the objects that an open run has made, and returns their number. It can be done again. */
export function closeRun(run: usize, allocatedBits: usize, whiteBits: usize): u32 {
  const size = load<u32>(run, A.RUN_CELL_SIZE);
  const end = load<u32>(run, A.RUN_CURSOR);
  let count: u32 = 0;
  for (let ref = load<u32>(run, A.RUN_UNRECORDED); ref < end;) {
    const word = wordOf(ref);
    const stop = min(end, (ref | (A.CARD_SIZE - 1)) + 1);
    let bits: u32 = 0;
    for (; ref < stop; ref += size) bits |= bitOf(ref);
    const before = load<u32>(allocatedBits + word);
    inline.always(record(allocatedBits, whiteBits, word, before, bits & ~before));
    count += popcnt(bits & ~before);
  }
  store<u32>(run, 0, A.RUN_UNRECORDED);
  return count;
}
