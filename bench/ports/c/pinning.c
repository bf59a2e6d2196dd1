#include "ports.h"

enum { BUFFER_INTS = 16, GARBAGE_CELLS = 32 };

typedef struct Cell {
  struct Cell *next;
  int value;
} Cell;

static int scratch_work(int seed) {
  Cell *list = NULL;
  for (int i = 0; i < GARBAGE_CELLS; i++) {
    Cell *cell = GC_NEW(Cell);
    *cell = (Cell){list, seed + i};
    list = cell;
  }
  int sum = 0;
  for (; list; list = list->next) sum = mix(sum, list->value);
  return sum;
}

int pinning(int in_flight, int requests) {
  int **buffers = GC_MALLOC(in_flight * sizeof *buffers);
  int check = 0;
  for (int request = 0; request < requests; request++) {
    int index = random_below(in_flight);
    if (buffers[index]) check = mix(check, buffers[index][BUFFER_INTS - 1]);
    int *buffer = buffers[index] = GC_MALLOC_ATOMIC(BUFFER_INTS * sizeof *buffer);
    int result = scratch_work(request);
    for (int i = 0; i < BUFFER_INTS; i++) buffer[i] = result ^ i;
  }
  return check;
}
