// oneDNN's C API, as pointers into a library that is opened at run time.
#pragma once

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include "backend/onednn/loading/library.h"

// What every oneDNN 3.x exports, without the dnnl_ prefix. The calls of a single op are its
// adapter's.
#define API_REQUIRED(X)                                                                            \
    X(version)                                                                                     \
    X(status2str)                                                                                  \
    X(alg_kind2str)                                                                                \
    X(fmt_tag2str)                                                                                 \
    X(get_effective_cpu_isa)                                                                       \
    X(set_primitive_cache_capacity)                                                                \
    X(engine_get_count)                                                                            \
    X(engine_create)                                                                               \
    X(engine_get_kind)                                                                             \
    X(engine_destroy)                                                                              \
    X(stream_create)                                                                               \
    X(stream_wait)                                                                                 \
    X(stream_destroy)                                                                              \
    X(memory_desc_create_with_tag)                                                                 \
    X(memory_desc_create_with_strides)                                                             \
    X(memory_desc_clone)                                                                           \
    X(memory_desc_query)                                                                           \
    X(memory_desc_get_size)                                                                        \
    X(memory_desc_destroy)                                                                         \
    X(memory_create)                                                                               \
    X(memory_desc_equal)                                                                           \
    X(memory_get_memory_desc)                                                                      \
    X(memory_get_data_handle)                                                                      \
    X(memory_map_data)                                                                             \
    X(memory_unmap_data)                                                                           \
    X(memory_destroy)                                                                              \
    X(post_ops_create)                                                                             \
    X(post_ops_append_sum)                                                                         \
    X(post_ops_append_eltwise)                                                                     \
    X(post_ops_append_binary)                                                                      \
    X(post_ops_append_prelu)                                                                       \
    X(post_ops_append_dw)                                                                          \
    X(post_ops_destroy)                                                                            \
    X(primitive_attr_create)                                                                       \
    X(primitive_attr_set_scales_mask)                                                              \
    X(primitive_attr_set_zero_points_mask)                                                         \
    X(primitive_attr_set_post_ops)                                                                 \
    X(primitive_attr_set_scratchpad_mode)                                                          \
    X(primitive_attr_set_fpmath_mode)                                                              \
    X(primitive_attr_destroy)                                                                      \
    X(reorder_primitive_desc_create)                                                               \
    X(primitive_desc_next_impl)                                                                    \
    X(primitive_desc_query)                                                                        \
    X(primitive_desc_query_md)                                                                     \
    X(primitive_desc_destroy)                                                                      \
    X(primitive_create)                                                                            \
    X(primitive_execute)                                                                           \
    X(primitive_destroy)

