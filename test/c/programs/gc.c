#include "check.h"
#include <gc/gc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct Node {
  struct Node *next;
  int value;
} Node;

// The scenarios keep pointers out of their own frames, where an unoptimized build would leave stale copies.
static Node *volatile root;
static char *volatile inside;
static GC_hidden_pointer links[4];

NOINLINE static Node *cons(int value, Node *next) {
  Node *node = GC_NEW(Node);
  if (node) *node = (Node){next, value};
  return node;
}

NOINLINE static void *watch(int index, void *block) {
  links[index] = GC_HIDE_POINTER(block);
  GC_general_register_disappearing_link((void **)&links[index], block);
  return block;
}

// Unused parts of later frames would otherwise show what earlier calls left there.
NOINLINE static void wipe_stack(void) {
  volatile char frame[1024];
  for (int i = 0; i < 1024; i++) frame[i] = 0;
  (void)frame[0];
}

#define survives(index) (wipe_stack(), GC_gcollect(), links[index] != 0)

static int is_all(const void *block, int byte, size_t size) {
  for (size_t i = 0; i < size; i++)
    if (((const unsigned char *)block)[i] != byte) return 0;
  return 1;
}

SCENARIO(blocks_are_zeroed_aligned_and_found) {
  GC_INIT();
  for (size_t size = 0; size < 9000; size += size < 40 || (size > 7980 && size < 7990) ? 1 : 97) {
    char *block = size % 2 ? GC_MALLOC(size) : GC_MALLOC_ATOMIC(size);
    size_t usable = GC_size(block);
    CHECK((uintptr_t)block % 16 == 0 && usable >= size && usable <= size * 3 / 2 + 16);
    CHECK(is_all(block, 0, usable));
    CHECK(GC_base(block) == block && GC_base(block + size / 2) == block && GC_base(block + usable) == block);
    memset(block, 0xff, usable);
  }
  CHECK(!GC_base(NULL) && !GC_base(links) && !GC_base((void *)-1) && !GC_base(malloc(10)));
  return 0;
}

NOINLINE static void point_into(size_t size, size_t offset) { inside = (char *)watch(0, GC_malloc(size)) + offset; }

SCENARIO(interior_pointers_count) {
  const size_t cases[][2] = {{48, 0}, {48, 13}, {48, 48}, {50000, 40001}, {50000, 50000}};
  for (int i = 0; i < 5; i++) {
    point_into(cases[i][0], cases[i][1]);
    CHECK(survives(0));
    inside = NULL;
    CHECK(!survives(0));
  }
  return 0;
}

NOINLINE static void fill_last_word(void *(*allocate)(size_t), size_t size) {
  root = allocate(size);
  ((void **)root)[size / sizeof(void *) - 1] = watch(0, cons(1, NULL));
}

SCENARIO(only_atomic_blocks_are_not_scanned) {
  for (size_t size = 4; size < 100000; size *= 6) {
    fill_last_word(GC_malloc, size);
    CHECK(survives(0));
    fill_last_word(GC_malloc_atomic, size);
    CHECK(!survives(0));
  }
  return 0;
}

NOINLINE static GC_hidden_pointer hidden_uncollectable(int index) {
  Node *node = GC_NEW_UNCOLLECTABLE(Node);
  node->next = watch(index, cons(1, NULL));
  return GC_HIDE_POINTER(GC_REALLOC(node, 100));
}

SCENARIO(blocks_freed_between_collections_are_handed_out_once) {
  static Node *nodes[2000];
  for (int i = 0; i < 2000; i++) nodes[i] = cons(i, NULL);
  GC_gcollect();
  for (int i = 0; i < 2000; i++) GC_free(nodes[i]), nodes[i] = NULL;
  GC_gcollect();
  for (int i = 0; i < 2000; i++) nodes[i] = cons(i, NULL);
  for (int i = 0; i < 2000; i++) CHECK(GC_base(nodes[i]) == nodes[i] && nodes[i]->value == i);
  memset(nodes, 0, sizeof nodes);
  return 0;
}

SCENARIO(uncollectable_blocks_live_until_freed) {
  GC_hidden_pointer first = hidden_uncollectable(0);
  for (int i = 0; i < 300; i++) GC_malloc_atomic_uncollectable(i + 1);
  GC_hidden_pointer last = hidden_uncollectable(1);
  CHECK(survives(0) && survives(1));
  GC_FREE(GC_REVEAL_POINTER(first));
  CHECK(!survives(0) && survives(1));
  GC_FREE(GC_REVEAL_POINTER(last));
  CHECK(!survives(1));
  return 0;
}

SCENARIO(realloc_keeps_contents_and_zeroes_the_rest) {
  size_t size = 1;
  char *block = GC_realloc(NULL, size);
  for (; size < 40000; size += size / 5 + 1) {
    memset(block, 7, size);
    block = GC_realloc(block, size + size / 5 + 1);
    CHECK(is_all(block, 7, size) && is_all(block + size, 0, size / 5 + 1));
  }
  block = GC_realloc(block, 10);
  CHECK(is_all(block, 7, 10) && GC_size(block) == 16);
  CHECK(!GC_realloc(block, SIZE_MAX) && is_all(block, 7, 10));
  CHECK(!GC_realloc(block, 0));
  return 0;
}

