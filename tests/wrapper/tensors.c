// Reading and writing the tensors of a call.
#include <math.h>
#include <stdlib.h>

#include "wrapper.h"

static void require(dnnl_status_t status) {
    if (status != dnnl_success)
        abort();
}

void wrapper_run(const struct call *call, const_dnnl_primitive_t primitive, int count,
                 const dnnl_exec_arg_t *arguments) {
    REAL(dnnl_primitive_execute);
    require(real(primitive, call->stream, count, arguments));
    require(dnnl_stream_wait(call->stream));
}

void wrapper_execute(struct call *call) {
    wrapper_run(call, call->primitive, call->count, call->arguments);
}

dnnl_memory_t wrapper_memory(const struct call *call, int argument) {
    for (int i = 0; i < call->count; i++) {
        if (call->arguments[i].arg == argument)
            return call->arguments[i].memory;
    }
    return NULL;
}

static const_dnnl_memory_desc_t descriptor_of(const_dnnl_memory_t memory) {
    const_dnnl_memory_desc_t descriptor = NULL;
    require(dnnl_memory_get_memory_desc(memory, &descriptor));
    return descriptor;
}

unsigned char *wrapper_bytes(const struct call *call, int argument, size_t *size) {
    void *bytes = NULL;
    require(dnnl_memory_get_data_handle(wrapper_memory(call, argument), &bytes));
    *size = dnnl_memory_desc_get_size(descriptor_of(wrapper_memory(call, argument)));
    return bytes;
}

// oneDNN has no such reorder for CPUs.
static void transfer_f64(dnnl_memory_t memory, const struct values *values, bool writes) {
    void *data = NULL;
    require(dnnl_memory_get_data_handle(memory, &data));
    for (int64_t i = 0; i < values->count; i++) {
        if (writes)
            ((double *)data)[i] = (double)values->at[i];
        else
            values->at[i] = (float)((const double *)data)[i];
    }
}

static void transfer(const struct call *call, dnnl_memory_t memory, const struct values *values,
                     bool writes) {
    dnnl_data_type_t type = dnnl_f32;
    require(dnnl_memory_desc_query(descriptor_of(memory), dnnl_query_data_type, &type));
    if (type == dnnl_f64) {
        transfer_f64(memory, values, writes);
        return;
    }
    dnnl_dims_t strides;
    for (int64_t axis = values->rank - 1, stride = 1; axis >= 0; stride *= values->dims[axis--])
        strides[axis] = stride;
    dnnl_memory_desc_t plain_desc = NULL;
    dnnl_memory_t plain = NULL;
    require(dnnl_memory_desc_create_with_strides(&plain_desc, values->rank, values->dims, dnnl_f32,
                                                 strides));
    require(dnnl_memory_create(&plain, plain_desc, call->engine, values->at));

    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, writes ? plain : memory},
                                         {DNNL_ARG_TO, writes ? memory : plain}};
    dnnl_primitive_desc_t reorder_desc = NULL;
    dnnl_primitive_t reorder = NULL;
    require(dnnl_reorder_primitive_desc_create(&reorder_desc, descriptor_of(arguments[0].memory),
                                               call->engine, descriptor_of(arguments[1].memory),
                                               call->engine, NULL));
    REAL(dnnl_primitive_create);
    require(real(&reorder, reorder_desc));
    wrapper_run(call, reorder, 2, arguments);
    dnnl_primitive_destroy(reorder);
    dnnl_primitive_desc_destroy(reorder_desc);
    dnnl_memory_destroy(plain);
    dnnl_memory_desc_destroy(plain_desc);
}

struct values wrapper_read(const struct call *call, dnnl_memory_t memory) {
    struct values values = {0};
    if (!memory)
        return values;
    const dnnl_dims_t *dims = NULL;
    require(dnnl_memory_desc_query(descriptor_of(memory), dnnl_query_ndims_s32, &values.rank));
    require(dnnl_memory_desc_query(descriptor_of(memory), dnnl_query_dims, &dims));
    require(dnnl_memory_desc_query(descriptor_of(memory), dnnl_query_data_type, &values.type));
    values.count = 1;
    for (int axis = 0; axis < values.rank; axis++) {
        values.dims[axis] = (*dims)[axis];
        values.count *= values.dims[axis];
    }
    values.at = calloc((size_t)values.count + 1, sizeof *values.at);
    transfer(call, memory, &values, false);
    return values;
}

void wrapper_write(const struct call *call, dnnl_memory_t memory, const struct values *values) {
    transfer(call, memory, values, true);
}

void wrapper_replace(struct call *call, int argument, const struct values *values) {
    for (int i = 0; i < call->count; i++) {
        if (call->arguments[i].arg != argument)
            continue;
        dnnl_memory_t *copy = &call->copies[call->copy_count++];
        require(dnnl_memory_create(copy, descriptor_of(call->arguments[i].memory), call->engine,
                                   DNNL_MEMORY_ALLOCATE));
        wrapper_write(call, *copy, values);
        call->arguments[i].memory = *copy;
    }
}

static float keep_bits(float x, int bits) {
    int exponent = 0;
    const float fraction = frexpf(x, &exponent);
    return ldexpf(nearbyintf(ldexpf(fraction, bits)), exponent - bits);
}

float wrapper_to_bf16(float x) {
    return keep_bits(x, 8);
}

float wrapper_to_tf32(float x) {
    return keep_bits(x, 11);
}