// What only later versions, or builds for GPUs, export. The parameters are spelled out, because the
// headers that dnnprobe is built with may be older than the library that it tests.
#define API_OPTIONAL(X)                                                                            \
    X(memory_desc_create_with_string_tag, dnnl_memory_desc_t *, int, const dnnl_dim_t *,           \
      dnnl_data_type_t, const char *)                                                              \
    X(ocl_interop_memory_create, dnnl_memory_t *, const_dnnl_memory_desc_t, dnnl_engine_t, int,    \
      void *)                                                                                      \
    X(sycl_interop_memory_create, dnnl_memory_t *, const_dnnl_memory_desc_t, dnnl_engine_t, int,   \
      void *)                                                                                      \
    X(memory_desc_get_blob, uint8_t *, size_t *, const_dnnl_memory_desc_t)                         \
    X(memory_desc_create_with_blob, dnnl_memory_desc_t *, const uint8_t *)                         \
    X(memory_desc_create_host_scalar, dnnl_memory_desc_t *, dnnl_data_type_t)                      \
    X(memory_create_host_scalar, dnnl_memory_t *, const_dnnl_memory_desc_t, void *)                \
    X(memory_set_host_scalar_value, dnnl_memory_t, const void *)                                   \
    X(memory_desc_create_with_csr_encoding, dnnl_memory_desc_t *, int, const dnnl_dim_t *,         \
      dnnl_data_type_t, dnnl_dim_t, dnnl_data_type_t, dnnl_data_type_t)                            \
    X(memory_desc_create_with_coo_encoding, dnnl_memory_desc_t *, int, const dnnl_dim_t *,         \
      dnnl_data_type_t, dnnl_dim_t, dnnl_data_type_t)                                              \
    X(memory_desc_create_with_packed_encoding, dnnl_memory_desc_t *, int, const dnnl_dim_t *,      \
      dnnl_data_type_t, dnnl_dim_t)                                                                \
    X(memory_create_v2, dnnl_memory_t *, const_dnnl_memory_desc_t, dnnl_engine_t, int, void **)    \
    X(primitive_attr_set_dropout, dnnl_primitive_attr_t, const_dnnl_memory_desc_t)                 \
    X(primitive_attr_set_dropout_v2, dnnl_primitive_attr_t, const_dnnl_memory_desc_t,              \
      dnnl_data_type_t, int, int)                                                                  \
    X(primitive_attr_set_rounding, dnnl_primitive_attr_t, int, int)                                \
    X(primitive_attr_set_precomputed_reductions, dnnl_primitive_attr_t, int, int, int,             \
      const dnnl_dim_t *, dnnl_data_type_t)                                                        \
    X(primitive_attr_set_scales_v3, dnnl_primitive_attr_t, int, int, int, const dnnl_dim_t *,      \
      dnnl_data_type_t, int, int)                                                                  \
    X(post_ops_append_binary_v2, dnnl_post_ops_t, dnnl_alg_kind_t, const_dnnl_memory_desc_t,       \
      const_dnnl_memory_desc_t)                                                                    \
    X(primitive_attr_set_fpmath_mode_v2, dnnl_primitive_attr_t, dnnl_fpmath_mode_t, int)           \
    X(primitive_attr_set_accumulation_mode, dnnl_primitive_attr_t, int)                            \
    X(primitive_attr_set_deterministic, dnnl_primitive_attr_t, int)                                \
    X(primitive_attr_set_scales, dnnl_primitive_attr_t, int, int, int, const dnnl_dim_t *,         \
      dnnl_data_type_t)                                                                            \
    X(primitive_attr_set_scales_v2, dnnl_primitive_attr_t, int, int, int, const dnnl_dim_t *,      \
      dnnl_data_type_t, int)                                                                       \
    X(primitive_attr_set_zero_points, dnnl_primitive_attr_t, int, int, int, const dnnl_dim_t *,    \
      dnnl_data_type_t)                                                                            \
    X(primitive_attr_set_zero_points_v2, dnnl_primitive_attr_t, int, int, int, const dnnl_dim_t *, \
      dnnl_data_type_t, int)

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a member's name
#define API_DECLARE_REQUIRED(name) __typeof__(dnnl_##name) *name;
#define API_DECLARE_OPTIONAL(name, ...) dnnl_status_t (*name)(__VA_ARGS__);
// NOLINTEND(bugprone-macro-parentheses)

// The C API takes this softmax algorithm, although no header names it.
#define ALGORITHM_INF_AS_ZERO ((dnnl_alg_kind_t)0x1002)

// Layer normalisation's calls that take a type for scale and shift, which older headers lack.
typedef dnnl_status_t lnorm_forward_with_type(dnnl_primitive_desc_t *, dnnl_engine_t,
                                              dnnl_prop_kind_t, const_dnnl_memory_desc_t,
                                              const_dnnl_memory_desc_t, const_dnnl_memory_desc_t,
                                              dnnl_data_type_t, float, unsigned,
                                              const_dnnl_primitive_attr_t);
typedef dnnl_status_t lnorm_backward_with_type(
    dnnl_primitive_desc_t *, dnnl_engine_t, dnnl_prop_kind_t, const_dnnl_memory_desc_t,
    const_dnnl_memory_desc_t, const_dnnl_memory_desc_t, const_dnnl_memory_desc_t, dnnl_data_type_t,
    dnnl_data_type_t, float, unsigned, const_dnnl_primitive_desc_t, const_dnnl_primitive_attr_t);

// What a call returns if the library lacks the function, and only some cases need it.
#define API_MISSING ((dnnl_status_t)0x7FFF)

// Returns what to call in place of the library's function with this full name.
typedef any_function *interceptor(const char *name, any_function *real);

struct api {
    struct loaded_library library;
    interceptor *intercept; // or NULL
    API_REQUIRED(API_DECLARE_REQUIRED)
    API_OPTIONAL(API_DECLARE_OPTIONAL) // NULL where the library lacks them
};

// Opens the library at `path`, or the one found at build time if that is empty. It stays loaded
// for the life of the process, because its threads and exit handlers do.
bool api_load(const char *path, struct api *api, struct error *error);
void api_release(struct api *api);

// The file that was opened, with symbolic links resolved.
void api_path(const struct api *api, char *path, size_t size);

// Has the table, and every later search for a function, go through `intercept`.
void api_intercept(struct api *api, interceptor *intercept);

// A function by its full name, to be cast to its type. NULL if the library lacks it.
any_function *api_find(const struct api *api, const char *name);

// The same for one that every oneDNN 3.x has, and that returns a status. If it was dropped from
// this build, the result returns API_MISSING, and must be called at once.
any_function *api_require(const struct api *api, const char *name) __attribute__((returns_nonnull));

// The function whose call has last returned API_MISSING in this thread.
const char *api_missing_function(void);
