// The kinds of object that the model makes: every descriptor that can hold an id, small and large.
// The id is at offset 0. `slots` and `data` list an instance's reference slots and some of its plain words.

const every = (start, count, step) => Array.from({ length: count }, (_, i) => start + i * step);

function fixed(name, size, refs, more = {}) {
  const data = refs.includes(size - 4) ? [4] : [4, size - 4];
  return {
    name,
    definition: { name, size, refs },
    bytes: () => size,
    slots: () => refs,
    data: () => data,
    ...more,
  };
}

function array(name, definition, slots, data, more = {}) {
  const bytes = (length) => (definition.prefix?.size ?? 0) + length * definition.elementSize;
  return { name, definition: { name, ...definition }, isArray: true, bytes, slots, data, ...more };
}

export const PAIR = fixed("Pair", 16, [8, 12]);
export const TRACED = fixed("Traced", 24, [8, 16], {
  definition: { name: "Traced", size: 24, trace: "traced" },
});
/** It has slots only, so its id is an immediate. */
export const VECTOR = array(
  "Vector",
  { elementSize: 4, refs: [0] },
  (n) => every(4, n - 1, 4),
  () => [],
);
export const STRUCTS = array(
  "Structs",
  { elementSize: 12, refs: [8] },
  (n) => every(8, n, 12),
  (n) => every(4, n, 12),
);
/** The layout of one element of `STRUCTS`, less its first word. */
export const STRUCT = { name: "Struct", size: 8, refs: [4] };
/** Its prefix makes some entries straddle two cards. */
export const TABLE = array(
  "Table",
  { elementSize: 8, ephemerons: true, prefix: { size: 12 } },
  () => [],
  () => [4],
);
export const WORDS = array(
  "Words",
  { elementSize: 4 },
  () => [],
  (n) => [4 * (n - 1)],
);

export const SHAPES = [
  PAIR,
  TRACED,
  VECTOR,
  STRUCTS,
  TABLE,
  fixed("Leaf", 8, []),
  fixed("Run", 200, every(120, 16, 4)),
  fixed("Wide", 400, [8, 132, 396]),
  fixed("Huge", 9000, [8, 4096, 8996]),
  fixed("Final", 16, [8, 12], { finalizable: true }),
  fixed("Critical", 16, [8, 12], { finalizable: true, critical: true }),
  WORDS,
  array(
    "Prefixed",
    { elementSize: 8, refs: [4], prefix: { size: 12, refs: [8] } },
    (n) => every(8, n + 1, 8),
    () => [4],
  ),
];
