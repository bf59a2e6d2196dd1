// What the page is given, as JSON. Long lists are columns. Times are milliseconds since the heap was made.

/** Stands for a section that this log cannot fill, and says why. */
export interface Absent {
  readonly absent: string;
}

/** The stretch of time that the log covers. */
export interface Run {
  readonly startMs: number;
  readonly endMs: number;
}

export interface Figure {
  readonly label: string;
  readonly value: string;
  readonly detail: string;
}

export interface Finding {
  readonly title: string;
  readonly evidence: string;
  readonly advice: string;
  /** The option or call that the advice recommends. */
  readonly option: string;
  /** The stack of the place in the program that the finding concerns. */
  readonly stack?: readonly string[];
}

/** One row for each collection, and for each request that came to nothing. Null is "not recorded". */
export interface Collections {
  readonly startMs: number[];
  readonly generation: number[];
  /** Counts the collections that have ended, from 1, as `export --collection` does. */
  readonly number: (number | null)[];
  /** Indexes into `labels`. */
  readonly trigger: number[];
  readonly outcome: number[];
  readonly labels: string[];
  /** The time from its beginning to its end for which the world was stopped on its behalf. */
  readonly stoppedMs: (number | null)[];
  readonly usedBytes: (number | null)[];
  readonly promotedBytes: (number | null)[];
}

/** The heap's sizes after each collection. */
export interface Sizes {
  readonly timeMs: number[];
  readonly nursery: number[];
  readonly major: number[];
  readonly large: number[];
  readonly committed: number[];
}

export interface Pauses {
  readonly startMs: number[];
  readonly ms: number[];
  readonly generation: number[];
}

/** Bucket `i` counts the pauses that are shorter than `limitMs[i]` and fit no earlier bucket. */
export interface Histogram {
  readonly limitMs: number[];
  readonly minor: number[];
  readonly major: number[];
}

/** The least share of any window of this length that was left to the program. */
export interface Utilisation {
  readonly windowMs: number[];
  readonly share: number[];
}

export interface TypeRow {
  readonly name: string;
  readonly objects: number;
  readonly bytes: number;
  /** The bytes that were copied from the nursery to the major heap. */
  readonly promotedBytes: number;
  /** Their share of the bytes that began in the nursery. Null if none did, or if the log does not say. */
  readonly survival: number | null;
}

/** Objects pinned in each collection. */
export interface Pins {
  readonly timeMs: number[];
  readonly nursery: number[];
  readonly major: number[];
}

export interface PinRow {
  readonly name: string;
  readonly pinned: number;
  readonly pinnedBytes: number;
  readonly cemented: number;
}

/** A cell is two bytes. The first is a place in `HeapMap.types`, plus this flag. The second is how full it is. */
export const PINNED_CELL = 0x80;
export const FULL_CELL = 255;

export interface MapStrip {
  readonly title: string;
  readonly start: number;
  readonly cellSize: number;
  /** Each frame's cells, in base 64. */
  readonly frames: string[];
}

export interface HeapMap {
  /** The largest types. A cell of any other type has the place after the last. */
  readonly types: string[];
  /** Frame `i` shows collection number `(i + 1) * stride`, and the last frame shows the end of the log. */
  readonly stride: number;
  readonly strips: MapStrip[];
}

export interface Report {
  readonly files: readonly string[];
  readonly source: string;
  readonly params: string;
  readonly warnings: readonly string[];
  readonly run: Run;
  readonly figures: Figure[];
  readonly findings: Finding[];
  readonly sizes: Sizes | Absent;
  readonly pauses: Pauses | Absent;
  readonly histogram: Histogram | Absent;
  readonly utilisation: Utilisation | Absent;
  readonly map: HeapMap | Absent;
  readonly types: TypeRow[] | Absent;
  readonly pins: Pins | Absent;
  readonly pinnedTypes: PinRow[] | Absent;
  readonly collections: Collections | Absent;
}