SCENARIO(strings_are_copied) {
  CHECK(!strcmp(GC_STRDUP("text"), "text") && !strcmp(GC_STRNDUP("text", 2), "te") && !GC_strdup(NULL));
  return 0;
}

SCENARIO(freed_blocks_are_used_again) {
  GC_disable();
  size_t before = GC_get_total_bytes();
  for (int i = 0; i < 10000; i++) {
    char *block = GC_malloc(150);
    CHECK(is_all(block, 0, 150));
    GC_free(memset(block, 1, 150));
  }
  GC_free(NULL);
  CHECK(GC_get_total_bytes() - before < 1000);
  return 0;
}

NOINLINE static void hide_a_node(void) { watch(0, cons(1, NULL)); }

SCENARIO(disabling_nests) {
  hide_a_node();
  GC_disable();
  GC_disable();
  GC_enable();
  GC_word collections = GC_get_gc_no();
  for (int i = 0; i < 600; i++) CHECK(GC_malloc_atomic(10000));
  CHECK(GC_is_disabled() && survives(0) && GC_get_gc_no() == collections);
  CHECK(GC_get_heap_size() >= 6000000 && GC_get_free_bytes() < GC_get_heap_size());
  GC_enable();
  CHECK(!GC_is_disabled() && !survives(0) && GC_get_gc_no() > collections);
  return 0;
}

NOINLINE static void fill(Node **slot) { *slot = watch(0, cons(1, NULL)); }

SCENARIO(malloc_memory_is_scanned_only_as_a_root) {
  Node **slots = calloc(3, sizeof *slots);
  fill(&slots[2]);
  CHECK(!survives(0));
  GC_add_roots(slots, slots + 3);
  fill(&slots[2]);
  CHECK(survives(0));
  GC_remove_roots(slots, slots + 2);
  CHECK(survives(0));
  GC_remove_roots(slots, slots + 3);
  CHECK(!survives(0));
  return 0;
}

SCENARIO(malloc_works_beside_the_collector) {
  enum { COUNT = 40 };
  char *blocks[COUNT];
  for (int i = 0; i < COUNT; i++) {
    blocks[i] = memset(malloc(i * i * 150 + 1), i, i * i * 150 + 1);
    root = cons(i, root);
    memset(GC_malloc_atomic(30000), 0xee, 30000);
    if (i % 3 == 2) free(blocks[i - 1]);
  }
  GC_gcollect();
  for (int i = COUNT - 1; i >= 0; i--, root = root->next) CHECK(root->value == i && (i % 3 == 1 || is_all(blocks[i], i, i * i * 150 + 1)));
  return 0;
}

SCENARIO(a_growing_malloc_block_leaves_little_behind) {
  char *block = NULL;
  for (size_t size = 20000; size <= 4000000; size += 20000) CHECK(block = realloc(block, size));
  CHECK(GC_get_heap_size() < 8 * 4000000);
  free(block);
  return 0;
}

static int order;

static void note(void *block, void *data) { order = order * 10 + ((Node *)block)->value + (data ? ((Node *)data)->value : 0); }
static void note_next(void *block, void *data) { note(((Node *)block)->next, data); }
static void revive(void *block, void *data) { root = block; }
static void allocate_and_count(void *block, void *data) { order += cons(1, NULL)->value; }

NOINLINE static void collect(int times) {
  while (times--) GC_gcollect();
}

#define after_collecting(times) (wipe_stack(), collect(times), order)

NOINLINE static void make_chain(void) {
  for (int i = 3; i >= 1; i--) GC_REGISTER_FINALIZER(root = cons(i, root), note, NULL, NULL, NULL);
}

SCENARIO(finalizers_run_once_in_topological_order) {
  make_chain();
  CHECK(after_collecting(2) == 0);
  root = NULL;
  CHECK(after_collecting(1) == 1);
  CHECK(after_collecting(4) == 123);
  return 0;
}

NOINLINE static void make_cycles(void) {
  Node *self = cons(1, NULL), *stuck = cons(2, NULL), *pair = cons(3, cons(3, NULL));
  self->next = self;
  stuck->next = stuck;
  pair->next->next = pair;
  GC_register_finalizer_ignore_self(self, note, cons(2, NULL), NULL, NULL);
  GC_register_finalizer(stuck, note, NULL, NULL, NULL);
  GC_register_finalizer_no_order(pair, note_next, NULL, NULL, NULL);
  GC_register_finalizer_no_order(pair->next, note_next, NULL, NULL, NULL);
}

SCENARIO(cycles_are_finalized_only_when_asked) {
  make_cycles();
  CHECK(after_collecting(3) == 333);
  return 0;
}

