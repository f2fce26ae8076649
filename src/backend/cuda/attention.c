// Attention through cuDNN's flash-attention engines, forward and backward.
#include <inttypes.h>
#include <stdlib.h>

#include "backend/cuda/attention_graph.h"
#include "backend/cuda/engines.h"
#include "backend/cuda/models.h"
#include "base/memory.h"
#include "base/number.h"
#include "ops/sdpa/sdpa.h"

#define CUDNN_LACKS(...) outcome_skip(outcome, SKIP_LIBRARY_LIMIT, "cuDNN's attention " __VA_ARGS__)

// The engines move the elements of a head in pieces of 16 bytes. Every GPU has engines for heads of
// up to COMMON_HEAD_SIZE.
enum { PIECE = 8, COMMON_HEAD_SIZE = 128 };

struct search {
    struct engines *engines;
    float *scale;
};

// cuDNN itself checks only some of these. NVIDIA's front end for it has the rest.
static bool fits(const struct problem *problem, struct outcome *outcome) {
    const struct sdpa_params *params = sdpa_params(problem);
    const struct sdpa_geometry sizes = sdpa_geometry(problem);
    const enum dtype *dtypes = params->dtypes;
    const enum dtype query = dtypes[SDPA_QUERY];
    if (sdpa_is_quantized(params, SDPA_KEY) || sdpa_is_quantized(params, SDPA_VALUE))
        return CUDNN_LACKS("takes no quantised keys or values beside queries in %s",
                           dtype_name(query));
    if (query == DTYPE_F32)
        return CUDNN_LACKS("is for bf16 and f16, not f32");
    if (dtypes[SDPA_KEY] != query || dtypes[SDPA_VALUE] != query)
        return CUDNN_LACKS("takes queries, keys and values of one type");
    if (sizes.head_size % PIECE || sizes.value_size % PIECE)
        return CUDNN_LACKS("takes head sizes that are multiples of %d, not %" PRId64, PIECE,
                           sizes.head_size % PIECE ? sizes.head_size : sizes.value_size);
    if (params->mask == SDPA_MASK_BOTTOM_RIGHT && sizes.queries > sizes.keys)
        return CUDNN_LACKS("takes no more queries than keys under causal_bottom_right");
    if (!problem_is_forward(problem) && dtypes[SDPA_DST] != query)
        return CUDNN_LACKS("has a backward pass only where dst has the queries' type");
    if (!problem_is_forward(problem) && sizes.queries == 1 && sizes.keys == 1)
        return CUDNN_LACKS("has no backward pass for one query and one key");
    return params->fuses ||
           outcome_skip(outcome, SKIP_OWN_LIMIT, "the CUDA back end has no --fuse=false");
}

// Whether the engines can use the array where it lies. `inner` is the axis within a head.
static bool is_usable(const struct array *array, int inner) {
    bool usable = array->strides[inner] == 1;
    for (int axis = 0; axis < SDPA_RANK; axis++)
        usable = usable && (axis == inner || array->shape.dims[axis] == 1 ||
                            (array->strides[axis] >= array->shape.dims[inner] &&
                             array->strides[axis] % PIECE == 0));
    return usable;
}

// A tensor of heads as cuDNN gets it: the argument, or else a copy.
static struct array place_heads(struct plan *plan, const char *port, int inner) {
    const struct order order = array_with_last(SDPA_RANK, inner);
    plan_lay_out(plan, port, &order);
    struct array array = *plan_main(plan, port);
    const struct array dense = array_dense(SLOT_NONE, array.dtype, &array.shape, &order);
    if (!is_usable(&array, inner))
        return plan_add_copy(plan, port, &dense)->scratch;
    // cuDNN also reads the strides that lead nowhere.
    for (int axis = 0; axis < SDPA_RANK; axis++) {
        if (array.shape.dims[axis] == 1)
            array.strides[axis] = dense.strides[axis];
    }
    return array;
}

static struct array dense_f32(const struct shape *shape) {
    const struct order order = array_row_major(0, SDPA_RANK);
    return array_dense(SLOT_NONE, DTYPE_F32, shape, &order);
}

// The engines take no booleans from memory, so those become a mask that is added.
static struct array place_mask(struct plan *plan) {
    const struct array *mask = plan_argument(plan, PORT_MASK, 0);
    if (!mask || mask->dtype != DTYPE_U8)
        return mask ? *mask : (struct array){SLOT_NONE};
    struct array additive = *mask;
    additive.dtype = plan_main(plan, PORT_QUERY)->dtype;
    struct copy *copy = plan_add_copy(plan, PORT_MASK, &additive);
    copy->takes_logarithm = true;
    return copy->scratch;
}

