import {
  entrySize,
  fieldWidth,
  MONO_ENTRIES,
  MonoEntries,
  WORKER_BIT,
  type MonoEntrySpec,
  type MonoFieldKind,
  type MonoFormat,
} from "./entries.js";

export interface MonoEntry {
  readonly spec: MonoEntrySpec;
  /** 0 for an ordinary thread. Version 1 gives every collector worker the number 1. */
  readonly worker: number;
  /** One for each field. They are bigints so that 64-bit addresses stay exact. */
  readonly values: readonly bigint[];
}

/** Decodes the entries that follow a header, from pieces that may be cut anywhere. */
export class MonoDecoder {
  /** The bytes of the whole entries so far. */
  decodedBytes = 0;
  /** The type byte that ended decoding. Without lengths or sync marks, nothing after it can be trusted. */
  badType: number | undefined;

  private readonly sizes: readonly number[];
  private rest: Uint8Array = new Uint8Array(0);

  constructor(
    private readonly format: MonoFormat,
    private readonly onEntry: (entry: MonoEntry) => void,
  ) {
    this.sizes = MONO_ENTRIES.map((spec) => entrySize(spec, format));
  }

  /** The bytes of an entry that is not whole yet. */
  get trailingBytes(): number {
    return this.rest.length;
  }

  push(piece: Uint8Array): void {
    if (this.badType !== undefined) return;
    const bytes = new Uint8Array(this.rest.length + piece.length);
    bytes.set(this.rest);
    bytes.set(piece, this.rest.length);
    const view = new DataView(bytes.buffer);
    let at = 0;
    while (at < bytes.length) {
      const type = bytes[at] & ~WORKER_BIT;
      if (type >= MONO_ENTRIES.length || type === MonoEntries.header.type) {
        this.badType = type;
        break;
      }
      if (at + this.sizes[type] > bytes.length) break;
      this.onEntry(this.decode(MONO_ENTRIES[type], view, at));
      at += this.sizes[type];
    }
    this.decodedBytes += at;
    this.rest = bytes.slice(this.badType === undefined ? at : bytes.length);
  }

  private decode(spec: MonoEntrySpec, view: DataView, start: number): MonoEntry {
    let at = start;
    const typeByte = view.getUint8(at++);
    const worker = this.format.version === 1 ? Number(typeByte >= WORKER_BIT) : view.getUint8(at++);
    const values: bigint[] = [];
    for (const [, kind] of spec.fields) {
      values.push(readField(view, at, kind, this.format));
      at += fieldWidth(kind, this.format.pointerSize);
    }
    return { spec, worker, values };
  }
}

function readField(view: DataView, at: number, kind: MonoFieldKind, format: MonoFormat): bigint {
  const { pointerSize, littleEndian } = format;
  if (kind === "int" || kind === "bool") return BigInt(view.getInt32(at, littleEndian));
  if (kind === "long") return view.getBigInt64(at, littleEndian);
  return pointerSize === 8 ? view.getBigUint64(at, littleEndian) : BigInt(view.getUint32(at, littleEndian));
}

/** The value of the field with this name, if the entry has one. */
export function fieldOf(entry: MonoEntry, name: string): bigint | undefined {
  return entry.values[entry.spec.fields.findIndex(([field]) => field === name)];
}