NOINLINE static int replace_and_cancel(void) {
  GC_finalization_proc old = note;
  void *data = &order;
  Node *replaced = GC_NEW_ATOMIC(Node), *cancelled = cons(2, NULL);
  replaced->value = 1;
  GC_register_finalizer(replaced, revive, links, &old, &data);
  CHECK(!old && !data);
  GC_register_finalizer(replaced, note, NULL, &old, &data);
  CHECK(old == revive && data == links);
  GC_register_finalizer(cancelled, note, NULL, NULL, NULL);
  GC_register_finalizer(cancelled, NULL, NULL, NULL, NULL);
  GC_register_finalizer(&order, note, NULL, NULL, NULL);
  return 0;
}

SCENARIO(finalizers_can_be_replaced_cancelled_and_held_back) {
  int failed = replace_and_cancel();
  if (failed) return failed;
  GC_set_finalize_on_demand(1);
  CHECK(after_collecting(3) == 0 && GC_should_invoke_finalizers());
  CHECK(GC_invoke_finalizers() == 1 && order == 1 && !root && !GC_should_invoke_finalizers());
  return 0;
}

NOINLINE static void make_finalizable(int count) {
  while (count--) GC_register_finalizer(cons(0, NULL), allocate_and_count, NULL, NULL, NULL);
}

SCENARIO(finalizers_may_allocate) {
  make_finalizable(200);
  CHECK(after_collecting(2) == 200);
  return 0;
}

NOINLINE static int make_revivable(void) {
  Node *node = watch(0, cons(1, cons(2, NULL)));
  links[1] = 1;
  CHECK(GC_register_long_link((void **)&links[1], node) == GC_SUCCESS);
  CHECK(GC_register_long_link((void **)&links[1], node) == GC_DUPLICATE);
  watch(2, node);
  CHECK(GC_unregister_disappearing_link((void **)&links[2]) && !GC_unregister_disappearing_link((void **)&links[2]));
  GC_register_finalizer(node, revive, NULL, NULL, NULL);
  return 0;
}

SCENARIO(only_long_links_outlast_a_finalizer) {
  int failed = make_revivable();
  if (failed) return failed;
  CHECK(!survives(0) && survives(1) && root->next->value == 2);
  root = NULL;
  CHECK(!survives(1) && links[2]);
  return 0;
}

NOINLINE static void link_from_a_doomed_block(void) {
  root = cons(1, NULL);
  GC_general_register_disappearing_link(GC_malloc_atomic(4), root);
}

SCENARIO(a_link_in_a_dead_block_is_not_cleared) {
  enum { COUNT = 1000 };
  link_from_a_doomed_block();
  GC_gcollect();
  void **blocks = GC_malloc(COUNT * sizeof *blocks);
  for (int i = 0; i < COUNT; i++) blocks[i] = memset(GC_malloc_atomic(4), 1, 4);
  root = NULL;
  GC_gcollect();
  for (int i = 0; i < COUNT; i++) CHECK(is_all(blocks[i], 1, 4));
  return 0;
}

// For tests that drive the program.

// Returns how many nodes there was room for.
int EXPORT(extend)(int count) {
  for (int i = 0; i < count; i++) {
    Node *node = cons(i, root);
    if (!node) return i;
    root = node;
  }
  return count;
}

int EXPORT(length)(void) {
  int count = 0;
  for (Node *node = root; node; node = node->next) count++;
  return count;
}

int EXPORT(churn)(int count) {
  for (int i = 0; i < count; i++)
    if (!cons(i, NULL)) return i;
  return count;
}

void EXPORT(drop)(void) { root = NULL; }
void EXPORT(disable)(void) { GC_disable(); }
void *EXPORT(gc_block)(size_t size) { return GC_malloc(size); }
void *EXPORT(libc_block)(size_t size) { return malloc(size); }
size_t EXPORT(heap_size)(void) { return GC_get_heap_size(); }

static void *answer(size_t size) { return (void *)42; }
void EXPORT(answer_full_heap)(void) { GC_set_oom_fn(answer); }

static int full_heap_calls;
static void *count_call(size_t size) { return full_heap_calls++, NULL; }
static void ignore(void *block, void *data) {}

// Gives each node a finalizer until one is refused. Returns the calls of the handler.
int EXPORT(finalize_until_refused)(void) {
  GC_set_oom_fn(count_call);
  for (Node *node = root; node; node = node->next) {
    void *old_data = node;
    GC_register_finalizer_no_order(node, ignore, NULL, NULL, &old_data);
    if (old_data == node) break;
  }
  return full_heap_calls;
}

int EXPORT(link_in)(void **holder) { return GC_general_register_disappearing_link(holder, root); }

void EXPORT(trap)(void) {
  Node *volatile held = cons(1, NULL);
  GC_gcollect();
  if (held) __builtin_trap();
}

int EXPORT(descend)(int frame_size) {
  volatile char frame[frame_size];
  frame[0] = 1;
  Node *node = cons(1, NULL);
  return frame[0] ? descend(frame_size) * frame[0] + node->value : 0;
}
