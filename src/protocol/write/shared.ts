// The log's part of the shared memory. All but the thread buffers is guarded by the region's lock.

import { alignDown, MAX_THREADS } from "../../abi/geometry.js";
import { LOG_AREAS, LogSetState, LogState } from "../../abi/table-records.js";
import { decodeText, encodeText } from "../bytes.js";
import type { HeapInfo, LogLevel, ThreadHost } from "../log-writer.js";
import { ChunkBuffer } from "./buffer.js";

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

const LOG_WORDS = LogState.BYTES / 8;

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

  /** No call or loop comes between the two writes, so a thread that dies leaves the old contents or the new. */
  replace(contents: Uint8Array): void {
    const { length } = contents;
    this.bytes.set(contents);
    this.length[0] = length;
  }
}

/** Lines of `ID JSON`, which make the `types` chunk that begins each later rotated file. */
export class TypeList {
  constructor(private readonly area: Area) {}

  /** Returns false if there is no room. */
  add(id: number, definition: string): boolean {
    const line = encodeText(`${id} ${definition}\n`);
    if (this.area.append(line)) return true;
    this.compact();
    return this.area.append(line);
  }

  /** Keeps and returns each id's last definition. The others are repeats, or went with their domains. */
  compact(): Uint8Array {
    const lines = decodeText(this.area.read()).match(/[^\n]*\n/g) ?? [];
    const latest = new Map(lines.map((line) => [parseInt(line, 10), line]));
    const contents = encodeText([...latest.values()].join(""));
    this.area.replace(contents);
    return contents;
  }
}

export class SharedLog {
  private readonly control: Float64Array;
  private readonly planText: Area;
  readonly types: TypeList;
  /** Chunks on their way to a sink, from threads that cannot call it. */
  readonly spool: Area;
  /** The messages of failures that no thread has reported yet, each a line of JSON. */
  readonly failures: Area;

  constructor(private readonly host: ThreadHost) {
    const { FIELDS } = LogSetState;
    this.control = new Float64Array(host.buffer, host.region.start, FIELDS.failures.byteOffset / 8);
    this.planText = this.area(this.bytes(LogSetState.plan, FIELDS.plan.count), LogSetState.planLength);
    this.failures = this.area(
      this.bytes(LogSetState.failures, FIELDS.failures.count),
      LogSetState.failuresLength,
    );
    this.types = new TypeList(this.area(this.share("types"), LogSetState.typesLength));
    this.spool = this.area(this.share("spool"), LogSetState.spoolLength);
  }

  /** Readies the region for another log. */
  clear(): void {
    this.control.fill(0);
    for (let slot = 0; slot < MAX_THREADS; slot++) {
      for (const level of ["light", "full"] as const) new ChunkBuffer(this.buffer(slot, level)).clear();
    }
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
    return this.control[LogSetState.epoch];
  }

  /** A pause that takes over from an interrupted one has an epoch of its own. */
  nextEpoch(isStopped: boolean): void {
    this.control[LogSetState.epoch] += this.epoch % 2 === Number(isStopped) ? 2 : 1;
  }

  logWords(index: number): Float64Array {
    const start = LogSetState.logs + index * LOG_WORDS;
    return this.control.subarray(start, start + LOG_WORDS);
  }

  /** It belongs to the thread in the slot, or while that is stopped or dead to the one that drains it. */
  buffer(slot: number, level: LogLevel): Uint8Array {
    const buffers = this.share(level);
    const size = buffers.length / MAX_THREADS;
    return buffers.subarray(slot * size, (slot + 1) * size);
  }

  private share(name: keyof typeof LOG_AREAS): Uint8Array {
    const sizes = Object.values(LOG_AREAS).map((part) =>
      alignDown((this.host.region.size - LogSetState.BYTES) * part, 8 * MAX_THREADS),
    );
    const index = Object.keys(LOG_AREAS).indexOf(name);
    return this.bytes(
      sizes.slice(0, index).reduce((sum, size) => sum + size, LogSetState.BYTES),
      sizes[index],
    );
  }

  private area(bytes: Uint8Array, lengthWord: number): Area {
    return new Area(bytes, this.control.subarray(lengthWord, lengthWord + 1));
  }

  private bytes(start: number, size: number): Uint8Array {
    return new Uint8Array(this.host.buffer, this.host.region.start + start, size);
  }
}
