// Builds and drops complete binary trees of many depths, beside one that stays.

const MIN_DEPTH = 4;
const MAX_DEPTH = 18;

class Tree {
  constructor(
    public left: Tree | null,
    public right: Tree | null,
  ) {}
}

function build(depth: i32): Tree {
  return depth == 0 ? new Tree(null, null) : new Tree(build(depth - 1), build(depth - 1));
}

function count(tree: Tree | null): i32 {
  return tree ? 1 + count(tree.left) + count(tree.right) : 0;
}

export function run(): i32 {
  let nodes = count(build(MAX_DEPTH + 1));
  const longLived = build(MAX_DEPTH);
  for (let depth = MIN_DEPTH; depth <= MAX_DEPTH; depth += 4) {
    for (let i = 1 << (MAX_DEPTH - depth + MIN_DEPTH); i > 0; i--) nodes += count(build(depth));
  }
  return nodes + count(longLived);
}
