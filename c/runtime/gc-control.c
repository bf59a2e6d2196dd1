// The calls of gc.h that the host does the work of, and those that have no effect.

#include "host.h"
#include <gc.h>

// src/c/gc-host.ts and src/c/finalizers.ts have the same lists.
enum Statistic { HEAP_SIZE, FREE_BYTES, TOTAL_BYTES, COLLECTIONS };
enum Order { ORDERED, IGNORE_SELF, NO_ORDER };

typedef struct {
  GC_finalization_proc function;
  void *data;
} Finalizer;

HOST("gc.base") void *host_base(const void *address);
HOST("gc.collect") void host_collect(void);
// Returns the new depth.
HOST("gc.disable") int host_disable(int change);
HOST("gc.addRoots") void host_add_roots(void *start, void *end);
HOST("gc.removeRoots") void host_remove_roots(void *start, void *end);
HOST("gc.statistic") size_t host_statistic(enum Statistic);
// Exchanges the block's finalizer with `*finalizer`. Returns 0, having changed nothing, if the heap is full.
HOST("gc.swapFinalizer") int host_swap_finalizer(void *block, size_t size, enum Order, Finalizer *finalizer);
HOST("gc.finalizeOnDemand") void host_finalize_on_demand(int on_demand);
HOST("gc.invokeFinalizers") int host_invoke_finalizers(void);
HOST("gc.hasFinalizersReady") int host_has_finalizers_ready(void);
HOST("gc.addLink") int host_add_link(void **link, const void *block, int is_long);
HOST("gc.removeLink") int host_remove_link(void **link, int is_long);

void *GC_base(void *address) { return host_base(address); }
int GC_is_heap_ptr(const void *address) { return host_base(address) != NULL; }

void GC_gcollect(void) { host_collect(); }
void GC_disable(void) { host_disable(1); }
void GC_enable(void) { host_disable(-1); }
int GC_is_disabled(void) { return host_disable(0) > 0; }
void GC_add_roots(void *start, void *end) { host_add_roots(start, end); }
void GC_remove_roots(void *start, void *end) { host_remove_roots(start, end); }

size_t GC_get_heap_size(void) { return host_statistic(HEAP_SIZE); }
size_t GC_get_free_bytes(void) { return host_statistic(FREE_BYTES); }
size_t GC_get_memory_use(void) { return GC_get_heap_size() - GC_get_free_bytes(); }
size_t GC_get_total_bytes(void) { return host_statistic(TOTAL_BYTES); }
size_t GC_get_unmapped_bytes(void) { return 0; }
GC_word GC_get_gc_no(void) { return host_statistic(COLLECTIONS); }

static void set_finalizer(void *block, enum Order order, Finalizer finalizer, GC_finalization_proc *old_function,
                          void **old_data) {
  // Static data never dies, so it needs no finalizer.
  if (!block || host_base(block) != block) {
    finalizer = (Finalizer){NULL, NULL};
  } else if (!host_swap_finalizer(block, GC_size(block), order, &finalizer)) {
    // The handler may end the program, or let go of something.
    if (!GC_get_oom_fn()(sizeof finalizer) || !host_swap_finalizer(block, GC_size(block), order, &finalizer)) return;
  }
  if (old_function) *old_function = finalizer.function;
  if (old_data) *old_data = finalizer.data;
}

void GC_register_finalizer(void *block, GC_finalization_proc function, void *data, GC_finalization_proc *old_function,
                           void **old_data) {
  set_finalizer(block, ORDERED, (Finalizer){function, data}, old_function, old_data);
}

void GC_register_finalizer_ignore_self(void *block, GC_finalization_proc function, void *data,
                                       GC_finalization_proc *old_function, void **old_data) {
  set_finalizer(block, IGNORE_SELF, (Finalizer){function, data}, old_function, old_data);
}

void GC_register_finalizer_no_order(void *block, GC_finalization_proc function, void *data,
                                    GC_finalization_proc *old_function, void **old_data) {
  set_finalizer(block, NO_ORDER, (Finalizer){function, data}, old_function, old_data);
}

void GC_set_finalize_on_demand(int on_demand) { host_finalize_on_demand(on_demand); }
int GC_invoke_finalizers(void) { return host_invoke_finalizers(); }
int GC_should_invoke_finalizers(void) { return host_has_finalizers_ready(); }

int GC_general_register_disappearing_link(void **link, const void *block) { return host_add_link(link, block, 0); }
int GC_register_disappearing_link(void **link) { return host_add_link(link, link, 0); }
int GC_register_long_link(void **link, const void *block) { return host_add_link(link, block, 1); }
int GC_unregister_disappearing_link(void **link) { return host_remove_link(link, 0); }
int GC_unregister_long_link(void **link) { return host_remove_link(link, 1); }

// There is one thread, so there is no lock to take.
void *GC_call_with_alloc_lock(GC_fn_type function, void *data) { return function(data); }

void GC_noop1(GC_word word) {
  volatile GC_word used = word;
  (void)used;
}

unsigned GC_get_version(void) { return GC_VERSION_MAJOR << 16 | GC_VERSION_MINOR << 8 | GC_VERSION_MICRO; }

void GC_init(void) {}
void GC_enable_incremental(void) {}
void GC_set_all_interior_pointers(int enabled) {}
void GC_register_displacement(size_t offset) {}
void GC_set_java_finalization(int enabled) {}
void GC_set_no_dls(int no_libraries) {}
void GC_set_free_space_divisor(GC_word divisor) {}
void GC_set_full_freq(int minors) {}
void GC_set_time_limit(unsigned long ms) {}
void GC_set_min_bytes_allocd(size_t bytes) {}
void GC_set_force_unmap_on_gcollect(int enabled) {}
void GC_set_pages_executable(int enabled) {}
void GC_set_handle_fork(int enabled) {}
void GC_set_markers_count(unsigned count) {}
void GC_start_mark_threads(void) {}
void GC_set_warn_proc(GC_warn_proc handler) {}
void GC_ignore_warn_proc(char *format, GC_word argument) {}
int GC_expand_hp(size_t bytes) { return 1; }
int GC_collect_a_little(void) { return 0; }
int GC_get_find_leak(void) { return 0; }
int GC_get_all_interior_pointers(void) { return 1; }
int GC_is_incremental_mode(void) { return 0; }
int GC_is_init_called(void) { return 1; }
