#include "backend/onednn/loading/substitutes.h"

#include <oneapi/dnnl/dnnl_graph.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"

// Calls go through its table, so that export records the function that the library does have.
static const struct api *served;

// OpenMP's and TBB's kernels have ended when the call that executes them returns.
static bool is_synchronous(const struct api *api) {
    const dnnl_version_t *version = api->version();
    return version->gpu_runtime == DNNL_RUNTIME_NONE &&
           (version->cpu_runtime & (DNNL_RUNTIME_SEQ | DNNL_RUNTIME_OMP | DNNL_RUNTIME_TBB));
}

static dnnl_status_t wait_for_nothing(UNUSED dnnl_stream_t stream) {
    return dnnl_success;
}

// The library reads the variable when it first creates a primitive.
static dnnl_status_t set_cache_capacity(int capacity) {
    char value[16];
    text_format(value, sizeof value, "%d", capacity);
    return setenv("ONEDNN_PRIMITIVE_CACHE_CAPACITY", value, 1) ? dnnl_out_of_memory : dnnl_success;
}

static dnnl_status_t stay_at_first_kernel(UNUSED dnnl_primitive_desc_t primitive_desc) {
    static bool has_warned;
    if (!has_warned)
        fprintf(stderr, "dnnprobe: warning: this build of oneDNN has no "
                        "dnnl_primitive_desc_next_impl, so it offers only its first kernel\n");
    has_warned = true;
    return dnnl_last_impl_reached;
}

static dnnl_status_t set_scales_v2(dnnl_primitive_attr_t attributes, int argument, int mask,
                                   int rank, const dnnl_dim_t *groups, dnnl_data_type_t dtype,
                                   int is_on_host) {
    enum { MODE_STATIC = 1 }; // older headers lack its name
    return served->primitive_attr_set_scales_v3(attributes, argument, mask, rank, groups, dtype,
                                                is_on_host, MODE_STATIC);
}

static dnnl_status_t set_scales(dnnl_primitive_attr_t attributes, int argument, int mask, int rank,
                                const dnnl_dim_t *groups, dnnl_data_type_t dtype) {
    return served->primitive_attr_set_scales_v2(attributes, argument, mask, rank, groups, dtype, 0);
}

static dnnl_status_t set_scales_mask(dnnl_primitive_attr_t attributes, int argument, int mask) {
    return served->primitive_attr_set_scales(attributes, argument, mask, 0, NULL, dnnl_f32);
}

static dnnl_status_t set_zero_points(dnnl_primitive_attr_t attributes, int argument, int mask,
                                     int rank, const dnnl_dim_t *groups, dnnl_data_type_t dtype) {
    return served->primitive_attr_set_zero_points_v2(attributes, argument, mask, rank, groups,
                                                     dtype, 0);
}

static dnnl_status_t set_zero_points_mask(dnnl_primitive_attr_t attributes, int argument,
                                          int mask) {
    return served->primitive_attr_set_zero_points(attributes, argument, mask, 0, NULL, dnnl_s32);
}

static dnnl_status_t set_fpmath_mode(dnnl_primitive_attr_t attributes, dnnl_fpmath_mode_t mode) {
    return served->primitive_attr_set_fpmath_mode_v2(attributes, mode, false);
}

#define LNORM_FORWARD "dnnl_layer_normalization_forward_primitive_desc_create"
#define LNORM_BACKWARD "dnnl_layer_normalization_backward_primitive_desc_create"

static dnnl_status_t lnorm_forward(dnnl_primitive_desc_t *result, dnnl_engine_t engine,
                                   dnnl_prop_kind_t kind, const_dnnl_memory_desc_t src,
                                   const_dnnl_memory_desc_t dst,
                                   const_dnnl_memory_desc_t statistics, float epsilon,
                                   unsigned flags, const_dnnl_primitive_attr_t attributes) {
    return ((lnorm_forward_with_type *)api_require(served, LNORM_FORWARD "_v2"))(
        result, engine, kind, src, dst, statistics, dnnl_f32, epsilon, flags, attributes);
}

static dnnl_status_t lnorm_backward(dnnl_primitive_desc_t *result, dnnl_engine_t engine,
                                    dnnl_prop_kind_t kind, const_dnnl_memory_desc_t diff_src,
                                    const_dnnl_memory_desc_t diff_dst, const_dnnl_memory_desc_t src,
                                    const_dnnl_memory_desc_t statistics, float epsilon,
                                    unsigned flags, const_dnnl_primitive_desc_t hint,
                                    const_dnnl_primitive_attr_t attributes) {
    return ((lnorm_backward_with_type *)api_require(served, LNORM_BACKWARD "_v2"))(
        result, engine, kind, diff_src, diff_dst, src, statistics, dnnl_f32, dnnl_f32, epsilon,
        flags, hint, attributes);
}

static dnnl_status_t create_engine_with_allocator(dnnl_engine_t *engine, dnnl_engine_kind_t kind,
                                                  size_t index) {
    static dnnl_graph_allocator_t allocator; // which the engine does not own
    if (!allocator)
        ((__typeof__(dnnl_graph_allocator_create) *)api_require(
            served, "dnnl_graph_allocator_create"))(&allocator, NULL, NULL);
    return ((__typeof__(dnnl_graph_make_engine_with_allocator) *)api_require(
        served, "dnnl_graph_make_engine_with_allocator"))(engine, kind, index, allocator);
}

// In oneDNN 3.1 an engine has no allocator unless it is given one, and graphs crash without.
any_function *substitutes_find_better(const struct api *api, const char *name) {
    if (strcmp(name, "dnnl_engine_create") != 0 || api->version()->minor != 1 ||
        api->version()->cpu_runtime == DNNL_RUNTIME_SYCL ||
        !api_find(api, "dnnl_graph_make_engine_with_allocator"))
        return NULL;
    served = api;
    return (any_function *)create_engine_with_allocator;
}

#define SETTER "dnnl_primitive_attr_set_"
static const struct {
    const char *name;
    any_function *function;
    const char *successor;                  // that it calls, or NULL
    bool (*applies)(const struct api *api); // or NULL
} substitutes[] = {
    {"dnnl_stream_wait", (any_function *)wait_for_nothing, NULL, is_synchronous},
    {"dnnl_set_primitive_cache_capacity", (any_function *)set_cache_capacity},
    {"dnnl_primitive_desc_next_impl", (any_function *)stay_at_first_kernel},
    {SETTER "scales_v2", (any_function *)set_scales_v2, SETTER "scales_v3"},
    {SETTER "scales", (any_function *)set_scales, SETTER "scales_v2"},
    {SETTER "scales_mask", (any_function *)set_scales_mask, SETTER "scales"},
    {SETTER "zero_points", (any_function *)set_zero_points, SETTER "zero_points_v2"},
    {SETTER "zero_points_mask", (any_function *)set_zero_points_mask, SETTER "zero_points"},
    {SETTER "fpmath_mode", (any_function *)set_fpmath_mode, SETTER "fpmath_mode_v2"},
    {LNORM_FORWARD, (any_function *)lnorm_forward, LNORM_FORWARD "_v2"},
    {LNORM_BACKWARD, (any_function *)lnorm_backward, LNORM_BACKWARD "_v2"},
};

any_function *substitutes_find(const struct api *api, const char *name) {
    const int row = names_find(NAMES_IN(substitutes, name), name);
    if (row < 0 || (substitutes[row].successor && !api_find(api, substitutes[row].successor)) ||
        (substitutes[row].applies && !substitutes[row].applies(api)))
        return NULL;
    served = api;
    return substitutes[row].function;
}
