/* The interface of the Boehm-Demers-Weiser collector, implemented on sgen-gc. Build with sgen-cc; see docs/c.md.
 *
 * Blocks, static data and the stack are scanned conservatively. A pointer to any byte of a block, or just past its
 * end, keeps the block alive. Blocks are zeroed and 16-aligned, and never move. This header is valid C89 and C++. */

#ifndef GC_H
#define GC_H

#include <sgen-abi.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the interface that this header follows. */
#define GC_VERSION_MAJOR 8
#define GC_VERSION_MINOR 2
#define GC_VERSION_MICRO 0
unsigned GC_get_version(void);

#define GC_API extern
#define GC_CALL
#define GC_CALLBACK
#define GC_GNUC_PREREQ(major, minor) (__GNUC__ * 256 + __GNUC_MINOR__ >= (major) * 256 + (minor))
#define GC_ATTR_MALLOC __attribute__((__malloc__))

typedef unsigned long GC_word;
typedef long GC_signed_word;
typedef GC_word GC_uintptr_t;
typedef void *GC_PTR;

/* Allocation. Each call returns NULL if the heap is full. */

GC_ATTR_MALLOC void *GC_malloc(size_t size);
/* The block is not scanned, so it must hold no pointer that has to keep something alive. */
GC_ATTR_MALLOC void *GC_malloc_atomic(size_t size);
/* These blocks live until GC_free. */
GC_ATTR_MALLOC void *GC_malloc_uncollectable(size_t size);
GC_ATTR_MALLOC void *GC_malloc_atomic_uncollectable(size_t size);
GC_ATTR_MALLOC char *GC_strdup(const char *text);
GC_ATTR_MALLOC char *GC_strndup(const char *text, size_t max_length);
/* The result is the same kind of block. On failure the old block stays as it was. */
void *GC_realloc(void *block, size_t size);
/* Cancel the block's finalizer and links first. */
void GC_free(void *block);

/* The start of the block that an address lies in, or NULL. */
void *GC_base(void *address);
int GC_is_heap_ptr(const void *address);
/* The bytes that may be used, which are at least those asked for. */
size_t GC_size(const void *block);

/* Supplies the result of an allocation that found the heap full. */
typedef void *(*GC_oom_func)(size_t size);
void GC_set_oom_fn(GC_oom_func handler);
GC_oom_func GC_get_oom_fn(void);

/* Collection */

void GC_gcollect(void);
/* These nest. While collection is disabled, a heap that reaches its limit gives NULL. */
void GC_disable(void);
void GC_enable(void);
int GC_is_disabled(void);
/* Scans more memory for roots, such as a block from malloc. */
void GC_add_roots(void *start, void *end);
/* Stops scanning every added range that lies wholly within this one. */
void GC_remove_roots(void *start, void *end);

size_t GC_get_heap_size(void);
size_t GC_get_free_bytes(void);
size_t GC_get_memory_use(void);
size_t GC_get_total_bytes(void);
/* Always 0: the heap's size leaves out what was given back. */
size_t GC_get_unmapped_bytes(void);
GC_word GC_get_gc_no(void);

/* Finalizers. A block has at most one, and a NULL function cancels it. The last two arguments, unless they are NULL,
 * receive the one that it had. Finalizers run in GC_gcollect and in allocation. If the heap has no room for one, the
 * handler of GC_set_oom_fn is called, and unless that makes room nothing changes, not even the last two arguments. */

typedef void (*GC_finalization_proc)(void *block, void *data);

/* All that the block points to is finalized after it. So a cycle of such blocks is never finalized. */
void GC_register_finalizer(void *block, GC_finalization_proc, void *data, GC_finalization_proc *, void **);
/* The same, but the block's pointers into itself do not count as a cycle. */
void GC_register_finalizer_ignore_self(void *block, GC_finalization_proc, void *data, GC_finalization_proc *, void **);
/* What the block points to may be finalized first, but is not freed before it. */
void GC_register_finalizer_no_order(void *block, GC_finalization_proc, void *data, GC_finalization_proc *, void **);
/* While this is set, finalizers run only in GC_invoke_finalizers, which returns how many it ran. */
void GC_set_finalize_on_demand(int on_demand);
int GC_invoke_finalizers(void);
int GC_should_invoke_finalizers(void);

/* Disappearing links. `*link` becomes NULL when the block dies. A link has to lie where it is not scanned, or hold a
 * hidden pointer. Registering gives one of these three. */

#define GC_SUCCESS 0
#define GC_DUPLICATE 1
#define GC_NO_MEMORY 2

/* The link is cleared before the block's finalizer runs. */
int GC_general_register_disappearing_link(void **link, const void *block);
/* For a link that lies in the block itself. */
int GC_register_disappearing_link(void **link);
/* The link is cleared only once no finalizer can reach the block. */
int GC_register_long_link(void **link, const void *block);
/* These return whether the link was registered. */
int GC_unregister_disappearing_link(void **link);
int GC_unregister_long_link(void **link);

typedef GC_word GC_hidden_pointer;
#define GC_HIDE_POINTER(pointer) (~(GC_hidden_pointer)(pointer))
#define GC_REVEAL_POINTER(hidden) ((void *)GC_HIDE_POINTER(hidden))

