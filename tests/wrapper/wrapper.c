// The functions that stand in for oneDNN's. All others are found in oneDNN itself, which this
// library depends on.
#include "wrapper.h"

#include <dlfcn.h>
#include <fenv.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The primitive under test that was created last.
static struct {
    const_dnnl_primitive_t primitive;
    _Atomic int executions;
    int threads;
    // Looked up once, so that a call costs no more than its bug says.
    const struct bug *bug;
    __typeof__(dnnl_primitive_execute) *execute;
} latest;

bool wrapper_bug_is(const char *name) {
    const char *planted = getenv("DNNPROBE_TEST_BUG");
    return planted && strcmp(planted, name) == 0;
}

bool wrapper_bug_starts_with(const char *prefix) {
    const char *planted = getenv("DNNPROBE_TEST_BUG");
    return planted && strncmp(planted, prefix, strlen(prefix)) == 0;
}

bool wrapper_is_in_onednn(const void *address) {
    Dl_info owner;
    return dladdr(address, &owner) && strstr(owner.dli_fname, "libdnnl.");
}

void wrapper_find_real(const char *name, void *pointer) {
    void *address = dlsym(RTLD_NEXT, name);
    if (!address)
        abort();
    memcpy(pointer, &address, sizeof address);
}

static const struct bug *planted_bug(void) {
    const struct bug *const lists[] = {input_bugs, epilogue_bugs, row_bugs,       process_bugs,
                                       state_bugs, value_bugs,    reduction_bugs, speed_bugs,
                                       emulations, norm_bugs,     lrn_bugs,       attribute_bugs,
                                       rnn_bugs,   small_op_bugs, sanitizer_bugs};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++) {
        for (const struct bug *bug = lists[i]; bug->name; bug++) {
            if (wrapper_bug_is(bug->name))
                return bug;
        }
    }
    return NULL;
}

static dnnl_primitive_kind_t kind_of(const_dnnl_primitive_desc_t primitive_desc) {
    dnnl_primitive_kind_t kind = dnnl_undefined_primitive;
    dnnl_primitive_desc_query(primitive_desc, dnnl_query_primitive_kind, 0, &kind);
    return kind;
}

// dnnprobe also uses reorders to pack weights, and those stay right.
static bool is_under_test(const_dnnl_primitive_desc_t primitive_desc) {
    dnnl_prop_kind_t pass = dnnl_prop_kind_undef;
    dnnl_primitive_desc_query(primitive_desc, dnnl_query_prop_kind, 0, &pass);
    if (wrapper_bug_starts_with("rnn-gradient-"))
        return pass == dnnl_backward;
    return kind_of(primitive_desc) != dnnl_reorder || getenv("DNNPROBE_TEST_REORDERS");
}

dnnl_status_t dnnl_primitive_create(dnnl_primitive_t *primitive,
                                    const_dnnl_primitive_desc_t primitive_desc) {
    REAL(dnnl_primitive_create);
    if (wrapper_bug_is("abort-on-create"))
        abort();
    if (wrapper_bug_is("rounding-left-by-create"))
        fesetround(FE_DOWNWARD);
    if (wrapper_bug_is("lost-kernel"))
        return dnnl_unimplemented;
    const dnnl_status_t status = real(primitive, primitive_desc);
    if (status == dnnl_success && is_under_test(primitive_desc)) {
        latest.primitive = *primitive;
        latest.executions = 0;
        latest.threads = omp_get_max_threads();
        latest.bug = planted_bug();
    }
    return status;
}

