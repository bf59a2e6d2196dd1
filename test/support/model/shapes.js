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
const TABLE = array(
  "Table",
  { elementSize: 8, ephemerons: true, prefix: { size: 12 } },
  () => [],
  () => [4],
  { isTable: true },
);
/** A shape that is `inDomain` has its type in a domain, which the program may unload. */
const PLUGIN = fixed("Plugin", 16, [8, 12], { finalizable: true, inDomain: true });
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
  PLUGIN,
  array(
    "Plugins",
    { elementSize: 4, refs: [0], prefix: { size: 8 } },
    (n) => every(8, n, 4),
    () => [4],
    { inDomain: true },
  ),
  fixed("Watcher", 20, [8], {
    definition: { name: "Watcher", size: 20, refs: [8], weak: [12] },
    weak: () => [12],
  }),
  array(
    "Watchers",
    { elementSize: 8, refs: [4], weak: [0], prefix: { size: 8 } },
    (n) => every(12, n, 8),
    () => [4],
    { weak: (n) => every(8, n, 8) },
  ),
  array(
    "Prefixed",
    { elementSize: 8, refs: [4], prefix: { size: 12, refs: [8] } },
    (n) => every(8, n + 1, 8),
    () => [4],
  ),
];

/** The shapes of a heap whose values are encoded in `width` bytes. `encoded` says which slots hold those. */
export function encodedShapes(width) {
  const mixed = (name, size, refs, values) =>
    fixed(name, size, [...refs, ...values], {
      definition: { name, size, refs, values },
      data: () => [4],
      encoded: (offset) => values.includes(offset),
    });
  const prefix = { size: 8 };
  return [
    mixed("Box", 16, [], [8]),
    mixed("Mixed", 40, [8, 24], [16, 32]),
    mixed("WideMixed", 400, [8], [128, 392]),
    array(
      "Values",
      { elementSize: width, values: [0], prefix },
      (n) => every(8, n, width),
      () => [4],
      { encoded: () => true },
    ),
    array(
      "Rows",
      { elementSize: 16, refs: [0], values: [8], prefix: { size: 16, values: [8] } },
      (n) => every(8, 2 * n + 1, 8),
      () => [4],
      { encoded: (offset) => offset % 16 === 8 },
    ),
    array(
      "ValueTable",
      { elementSize: 2 * width, ephemerons: "values", prefix },
      () => [],
      () => [4],
      { isTable: true, encoded: () => true },
    ),
  ];
}

/** The words of a pointer, for each encoding. Each has two tags, of which a slot's offset chooses one. */
export const ENCODINGS = {
  "nan-box": {
    option: { kind: "nan-box", mask: 0xfffe0000, tag: 0xfffc0000 },
    width: 8,
    words: (ref, offset) => [ref, offset & 8 ? 0xfffc0000 : 0xfffd0001],
  },
  tagged: {
    option: { kind: "tagged", pointerTags: [1, 7] },
    width: 4,
    words: (ref, offset) => [ref + (offset & 8 ? 1 : 7)],
  },
};
