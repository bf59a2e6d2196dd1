import { alignUp, PAGE_SIZE } from "../../abi/geometry.js";
import { SLOT_SIZE } from "../../abi/object.js";
import { Owner } from "../../abi/space-records.js";
import { MAX_RANGES, RangeEntry, RangeState } from "../../abi/table-records.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { PagePool } from "../../memory/page-pool.js";
import { hex, SgenError, show } from "../../platform/errors.js";
import { checkOptions } from "../../platform/options.js";
import type { Events } from "../../probes/events.js";
import { Ev, RANGE_KINDS, type RangeKind } from "../../protocol/events.js";
import type { Lock } from "../../threads/lock.js";
import type { RootRange } from "../api/mutator.js";
import type { Config } from "../options/config.js";

const ENTRY_WORDS = RangeEntry.BYTES / 4;
const MAX_SLOTS = 2 ** 28;

/** The registered root ranges. */
export class RootRanges {
  private readonly state = this.memory.words("ranges");
  private readonly table = this.memory.words("rangeEntries");
  private known = new Map<number, RootRange>();
  private version = 0;

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly tablesLock: Lock,
    private readonly spaceLock: Lock,
    private readonly pool: PagePool,
    private readonly cards: CardTable,
    private readonly events: Events,
  ) {}

  /** The world is stopped, or the caller holds the tables lock. */
  get all(): RootRange[] {
    this.refresh();
    return [...this.known.values()];
  }

  /** The bytes of each of its slots. */
  strideOf({ kind }: Pick<RootRange, "kind">): number {
    return kind === "values" ? this.config.values.valueSize : SLOT_SIZE;
  }

  endOf(range: RootRange): number {
    return range.address + range.slots * this.strideOf(range);
  }

  /** Whether the client can write to it without the collector's knowing. */
  isWrittenDirectly({ address, kind }: RootRange): boolean {
    return address < this.config.reserve || kind === "values";
  }

  /** Checks a caller's request, and returns the bytes of pages that it needs. */
  measure(request: { kind: RangeKind; slots: number; address?: number }): number {
    checkOptions("addRootRange", request, ["kind", "slots", "address"]);
    const { kind, slots, address } = request ?? {};
    const { reserve } = this.config;
    if (!RANGE_KINDS.includes(kind))
      throw new SgenError(
        "BAD_ARGUMENT",
        `A root range's kind is one of ${RANGE_KINDS.join(", ")}; not ${show(kind)}`,
      );
    if (!Number.isInteger(slots) || slots < 1 || slots > MAX_SLOTS)
      throw new SgenError("BAD_LENGTH", `A root range has from 1 to ${MAX_SLOTS} slots, not ${show(slots)}`);
    const stride = this.strideOf(request);
    if (stride === 0)
      throw new SgenError("BAD_ARGUMENT", "A range of values needs a heap with the values option");
    if (address === undefined) return alignUp(slots * stride, PAGE_SIZE);
    if (
      Number.isInteger(address) &&
      address >= 0 &&
      address % stride === 0 &&
      address + slots * stride <= reserve
    )
      return 0;
    const rule = `must be ${stride}-aligned and lie within the ${reserve} bytes of the reserve option`;
    throw new SgenError("BAD_ARGUMENT", `A root range at ${show(address)} with ${slots} slots ${rule}`);
  }

  /** Returns zeroed pages for a range, or 0. */
  takePages(bytes: number): number {
    const { pool } = this;
    return this.spaceLock.run(() => {
      const start = pool.findPages(bytes);
      if (start === 0) return 0;
      pool.takePages(start, bytes, Owner.ROOTS);
      pool.announce(start, bytes, true);
      return start;
    });
  }

  add(range: RootRange): RootRange {
    const { table, state, events } = this;
    const { address, slots } = range;
    const kind = RANGE_KINDS.indexOf(range.kind);
    // What the client has put there went through no barrier.
    if (range.kind === "barriered" && this.isWrittenDirectly(range))
      this.cards.dirtyRange(address, this.endOf(range));
    this.tablesLock.run(() => {
      const other = this.all.find((each) => each.address < this.endOf(range) && address < this.endOf(each));
      if (other)
        throw new SgenError("BAD_ARGUMENT", `The root range overlaps the one at ${hex(other.address)}`);
      if (state[RangeState.count] === MAX_RANGES) {
        this.releasePages(range);
        throw new SgenError("LIMIT_REACHED", `A heap can have at most ${MAX_RANGES} root ranges`);
      }
      const entry = state[RangeState.count]++ * ENTRY_WORDS;
      table[entry + RangeEntry.address] = address;
      table[entry + RangeEntry.slots] = slots;
      table[entry + RangeEntry.kind] = kind;
      state[RangeState.version]++;
    });
    events.emit(Ev.rangeAdd, address, (this.endOf(range) - address) / SLOT_SIZE, kind);
    if (events.full) events.logs.flush();
    return range;
  }

  /** The registered range that a caller's argument names. */
  find(range: RootRange): RootRange {
    if (this.state[RangeState.version] !== this.version) this.tablesLock.run(() => this.refresh());
    const found = this.known.get(range?.address);
    if (found && found.slots === range.slots && found.kind === range.kind) return found;
    throw new SgenError(
      "BAD_ARGUMENT",
      "This root range is not registered: it was removed, or is of another heap",
    );
  }

  /** The world is stopped, so that no thread is using it, and the log has every store to it first. */
  remove(range: RootRange): void {
    const { table, state } = this;
    const { address } = this.find(range);
    this.tablesLock.run(() => {
      const entry = this.all.findIndex((each) => each.address === address) * ENTRY_WORDS;
      table.copyWithin(entry, entry + ENTRY_WORDS, state[RangeState.count] * ENTRY_WORDS);
      state[RangeState.count]--;
      state[RangeState.version]++;
    });
    this.events.emit(Ev.rangeRemove, address);
    this.releasePages(range);
  }

  private releasePages(range: RootRange): void {
    if (range.address < this.config.reserve) return;
    this.spaceLock.run(() =>
      this.pool.release(range.address, alignUp(this.endOf(range) - range.address, PAGE_SIZE)),
    );
  }

  private refresh(): void {
    const { table, state } = this;
    if (state[RangeState.version] === this.version) return;
    this.known = new Map();
    for (let entry = 0; entry < state[RangeState.count] * ENTRY_WORDS; entry += ENTRY_WORDS) {
      const address = table[entry + RangeEntry.address];
      this.known.set(address, {
        address,
        slots: table[entry + RangeEntry.slots],
        kind: RANGE_KINDS[table[entry + RangeEntry.kind]],
      });
    }
    this.version = state[RangeState.version];
  }
}
