import { Header, Thread } from "../../abi/heap-records.js";
import { HEADER_SIZE, SLOT_SIZE } from "../../abi/object.js";
import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { seam } from "../../platform/assert.js";
import type { SgenError } from "../../platform/errors.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { LogWriter } from "../../protocol/log-writer.js";
import type { RootSlot } from "../api/mutator.js";
import type { ThreadState } from "../roots/thread-state.js";
import type { Inline, SlowPaths } from "./inline.js";

/** What a full log adds to a thread's mutator. It is chosen when the thread attaches, so other heaps pay nothing. */
export class StoreLog {
  private readonly header = this.memory.words("header");

  constructor(
    private readonly memory: LinearMemory,
    private readonly events: Events,
    private readonly log: LogWriter,
    private readonly cards: CardTable,
  ) {}

  /** In a shared heap each store is an exchange, so that replay can apply racing ones in any order. */
  get needsExchange(): boolean {
    return this.header[Header.shared] !== 0;
  }

  stored(ref: number, offset: number, value: number, previous?: number): void {
    if (previous !== undefined && this.needsExchange)
      this.events.emitMutation(Ev.exchange, ref, offset, value >>> 0, previous >>> 0);
    else this.log.store(ref, offset, value >>> 0);
    this.barrier(ref, offset);
  }

  barrier(ref: number, offset: number): void {
    if (!this.isYoung(ref) && this.cards.isDirty(ref + offset) && !seam("lose a card"))
      this.events.emitMutation(Ev.barrier, ref + offset, SLOT_SIZE);
  }

  /** The inline paths. Each logs its change first, and then makes it with no call, so that nothing comes between. */
  inlinePaths(inner: Inline, owner: symbol, thread: ThreadState, slow: SlowPaths): Inline {
    const { log, events, header } = this;
    const { i32, u32 } = this.memory;
    const { nurseryEnd } = this.memory.map;
    const { record } = thread;
    return {
      ...inner,
      alloc: (type) => {
        const start = u32[record + Thread.allocTop];
        if ((type as VTable)?.owner !== owner || start + type.inlineSize > u32[record + Thread.allocLimit])
          return slow.alloc(type);
        log.allocNursery(start + HEADER_SIZE, type.inlineSize, type.id);
        u32[record + Thread.allocTop] = start + type.inlineSize;
        u32[start >>> 2] = type.address;
        return (start + HEADER_SIZE) as Ref;
      },
      allocArray: slow.allocArray,
      setRef: (ref, offset, value) => {
        if (ref >= nurseryEnd) {
          inner.barrier(ref, offset, value);
          this.barrier(ref, offset);
        }
        if (header[Header.shared] !== 0) return this.exchange(ref, offset, value);
        log.store(ref, offset, value >>> 0);
        u32[(ref + offset) >>> 2] = value | 0;
      },
      push: (ref) => {
        const slot = i32[record + Thread.rootTop];
        if (slot >= i32[record + Thread.rootCeiling]) slow.pushFailed();
        log.rootPush(ref >>> 0);
        u32[slot] = ref | 0;
        i32[record + Thread.rootTop] = slot + 1;
        return slot as RootSlot;
      },
      pop: () => {
        const slot = i32[record + Thread.rootTop] - 1;
        if (slot < i32[record + Thread.rootFloor]) slow.popFailed();
        log.rootPop(1);
        i32[record + Thread.rootTop] = slot;
        return u32[slot] as Ref;
      },
      setRoot: (slot, ref) => {
        events.emitMutation(Ev.rootSet, slot - thread.rootBase, ref >>> 0);
        u32[slot] = ref | 0;
      },
    };
  }

  /** Wraps a call that logs a change after making it. If the JS stack fills up between, a recovery logs the heap afresh. */
  guard<Args extends unknown[], Result>(call: (...args: Args) => Result): (...args: Args) => Result {
    const { header } = this;
    return (...args) => {
      try {
        return call(...args);
      } catch (error) {
        if (((error as SgenError)?.code ?? "STACK_OVERFLOW") === "STACK_OVERFLOW")
          header[Header.recoveryDue] = 1;
        throw error;
      }
    };
  }

  private readonly exchange = this.guard((ref: number, offset: number, value: number): void => {
    const previous = Atomics.exchange(this.memory.u32, (ref + offset) >>> 2, value);
    this.events.emitMutation(Ev.exchange, ref, offset, value >>> 0, previous);
  });

  private isYoung(ref: number): boolean {
    return ref >= this.memory.map.nurseryStart && ref < this.memory.map.nurseryEnd;
  }
}
