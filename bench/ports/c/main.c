// ports WORKLOAD SIZE...

#include "ports.h"
#include <stdlib.h>
#include <time.h>

double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

void report(const char *name, double value) { printf("\"%s\":%.3f,", name, value); }

static double peak_rss_mb(void) {
  char line[256];
  long kib = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &kib);
  fclose(status);
  return kib / 1024.0;
}

static int run(const char *workload, int first, int second) {
  if (!strcmp(workload, "binary-trees")) return binary_trees(first);
  if (!strcmp(workload, "gcbench")) return gcbench(first, second);
  if (!strcmp(workload, "splay")) return splay(first, second);
  if (!strcmp(workload, "lru")) return lru(first, second);
  if (!strcmp(workload, "old-array")) return old_array(first, second);
  if (!strcmp(workload, "pinning")) return pinning(first, second);
  if (!strcmp(workload, "stall")) return stall(first, second);
  fprintf(stderr, "No workload is called %s\n", workload);
  exit(2);
}

int main(int argc, char **argv) {
  printf("{\"metrics\":{");
  double start = now_ms();
  GC_INIT();
  int check = run(argv[1], atoi(argv[2]), argc > 3 ? atoi(argv[3]) : 0);
  report("ms", now_ms() - start);
  printf("\"rssMb\":%.3f},\"check\":%d}\n", peak_rss_mb(), check);
  return 0;
}
