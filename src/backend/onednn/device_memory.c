#include "backend/onednn/device_memory.h"

#include <stdlib.h>
#include <string.h>

#include "backend/onednn/conversion.h"
#include "base/memory.h"

static void keep(struct device_memory *memories, dnnl_memory_t memory, void *ours) {
    memories->at = memory_make_room(memories->at, memories->count, sizeof *memories->at);
    memories->at[memories->count++] =
        (struct device_buffer){memory, memories->device->allocates ? ours : NULL};
}

dnnl_status_t device_memory_add(struct device_memory *memories, const_dnnl_memory_desc_t descriptor,
                                void *ours, dnnl_memory_t *memory) {
    const struct device *device = memories->device;
    // In place, two arguments have one buffer, and so must have one copy.
    for (int i = 0; ours && i < memories->count; i++) {
        if (memories->at[i].ours == ours) {
            *memory = memories->at[i].memory;
            return dnnl_success;
        }
    }
    const dnnl_status_t status =
        device->api.memory_create(memory, descriptor, device->engine,
                                  ours && !device->allocates ? ours : DNNL_MEMORY_ALLOCATE);
    if (status == dnnl_success)
        keep(memories, *memory, ours);
    return status;
}

dnnl_status_t device_memory_add_host_scalar(struct device_memory *memories,
                                            const_dnnl_memory_desc_t descriptor, void *value,
                                            dnnl_memory_t *memory) {
    const dnnl_status_t status =
        memories->device->api.memory_create_host_scalar(memory, descriptor, value);
    if (status == dnnl_success)
        keep(memories, *memory, NULL);
    return status;
}

dnnl_status_t device_memory_add_parts(struct device_memory *memories,
                                      const_dnnl_memory_desc_t descriptor, int count, void **parts,
                                      dnnl_memory_t *memory) {
    const struct device *device = memories->device;
    const dnnl_status_t status =
        device->api.memory_create_v2(memory, descriptor, device->engine, count, parts);
    if (status == dnnl_success)
        keep(memories, *memory, NULL);
    return status;
}

// An OpenCL or SYCL memory is a buffer object by default, which has no pointer.
static dnnl_status_t allocate_bytes(const struct device *device, size_t bytes,
                                    dnnl_memory_t *memory) {
    enum { UNIFIED_MEMORY = 0 };
    const struct api *api = &device->api;
    __typeof__(api->ocl_interop_memory_create) create = device->kind != dnnl_gpu ? NULL
                                                        : api->sycl_interop_memory_create
                                                            ? api->sycl_interop_memory_create
                                                            : api->ocl_interop_memory_create;
    dnnl_memory_desc_t descriptor = NULL;
    dnnl_status_t status = api->memory_desc_create_with_tag(
        &descriptor, 1, (dnnl_dims_t){(dnnl_dim_t)bytes}, dnnl_u8, dnnl_a);
    if (status != dnnl_success)
        return status;
    status = create
                 ? create(memory, descriptor, device->engine, UNIFIED_MEMORY, DNNL_MEMORY_ALLOCATE)
                 : api->memory_create(memory, descriptor, device->engine, DNNL_MEMORY_ALLOCATE);
    api->memory_desc_destroy(descriptor);
    return status;
}

dnnl_status_t device_memory_add_bytes(struct device_memory *memories, size_t bytes, void *ours,
                                      void **pointer) {
    const struct device *device = memories->device;
    dnnl_memory_t memory = NULL;
    *pointer = ours;
    if (ours && !device->allocates)
        return dnnl_success;
    dnnl_status_t status = allocate_bytes(device, bytes, &memory);
    if (status != dnnl_success)
        return status;
    keep(memories, memory, ours);
    // What a partition leaves unwritten must show in the next one's result.
    status = ours ? dnnl_success : device_memory_copy(device, memory, NULL, TRANSFER_SEND);
    return status == dnnl_success ? device->api.memory_get_data_handle(memory, pointer) : status;
}

dnnl_status_t device_memory_copy(const struct device *device, dnnl_memory_t memory, void *data,
                                 enum transfer way) {
    const struct api *api = &device->api;
    const_dnnl_memory_desc_t descriptor = NULL;
    void *mapped = NULL;
    api->memory_get_memory_desc(memory, &descriptor);
    const size_t bytes = api->memory_desc_get_size(descriptor);
    dnnl_status_t status = api->stream_wait(device->stream);
    if (status != dnnl_success || !bytes)
        return status;
    status = api->memory_map_data(memory, &mapped);
    if (status != dnnl_success || !mapped)
        return mapped || status != dnnl_success ? status : dnnl_out_of_memory;
    if (!data)
        memset(mapped, 0xFF, bytes);
    else
        memcpy(way == TRANSFER_SEND ? mapped : data, way == TRANSFER_SEND ? data : mapped, bytes);
    return api->memory_unmap_data(memory, mapped);
}

bool device_memory_transfer(const struct device_memory *memories, enum transfer way,
                            struct outcome *outcome) {
    dnnl_status_t status = dnnl_success;
    for (int i = 0; i < memories->count && status == dnnl_success; i++) {
        if (memories->at[i].ours)
            status = device_memory_copy(memories->device, memories->at[i].memory,
                                        memories->at[i].ours, way);
    }
    return device_succeeded(memories->device, status, "map a memory", outcome);
}

dnnl_status_t device_memory_fetch_one(const struct device_memory *memories,
                                      const_dnnl_memory_t memory) {
    for (const struct device_buffer *at = memories->at; at < memories->at + memories->count; at++) {
        if (at->memory == memory && at->ours)
            return device_memory_copy(memories->device, at->memory, at->ours, TRANSFER_FETCH);
    }
    return dnnl_success;
}

bool device_memory_flush_caches(struct device *device, struct outcome *outcome) {
    enum { BYTES = 128 << 20 }; // read and written, which is more than any GPU's last cache
    struct reorder reorder = {0};
    dnnl_status_t status = dnnl_success;
    for (int i = 0; i < 2 && status == dnnl_success; i++) {
        if (device->ballast[i])
            continue;
        status = allocate_bytes(device, BYTES, &device->ballast[i]);
        if (status == dnnl_success)
            status = device_memory_copy(device, device->ballast[i], NULL, TRANSFER_SEND);
    }
    if (status == dnnl_success)
        status = conversion_create(device, device->ballast[0], device->ballast[1], &reorder);
    if (status == dnnl_success)
        status = conversion_run(device, &reorder);
    if (status == dnnl_success)
        status = device->api.stream_wait(device->stream);
    if (reorder.primitive)
        device->api.primitive_destroy(reorder.primitive);
    return device_succeeded(device, status, "flush its caches", outcome);
}

void device_memory_free(struct device_memory *memories) {
    for (int i = 0; i < memories->count; i++)
        memories->device->api.memory_destroy(memories->at[i].memory);
    free(memories->at);
}
