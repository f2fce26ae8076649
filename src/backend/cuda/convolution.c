// Forward convolution through cuDNN. The problem can be posed in several ways, and the kernels
// are the engines of each, from the cheapest way on.
#include <stdlib.h>

#include "backend/cuda/engines.h"
#include "base/memory.h"
#include "base/number.h"

// A convolution as cuDNN sees it: two or three spatial axes, and no group axis in the weights.
struct convolution {
    struct array x, w, y;
    int64_t before[SPATIAL_AXES], after[SPATIAL_AXES]; // padding
    int64_t strides[SPATIAL_AXES], dilations[SPATIAL_AXES];
};

struct way {
    enum dtype input, output;
    bool pads_copy;      // a copy of src holds the padding
    bool is_last_resort; // it is tried only if no earlier one has an engine
};

enum { MOST_WAYS = 6 };

struct search {
    struct way ways[MOST_WAYS];
    int way_count, next_way;
    struct engines *engines; // of the way before that
    bool has_built;
};

static bool is_channels_first(const struct plan *plan) {
    const struct array *src = plan_main(plan, PORT_SRC);
    const struct order order = array_row_major(0, src->shape.rank);
    const struct array plain = array_dense(src->slot, src->dtype, &src->shape, &order);
    return !dtype_is_int8(src->dtype) && !plan_is_free(plan, PORT_SRC) && src->strides[1] > 1 &&
           array_lies_like(src, &plain);
}

static struct order order_of(const struct plan *plan, int64_t rank) {
    const int channels = (int)(rank - plan->problem->window.rank) - 1;
    return array_with_last(rank, is_channels_first(plan) ? (int)rank - 1 : channels);
}

// The same memory with cuDNN's axes, where one spatial axis is the second of two.
static struct array for_cudnn(const struct plan *plan, int slot, enum dtype dtype,
                              struct shape shape) {
    const int64_t spatial = plan->problem->window.rank;
    struct shape theirs = {2,
                           {shape_count_between(&shape, 0, shape.rank - spatial - 1),
                            shape.dims[shape.rank - spatial - 1]}};
    if (spatial == 1)
        shape_append(&theirs, 1);
    for (int64_t axis = shape.rank - spatial; axis < shape.rank; axis++)
        shape_append(&theirs, shape.dims[axis]);
    const struct order order =
        array_with_last(theirs.rank, is_channels_first(plan) ? (int)theirs.rank - 1 : 1);
    return array_dense(slot, dtype, &theirs, &order);
}

// cuDNN derives the output's size from the padding, so that at the end may be up to a stride more.
// It takes none that is negative, and has more engines where both ends have the same.
static int64_t end_padding(const struct window_axis *axis) {
    const int64_t least = window_end_padding(axis, WINDOW_CONVOLUTION);
    return axis->padding >= least && axis->padding < least + axis->stride ? axis->padding
                                                                          : number_max(least, 0);
}

static void describe_source(struct plan *plan, struct way way, struct convolution *convolution) {
    const struct window *window = &plan->problem->window;
    const int64_t axes = number_max(window->rank, 2);
    struct shape padded = plan_main(plan, PORT_SRC)->shape;
    int64_t starts[MAX_RANK] = {0};
    for (int64_t i = 0; i < axes; i++) {
        const struct window_axis *along = &window->axes[SPATIAL_AXES - axes + i];
        convolution->strides[i] = along->stride;
        convolution->dilations[i] = along->dilation + 1;
        if (way.pads_copy) {
            starts[padded.rank - axes + i] = along->padding;
            padded.dims[padded.rank - axes + i] += along->padding + end_padding(along);
        } else {
            convolution->before[i] = along->padding;
            convolution->after[i] = end_padding(along);
        }
    }
    const struct order order = order_of(plan, padded.rank);
    const struct array wanted = array_dense(SLOT_SOURCE, way.input, &padded, &order);
    struct array *source = &plan->route.factors[SIDE_SOURCE];
    *source = plan_choose(plan, PORT_SRC, &wanted);
    source->shape = plan_main(plan, PORT_SRC)->shape;
    for (int axis = 0; axis < padded.rank; axis++)
        source->offset += starts[axis] * source->strides[axis];
    convolution->x = for_cudnn(plan, source->slot, way.input, padded);
}

