// Memory descriptors: made from an argument, and read back as a layout.
#pragma once

#include "backend/onednn/device_memory.h"

// No tensor has this type, and older headers lack its name.
#define DESCRIPTOR_S64 ((dnnl_data_type_t)16)

dnnl_data_type_t descriptor_dtype(enum dtype dtype);

// The caller destroys the result.
bool descriptor_create(const struct device *device, const struct argument *argument,
                       dnnl_memory_desc_t *descriptor, struct outcome *outcome);

// Reads the layout that the library settled on for the argument.
void descriptor_read(const struct device *device, const_dnnl_memory_desc_t descriptor,
                     const struct argument *argument, enum dtype src, struct layout *layout);

// Adds a memory over the caller's data, in the argument's tag, to the list.
bool descriptor_wrap(struct device_memory *memories, const struct argument *argument, void *data,
                     dnnl_memory_t *memory, struct outcome *outcome);

// Whether strides and blocks say where the elements are.
bool descriptor_is_blocked(const struct device *device, const_dnnl_memory_desc_t descriptor);

// What a layout that descriptor_read filled holds after its elements.
size_t descriptor_extra_bytes(const struct layout *layout);
