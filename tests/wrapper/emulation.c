// Gives every CPU a convolution and a matmul for each floating-point type, when the planted "bug"
// is `emulated`: the tensors are converted, and the f32 kernel runs. Layouts must be named, and
// both dense and row-major for f64.
#include <stdlib.h>

#include "wrapper.h"

enum { TENSORS = 4 };

static const int arguments[TENSORS] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS, DNNL_ARG_DST};

// The latest emulated primitive, with its tensors as they were asked for and in f32.
static struct {
    const_dnnl_primitive_desc_t primitive_desc;
    dnnl_memory_desc_t asked[TENSORS];
    dnnl_memory_desc_t wide[TENSORS];
} emulated;

static bool is_emulating(void) {
    return wrapper_bug_is("emulated") || wrapper_bug_is("emulated-through-bf16");
}

// Replaces the descriptors by those of f32 tensors.
static void widen(const_dnnl_memory_desc_t descriptors[TENSORS]) {
    for (int i = 0; is_emulating() && i < TENSORS; i++) {
        if (emulated.asked[i]) {
            dnnl_memory_desc_destroy(emulated.asked[i]);
            dnnl_memory_desc_destroy(emulated.wide[i]);
        }
        emulated.asked[i] = emulated.wide[i] = NULL;
        if (!descriptors[i])
            continue;
        int rank = 0;
        const dnnl_dims_t *dims = NULL;
        const dnnl_dims_t *strides = NULL;
        dnnl_memory_desc_query(descriptors[i], dnnl_query_ndims_s32, &rank);
        dnnl_memory_desc_query(descriptors[i], dnnl_query_dims, &dims);
        dnnl_memory_desc_query(descriptors[i], dnnl_query_strides, &strides);
        dnnl_memory_desc_clone(&emulated.asked[i], descriptors[i]);
        dnnl_memory_desc_create_with_strides(&emulated.wide[i], rank, *dims, dnnl_f32, *strides);
        descriptors[i] = emulated.wide[i];
    }
}

static dnnl_status_t remember(dnnl_status_t status, const dnnl_primitive_desc_t *primitive_desc) {
    emulated.primitive_desc = is_emulating() && status == dnnl_success ? *primitive_desc : NULL;
    return status;
}

dnnl_status_t dnnl_matmul_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine, const_dnnl_memory_desc_t src_desc,
    const_dnnl_memory_desc_t weights_desc, const_dnnl_memory_desc_t bias_desc,
    const_dnnl_memory_desc_t dst_desc, const_dnnl_primitive_attr_t attr) {
    REAL(dnnl_matmul_primitive_desc_create);
    const_dnnl_memory_desc_t of[] = {src_desc, weights_desc, bias_desc, dst_desc};
    widen(of);
    return remember(real(primitive_desc, engine, of[0], of[1], of[2], of[3], attr), primitive_desc);
}

dnnl_status_t dnnl_convolution_forward_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_alg_kind_t alg_kind, const_dnnl_memory_desc_t src_desc,
    const_dnnl_memory_desc_t weights_desc, const_dnnl_memory_desc_t bias_desc,
    const_dnnl_memory_desc_t dst_desc, const dnnl_dims_t strides, const dnnl_dims_t dilates,
    const dnnl_dims_t padding_l, const dnnl_dims_t padding_r, const_dnnl_primitive_attr_t attr) {
    REAL(dnnl_convolution_forward_primitive_desc_create);
    const_dnnl_memory_desc_t of[] = {src_desc, weights_desc, bias_desc, dst_desc};
    widen(of);
    return remember(real(primitive_desc, engine, prop_kind, alg_kind, of[0], of[1], of[2], of[3],
                         strides, dilates, padding_l, padding_r, attr),
                    primitive_desc);
}

const_dnnl_memory_desc_t dnnl_primitive_desc_query_md(const_dnnl_primitive_desc_t primitive_desc,
                                                      dnnl_query_t what, int index) {
    REAL(dnnl_primitive_desc_query_md);
    for (int i = 0; primitive_desc == emulated.primitive_desc && i < TENSORS; i++) {
        if (what == dnnl_query_exec_arg_md && index == arguments[i] && emulated.asked[i])
            return emulated.asked[i];
    }
    return real(primitive_desc, what, index);
}

static void emulate(const struct bug *bug, struct call *call) {
    dnnl_memory_t dst = wrapper_memory(call, DNNL_ARG_DST);
    for (int i = 0; i < call->count; i++) {
        for (int tensor = 0; tensor < TENSORS; tensor++) {
            if (call->arguments[i].arg != arguments[tensor])
                continue;
            const struct values values = wrapper_read(call, call->arguments[i].memory);
            dnnl_memory_create(&call->arguments[i].memory, emulated.wide[tensor], call->engine,
                               DNNL_MEMORY_ALLOCATE);
            call->copies[call->copy_count++] = call->arguments[i].memory;
            wrapper_write(call, call->arguments[i].memory, &values);
            free(values.at);
        }
    }
    wrapper_execute(call);
    const struct values result = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    for (int64_t i = 0; bug->variant && i < result.count; i++)
        result.at[i] = wrapper_to_bf16(result.at[i]);
    wrapper_write(call, dst, &result);
    free(result.at);
}

const struct bug emulations[] = {
    {"emulated", emulate},
    {"emulated-through-bf16", emulate, .variant = 1},
    {0},
};
