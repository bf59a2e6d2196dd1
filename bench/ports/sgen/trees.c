// binary-trees and GCBench from ../c, rewritten for sgen.h. Compile with -fwrapv: the checksums overflow.

#include <sgen.h>

enum { MIN_DEPTH = 4, DEPTH_STEP = 4, STRETCH = 2, DOUBLES = 500000 };

typedef struct Node {
  struct Node *left, *right;
} Node;

#define CHILDREN SGEN_REFS(offsetof(Node, left), offsetof(Node, right))

static sgen_type node_type = {"Node", sizeof(Node), CHILDREN};
static sgen_type gcbench_node_type = {"GcBenchNode", sizeof(Node) + 2 * sizeof(int), CHILDREN};
static sgen_type doubles_type = {"Doubles", .element_size = sizeof(double)};

static Node *bottom_up(sgen_type *type, int depth) {
  if (depth == 0) return sgen_alloc(type);
  sgen_push(bottom_up(type, depth - 1));
  sgen_push(bottom_up(type, depth - 1));
  Node *node = sgen_alloc(type);
  SGEN_SET(node, right, sgen_pop());
  SGEN_SET(node, left, sgen_pop());
  return node;
}

static Node *populate(int depth, Node *node) {
  if (depth == 0) return node;
  sgen_root root = sgen_push(node);
  Node *child = sgen_alloc(&gcbench_node_type);
  node = sgen_get(root);
  SGEN_SET(node, left, child);
  child = sgen_alloc(&gcbench_node_type);
  node = sgen_get(root);
  SGEN_SET(node, right, child);
  populate(depth - 1, node->left);
  node = sgen_get(root);
  populate(depth - 1, node->right);
  return sgen_pop();
}

static Node *top_down(int depth) { return populate(depth, sgen_alloc(&gcbench_node_type)); }

static int count(Node *tree) { return tree->left ? 1 + count(tree->left) + count(tree->right) : 1; }

int binary_trees(int max_depth) {
  int nodes = count(bottom_up(&node_type, max_depth + 1));
  sgen_push(bottom_up(&node_type, max_depth));
  for (int depth = MIN_DEPTH; depth <= max_depth; depth += DEPTH_STEP)
    for (int i = 1 << (max_depth - depth + MIN_DEPTH); i > 0; i--) nodes += count(bottom_up(&node_type, depth));
  return nodes + count(sgen_pop());
}

static int mix(int check, int value) { return check * 31 + value; }

static int tree_size(int depth) { return (2 << depth) - 1; }

static int churn(int max_depth) {
  int check = 0;
  for (int depth = MIN_DEPTH; depth <= max_depth; depth += 2) {
    int trees = 2 * tree_size(max_depth + STRETCH) / tree_size(depth);
    for (int i = 1; i < trees; i++) top_down(depth);
    check = mix(check, count(top_down(depth)));
    for (int i = 1; i < trees; i++) bottom_up(&gcbench_node_type, depth);
    check = mix(check, count(bottom_up(&gcbench_node_type, depth)));
  }
  return check;
}

int gcbench(int max_depth, int rounds) {
  bottom_up(&gcbench_node_type, max_depth + STRETCH);
  sgen_root long_lived = sgen_push(top_down(max_depth));
  double *array = sgen_alloc_array(&doubles_type, DOUBLES);
  for (int i = 0; i < DOUBLES / 2; i++) array[i] = 1.0 / (i + 1);
  sgen_push(array);
  int check = 0;
  for (int i = 0; i < rounds; i++) check = mix(check, churn(max_depth));
  array = sgen_pop();
  return mix(mix(check, count(sgen_get(long_lived))), (int)(1 / array[DOUBLES >> 2] + 0.5));
}
