// sgen-gc for a C runtime that knows where its pointers are. Build with sgen-cc; see docs/c.md.
//
// Objects move. After any call that is marked "may collect", a pointer is good only if it is read again from a root,
// a handle or another object. A reference slot holds NULL, a pointer to the start of an object, a pointer to static
// data, or an immediate, which is a word with any of its low three bits set. Objects are zeroed and 8-aligned.

#ifndef SGEN_H
#define SGEN_H

#include <sgen-abi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Declares a call that the host serves.
#define SGEN_HOST_(name) __attribute__((import_module("sgen"), import_name("sgen." name)))

// Types

typedef struct {
  uint32_t count;
  const uint32_t *offsets;
} sgen_refs;

// The byte offsets of reference slots, as in SGEN_REFS(offsetof(Pair, car), offsetof(Pair, cdr)).
#define SGEN_REFS(...) {sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t), (const uint32_t[]){__VA_ARGS__}}

// Declare each at file scope, and not const. Its first allocation defines it in the heap.
typedef struct {
  const char *name;
  // The bytes and slots of a fixed-size object, or of the fields before an array's elements.
  uint32_t size;
  sgen_refs refs;
  // An array type has these too.
  uint32_t element_size;
  sgen_refs element_refs;

  // The host fills these in: the type word, and the size with the header of an object that has no elements. That is
  // too large for the inline path if the host has to see every allocation.
  uint32_t vtable_, inline_size_;
} sgen_type;

// Allocation. Each call may collect, and returns NULL if the heap is full.

static inline void *sgen_alloc(sgen_type *type);
static inline void *sgen_alloc_array(sgen_type *type, uint32_t length);
// The object never moves. The length is ignored for a fixed-size type.
SGEN_HOST_("allocPinned") void *sgen_alloc_pinned(sgen_type *type, uint32_t length);

// Objects

// Every store to a reference slot goes through one of these. `value` must not be an expression that may collect.
static inline void sgen_store(void *object, void *slot, const void *value);
#define SGEN_SET(object, field, value) sgen_store((object), &(object)->field, (value))

static inline uint32_t sgen_length(const void *array);
static inline bool sgen_is(const void *object, const sgen_type *type);
// A nonzero identity hash that survives moves.
SGEN_HOST_("hash") uint32_t sgen_hash(const void *object);

// The root stack. What an export leaves on it is popped when the export returns.

typedef struct {
  uint32_t index_;
} sgen_root;

static inline sgen_root sgen_push(const void *object);
// Returns the present address of the object that was on top.
static inline void *sgen_pop(void);
// Pops `root` and all above it.
static inline void sgen_pop_to(sgen_root root);
static inline void *sgen_get(sgen_root root);
static inline void sgen_set(sgen_root root, const void *object);

// Other roots

// Makes roots of `count` reference slots in static data. They need no barrier.
SGEN_HOST_("addRoots") void sgen_add_roots(void *slots, uint32_t count);

// A handle is the same number in JavaScript. A weak one gives NULL once its object has died.
typedef double sgen_handle;
SGEN_HOST_("createHandle") sgen_handle sgen_create_handle(const void *object, bool weak);
SGEN_HOST_("deref") void *sgen_deref(sgen_handle handle);
SGEN_HOST_("freeHandle") void sgen_free_handle(sgen_handle handle);

// Collection. Both calls may collect.

// Generation 0 is a minor collection, and 1 a major.
SGEN_HOST_("collect") void sgen_collect(int generation);
// Lets another thread's collection run. Call it in long loops that do not allocate, if the heap is shared.
static inline void sgen_safepoint(void);

// The rest is private: the inline paths.

// sgen-cc turns each call of these into a read of an immutable global, which an engine can keep in a register.
// The first two are the addresses of the schema's Header and of this thread's Thread record.
SGEN_HOST_("global.header") __attribute__((const)) char *sgen_header_(void);
SGEN_HOST_("global.thread") __attribute__((const)) char *sgen_thread_(void);
// Stores into objects below this address need no barrier. It is 0 if the host has to see every store and every change
// of the root stack, to check or log it.
SGEN_HOST_("global.barrierFrom") __attribute__((const)) uintptr_t sgen_barrier_from_(void);

#define SGEN_CHECK_(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #field " follows the schema")
SGEN_CHECK_(sgen_type, size, SGEN_CTYPE_SIZE);
SGEN_CHECK_(sgen_type, refs, SGEN_CTYPE_REFS);
SGEN_CHECK_(sgen_type, element_size, SGEN_CTYPE_ELEMENT_SIZE);
SGEN_CHECK_(sgen_type, element_refs, SGEN_CTYPE_ELEMENT_REFS);
SGEN_CHECK_(sgen_type, vtable_, SGEN_CTYPE_VTABLE);
SGEN_CHECK_(sgen_type, inline_size_, SGEN_CTYPE_INLINE_SIZE);

SGEN_HOST_("alloc") void *sgen_alloc_slowly_(sgen_type *type);
SGEN_HOST_("allocArray") void *sgen_alloc_array_slowly_(sgen_type *type, uint32_t length);
SGEN_HOST_("store") void sgen_store_slowly_(void *object, void *slot, const void *value);
SGEN_HOST_("push") uint32_t sgen_push_slowly_(const void *object);
SGEN_HOST_("pop") void *sgen_pop_slowly_(void);
SGEN_HOST_("popTo") void sgen_pop_to_slowly_(uint32_t index);
SGEN_HOST_("setRoot") void sgen_set_slowly_(uint32_t index, const void *object);
SGEN_HOST_("safepoint") void sgen_safepoint_slowly_(void);
// sgen-cc supplies this one. With wasi-libc, clang compiles its own atomics to plain loads, which an engine may hoist.
SGEN_HOST_("atomicLoad") uint32_t sgen_atomic_load_(const void *word);