static struct array choose(struct plan *plan, const char *port, int slot, enum dtype dtype) {
    const struct shape *shape = &plan_main(plan, port)->shape;
    const struct order order = order_of(plan, shape->rank);
    const struct array wanted = array_dense(slot, dtype, shape, &order);
    return plan_choose(plan, port, &wanted);
}

// Tensor cores round f32 to TF32, which loses nothing of what was f16 or bf16.
static unsigned forbidden_notes(const struct problem *problem) {
    const bool is_strict =
        problem->fpmath.mode == FPMATH_STRICT &&
        (problem->dtypes[MAIN_SRC] == DTYPE_F32 || problem->dtypes[MAIN_WEI] == DTYPE_F32);
    return NOTE(DOWN_CONVERT_INPUTS) | NOTE(REDUCED_PRECISION_REDUCTION) | NOTE(FFT) |
           NOTE(WINOGRAD) | NOTE(WINOGRAD_TILE_4x4) | NOTE(WINOGRAD_TILE_6x6) |
           NOTE(WINOGRAD_TILE_13x13) | (is_strict ? NOTE(TENSOR_CORE) : 0) |
           (problem->deterministic ? NOTE(NONDETERMINISTIC) : 0);
}

static struct convolution describe(struct plan *plan, struct way way) {
    struct convolution convolution = {0};
    struct route *route = &plan->route;
    *route = (struct route){0};
    describe_source(plan, way, &convolution);
    const struct array *weights = &route->factors[SIDE_WEIGHTS];
    route->factors[SIDE_WEIGHTS] = choose(plan, PORT_WEI, SLOT_WEIGHTS, way.input);
    route->result = choose(plan, PORT_DST, SLOT_RESULT, way.output);
    convolution.w = for_cudnn(plan, weights->slot, way.input, weights->shape);
    convolution.y = for_cudnn(plan, route->result.slot, way.output, route->result.shape);
    return convolution;
}

static void add_operation(struct operations *graph, const struct convolution *convolution) {
    const int64_t axes = convolution->x.shape.rank - 2;
    const cudnnDataType_t sums =
        convolution->x.dtype == DTYPE_S8 ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    // Some engines take the bits of alpha for an integer if the result is one.
    const bool is_integer = convolution->y.dtype == DTYPE_S32;
    const cudnnBackendAttributeType_t scale = is_integer ? CUDNN_TYPE_INT32 : CUDNN_TYPE_FLOAT;
    const void *one = is_integer ? (const void *)&(int32_t){1} : &(float){1};
    const int32_t zero = 0;
    const struct operand *x = operations_tensor(graph, &convolution->x);
    const struct operand *w = operations_tensor(graph, &convolution->w);
    const struct operand *y = operations_tensor(graph, &convolution->y);
    const struct attribute window[] = {
        ATTRIBUTE(CONVOLUTION_COMP_TYPE, DATA_TYPE, &sums),
        ATTRIBUTE(CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, &mode),
        ATTRIBUTE(CONVOLUTION_SPATIAL_DIMS, INT64, &axes),
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, axes, convolution->before},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, axes, convolution->after},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, axes, convolution->dilations},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, axes, convolution->strides},
        {0}};
    const struct attribute operation[] = {
        ATTRIBUTE(OPERATION_CONVOLUTION_FORWARD_X, BACKEND_DESCRIPTOR, &x->descriptor),
        ATTRIBUTE(OPERATION_CONVOLUTION_FORWARD_W, BACKEND_DESCRIPTOR, &w->descriptor),
        ATTRIBUTE(OPERATION_CONVOLUTION_FORWARD_Y, BACKEND_DESCRIPTOR, &y->descriptor),
        ATTRIBUTE(OPERATION_CONVOLUTION_FORWARD_CONV_DESC, BACKEND_DESCRIPTOR,
                  operations_settings(graph, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, window)),
        {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, scale, 1, one},
        {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, scale, 1, &zero},
        {0}};
    operations_add(graph, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, operation);
}

