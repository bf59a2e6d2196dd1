// The workloads of bench/workloads, on Boehm's collector. Compile with -fwrapv: the checksums overflow.

#include <gc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static inline int random_below(int limit) {
  static uint32_t state = 0x2545f491;
  state ^= state << 13;
  state ^= state >> 17;
  state ^= state << 5;
  return (int)(state >> 1) % limit;
}

static inline int mix(int check, int value) { return check * 31 + value; }

double now_ms(void);
void report(const char *name, double value);

int binary_trees(int max_depth);
int gcbench(int max_depth, int rounds);
int splay(int size, int steps);
int lru(int capacity, int requests);
int old_array(int slots, int stores);
int pinning(int in_flight, int requests);
int stall(int trees, int replacements);
