// Memory for tensors. Fresh pages cost more than filling them, so freed ones serve the next case.
// They lie in a region of their own, where no small block that outlives a case can split them up.
#pragma once

#include <stddef.h>

// Uninitialised and page-aligned. NULL if there is no memory.
void *bulk_new(size_t bytes);
void bulk_free(void *block);

// Does the same for what the library under test frees.
void bulk_keep_freed(void);

// Gives all that is kept back to the system.
void bulk_release_freed(void);