static struct attention place_tensors(struct plan *plan) {
    const enum sdpa_mask mask = sdpa_params(plan->problem)->mask;
    const struct array *stats = plan_argument(plan, PORT_STATS, 0);
    struct attention attention = {.is_causal = sdpa_geometry(plan->problem).is_causal,
                                  .is_bottom_right = mask == SDPA_MASK_BOTTOM_RIGHT};
    attention.query = place_heads(plan, PORT_QUERY, 3);
    attention.key = place_heads(plan, PORT_KEY, 2);
    attention.value = place_heads(plan, PORT_VALUE, 3);
    attention.mask = place_mask(plan);
    attention.dst = place_heads(plan, PORT_DST, 3);
    if (stats)
        attention.stats = *stats;
    if (problem_is_forward(plan->problem))
        return attention;
    attention.diff_dst = place_heads(plan, PORT_DIFF_DST, 3);
    attention.diff_query = place_heads(plan, PORT_DIFF_QUERY, 3);
    attention.diff_key = place_heads(plan, PORT_DIFF_KEY, 2);
    attention.diff_value = place_heads(plan, PORT_DIFF_VALUE, 3);
    attention.row_sums = plan_add_scratch(plan, dense_f32(&attention.stats.shape));
    if (!plan->problem->deterministic)
        attention.query_sums = plan_add_scratch(plan, dense_f32(&attention.query.shape));
    return attention;
}

static bool next(struct plan *plan) {
    return engines_next(((struct search *)plan->state)->engines, plan, &(bool){false});
}

// These limits depend on the GPU and on the version of cuDNN. The backward engine for sm_80 holds
// two numbers for each query, and needs both for itself.
static bool explain_refusal(const struct plan *plan, struct outcome *outcome) {
    const struct sdpa_geometry sizes = sdpa_geometry(plan->problem);
    const int64_t head_size = number_max(sizes.head_size, sizes.value_size);
    if (!gpu_cudnn_succeeded(plan->fault, "find an engine", outcome))
        return false;
    if (head_size > COMMON_HEAD_SIZE)
        return CUDNN_LACKS("has no %s pass for a head size of %" PRId64 " on this GPU",
                           problem_is_forward(plan->problem) ? "forward" : "backward", head_size);
    if (!problem_is_forward(plan->problem) && sizes.mask_shape.rank &&
        sizes.mask_shape.dims[2] > 1 && sizes.mask_shape.dims[3] == 1)
        return CUDNN_LACKS("has no backward pass on this GPU for a mask of one value a query");
    return outcome_end(outcome, STATUS_UNIMPLEMENTED,
                       "cuDNN has no engine for this attention, as happens without NVRTC; "
                       "CUDNN_LOGLEVEL_DBG=2 CUDNN_LOGDEST_DBG=stderr shows its reasons");
}

static bool start(struct plan *plan, struct outcome *outcome) {
    struct search *search = plan->state = memory_new(1, sizeof *search);
    if (plan->device->model && !models_load_driver(plan->device))
        return outcome_skip(outcome, SKIP_OWN_LIMIT,
                            "cuDNN plans attention only with NVIDIA's driver, or with the "
                            "toolkit's stubs/libcuda.so beside libcudart");
    const struct attention attention = place_tensors(plan);
    plan->route.factors[SIDE_SOURCE] = attention.query;
    plan->route.result = attention.dst;
    search->engines = engines_open(plan->device);
    search->scale = attention_graph_add(engines_operations(search->engines), &attention);
    const unsigned forbidden = NOTE(DOWN_CONVERT_INPUTS) | NOTE(REDUCED_PRECISION_REDUCTION) |
                               (plan->problem->deterministic ? NOTE(NONDETERMINISTIC) : 0);
    engines_start(search->engines, (struct engine_demands){forbidden, .needs_compiler = true});
    return next(plan) || explain_refusal(plan, outcome);
}

static bool attach(struct plan *plan, struct outcome *outcome) {
    return engines_attach(((struct search *)plan->state)->engines, plan, outcome);
}

// The engines take the scale as a factor, and from the host.
static bool queue(struct plan *plan, struct outcome *outcome) {
    const struct search *search = plan->state;
    const struct array *scale = plan_argument(plan, PORT_SCORE_SCALE, 0);
    if (scale) {
        double value = 0;
        dtype_load(scale->dtype, plan->memories[scale->slot].ours, 0, 1, 1, &value);
        *search->scale =
            (float)(sdpa_params(plan->problem)->scale == SDPA_SCALE_DIV ? 1 / value : value);
    }
    return gpu_cudnn_succeeded(engines_queue(search->engines), "run the attention", outcome);
}

static void release(struct plan *plan) {
    engines_close(((struct search *)plan->state)->engines);
    free(plan->state);
}

const struct core attention_core = {
    start, next, attach, queue, release, .fits = fits, .has_backward_pass = true};
