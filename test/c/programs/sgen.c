#include "check.h"
#include <sgen.h>
#include <stdlib.h>
#include <string.h>

typedef struct Pair {
  int value;
  struct Pair *next;
} Pair;

typedef struct {
  Pair *owner;
  struct {
    int key;
    Pair *pair;
  } entries[];
} Table;

static sgen_type pair_type = {"Pair", sizeof(Pair), SGEN_REFS(offsetof(Pair, next))};
static sgen_type table_type = {"Table", sizeof(Table), SGEN_REFS(0), .element_size = 8, .element_refs = SGEN_REFS(4)};
static sgen_type bytes_type = {"Bytes", .element_size = 1};

static Pair *cons(int value, Pair *next) {
  sgen_push(next);
  Pair *pair = sgen_alloc(&pair_type);
  next = sgen_pop();
  if (!pair) return NULL;
  pair->value = value;
  SGEN_SET(pair, next, next);
  return pair;
}

static int sum(const Pair *list) {
  int total = 0;
  for (; list; list = list->next) total += list->value;
  return total;
}

SCENARIO(roots_follow_their_objects) {
  sgen_root list = sgen_push(NULL);
  for (int i = 1; i <= 100; i++) sgen_set(list, cons(i, sgen_get(list)));
  sgen_root immediate = sgen_push((void *)0x7654321);
  uint32_t hash = sgen_hash(sgen_get(list));
  sgen_collect(0);
  sgen_collect(1);
  CHECK(sum(sgen_get(list)) == 5050 && sgen_hash(sgen_get(list)) == hash);
  CHECK(sgen_get(immediate) == (void *)0x7654321);
  sgen_pop_to(immediate);
  CHECK(sum(sgen_pop()) == 5050);
  return 0;
}

SCENARIO(the_barrier_remembers_old_objects) {
  for (uint32_t length = 3; length < 5000; length *= 30) {
    sgen_root root = sgen_push(sgen_alloc_array(&table_type, length));
    sgen_collect(1);
    sgen_collect(1);
    for (uint32_t i = 0; i < length; i += length / 3) {
      Pair *pair = cons(i, NULL);
      Table *table = sgen_get(root);
      SGEN_SET(table, entries[i].pair, pair);
      sgen_collect(0);
    }
    Table *table = sgen_pop();
    CHECK(sgen_length(table) == length && sgen_is(table, &table_type) && !sgen_is(table, &pair_type));
    for (uint32_t i = 0; i < length; i += length / 3) CHECK(table->entries[i].pair->value == (int)i);
  }
  return 0;
}

SCENARIO(arrays_are_zeroed_and_apart) {
  for (uint32_t length = 0; length < 9000; length += length < 20 || (length > 7980 && length < 7995) ? 1 : 398) {
    char *bytes = sgen_alloc_array(&bytes_type, length);
    CHECK(sgen_length(bytes) == length);
    for (uint32_t i = 0; i < length; i++) CHECK(bytes[i]++ == 0);
    uint32_t hash = sgen_hash(bytes);
    sgen_push(bytes);
    cons(-1, NULL);
    bytes = sgen_pop();
    CHECK(sgen_hash(bytes) == hash && (length == 0 || bytes[length - 1] == 1));
  }
  CHECK(!sgen_alloc_array(&table_type, 1u << 29) && !sgen_alloc_array(&bytes_type, UINT32_MAX));
  return 0;
}

SCENARIO(globals_handles_and_pinned_objects) {
  static Pair *globals[2];
  sgen_add_roots(globals, 2);
  globals[1] = cons(1, NULL);
  sgen_handle strong = sgen_create_handle(cons(2, NULL), false), weak = sgen_create_handle(sgen_deref(strong), true);
  Pair *pinned = sgen_alloc_pinned(&pair_type, 0);
  sgen_root root = sgen_push(pinned);
  sgen_collect(1);
  CHECK(sum(globals[1]) == 1 && sum(sgen_deref(weak)) == 2 && sgen_get(root) == pinned);
  sgen_free_handle(strong);
  sgen_collect(1);
  CHECK(!sgen_deref(weak));
  return 0;
}

SCENARIO(malloc_moves_nothing) {
  Pair *pair = cons(7, NULL);
  for (int i = 0; i < 10; i++) memset(malloc(1000000), 0xff, 1000000);
  CHECK(pair->value == 7 && sgen_is(pair, &pair_type));
  return 0;
}

// For tests that drive the program.

// Returns a handle on a list of as many of `count` ones as there was room for.
sgen_handle EXPORT(make_list)(int count) {
  sgen_root list = sgen_push(NULL);
  for (Pair *pair; count-- && (pair = cons(1, sgen_get(list)));) sgen_set(list, pair);
  return sgen_create_handle(sgen_get(list), false);
}

int EXPORT(sum_of)(sgen_handle list) { return sum(sgen_deref(list)); }

void EXPORT(push_for_ever)(void) {
  for (;;) sgen_push(cons(1, NULL));
}

void EXPORT(pop_too_much)(void) { sgen_pop(); }

// Returns once another thread's collection has moved the pair.
int EXPORT(wait_for_a_move)(void) {
  Pair *before = cons(5, NULL);
  sgen_root root = sgen_push(before);
  while (sgen_get(root) == before) sgen_safepoint();
  return sum(sgen_get(root));
}
