// The library's memories over buffers of ours. A CPU engine works on those buffers themselves. A
// GPU engine, or any under --library-memory, works on copies that the library allocates.
#pragma once

#include "backend/onednn/device.h"

// Zero-initialise all but the device, and release it with device_memory_free.
struct device_memory {
    struct device *device;
    struct device_buffer {
        dnnl_memory_t memory;
        void *ours; // the buffer of ours that this memory is a copy of, or NULL
    } * at;
    int count;
};

// Makes a memory that the list owns. Without `ours`, it is only the library's.
dnnl_status_t device_memory_add(struct device_memory *memories, const_dnnl_memory_desc_t descriptor,
                                void *ours, dnnl_memory_t *memory);

// The same for a value that the library keeps on the host.
dnnl_status_t device_memory_add_host_scalar(struct device_memory *memories,
                                            const_dnnl_memory_desc_t descriptor, void *value,
                                            dnnl_memory_t *memory);

// The same for a sparse tensor in the caller's buffers, on a CPU.
dnnl_status_t device_memory_add_parts(struct device_memory *memories,
                                      const_dnnl_memory_desc_t descriptor, int count, void **parts,
                                      dnnl_memory_t *memory);

// The same for so many bytes, as the pointer that a tensor of the Graph API takes.
dnnl_status_t device_memory_add_bytes(struct device_memory *memories, size_t bytes, void *ours,
                                      void **pointer);

// Brings every copy up to date with its buffer, or the reverse.
bool device_memory_transfer(const struct device_memory *memories, enum transfer way,
                            struct outcome *outcome);

// The same for one memory of the list.
dnnl_status_t device_memory_fetch_one(const struct device_memory *memories,
                                      const_dnnl_memory_t memory);

// Waits for the stream, and copies all of any memory from or to `data`. Sending NULL poisons it.
dnnl_status_t device_memory_copy(const struct device *device, dnnl_memory_t memory, void *data,
                                 enum transfer way);

// Pushes everything out of the device's caches, by having it copy more than they hold.
bool device_memory_flush_caches(struct device *device, struct outcome *outcome);

void device_memory_free(struct device_memory *memories);
