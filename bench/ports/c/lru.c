#include "ports.h"

enum { KEYS_PER_ENTRY = 8 };

typedef struct Entry {
  struct Entry *chain, *older, *newer;
  char *key;
  int *value;
  int length, hash;
} Entry;

static Entry ring = {.older = &ring, .newer = &ring}, **buckets;
static int bucket_count, misses;

static int hash_of(const char *key) {
  uint32_t hash = 0;
  for (; *key; key++) hash = (hash ^ *key) * 0x01000193;
  return hash >> 1;
}

static void unlink_entry(Entry *entry) {
  entry->older->newer = entry->newer;
  entry->newer->older = entry->older;
}

static void evict(void) {
  Entry *oldest = ring.newer, **link = &buckets[oldest->hash % bucket_count];
  unlink_entry(oldest);
  while (*link != oldest) link = &(*link)->chain;
  *link = oldest->chain;
  // Otherwise one stale word on the stack would keep every entry evicted after this one.
  oldest->chain = oldest->newer = NULL;
}

static Entry *add(const char *key, int id, int hash) {
  if (++misses > bucket_count) evict();
  int length = 4 + (id & 15), *value = GC_MALLOC_ATOMIC(length * sizeof *value);
  for (int i = 0; i < length; i++) value[i] = id + i;
  char *copy = GC_STRDUP(key);
  Entry *entry = GC_NEW(Entry), **bucket = &buckets[hash % bucket_count];
  *entry = (Entry){.chain = *bucket, .key = copy, .value = value, .length = length, .hash = hash};
  return *bucket = entry;
}

static int get(const char *key, int id) {
  int hash = hash_of(key);
  Entry *entry = buckets[hash % bucket_count];
  while (entry && (entry->hash != hash || strcmp(entry->key, key))) entry = entry->chain;
  if (entry) unlink_entry(entry);
  else entry = add(key, id, hash);
  entry->older = ring.older;
  entry->newer = &ring;
  ring.older->newer = entry;
  ring.older = entry;
  return entry->value[entry->length - 1];
}

int lru(int capacity, int requests) {
  bucket_count = capacity;
  buckets = GC_MALLOC(capacity * sizeof *buckets);
  int check = 0;
  for (int i = 0; i < requests; i++) {
    int id = random_below(1 + random_below(capacity * KEYS_PER_ENTRY));
    char key[32];
    snprintf(key, sizeof key, "user:%d", id);
    check = mix(check, get(key, id));
  }
  return mix(check, misses);
}
