// The log's part of the shared memory. All but the thread buffers is guarded by the region's lock.

import { KIB, MAX_THREADS, MIB } from "../../memory/geometry.js";
import { decodeText, encodeText } from "../bytes.js";
import type { HeapInfo, LogLevel, ThreadHost } from "../log-writer.js";

export const MAX_LOGS = 8;

/** What every thread needs to know of one log. */
export interface LogPlan {
  readonly id: string;
  readonly owner: number;
  readonly level: LogLevel;
  /** Absolute. A sink has none. */
  readonly path?: string;
  readonly limit?: number;
}

interface Plan {
  readonly heap: HeapInfo;
  readonly logs: readonly LogPlan[];
}

// The control words. A length counts the bytes in use of the area of that name.
const PLAN_LENGTH = 0;
const TYPES_LENGTH = 1;
const SPOOL_LENGTH = 2;
const FAILURES_LENGTH = 3;
const EPOCH = 4;
const FIRST_LOG = 5;

// The words of each log.
/** Nothing more is written to it. */
export const STOPPED = 0;
/** The rotated file in use, and the bytes of events that it has. */
export const FILE_NUMBER = 1;
export const FILE_BYTES = 2;
/** Chunks that a sink's spool had no room for, since it was last emptied. */
export const LOST_CHUNKS = 3;
/** Of the file in use, or 0 until a thread has opened it. */
export const FILE_INODE = 4;
const LOG_WORDS = 5;

const CONTROL_SIZE = 4 * KIB;
const FAILURES_SIZE = 20 * KIB;
const PLAN_SIZE = 40 * KIB;
const TYPES_SIZE = 4 * MIB;
const SPOOL_SIZE = 8 * MIB;
const BUFFER_SIZES: Record<LogLevel, number> = { light: 16 * KIB, full: 80 * KIB };
const SLOT_SIZE = BUFFER_SIZES.light + BUFFER_SIZES.full;

const FAILURES_START = CONTROL_SIZE;
const PLAN_START = FAILURES_START + FAILURES_SIZE;
const TYPES_START = PLAN_START + PLAN_SIZE;
const SPOOL_START = TYPES_START + TYPES_SIZE;
const SLOTS_START = SPOOL_START + SPOOL_SIZE;

export const LOG_REGION_SIZE = SLOTS_START + MAX_THREADS * SLOT_SIZE;

/** Bytes that are appended to, and read whole. */
export class Area {
  constructor(
    private readonly bytes: Uint8Array,
    private readonly length: Float64Array,
  ) {}

  get isEmpty(): boolean {
    return this.length[0] === 0;
  }

  /** Appends all the parts, or if there is no room none. */
  append(...parts: Uint8Array[]): boolean {
    let end = this.length[0];
    for (const part of parts) {
      if (end + part.length > this.bytes.length) return false;
      this.bytes.set(part, end);
      end += part.length;
    }
    this.length[0] = end;
    return true;
  }

  /** A copy, in memory that is not shared. */
  read(): Uint8Array {
    return this.bytes.slice(0, this.length[0]);
  }

  clear(): void {
    this.length[0] = 0;
  }
}

export class SharedLog {
  private readonly control: Float64Array;
  private readonly planText: Area;
  /** The payload of the `types` chunk that begins each later rotated file. */
  readonly types: Area;
  /** Chunks on their way to a sink, from threads that cannot call it. */
  readonly spool: Area;
  /** The messages of failures that no thread has reported yet, each a line of JSON. */
  readonly failures: Area;

  constructor(private readonly host: ThreadHost) {
    this.control = new Float64Array(host.buffer, host.region.start, FIRST_LOG + MAX_LOGS * LOG_WORDS);
    this.planText = this.area(PLAN_START, PLAN_SIZE, PLAN_LENGTH);
    this.types = this.area(TYPES_START, TYPES_SIZE, TYPES_LENGTH);
    this.spool = this.area(SPOOL_START, SPOOL_SIZE, SPOOL_LENGTH);
    this.failures = this.area(FAILURES_START, FAILURES_SIZE, FAILURES_LENGTH);
  }

  /** Written once, before any other thread attaches. */
  publish(plan: Plan): boolean {
    return this.planText.append(encodeText(JSON.stringify(plan)));
  }

  plan(): Plan | undefined {
    return this.planText.isEmpty ? undefined : (JSON.parse(decodeText(this.planText.read())) as Plan);
  }

  /** Changed only by the thread that has stopped the world. */
  get epoch(): number {
    return this.control[EPOCH];
  }

  nextEpoch(): void {
    this.control[EPOCH]++;
  }

  logWords(index: number): Float64Array {
    const start = FIRST_LOG + index * LOG_WORDS;
    return this.control.subarray(start, start + LOG_WORDS);
  }

  /** It belongs to the thread in the slot, or while that is stopped or dead to the one that drains it. */
  buffer(slot: number, level: LogLevel): Uint8Array {
    const start = SLOTS_START + slot * SLOT_SIZE + (level === "full" ? BUFFER_SIZES.light : 0);
    return this.bytes(start, BUFFER_SIZES[level]);
  }

  private area(start: number, size: number, lengthWord: number): Area {
    return new Area(this.bytes(start, size), this.control.subarray(lengthWord, lengthWord + 1));
  }

  private bytes(start: number, size: number): Uint8Array {
    return new Uint8Array(this.host.buffer, this.host.region.start + start, size);
  }
}
