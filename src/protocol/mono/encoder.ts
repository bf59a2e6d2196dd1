import {
  CHECK_WORD,
  entrySize,
  fieldWidth,
  HEADER_CHECK,
  HEADER_LITTLE_ENDIAN,
  HEADER_POINTER_SIZE,
  HEADER_SIZE,
  HEADER_VERSION,
  MonoEntries,
  type MonoEntryName,
  type MonoFormat,
} from "./entries.js";

/** The format that current 64-bit builds of Mono write, and that Mono's own reader therefore accepts. */
const FORMAT: MonoFormat = { version: 2, pointerSize: 8, littleEndian: true };
const BUFFER_SIZE = 1 << 16;
const TWO_32 = 2 ** 32;

/** Writes a Mono log. `write` may keep the bytes that it is given. */
export class MonoEncoder {
  private view = new DataView(new ArrayBuffer(BUFFER_SIZE));
  private used = HEADER_SIZE;

  constructor(private readonly write: (bytes: Uint8Array) => void) {
    this.view.setUint8(0, MonoEntries.header.type);
    this.view.setBigUint64(HEADER_CHECK, CHECK_WORD, true);
    this.view.setInt32(HEADER_VERSION, FORMAT.version, true);
    this.view.setInt32(HEADER_POINTER_SIZE, FORMAT.pointerSize, true);
    this.view.setInt32(HEADER_LITTLE_ENDIAN, 1, true);
  }

  /** `values` has a whole number for each field. */
  entry(name: MonoEntryName, worker: number, values: readonly number[]): void {
    const spec = MonoEntries[name];
    if (this.used + entrySize(spec, FORMAT) > BUFFER_SIZE) this.flush();
    const { view } = this;
    view.setUint8(this.used++, spec.type);
    view.setUint8(this.used++, worker);
    spec.fields.forEach(([, kind], i) => {
      const width = fieldWidth(kind, FORMAT.pointerSize);
      view.setInt32(this.used, values[i], true);
      if (width === 8) view.setInt32(this.used + 4, Math.floor(values[i] / TWO_32), true);
      this.used += width;
    });
  }

  flush(): void {
    this.write(new Uint8Array(this.view.buffer, 0, this.used));
    this.view = new DataView(new ArrayBuffer(BUFFER_SIZE));
    this.used = 0;
  }
}
