import { MIB } from "../../../abi/geometry.js";
import { cellSizeOf, LEAF_KIND } from "../../../abi/size-classes.js";
import type { Blocks } from "../../space/major/blocks.js";
import type { Ledger } from "../ledger.js";

/** Each byte of a small survivor that has references earns this many more, since marking takes its time over those. */
const EXTRA_PER_SCANNED_BYTE = 3;
/** A large heap needs the memory more than the time, so it tends to twice its live data. */
const MAX_EXTRA = 32 * MIB;
/** Survivors pin every block that they are born in, so the rest of the room is left whole for large objects. */
const MAX_SHARE_OF_ROOM = 1 / 3;

/** How much may be allocated between two collections: as much as survived the first, and more if that is slow to mark. */
export class Budget {
  /** The sweep that `extra` was worked out from. */
  private epoch = 0;
  private extra = 0;

  constructor(
    private readonly least: number,
    private readonly limit: number,
    private readonly blocks: Blocks,
    private readonly ledger: Ledger,
  ) {}

  get bytes(): number {
    if (this.epoch !== this.blocks.epoch) {
      this.extra = Math.min(EXTRA_PER_SCANNED_BYTE * this.scannedBytes(), MAX_EXTRA);
      this.epoch = this.blocks.epoch;
    }
    const live = this.ledger.survivingBytes;
    return Math.max(this.least, Math.min(live + this.extra, MAX_SHARE_OF_ROOM * (this.limit - live)));
  }

  private scannedBytes(): number {
    const { kinds, liveCells } = this.blocks;
    let bytes = 0;
    this.blocks.forEachBlock((block) => {
      if (!(kinds[block] & LEAF_KIND)) bytes += liveCells[block] * cellSizeOf(kinds[block]);
    });
    return bytes;
  }
}
