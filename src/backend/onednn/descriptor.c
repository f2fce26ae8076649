#include "backend/onednn/descriptor.h"

#include <string.h>

#include "backend/onednn/export/recorder.h"
#include "base/number.h"

// Newer types are given as numbers, because older headers lack them.
static const struct {
    int value;
    int since; // the first minor version of oneDNN 3 that has the type
} dtypes[DTYPE_COUNT] = {
    [DTYPE_F32] = {dnnl_f32, 0}, [DTYPE_BF16] = {dnnl_bf16, 0}, [DTYPE_F16] = {dnnl_f16, 0},
    [DTYPE_S32] = {dnnl_s32, 0}, [DTYPE_S8] = {dnnl_s8, 0},     [DTYPE_U8] = {dnnl_u8, 0},
    [DTYPE_F64] = {dnnl_f64, 0}, [DTYPE_F8_E5M2] = {9, 4},      [DTYPE_F8_E4M3] = {10, 4},
    [DTYPE_S4] = {11, 5},        [DTYPE_U4] = {12, 5},          [DTYPE_E8M0] = {13, 6},
    [DTYPE_F4_E2M1] = {14, 7},   [DTYPE_F4_E3M0] = {15, 7},
};

dnnl_data_type_t descriptor_dtype(enum dtype dtype) {
    return (dnnl_data_type_t)dtypes[dtype].value;
}

bool descriptor_create(const struct device *device, const struct argument *argument,
                       dnnl_memory_desc_t *descriptor, struct outcome *outcome) {
    const struct api *api = &device->api;
    const int rank = (int)argument->shape.rank;
    const int64_t *dims = argument->shape.dims;
    const dnnl_data_type_t dtype = descriptor_dtype(argument->dtype);
    if (device->minor_version < dtypes[argument->dtype].since)
        return device_lacks(device, dtype_name(argument->dtype), outcome);

    const dnnl_format_tag_t tag = tag_is_any(&argument->tag)
                                      ? dnnl_format_tag_any
                                      : device_find_tag(device, argument->tag.text);
    dnnl_status_t status = dnnl_success;
    if (argument->strides.rank)
        status = api->memory_desc_create_with_strides(descriptor, rank, dims, dtype,
                                                      argument->strides.dims);
    else if (tag != dnnl_format_tag_undef)
        status = api->memory_desc_create_with_tag(descriptor, rank, dims, dtype, tag);
    else if (api->memory_desc_create_with_string_tag)
        status = api->memory_desc_create_with_string_tag(descriptor, rank, dims, dtype,
                                                         argument->tag.text);
    else
        return device_lacks(device, "way to make a tag outside its enumeration", outcome);

    if (status == dnnl_success)
        recorder_name(*descriptor, argument->name);
    char action[64];
    text_format(action, sizeof action, "describe %s", argument->name);
    return device_succeeded(device, status, action, outcome);
}

bool descriptor_wrap(struct device_memory *memories, const struct argument *argument, void *data,
                     dnnl_memory_t *memory, struct outcome *outcome) {
    const struct device *device = memories->device;
    dnnl_memory_desc_t descriptor = NULL;
    if (!descriptor_create(device, argument, &descriptor, outcome))
        return false;
    const dnnl_status_t status = device_memory_add(memories, descriptor, data, memory);
    device->api.memory_desc_destroy(descriptor);
    return device_succeeded(device, status, "wrap a buffer", outcome);
}

bool descriptor_is_blocked(const struct device *device, const_dnnl_memory_desc_t descriptor) {
    dnnl_format_kind_t kind = dnnl_format_kind_undef;
    device->api.memory_desc_query(descriptor, dnnl_query_format_kind, &kind);
    return kind == dnnl_blocked;
}

static void read_list(const struct device *device, const_dnnl_memory_desc_t descriptor,
                      dnnl_query_t query, int64_t count, int64_t *values) {
    const dnnl_dims_t *list = NULL;
    if (device->api.memory_desc_query(descriptor, query, &list) == dnnl_success && list)
        memcpy(values, *list, (size_t)count * sizeof *values);
}

// The size that oneDNN gives a buffer with nothing but elements and gaps in it.
static size_t plain_bytes(const struct layout *layout) {
    int64_t elements = 0;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        if (layout->padded.dims[axis] > 1)
            elements =
                number_max(elements, layout_axis_offset(layout, axis, layout->padded.dims[axis]));
    }
    return (size_t)number_max(number_divide_up(elements * dtype_info(layout->dtype)->bits, 8),
                              (int64_t)layout_span(layout));
}

size_t descriptor_extra_bytes(const struct layout *layout) {
    return layout->bytes > plain_bytes(layout) ? layout->bytes - plain_bytes(layout) : 0;
}

void descriptor_read(const struct device *device, const_dnnl_memory_desc_t descriptor,
                     const struct argument *argument, enum dtype src, struct layout *layout) {
    const struct api *api = &device->api;
    *layout = (struct layout){
        .dtype = argument->dtype,
        .shape = argument->shape,
        .padded = argument->shape,
        .bytes = api->memory_desc_get_size(descriptor),
    };
    if (!descriptor_is_blocked(device, descriptor)) {
        layout->is_opaque = shape_count(&argument->shape) > 0;
        return;
    }
    const int64_t rank = argument->shape.rank;
    api->memory_desc_query(descriptor, dnnl_query_inner_nblks_s32, &layout->block_count);
    read_list(device, descriptor, dnnl_query_padded_dims, rank, layout->padded.dims);
    read_list(device, descriptor, dnnl_query_strides, rank, layout->strides);
    read_list(device, descriptor, dnnl_query_inner_blks, layout->block_count, layout->block_sizes);
    read_list(device, descriptor, dnnl_query_inner_idxs, layout->block_count, layout->block_axes);

    // Weights that the library chose may carry compensation after their elements, which only their
    // size shows. With s8 src they may also have to be halved, which nothing shows.
    const bool may_be_halved = argument_is(argument, PORT_WEI) && src == DTYPE_S8 &&
                               layout->block_count > 0 && shape_count(&argument->shape) > 0;
    layout->is_opaque = (argument_is(argument, PORT_WEI) || argument_is(argument, PORT_DW_WEI) ||
                         argument_has(argument, PORT_HOLDS_WEIGHTS)) &&
                        argument_is_free(argument) &&
                        (may_be_halved || descriptor_extra_bytes(layout));
    if (layout->bytes < layout_span(layout))
        layout->bytes = layout_span(layout);
}
