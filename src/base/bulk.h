// Memory for tensors. Fresh pages cost more than filling them, so freed ones serve the next case.
// They lie in a region of their own, where no small block that outlives a case can split them up.
#pragma once

#include <stddef.h>

// Uninitialised and page-aligned. NULL if there is no memory.
void *bulk_new(size_t bytes);

// The same for `count` elements, but it ends the process if there is none, as memory_new does.
void *bulk_require(size_t count, size_t size) __attribute__((returns_nonnull));

// As bulk_new, for a block whose pages will be protected one by one. These lie apart from the rest.
void *bulk_new_protectable(size_t bytes);

// As bulk_new, in huge pages, for a block on which a kernel may be timed. The others do not ask for
// those: a virtual machine may hand its free huge pages back to the host, and getting one again
// then takes four times as long as the same memory in small pages.
void *bulk_new_timed(size_t bytes);

void bulk_free(void *block);

size_t bulk_page_bytes(void);

// Does the same for what the library under test frees.
void bulk_keep_freed(void);

// Gives the free blocks inside the heap back to the system, if it has grown much since the last
// call. Called before an execution, it keeps the scratch memory of earlier ones from adding up.
void bulk_release_stranded(void);

// What the library finds in the memory that it allocates from now on.
enum heap_fill { HEAP_UNTOUCHED, HEAP_POISONED, HEAP_ZEROED };
void bulk_fill_new_blocks(enum heap_fill fill);

// Gives all that is kept back to the system.
void bulk_release_freed(void);
