// Each scenario keeps a block's only pointer somewhere that the collector cannot see unless it is spilled.

#include "check.h"
#include <gc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Collects, and then reads the int at `pointer`.
int IMPORT(collect_and_read)(int *pointer);

static volatile int zero;

NOINLINE static int *box(int value) {
  int *result = GC_malloc_atomic(sizeof *result);
  *result = value;
  return result;
}

// Overwrites whatever the collection freed.
NOINLINE static int churn(void) {
  GC_gcollect();
  for (int i = 0; i < 20; i++) box(-1);
  return zero;
}

NOINLINE static int *churn_and_box(int value) { return box(value + churn()); }
NOINLINE static int sum(int *a, int *b, int *c) { return churn() + *a + *b + *c; }

SCENARIO(in_a_local) {
  int *kept = box(1);
  churn();
  CHECK(*kept == 1);
  return 0;
}

SCENARIO(in_an_operand) {
  CHECK(sum(box(1), churn_and_box(20), churn_and_box(300)) == 321);
  return 0;
}

NOINLINE static uint64_t tag(int *pointer) { return (uint64_t)(uintptr_t)pointer << 32 | 7; }
NOINLINE static int untag(uint64_t cell) { return churn() + *(int *)(uintptr_t)(cell >> 32); }

SCENARIO(in_a_64_bit_cell) {
  uint64_t cell = tag(box(2));
  churn();
  CHECK(untag(cell) == 2);
  return 0;
}

typedef union {
  double number;
  uint64_t bits;
} NanBox;
NOINLINE static double wrap(int *pointer) { return (NanBox){.bits = 0x7ffc000000000000 | (uintptr_t)pointer}.number; }
NOINLINE static int unwrap(double number) { return *(int *)(uintptr_t)(NanBox){number}.bits; }

SCENARIO(in_a_nan_box) {
  double value = wrap(box(3));
  churn();
  CHECK(unwrap(value) == 3);
  return 0;
}

SCENARIO(around_a_loop) {
  int *previous = box(0), *first = box(9);
  for (int i = 1; i < 6 + zero; i++) {
    CHECK(*previous == i - 1 && *first == 9);
    previous = box(i);
    churn();
  }
  return 0;
}

NOINLINE static int choose(int which, int *a, int *b, int *c) {
  churn();
  switch (which) {
    case 0: return *a;
    case 1: return churn() + *b;
    case 2: return churn() * 2 + *c;
    case 3: return *a + churn() + *c;
    default: return 0;
  }
}

SCENARIO(on_one_branch) {
  const int expected[] = {1, 2, 4, 5};
  for (int i = 0; i < 4; i++) CHECK(choose(i + zero, box(1), box(2), box(4)) == expected[i]);
  return 0;
}

static int compare(const void *a, const void *b) { return churn() + *(const int *)a - *(const int *)b; }

SCENARIO(in_libc_under_a_callback) {
  int *numbers = GC_malloc_atomic(4 * sizeof *numbers), key = 3;
  memcpy(numbers, (int[]){4, 2, 3, 1}, 4 * sizeof *numbers);
  qsort(numbers, 4, sizeof *numbers, compare);
  int *found = bsearch(&key, numbers, 4, sizeof *numbers, compare);
  CHECK(found && *found == 3);
  return 0;
}

SCENARIO(in_the_argument_of_an_import) {
  CHECK(collect_and_read(box(5)) == 5);
  return 0;
}

NOINLINE static int sum_all(int count, ...) {
  int *copies[count], total = 0;
  va_list arguments;
  va_start(arguments, count);
  for (int i = 0; i < count; i++) copies[i] = churn_and_box(*va_arg(arguments, int *));
  va_end(arguments);
  for (int i = 0; i < count; i++) total += *copies[i];
  return total;
}

// These live on the C stack, where the spilled words must not overwrite them.
SCENARIO(in_varargs_and_a_variable_array) {
  CHECK(sum_all(3 + zero, box(1), box(2), box(4)) == 7);
  return 0;
}