// f32 holds every integer only up to 2^24, and compensation may take most of a larger sum away
// again. That needs weights that are mostly on one side of zero, as generated s8 ones are not.
static bool may_outgrow_f32(const struct plan *plan) {
    const struct problem *problem = plan->problem;
    const int64_t terms =
        shape_count(&plan_main(plan, PORT_WEI)->shape) / problem->window.output_channels;
    const bool shifts_src = problem->dtypes[MAIN_SRC] == DTYPE_U8 ||
                            quantization_has(&problem->zero_points, QUANTIZED_SRC);
    return terms * 128 * 128 > 1 << 24 && (problem->dtypes[MAIN_WEI] == DTYPE_U8 ||
                                           quantization_has(&problem->zero_points, QUANTIZED_WEI) ||
                                           (shifts_src && problem_has_user_data(problem)));
}

// For int8, cuDNN's first choice has tensor cores only with an f32 result. A result that is rounded
// to f16 or bf16 can only be dst itself, or it would be rounded twice.
static int list_ways(const struct plan *plan, struct way ways[MOST_WAYS]) {
    const enum dtype *dtypes = plan->problem->dtypes;
    const enum dtype src = dtypes[MAIN_SRC];
    const bool is_plain = !plan_has_epilogue(plan);
    int count = 0;
    if (dtype_is_int8(src)) {
        const bool prefers_s32 =
            may_outgrow_f32(plan) || (dtypes[MAIN_DST] == DTYPE_S32 && is_plain);
        ways[!prefers_s32] = (struct way){DTYPE_S8, DTYPE_S32};
        ways[prefers_s32] =
            (struct way){DTYPE_S8, DTYPE_F32, .is_last_resort = may_outgrow_f32(plan)};
        count = 2;
    } else {
        if (src != DTYPE_F32 && src == dtypes[MAIN_WEI] && src == dtypes[MAIN_DST] && is_plain)
            ways[count++] = (struct way){src, src};
        if (src != DTYPE_F32 && src == dtypes[MAIN_WEI])
            ways[count++] = (struct way){src, DTYPE_F32};
        ways[count++] = (struct way){DTYPE_F32, DTYPE_F32};
    }
    for (int i = 0; i < count; i++)
        ways[count + i] = (struct way){ways[i].input, ways[i].output, true, true};
    return 2 * count;
}

static bool next(struct plan *plan) {
    struct search *search = plan->state;
    for (;;) {
        const bool is_found =
            search->engines && engines_next(search->engines, plan, &search->has_built);
        if (is_found || search->next_way == search->way_count ||
            (search->ways[search->next_way].is_last_resort && search->has_built))
            return is_found;
        const struct convolution convolution = describe(plan, search->ways[search->next_way++]);
        engines_close(search->engines);
        search->engines = engines_open(plan->device);
        add_operation(engines_operations(search->engines), &convolution);
        engines_start(search->engines, (struct engine_demands){forbidden_notes(plan->problem)});
    }
}

static bool start(struct plan *plan, struct outcome *outcome) {
    static const char *const ports[] = {PORT_SRC, PORT_WEI, PORT_DST};
    struct search *search = plan->state = memory_new(1, sizeof *search);
    for (int i = 0; i < COUNT_OF(ports); i++) {
        const struct order order = order_of(plan, plan_main(plan, ports[i])->shape.rank);
        plan_lay_out(plan, ports[i], &order);
    }
    search->way_count = list_ways(plan, search->ways);
    return next(plan) || (gpu_cudnn_succeeded(plan->fault, "find an engine", outcome) &&
                          outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                                       "cuDNN has no engine for this convolution that "
                                       "computes it as precisely as oneDNN would"));
}

static struct engines *engines_of(const struct plan *plan) {
    return ((struct search *)plan->state)->engines;
}

static bool attach(struct plan *plan, struct outcome *outcome) {
    return engines_attach(engines_of(plan), plan, outcome);
}

static bool queue(struct plan *plan, struct outcome *outcome) {
    return gpu_cudnn_succeeded(engines_queue(engines_of(plan)), "run the convolution", outcome);
}

static void release(struct plan *plan) {
    engines_close(engines_of(plan));
    free(plan->state);
}

const struct core convolution_core = {start, next, attach, queue, release};
