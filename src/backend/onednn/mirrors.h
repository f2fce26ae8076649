// The library's memories over buffers of ours. A CPU engine works on those buffers themselves. A
// GPU engine, or any under --library-memory, works on copies that the library allocates.
#pragma once

#include "backend/onednn/device.h"

// Zero-initialise all but the device, and release it with mirrors_free.
struct mirrors {
    struct device *device;
    struct mirror {
        dnnl_memory_t memory;
        void *ours; // NULL unless the memory is a copy of it
    } * at;
    int count;
};

// Makes a memory that the list owns. Without `ours`, it is only the library's.
dnnl_status_t mirrors_add(struct mirrors *mirrors, const_dnnl_memory_desc_t descriptor, void *ours,
                          dnnl_memory_t *memory);

// The same for a value that the library keeps on the host.
dnnl_status_t mirrors_add_host_scalar(struct mirrors *mirrors, const_dnnl_memory_desc_t descriptor,
                                      void *value, dnnl_memory_t *memory);

// The same for so many bytes, as the pointer that a tensor of the Graph API takes.
dnnl_status_t mirrors_add_bytes(struct mirrors *mirrors, size_t bytes, void *ours, void **pointer);

// Brings every copy up to date with its buffer, or the reverse.
bool mirrors_transfer(const struct mirrors *mirrors, enum transfer way, struct outcome *outcome);

// The same for one memory of the list.
dnnl_status_t mirrors_fetch_one(const struct mirrors *mirrors, const_dnnl_memory_t memory);

// Waits for the stream, and copies all of any memory from or to `data`. Sending NULL poisons it.
dnnl_status_t mirrors_copy(const struct device *device, dnnl_memory_t memory, void *data,
                           enum transfer way);

// Pushes everything out of the device's caches, by having it copy more than they hold.
bool mirrors_flush_caches(struct device *device, struct outcome *outcome);

void mirrors_free(struct mirrors *mirrors);
