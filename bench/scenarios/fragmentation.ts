// Fills the heap with small records and drops nine in ten at random, which leaves every block sparse. The program
// then goes on with buffers of other sizes, which cannot use the holes, and keeps writing to the surviving records.
// Time and gaps cover that second part alone.

import { createHeap, type HeapOptions } from "sgen-gc";
import type { Sample } from "../harness/suite.js";
import { longestGap, mix, Random } from "../workloads/workload.js";

const HEADER_BYTES = 8;
const RECORD_BYTES = 64;
const BUFFER_BYTES = [128, 192, 256];
/** An array's header and length. */
const BUFFER_OVERHEAD = 16;
const BUFFERS_PER_MB = 64;
const STEPS_PER_MB = 160;
const REPLACEMENTS_PER_STEP = 100;

export function fragment(compaction: HeapOptions["compaction"], megabytes: number): Sample {
  // A nursery that grew would promote so little that the timed part ended before the first compaction.
  const heap = createHeap({ major: "marksweep-conc", compaction, maxHeapSize: "2g", nurserySize: "4m" });
  const Record = heap.defineType({ name: "Record", size: RECORD_BYTES - HEADER_BYTES });
  const Bytes = heap.defineArrayType({ name: "Bytes", elementSize: 1 });
  const Refs = heap.defineArrayType({ name: "Refs", elementSize: 4, refs: [0] });
  const { run, alloc, allocArray, getRef, setRef, getI32, setI32, push, pop, getRoot } = heap.mutator;
  const random = new Random();
  const records = (megabytes * 2 ** 20) / RECORD_BYTES;
  const survivorCount = Math.floor(records / 10);
  const bufferCount = megabytes * BUFFERS_PER_MB;
  const bufferBytes = (index: number): number => BUFFER_BYTES[index % BUFFER_BYTES.length];

  return run(() => {
    const survivors = push(allocArray(Refs, survivorCount));
    const buffers = push(allocArray(Refs, bufferCount));

    function fillAndDrop(): void {
      const all = push(allocArray(Refs, records));
      for (let i = 0; i < records; i++) {
        const record = alloc(Record);
        setI32(record, 0, i);
        setRef(getRoot(all), i * 4, record);
      }
      heap.collect();
      const array = pop();
      for (let i = 0, kept = 0; kept < survivorCount; i++) {
        if (random.below(records - i) >= survivorCount - kept) continue;
        setRef(getRoot(survivors), kept++ * 4, getRef(array, i * 4));
      }
    }

    function replaceBuffer(index: number): void {
      const buffer = allocArray(Bytes, bufferBytes(index) - BUFFER_OVERHEAD);
      setRef(getRoot(buffers), index * 4, buffer);
    }

    function step(): void {
      for (let i = 0; i < REPLACEMENTS_PER_STEP; i++) {
        replaceBuffer(random.below(bufferCount));
        const record = getRef(getRoot(survivors), random.below(survivorCount) * 4);
        setI32(record, 0, getI32(record, 0) + 1);
      }
    }

    fillAndDrop();
    let liveBytes = survivorCount * RECORD_BYTES;
    for (let index = 0; index < bufferCount; index++) {
      replaceBuffer(index);
      liveBytes += bufferBytes(index);
    }

    const blocksOverLiveNow = (): number => heap.stats().major.blockBytes / liveBytes;
    let leastWhileBusy = Infinity;
    const majorsBefore = heap.stats().collections.major;
    const start = performance.now();
    const gapMs = longestGap(megabytes * STEPS_PER_MB, (index) => {
      step();
      if (index % 64 === 0) leastWhileBusy = Math.min(leastWhileBusy, blocksOverLiveNow());
    });
    const ms = performance.now() - start;
    const majors = heap.stats().collections.major - majorsBefore;

    // While the program works, blocks also hold buffers that died during the last cycle, which is not
    // fragmentation. One more cycle, with the program idle, frees those.
    heap.waitFor("cycle");
    heap.collect({ concurrent: true });
    heap.waitFor("cycle");

    let check = 0;
    for (let i = 0; i < survivorCount; i++) check = mix(check, getI32(getRef(getRoot(survivors), i * 4), 0));
    return { check, metrics: { ms, gapMs, blocksOverLive: blocksOverLiveNow(), leastWhileBusy, majors } };
  });
}