// The forward pass that writes a bnorm's workspace is created after the backward one.
static bool is_gradient_of_planted_norm(const_dnnl_primitive_t primitive) {
    const_dnnl_primitive_desc_t primitive_desc = NULL;
    dnnl_primitive_get_primitive_desc(primitive, &primitive_desc);
    return wrapper_bug_starts_with("norm-") && kind_of(primitive_desc) == dnnl_batch_normalization;
}

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                     int nargs, const dnnl_exec_arg_t *args) {
    const struct bug *bug = latest.bug;
    if (!latest.execute)
        wrapper_find_real("dnnl_primitive_execute", (void *)&latest.execute);
    if (!bug || (primitive != latest.primitive && !is_gradient_of_planted_norm(primitive)) ||
        nargs > MOST_ARGUMENTS)
        return latest.execute(primitive, stream, nargs, args);
    if (!bug->plant)
        return dnnl_runtime_error;

    struct call call = {.primitive = primitive,
                        .stream = stream,
                        .count = nargs,
                        .execution = ++latest.executions,
                        .creation_threads = latest.threads};
    memcpy(call.arguments, args, (size_t)nargs * sizeof *args);
    dnnl_primitive_get_primitive_desc(primitive, &call.primitive_desc);
    dnnl_stream_get_engine(stream, &call.engine);
    bug->plant(bug, &call);
    for (int i = 0; i < call.copy_count; i++)
        dnnl_memory_destroy(call.copies[i]);
    return dnnl_success;
}

void wrapper_execute_only(const struct call *call) {
    latest.execute(call->primitive, call->stream, call->count, call->arguments);
}

const dnnl_version_t *dnnl_version(void) {
    static const dnnl_version_t second = {2, 7, 4, "", DNNL_RUNTIME_OMP, DNNL_RUNTIME_NONE};
    REAL(dnnl_version);
    if (wrapper_bug_is("abort-on-load"))
        abort();
    static dnnl_version_t claimed;
    claimed = *real();
    claimed.cpu_runtime = wrapper_bug_is("runtime-sequential")   ? DNNL_RUNTIME_SEQ
                          : wrapper_bug_is("runtime-tbb")        ? DNNL_RUNTIME_TBB
                          : wrapper_bug_is("runtime-threadpool") ? DNNL_RUNTIME_THREADPOOL
                                                                 : 1 << 20;
    return wrapper_bug_is("version-2")           ? &second
           : wrapper_bug_starts_with("runtime-") ? &claimed
                                                 : real();
}

// Bugs in attributes are planted as those are made.

dnnl_status_t dnnl_post_ops_append_eltwise(dnnl_post_ops_t post_ops, dnnl_alg_kind_t alg_kind,
                                           float alpha, float beta) {
    REAL(dnnl_post_ops_append_eltwise);
    if (wrapper_bug_is("eltwise-dropped"))
        return dnnl_success;
    if (wrapper_bug_is("gelu-swapped"))
        alg_kind =
            alg_kind == dnnl_eltwise_gelu_erf ? dnnl_eltwise_gelu_tanh : dnnl_eltwise_gelu_erf;
    if (wrapper_bug_is("alpha-f16"))
        alpha = wrapper_to_tf32(alpha);
    return real(post_ops, alg_kind, wrapper_bug_is("alpha-dropped") ? 0 : alpha, beta);
}

dnnl_status_t dnnl_post_ops_append_sum(dnnl_post_ops_t post_ops, float scale, int32_t zero_point,
                                       dnnl_data_type_t data_type) {
    REAL(dnnl_post_ops_append_sum);
    if (wrapper_bug_is("sum-dropped"))
        return dnnl_success;
    if (wrapper_bug_is("sum-scale-bf16"))
        scale = wrapper_to_bf16(scale);
    return real(post_ops, wrapper_bug_is("sum-scale-dropped") ? 1 : scale,
                wrapper_bug_is("sum-zero-point-dropped") ? 0 : zero_point,
                wrapper_bug_is("sum-reads-u8") ? dnnl_u8 : data_type);
}

dnnl_status_t dnnl_post_ops_append_binary(dnnl_post_ops_t post_ops, dnnl_alg_kind_t alg_kind,
                                          const_dnnl_memory_desc_t src1_desc) {
    REAL(dnnl_post_ops_append_binary);
    return real(post_ops,
                wrapper_bug_is("ge-as-gt") && alg_kind == dnnl_binary_ge ? dnnl_binary_gt
                                                                         : alg_kind,
                src1_desc);
}

