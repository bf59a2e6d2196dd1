import { SLOT_SIZE } from "../../client/layout.js";
import { PAGE_SIZE, alignUp } from "../../memory/geometry.js";
import { Owner } from "../../memory/page-pool.js";
import { SgenError, hex, show } from "../../platform/errors.js";
import { checkOptions } from "../../platform/options.js";
import { Ev, RANGE_KINDS, type RangeKind } from "../../protocol/events.js";
import type { RootRange } from "../api/mutator.js";
import type { Core } from "../core.js";

// Under the tables lock, by threads that are inside the heap. Each range's address, slots and kind follow.
const COUNT = 0;
const VERSION = 1;
const FIRST_RANGE = 2;
const RANGE_WORDS = 3;
const MAX_SLOTS = 2 ** 28;

/** The registered root ranges. */
export class RootRanges {
  private readonly table = this.core.memory.words(this.core.map.ranges);
  private known = new Map<number, RootRange>();
  private version = 0;

  constructor(private readonly core: Core) {}

  /** The world is stopped. */
  get all(): RootRange[] {
    this.refresh();
    return [...this.known.values()];
  }

  /** Whether the client can write to it without the collector's knowing. */
  isClients({ address }: RootRange): boolean {
    return address < this.core.config.reserve;
  }

  /** Checks a caller's request, and returns the bytes of pages that it needs. */
  measure(request: { kind: RangeKind; slots: number; address?: number }): number {
    checkOptions("addRootRange", request, ["kind", "slots", "address"]);
    const { kind, slots, address } = request ?? {};
    const { reserve } = this.core.config;
    if (!RANGE_KINDS.includes(kind)) {
      throw new SgenError(
        "BAD_ARGUMENT",
        `A root range's kind is one of ${RANGE_KINDS.join(", ")}; not ${show(kind)}`,
      );
    }
    if (!Number.isInteger(slots) || slots < 1 || slots > MAX_SLOTS) {
      throw new SgenError("BAD_LENGTH", `A root range has from 1 to ${MAX_SLOTS} slots, not ${show(slots)}`);
    }
    if (address === undefined) return alignUp(slots * SLOT_SIZE, PAGE_SIZE);
    if (
      Number.isInteger(address) &&
      address >= 0 &&
      address % SLOT_SIZE === 0 &&
      address + slots * SLOT_SIZE <= reserve
    )
      return 0;
    const rule = `must be 4-aligned and lie within the ${reserve} bytes of the reserve option`;
    throw new SgenError("BAD_ARGUMENT", `A root range at ${show(address)} with ${slots} slots ${rule}`);
  }

  /** Returns zeroed pages for a range, or 0. */
  takePages(bytes: number): number {
    return this.core.spaceLock.run(() => this.core.pool.takePages(bytes, Owner.ROOTS));
  }

  add(range: RootRange): RootRange {
    const { table, core } = this;
    const { address, slots, kind } = range;
    core.tablesLock.run(() => {
      const other = this.all.find(
        (each) => each.address < address + slots * SLOT_SIZE && address < endOf(each),
      );
      if (other)
        throw new SgenError("BAD_ARGUMENT", `The root range overlaps the one at ${hex(other.address)}`);
      const record = FIRST_RANGE + table[COUNT] * RANGE_WORDS;
      if (record + RANGE_WORDS > table.length) {
        this.releasePages(range);
        throw new SgenError("LIMIT_REACHED", `A heap can have at most ${table[COUNT]} root ranges`);
      }
      table.set([address, slots, RANGE_KINDS.indexOf(kind)], record);
      table[COUNT]++;
      Atomics.add(table, VERSION, 1);
    });
    // What the client had put there went through no barrier.
    if (kind === "barriered" && this.isClients(range)) core.cards.dirtyRange(address, endOf(range));
    core.events.emit(Ev.rangeAdd, address, slots, RANGE_KINDS.indexOf(kind));
    if (core.events.full) core.events.log?.flush();
    return range;
  }

  /** The registered range that a caller's argument names. */
  find(range: RootRange): RootRange {
    if (this.table[VERSION] !== this.version) this.core.tablesLock.run(() => this.refresh());
    const found = this.known.get(range?.address);
    if (found && found.slots === range.slots && found.kind === range.kind) return found;
    throw new SgenError(
      "BAD_ARGUMENT",
      "This root range is not registered: it was removed, or is of another heap",
    );
  }

  /** The world is stopped, so that no thread is using it, and the log has every store to it first. */
  remove(range: RootRange): void {
    const { table, core } = this;
    const { address } = this.find(range);
    core.tablesLock.run(() => {
      const record = FIRST_RANGE + this.all.findIndex((each) => each.address === address) * RANGE_WORDS;
      table.copyWithin(record, record + RANGE_WORDS, FIRST_RANGE + table[COUNT]-- * RANGE_WORDS);
      Atomics.add(table, VERSION, 1);
    });
    core.events.emit(Ev.rangeRemove, address);
    this.releasePages(range);
  }

  private releasePages(range: RootRange): void {
    if (this.isClients(range)) return;
    this.core.spaceLock.run(() =>
      this.core.pool.release(range.address, alignUp(range.slots * SLOT_SIZE, PAGE_SIZE)),
    );
  }

  private refresh(): void {
    const { table } = this;
    if (table[VERSION] === this.version) return;
    this.version = table[VERSION];
    this.known = new Map();
    for (let index = 0; index < table[COUNT]; index++) {
      const [address, slots, kind] = table.subarray(FIRST_RANGE + index * RANGE_WORDS);
      this.known.set(address, { address, slots, kind: RANGE_KINDS[kind] });
    }
  }
}

export function endOf({ address, slots }: RootRange): number {
  return address + slots * SLOT_SIZE;
}
