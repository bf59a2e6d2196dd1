#include "ports.h"

enum { MIN_DEPTH = 4, DEPTH_STEP = 4, STALL_DEPTH = 9 };

typedef struct Node {
  struct Node *left, *right;
} Node;

static Node *make(int depth) {
  if (depth == 0) return GC_NEW(Node);
  Node *left = make(depth - 1), *right = make(depth - 1), *node = GC_NEW(Node);
  *node = (Node){left, right};
  return node;
}

static int count(Node *tree) { return tree->left ? 1 + count(tree->left) + count(tree->right) : 1; }

int binary_trees(int max_depth) {
  int nodes = count(make(max_depth + 1));
  Node *long_lived = make(max_depth);
  for (int depth = MIN_DEPTH; depth <= max_depth; depth += DEPTH_STEP)
    for (int i = 1 << (max_depth - depth + MIN_DEPTH); i > 0; i--) nodes += count(make(depth));
  return nodes + count(long_lived);
}

// Plants trees in order, or at random. Returns the longest gap.
static double plant(Node **forest, int trees, int steps, int at_random) {
  double longest = 0, last = now_ms();
  for (int i = 0; i < steps; i++) {
    forest[at_random ? random_below(trees) : i] = make(STALL_DEPTH);
    double now = now_ms();
    if (now - last > longest) longest = now - last;
    last = now;
  }
  return longest;
}

int stall(int trees, int replacements) {
  Node **forest = GC_MALLOC(trees * sizeof *forest);
  report("buildGapMs", plant(forest, trees, trees, 0));
  report("gapMs", plant(forest, trees, replacements, 1));
  int check = 0;
  for (int i = 0; i < trees; i++) check = mix(check, count(forest[i]));
  return check;
}