static dnnl_primitive_desc_t describe_raw(const struct call *call, const_dnnl_memory_desc_t dst) {
    dnnl_primitive_attr_t attributes = NULL;
    dnnl_primitive_attr_create(&attributes);
    // The tests that need this have common scales and zero points.
    for (int i = 0; i < 2; i++) {
        const int argument = i ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC;
        if (wrapper_memory(call, DNNL_ARG_ATTR_SCALES | argument))
            dnnl_primitive_attr_set_scales_mask(attributes, argument, 0);
        if (wrapper_memory(call, DNNL_ARG_ATTR_ZERO_POINTS | argument))
            dnnl_primitive_attr_set_zero_points_mask(attributes, argument, 0);
    }
    const_dnnl_primitive_desc_t original = call->primitive_desc;
    const_dnnl_memory_desc_t src = dnnl_primitive_desc_query_md(original, dnnl_query_src_md, 0);
    const_dnnl_memory_desc_t wei = dnnl_primitive_desc_query_md(original, dnnl_query_weights_md, 0);
    const_dnnl_memory_desc_t bias =
        wrapper_memory(call, DNNL_ARG_BIAS)
            ? dnnl_primitive_desc_query_md(original, dnnl_query_weights_md, 1)
            : NULL;
    dnnl_primitive_desc_t raw = NULL;
    if (kind_of(original) == dnnl_matmul) {
        dnnl_matmul_primitive_desc_create(&raw, call->engine, src, wei, bias, dst, attributes);
    } else {
        const dnnl_query_t queries[] = {dnnl_query_strides, dnnl_query_dilations,
                                        dnnl_query_padding_l, dnnl_query_padding_r};
        const dnnl_dims_t *lists[4];
        for (int i = 0; i < 4; i++)
            dnnl_primitive_desc_query(original, queries[i], 0, &lists[i]);
        dnnl_convolution_forward_primitive_desc_create(
            &raw, call->engine, dnnl_forward_inference, dnnl_convolution_direct, src, wei, bias,
            dst, *lists[0], *lists[1], *lists[2], *lists[3], attributes);
    }
    dnnl_primitive_attr_destroy(attributes);
    if (!raw) {
        fputs("the test wrapper cannot run this case without its epilogue\n", stderr);
        abort();
    }
    return raw;
}

struct values wrapper_raw_result(const struct call *call) {
    const struct values shape = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    free(shape.at);
    dnnl_memory_desc_t any = NULL;
    dnnl_memory_desc_create_with_tag(&any, shape.rank, shape.dims, dnnl_f32, dnnl_format_tag_any);
    dnnl_primitive_desc_t raw = describe_raw(call, any);
    dnnl_primitive_t primitive = NULL;
    dnnl_memory_t result = NULL;
    REAL(dnnl_primitive_create);
    real(&primitive, raw);
    dnnl_memory_create(&result, dnnl_primitive_desc_query_md(raw, dnnl_query_dst_md, 0),
                       call->engine, DNNL_MEMORY_ALLOCATE);

    dnnl_exec_arg_t arguments[MOST_ARGUMENTS] = {{DNNL_ARG_DST, result}};
    int count = 1;
    for (int i = 0; i < call->count; i++) {
        const int tensor =
            call->arguments[i].arg & ~(DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS);
        if (tensor == DNNL_ARG_SRC || tensor == DNNL_ARG_WEIGHTS || tensor == DNNL_ARG_BIAS)
            arguments[count++] = call->arguments[i];
    }
    wrapper_run(call, primitive, count, arguments);
    const struct values values = wrapper_read(call, result);
    dnnl_memory_destroy(result);
    dnnl_primitive_destroy(primitive);
    dnnl_primitive_desc_destroy(raw);
    dnnl_memory_desc_destroy(any);
    return values;
}
