#include "ports.h"

enum { MIN_DEPTH = 4, STRETCH = 2, DOUBLES = 500000 };

typedef struct Node {
  struct Node *left, *right;
  int i, j;
} Node;

static Node *populate(int depth, Node *node) {
  if (depth == 0) return node;
  node->left = GC_NEW(Node);
  node->right = GC_NEW(Node);
  populate(depth - 1, node->left);
  populate(depth - 1, node->right);
  return node;
}

static Node *top_down(int depth) { return populate(depth, GC_NEW(Node)); }

static Node *bottom_up(int depth) {
  if (depth == 0) return GC_NEW(Node);
  Node *left = bottom_up(depth - 1), *right = bottom_up(depth - 1), *node = GC_NEW(Node);
  node->left = left;
  node->right = right;
  return node;
}

static int count(Node *node) { return node ? 1 + count(node->left) + count(node->right) : 0; }

static int tree_size(int depth) { return (2 << depth) - 1; }

static int churn(int max_depth) {
  int check = 0;
  for (int depth = MIN_DEPTH; depth <= max_depth; depth += 2) {
    int trees = 2 * tree_size(max_depth + STRETCH) / tree_size(depth);
    for (int i = 1; i < trees; i++) top_down(depth);
    check = mix(check, count(top_down(depth)));
    for (int i = 1; i < trees; i++) bottom_up(depth);
    check = mix(check, count(bottom_up(depth)));
  }
  return check;
}

int gcbench(int max_depth, int rounds) {
  bottom_up(max_depth + STRETCH);
  Node *long_lived = top_down(max_depth);
  double *array = GC_MALLOC_ATOMIC(DOUBLES * sizeof *array);
  for (int i = 0; i < DOUBLES / 2; i++) array[i] = 1.0 / (i + 1);
  int check = 0;
  for (int i = 0; i < rounds; i++) check = mix(check, churn(max_depth));
  return mix(mix(check, count(long_lived)), (int)(1 / array[DOUBLES >> 2] + 0.5));
}