// The collector's words are accessed through this type, whatever type the program gave the same memory.
typedef uint32_t __attribute__((may_alias)) sgen_word_;

#define SGEN_HEADER_(field) (*(sgen_word_ *)(sgen_header_() + SGEN_HEADER_##field))
#define SGEN_THREAD_(field) (*(sgen_word_ *)(sgen_thread_() + SGEN_THREAD_##field))
#define SGEN_ROOT_(index) (*(sgen_word_ *)((index) * SGEN_SLOT_SIZE))
#define SGEN_IS_WATCHED_ (sgen_barrier_from_() == 0)
#define SGEN_UNLIKELY_(condition) __builtin_expect(!!(condition), 0)

// Returns NULL if the allocation buffer is shut or has no room, or the type is not yet defined.
static inline sgen_word_ *sgen_bump_(const sgen_type *type, uint32_t size) {
  uint32_t start = SGEN_THREAD_(ALLOC_TOP), vtable = type->vtable_;
  if (SGEN_UNLIKELY_(start + size > SGEN_THREAD_(ALLOC_LIMIT) || !vtable || size > SGEN_MAX_SMALL_SIZE)) return NULL;
  SGEN_THREAD_(ALLOC_TOP) = start + size;
  sgen_word_ *object = (sgen_word_ *)(start + SGEN_HEADER_SIZE);
  __builtin_assume(object != NULL);
  *(sgen_word_ *)start = vtable;
  return object;
}

static inline void *sgen_alloc(sgen_type *type) {
  void *object = type->element_size ? NULL : sgen_bump_(type, type->inline_size_);
  return object ? object : sgen_alloc_slowly_(type);
}

static inline void *sgen_alloc_array(sgen_type *type, uint32_t length) {
  uint64_t size = type->inline_size_ + (uint64_t)length * type->element_size;
  sgen_word_ *array = NULL;
  if (type->element_size && size <= SGEN_MAX_SMALL_SIZE)
    array = sgen_bump_(type, (size + SGEN_ALIGNMENT - 1) & -SGEN_ALIGNMENT);
  if (!array) return sgen_alloc_array_slowly_(type, length);
  array[SGEN_LENGTH_WORD] = length;
  return array;
}

static inline void sgen_store(void *object, void *slot, const void *value) {
  uintptr_t address = (uintptr_t)slot, target = (uintptr_t)value;
  if ((uintptr_t)object >= sgen_barrier_from_()) {
    if (SGEN_UNLIKELY_(SGEN_IS_WATCHED_)) {
      sgen_store_slowly_(object, slot, value);
      return;
    }
    bool is_old = target >= SGEN_HEADER_(NURSERY_END);
    bool matters = is_old ? SGEN_HEADER_(WATCH_OLD_STORES) != 0 : target >= SGEN_HEADER_(NURSERY_START);
    if (matters && !(target & SGEN_IMMEDIATE_BITS)) {
      ((uint8_t *)SGEN_HEADER_(CARDS))[address >> SGEN_CARD_SHIFT] = 1;
      ((uint8_t *)SGEN_HEADER_(CARD_SUMMARY))[address >> SGEN_SUMMARY_SHIFT] = 1;
    }
  }
  *(sgen_word_ *)slot = target;
}

static inline uint32_t sgen_length(const void *array) { return ((const sgen_word_ *)array)[SGEN_LENGTH_WORD]; }

static inline bool sgen_is(const void *object, const sgen_type *type) {
  return (((const sgen_word_ *)object)[SGEN_TYPE_WORD] & SGEN_VTABLE_MASK) == type->vtable_;
}

static inline sgen_root sgen_push(const void *object) {
  uint32_t top = SGEN_THREAD_(ROOT_TOP);
  if (SGEN_UNLIKELY_(top >= SGEN_THREAD_(ROOT_CEILING) || SGEN_IS_WATCHED_))
    return (sgen_root){sgen_push_slowly_(object)};
  SGEN_THREAD_(ROOT_TOP) = top + 1;
  SGEN_ROOT_(top) = (uintptr_t)object;
  return (sgen_root){top};
}

static inline void *sgen_pop(void) {
  uint32_t top = SGEN_THREAD_(ROOT_TOP);
  if (SGEN_UNLIKELY_(top <= SGEN_THREAD_(ROOT_FLOOR) || SGEN_IS_WATCHED_)) return sgen_pop_slowly_();
  SGEN_THREAD_(ROOT_TOP) = top - 1;
  return (void *)SGEN_ROOT_(top - 1);
}

static inline void sgen_pop_to(sgen_root root) {
  bool is_on_stack = root.index_ >= SGEN_THREAD_(ROOT_FLOOR) && root.index_ < SGEN_THREAD_(ROOT_TOP);
  if (SGEN_UNLIKELY_(!is_on_stack || SGEN_IS_WATCHED_)) sgen_pop_to_slowly_(root.index_);
  else SGEN_THREAD_(ROOT_TOP) = root.index_;
}

static inline void *sgen_get(sgen_root root) { return (void *)SGEN_ROOT_(root.index_); }

static inline void sgen_set(sgen_root root, const void *object) {
  if (SGEN_UNLIKELY_(SGEN_IS_WATCHED_)) sgen_set_slowly_(root.index_, object);
  else SGEN_ROOT_(root.index_) = (uintptr_t)object;
}

static inline void sgen_safepoint(void) {
  if (SGEN_UNLIKELY_(sgen_atomic_load_(&SGEN_HEADER_(STOP)))) sgen_safepoint_slowly_();
}

#endif
