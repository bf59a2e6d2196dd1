#include "ports.h"

enum { KEYS = 1 << 30, PAYLOAD_DEPTH = 5, NUMBERS = 10 };

typedef union Payload {
  struct { union Payload *left, *right; };
  struct { int *numbers; char *text; };
} Payload;

typedef struct Node {
  struct Node *left, *right;
  Payload *payload;
  int key;
} Node;

static Node spine, *root;

static Payload *make_payload(int depth, int key, char *text) {
  Payload parts;
  if (depth > 0) {
    parts.left = make_payload(depth - 1, key, text);
    parts.right = make_payload(depth - 1, key, text);
  } else {
    parts.numbers = GC_MALLOC_ATOMIC(NUMBERS * sizeof(int));
    for (int i = 0; i < NUMBERS; i++) parts.numbers[i] = key + i;
    parts.text = text;
  }
  Payload *payload = GC_NEW(Payload);
  *payload = parts;
  return payload;
}

static int sum_payload(Payload *payload, int depth) {
  if (depth == 0) return mix(payload->numbers[NUMBERS - 1], strlen(payload->text));
  return mix(sum_payload(payload->left, depth - 1), sum_payload(payload->right, depth - 1));
}

static Node *splay_at(Node *top, int key) {
  Node *less = &spine, *greater = &spine;
  spine.left = spine.right = NULL;
  while (key != top->key) {
    if (key < top->key) {
      Node *child = top->left;
      if (child && key < child->key) {
        top->left = child->right;
        child->right = top;
        top = child;
        child = top->left;
      }
      if (!child) break;
      greater->left = top;
      greater = top;
      top = child;
    } else {
      Node *child = top->right;
      if (child && key > child->key) {
        top->right = child->left;
        child->left = top;
        top = child;
        child = top->right;
      }
      if (!child) break;
      less->right = top;
      less = top;
      top = child;
    }
  }
  less->right = top->left;
  greater->left = top->right;
  top->left = spine.right;
  top->right = spine.left;
  return top;
}

static int insert(int key) {
  if (root && (root = splay_at(root, key))->key == key) return 0;
  char text[32];
  snprintf(text, sizeof text, "payload of %d", key);
  Payload *payload = make_payload(PAYLOAD_DEPTH, key, GC_STRDUP(text));
  Node *node = GC_NEW(Node);
  node->payload = payload;
  node->key = key;
  if (root && key < root->key) {
    node->left = root->left;
    node->right = root;
    root->left = NULL;
  } else if (root) {
    node->right = root->right;
    node->left = root;
    root->right = NULL;
  }
  root = node;
  return 1;
}

static int remove_previous(void) {
  Node *top = root;
  if (!top->left) {
    root = top->right;
    return top->key;
  }
  Node *previous = splay_at(top->left, top->key);
  top->left = previous->left;
  return previous->key;
}

static int sum(Node *node) {
  return node ? mix(mix(sum(node->left), sum_payload(node->payload, PAYLOAD_DEPTH)), sum(node->right)) : 0;
}

int splay(int size, int steps) {
  int check = 0;
  for (int i = 0; i < size + steps; i++) {
    while (!insert(random_below(KEYS))) {}
    if (i >= size) check = mix(check, remove_previous());
  }
  return mix(check, sum(root));
}
