// wasi-libc's malloc gets its memory from sbrk, which would hand out all that lies above the module's data: the
// collector's own pages. This one takes its place, and cuts the memory from arenas, which are objects in the heap.

#include "host.h"
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#define MIN_ARENA_SIZE (256 * 1024)

// The arena is never freed or moved. Returns NULL if the heap is full.
HOST("allocateArena") char *host_allocate_arena(size_t size);

extern char __heap_base;
static char *next = &__heap_base, *end = &__heap_base;
static size_t total;

static bool open_arena(size_t size) {
  char *arena = host_allocate_arena(size);
  if (!arena) return false;
  next = arena;
  end = arena + size;
  total += size;
  return true;
}

// Arenas grow geometrically, so that a block that realloc keeps extending does not leave one behind at every step.
static bool make_room(size_t size) {
  if (size <= (size_t)(end - next)) return true;
  for (size_t roomy = total / 2 + MIN_ARENA_SIZE; roomy > size; roomy /= 4)
    if (open_arena(roomy)) return true;
  return open_arena(size);
}

void *sbrk(intptr_t increment) {
  // dlmalloc assumes that successive pieces are adjacent until a request fails. It then asks again, and from there on
  // takes each piece on its own. So the first request is refused.
  static bool refused_once;
  if (increment < 0 || (increment > 0 && !(refused_once && make_room(increment)))) {
    refused_once |= increment > 0;
    errno = ENOMEM;
    return (void *)-1;
  }
  next += increment;
  return next - increment;
}
