// The buckets of `quantize`, `lquantize` and `llquantize`, and DTrace's way of drawing them.

/** Buckets are numbered from 0 to `last`. */
export interface Scale {
  readonly last: number;
  /** The middle one of the three that an empty histogram shows. */
  readonly whenEmpty: number;
  bucketOf(value: bigint): number;
  /** What the bucket counts as when histograms are sorted. */
  valueOf(bucket: number): bigint;
  label(bucket: number): string;
}

const ZERO_BUCKET = 63;
const BAR_WIDTH = 40;
const LABEL_WIDTH = 16;
const COUNT_WIDTH = 9;
const HEADING = `\n${"value".padStart(LABEL_WIDTH)}  ------------- Distribution ------------- count    \n`;

export function magnitude(value: bigint): bigint {
  return value < 0n ? -value : value;
}

export const POWERS_OF_TWO: Scale = {
  last: 2 * ZERO_BUCKET,
  whenEmpty: ZERO_BUCKET,
  bucketOf(value) {
    const bits = Math.min(magnitude(value).toString(2).length, ZERO_BUCKET);
    return ZERO_BUCKET + Math.sign(Number(value)) * bits;
  },
  valueOf(bucket) {
    const bits = bucket - ZERO_BUCKET;
    return BigInt(Math.sign(bits)) << BigInt(Math.abs(bits) - 1);
  },
  label: (bucket) => String(POWERS_OF_TWO.valueOf(bucket)),
};

/** `levels` steps from `base`, between a bucket for all that is less and one for all that is more. */
export function linearScale(base: bigint, step: bigint, levels: number): Scale {
  const last = levels + 1;
  const start = (bucket: number): bigint => base + BigInt(bucket - 1) * step;
  return {
    last,
    whenEmpty: 1,
    bucketOf: (value) => (value < base ? 0 : Math.min(Number((value - base) / step) + 1, last)),
    valueOf: (bucket) => (bucket === 0 ? base - 1n : bucket === last ? start(last) + 1n : start(bucket)),
    label: (bucket) => (bucket === 0 ? `< ${base}` : `${bucket === last ? ">= " : ""}${start(bucket)}`),
  };
}

/** Each power of `factor` from `low` to `high` is cut into equal steps, of which the next power holds `steps`. */
export function logLinearScale(factor: bigint, low: bigint, high: bigint, steps: bigint): Scale {
  // Bucket `i + 1` begins at `starts[i]`.
  const starts: bigint[] = [];
  for (let order = low; order <= high; order++) {
    const end = factor ** (order + 1n);
    const step = end > steps ? end / steps : 1n;
    for (let start = factor ** order; start < end; start += step) starts.push(start);
  }
  const last = starts.push(factor ** (high + 1n));
  return {
    last,
    whenEmpty: 1,
    bucketOf: (value) => starts.findLastIndex((start) => start <= value) + 1,
    valueOf: (bucket) => (bucket === 0 ? starts[0] - 1n : starts[bucket - 1]),
    label: (bucket) =>
      bucket === 0 ? `< ${starts[0]}` : `${bucket === last ? ">= " : ""}${starts[bucket - 1]}`,
  };
}

/** Shows the buckets in use, and one more on each side. Negative counts grow to the left of the axis. */
export function drawHistogram(scale: Scale, counts: ReadonlyMap<number, bigint>, normal: bigint): string {
  const used = [...counts.keys()].filter((bucket) => counts.get(bucket) !== 0n).sort((a, b) => a - b);
  const first = Math.max((used[0] ?? scale.whenEmpty) - 1, 0);
  const last = Math.min((used.at(-1) ?? scale.whenEmpty) + 1, scale.last);

  const all = [...counts.values()];
  const total = Number(all.reduce((sum, count) => sum + magnitude(count), 0n));
  const [negatives, positives] = [all.some((count) => count < 0n), all.some((count) => count > 0n)];
  const width = negatives && positives ? BAR_WIDTH / 2 : BAR_WIDTH;
  const leftWidth = negatives ? width : 0;

  let text = HEADING;
  for (let bucket = first; bucket <= last; bucket++) {
    const count = counts.get(bucket) ?? 0n;
    const bar = count === 0n ? "" : "@".repeat(Math.round((Number(magnitude(count)) * width) / total));
    const left = (count < 0n ? bar : "").padStart(leftWidth);
    const right = (count > 0n ? bar : "").padEnd(BAR_WIDTH - leftWidth);
    text += `${scale.label(bucket).padStart(LABEL_WIDTH)} ${left}|${right} ${String(count / normal).padEnd(COUNT_WIDTH)}\n`;
  }
  return text;
}