typedef void *(*GC_fn_type)(void *data);
void *GC_call_with_alloc_lock(GC_fn_type function, void *data);

/* Keeps a block alive up to this point. */
void GC_noop1(GC_word word);
#define GC_reachable_here(pointer) GC_noop1((GC_word)(pointer))

/* Calls that tune the original collector. They have no effect: instantiate takes the heap's options. */

typedef void (*GC_warn_proc)(char *format, GC_word argument);
void GC_init(void);
void GC_enable_incremental(void);
void GC_set_all_interior_pointers(int enabled);
void GC_register_displacement(size_t offset);
void GC_set_java_finalization(int enabled);
void GC_set_no_dls(int no_libraries);
void GC_set_free_space_divisor(GC_word divisor);
void GC_set_full_freq(int minors);
void GC_set_time_limit(unsigned long ms);
void GC_set_min_bytes_allocd(size_t bytes);
void GC_set_force_unmap_on_gcollect(int enabled);
void GC_set_pages_executable(int enabled);
void GC_set_handle_fork(int enabled);
void GC_set_markers_count(unsigned count);
void GC_start_mark_threads(void);
void GC_set_warn_proc(GC_warn_proc handler);
void GC_ignore_warn_proc(char *format, GC_word argument);
int GC_expand_hp(size_t bytes);
int GC_collect_a_little(void);
int GC_get_find_leak(void);
int GC_get_all_interior_pointers(void);
int GC_is_incremental_mode(void);
int GC_is_init_called(void);
#define GC_TIME_UNLIMITED 999999

#define GC_gcollect_and_unmap GC_gcollect
#define GC_malloc_ignore_off_page GC_malloc
#define GC_malloc_atomic_ignore_off_page GC_malloc_atomic

#define GC_INIT() GC_init()
#define GC_MALLOC(size) GC_malloc(size)
#define GC_MALLOC_ATOMIC(size) GC_malloc_atomic(size)
#define GC_MALLOC_UNCOLLECTABLE(size) GC_malloc_uncollectable(size)
#define GC_MALLOC_ATOMIC_UNCOLLECTABLE(size) GC_malloc_atomic_uncollectable(size)
#define GC_MALLOC_IGNORE_OFF_PAGE(size) GC_malloc(size)
#define GC_MALLOC_ATOMIC_IGNORE_OFF_PAGE(size) GC_malloc_atomic(size)
#define GC_NEW(type) ((type *)GC_malloc(sizeof(type)))
#define GC_NEW_ATOMIC(type) ((type *)GC_malloc_atomic(sizeof(type)))
#define GC_NEW_UNCOLLECTABLE(type) ((type *)GC_malloc_uncollectable(sizeof(type)))
#define GC_STRDUP(text) GC_strdup(text)
#define GC_STRNDUP(text, max_length) GC_strndup(text, max_length)
#define GC_REALLOC(block, size) GC_realloc(block, size)
#define GC_FREE(block) GC_free(block)
#define GC_REGISTER_DISPLACEMENT(offset) GC_register_displacement(offset)
#define GC_REGISTER_FINALIZER GC_register_finalizer
#define GC_REGISTER_FINALIZER_IGNORE_SELF GC_register_finalizer_ignore_self
#define GC_REGISTER_FINALIZER_NO_ORDER GC_register_finalizer_no_order
#define GC_GENERAL_REGISTER_DISAPPEARING_LINK GC_general_register_disappearing_link
#define GC_REGISTER_LONG_LINK GC_register_long_link
#define GC_END_STUBBORN_CHANGE(block) ((void)(block))
#define GC_PTR_STORE_AND_DIRTY(slot, pointer) ((void)(*(const void **)(slot) = (pointer)))

/* The rest is private: the inline path of allocation. See src/abi/compiled.ts for the layout of a block. */

#define GC_GRANULE_ (1 << SGEN_GRANULE_SHIFT)
#define GC_GRANULES_(size) (((size) + GC_GRANULE_ - 1) / GC_GRANULE_)
#define GC_MAX_SMALL_ (SGEN_MAX_SMALL_SIZE - SGEN_HEADER_SIZE - SGEN_PREFIX_SIZE)
#define GC_INLINE_ extern __inline__ __attribute__((__gnu_inline__, __always_inline__))

/* The lists of new blocks, by whether they are atomic and then by their granules. */
extern void *GC_lists_[2][GC_GRANULES_(GC_MAX_SMALL_) + 1];
GC_ATTR_MALLOC void *GC_allocate_slowly_(size_t size, int atomic);

GC_INLINE_ void *GC_allocate_(size_t size, int atomic) {
  if (size <= GC_MAX_SMALL_) {
    void **list = &GC_lists_[atomic][GC_GRANULES_(size)];
    void **prefix = (void **)*list;
    if (__builtin_expect(prefix != NULL, 1)) {
      *list = *prefix;
      return (char *)prefix + SGEN_PREFIX_SIZE;
    }
  }
  return GC_allocate_slowly_(size, atomic);
}

GC_INLINE_ void *GC_malloc(size_t size) { return GC_allocate_(size, 0); }
GC_INLINE_ void *GC_malloc_atomic(size_t size) { return GC_allocate_(size, 1); }

#ifdef __cplusplus
}
#endif

#endif
