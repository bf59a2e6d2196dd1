import { Signals } from "../abi/heap-records.js";
import { Recorder, RECORDER_RING_SIZE } from "../abi/table-records.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import { sleep } from "../platform/threads.js";
import { Ev, type EventSpec } from "../protocol/events.js";
import type { HeapInfo, LogTarget, ThreadHost } from "../protocol/log-writer.js";
import { writeLog } from "../protocol/write/logs.js";
import type { ProbeValue } from "./firings.js";
import { decodeRecords, encodeRecord } from "./records.js";

/** Each record is followed by its length, and by the low byte of the number of its lap round the ring. */
const TRAILER_SIZE = 3;
/** Flips a bit of the lap's byte for as long as the record has not been filled in. */
const UNFILLED = 0x80;
const MAX_RECORD_SIZE = Recorder.FIELDS.ring.count - RECORDER_RING_SIZE;

type Entry = [id: number, values: ProbeValue[], thread: number, timestamp: number];

/** Keeps the latest light events of all threads in a ring, which takes no lock and is read backwards. */
export class FlightRecorder {
  private readonly state = this.memory.words("recorder");
  private readonly ring = this.memory.bytes("recorder").subarray(Recorder.ring);

  constructor(
    private readonly memory: LinearMemory,
    private readonly host: ThreadHost,
  ) {}

  record({ id }: EventSpec, values: readonly ProbeValue[]): void {
    const { ring } = this;
    const record = encodeRecord(id, values, this.host.threadId, this.host.now());
    const size = record.length + TRAILER_SIZE;
    if (size > MAX_RECORD_SIZE) return;
    // No call or loop comes between taking the room and its trailer, so a thread that dies hides no earlier record.
    const start = Atomics.add(this.state, Recorder.written, size);
    const at = start % RECORDER_RING_SIZE;
    const end = (start + size) >>> 0;
    ring[(end - 3) & (RECORDER_RING_SIZE - 1)] = size;
    ring[(end - 2) & (RECORDER_RING_SIZE - 1)] = size >> 8;
    const lap = (end - 1) & (RECORDER_RING_SIZE - 1);
    ring[lap] = (start / RECORDER_RING_SIZE + 1) ^ UNFILLED;
    if (at + size >= RECORDER_RING_SIZE) this.state[Recorder.wrapped] = 1;
    ring.set(record, at);
    ring[lap] ^= UNFILLED;
  }

  /** Writes an ordinary light log. It stops no thread, so it works when the heap is stalled or broken too. */
  writeTo(target: LogTarget, info: HeapInfo): void {
    const entries = this.read();
    // The oldest pause is likely to have lost its beginning.
    const isWhole = this.state[Recorder.wrapped] === 0;
    const first = isWhole
      ? 0
      : Math.max(
          0,
          entries.findIndex(([id]) => id === Ev.locked.id),
        );
    writeLog(target, { ...info, logStart: isWhole ? 0 : entries[first]?.[3] }, entries.slice(first));
  }

  private read(): Entry[] {
    const { state } = this;
    const written = Atomics.load(state, Recorder.written);
    // A thread that has just taken room fills it within microseconds.
    sleep(this.memory.ints("signals"), Signals.nap, 0, 1);
    const ring = this.ring.slice();
    const overwritten = (Atomics.load(state, Recorder.written) - written) >>> 0;
    let left = Math.min(
      state[Recorder.wrapped] ? Infinity : written,
      RECORDER_RING_SIZE - overwritten - MAX_RECORD_SIZE,
    );
    const entries: Entry[] = [];
    for (let end = written; ;) {
      const byteAt = (back: number): number => ring[(end - back) & (RECORDER_RING_SIZE - 1)];
      const size = byteAt(3) | (byteAt(2) << 8);
      const start = (end - size) >>> 0;
      const flipped = byteAt(1) ^ ((start / RECORDER_RING_SIZE + 1) & 0xff);
      if (size <= TRAILER_SIZE || (left -= size) < 0 || (flipped & ~UNFILLED) !== 0) return entries.reverse();
      const at = start % RECORDER_RING_SIZE;
      if (flipped === 0)
        decodeRecords(ring.subarray(at, at + size - TRAILER_SIZE), (...entry) => entries.push(entry));
      end = start;
    }
  }
}
