// The allocation calls of gc.h.

#include "host.h"
#include <gc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct Prefix {
  // The next block, while this one is on a list.
  struct Prefix *next;
  // For an uncollectable block, its index in `held` plus one. Otherwise 0.
  uint32_t held_at;
} Prefix;
_Static_assert(sizeof(Prefix) == SGEN_PREFIX_SIZE, "the prefix follows the schema");

// These may collect and run finalizers. They return NULL if the heap is full.
HOST("gc.refill") Prefix *host_refill(void **list, int atomic, size_t granules);
HOST("gc.allocateLarge") Prefix *host_allocate_large(int atomic, size_t granules);

void *GC_lists_[2][GC_GRANULES_(GC_MAX_SMALL_) + 1];

// The uncollectable blocks. The table is a range of roots.
static void **held;
static size_t held_count, held_capacity;

static void *give_null(size_t size) { return NULL; }
static GC_oom_func on_full_heap = give_null;

void GC_set_oom_fn(GC_oom_func handler) { on_full_heap = handler; }
GC_oom_func GC_get_oom_fn(void) { return on_full_heap; }

static Prefix *prefix_of(const void *block) { return (Prefix *)block - 1; }
static uint32_t word_at(uintptr_t address) { return *(const uint32_t *)address; }
static uint32_t header_word(const void *block, int index) { return word_at((uintptr_t)prefix_of(block) + 4 * index); }

static uint32_t vtable_field(const void *block, int offset) {
  return word_at((header_word(block, SGEN_TYPE_WORD) & SGEN_VTABLE_MASK) + offset);
}

static int is_atomic(const void *block) { return !(vtable_field(block, SGEN_VTABLE_FLAGS) & SGEN_HAS_REFS); }

size_t GC_size(const void *block) {
  if (!block) return 0;
  size_t elements = vtable_field(block, SGEN_VTABLE_ELEMENT_SIZE) * header_word(block, SGEN_LENGTH_WORD);
  if (elements) return elements;
  return vtable_field(block, SGEN_VTABLE_BASE_SIZE) - SGEN_HEADER_SIZE - sizeof(Prefix);
}

// The granules of the smallest aligned cell with room for `size` bytes. Only lists of such sizes are ever filled, so
// that a freed block is found again by any request that it fits.
static size_t cell_granules(size_t size) {
  static const uint16_t cell_sizes[] = {SGEN_CELL_SIZES};
  static uint16_t known[GC_GRANULES_(GC_MAX_SMALL_) + 1];
  uint16_t *granules = &known[GC_GRANULES_(size)];
  for (const uint16_t *cell = cell_sizes; !*granules; cell++) {
    size_t room = *cell - SGEN_HEADER_SIZE - sizeof(Prefix);
    if (room >= size && room % GC_GRANULE_ == 0) *granules = room / GC_GRANULE_;
  }
  return *granules;
}

static void *allocate(size_t size, int atomic) {
  Prefix *prefix = NULL;
  if (size <= GC_MAX_SMALL_) {
    size_t granules = cell_granules(size);
    void **list = &GC_lists_[atomic][granules];
    prefix = *list ? *list : host_refill(list, atomic, granules);
    if (prefix) *list = prefix->next;
  } else if (size <= PTRDIFF_MAX) {
    prefix = host_allocate_large(atomic, GC_GRANULES_(size));
  }
  return prefix ? prefix + 1 : NULL;
}

__attribute__((noinline)) void *GC_allocate_slowly_(size_t size, int atomic) {
  void *block = allocate(size, atomic);
  return block ? block : on_full_heap(size);
}

// For callers that take their addresses, or declare them without the header.
void *GC_malloc(size_t size) { return GC_allocate_(size, 0); }
void *GC_malloc_atomic(size_t size) { return GC_allocate_(size, 1); }

static int grow_held(void) {
  size_t capacity = held_capacity ? 2 * held_capacity : 256;
  void **table = calloc(capacity, sizeof *table);
  if (!table) return 0;
  if (held) memcpy(table, held, held_count * sizeof *table);
  GC_add_roots(table, table + capacity);
  GC_remove_roots(held, held + held_capacity);
  free(held);
  held = table;
  held_capacity = capacity;
  return 1;
}

static int hold(void *block) {
  if (held_count == held_capacity && !grow_held()) return 0;
  held[held_count++] = block;
  prefix_of(block)->held_at = held_count;
  return 1;
}

static void *allocate_uncollectable(size_t size, int atomic) {
  void *block = allocate(size, atomic);
  return block && hold(block) ? block : on_full_heap(size);
}

void *GC_malloc_uncollectable(size_t size) { return allocate_uncollectable(size, 0); }
void *GC_malloc_atomic_uncollectable(size_t size) { return allocate_uncollectable(size, 1); }

// The last entry of the table takes the place of this block's.
static void release(Prefix *prefix) {
  void *last = held[--held_count];
  held[prefix->held_at - 1] = last;
  prefix_of(last)->held_at = prefix->held_at;
  held[held_count] = NULL;
  prefix->held_at = 0;
}

// A large block is left to the next collection.
void GC_free(void *block) {
  if (!block) return;
  Prefix *prefix = prefix_of(block);
  if (prefix->held_at) release(prefix);
  size_t size = GC_size(block);
  if (size > GC_MAX_SMALL_) return;
  void **list = &GC_lists_[is_atomic(block)][size / GC_GRANULE_];
  memset(block, 0, size);
  prefix->next = *list;
  *list = prefix;
}

void *GC_realloc(void *block, size_t size) {
  if (!block) return GC_malloc(size);
  if (size == 0) {
    GC_free(block);
    return NULL;
  }
  size_t old_size = GC_size(block);
  int atomic = is_atomic(block);
  if (size <= old_size && size >= old_size / 2) {
    // Pointers that were cut off must keep nothing alive.
    if (!atomic) memset((char *)block + size, 0, old_size - size);
    return block;
  }

  // Room to spare keeps a large block that grows by small steps from being copied at each.
  size_t roomy = old_size + old_size / 4;
  void *moved = old_size > GC_MAX_SMALL_ && size > old_size && size < roomy ? allocate(roomy, atomic) : NULL;
  if (!moved) moved = allocate(size, atomic);
  if (!moved || (prefix_of(block)->held_at && !hold(moved))) moved = on_full_heap(size);
  if (!moved) return NULL;
  memcpy(moved, block, size < old_size ? size : old_size);
  GC_free(block);
  return moved;
}

char *GC_strndup(const char *text, size_t max_length) {
  size_t length = strnlen(text, max_length);
  char *copy = GC_malloc_atomic(length + 1);
  return copy ? memcpy(copy, text, length) : NULL;
}

char *GC_strdup(const char *text) { return text ? GC_strndup(text, SIZE_MAX) : NULL; }
