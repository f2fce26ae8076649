#include "backend/onednn/attention/limits.h"

#include <stdlib.h>

#include "base/memory.h"
#include "ops/sdpa/sdpa.h"
#include "problem/line.h"

static bool has_4_bits(const struct graph_tensor *tensor) {
    return tensor && dtype_info(tensor->dtype)->bits == 4;
}

// Whether a row of a 4-bit tensor starts in the middle of a byte.
static bool splits_bytes(const struct graph_tensor *tensor) {
    for (int axis = 0; has_4_bits(tensor) && axis < tensor->strides.rank; axis++) {
        if (tensor->shape.dims[axis] > 1 && tensor->strides.dims[axis] > 1 &&
            tensor->strides.dims[axis] % 2)
            return true;
    }
    return false;
}

static bool has_gaps(const struct graph_tensor *tensor) {
    int64_t last = 0;
    for (int axis = 0; axis < tensor->strides.rank; axis++)
        last += (tensor->shape.dims[axis] - 1) * tensor->strides.dims[axis];
    return last >= shape_count(&tensor->shape);
}

// In a fused partition, scales and zero points become those of a matmul's weights.
static const char *find_group_limit(const struct graph_tensor *stored,
                                    const struct graph_tensor *zero_point,
                                    const struct shape *groups) {
    const int64_t last = groups->rank - 1;
    if (groups->dims[last] > 1 && groups->dims[last - 1] > 1)
        return "fused attention takes groups along only one axis";
    for (int64_t axis = last - 1; axis <= last; axis++) {
        const int64_t size = groups->dims[axis];
        if (size > 1 && size < stored->shape.dims[axis] && size % 16)
            return "in fused attention, a group is a multiple of 16, or the whole axis";
        if (has_4_bits(zero_point) && stored->shape.dims[axis] % 2)
            return "in fused attention, 4-bit zero points need even sizes";
    }
    return NULL;
}

static bool mode_allows(enum fpmath_mode mode, enum dtype dtype) {
    return dtype == DTYPE_F32 || mode == FPMATH_ANY ||
           mode == (dtype == DTYPE_BF16 ? FPMATH_BF16 : FPMATH_F16);
}

static const char *find_dequantizing_limit(const struct graph_plan *plan,
                                           const struct graph_node *node, bool is_fused) {
    const struct graph *graph = plan->graph;
    const struct graph_tensor *stored = graph_input(graph, node, 0);
    const struct graph_tensor *zero_point =
        node->input_count > 2 ? graph_input(graph, node, 2) : NULL;
    const struct shape groups = graph_list(node, "group_shape");
    if (splits_bytes(stored) || splits_bytes(zero_point))
        return "each row of a 4-bit tensor must start at a whole byte";
    if (is_fused && !mode_allows(plan->lowering.fpmath.mode, graph->tensors[node->output].dtype))
        return "with quantised keys or values, --attr-fpmath must be a 16-bit query's type, or any";
    if (is_fused && plan->device->minor_version < 13 && has_4_bits(stored) &&
        stored->shape.dims[stored->shape.rank - 1] % 2)
        return "before 3.13, fused attention takes 4 bits only with an even last size";
    if (!is_fused && has_4_bits(stored) && shape_count(&stored->shape) % 2)
        return "outside a fusion, DynamicDequantize takes only an even number of 4-bit elements";
    if (!is_fused && has_4_bits(stored) && has_gaps(stored))
        return "outside a fusion, DynamicDequantize takes 4-bit elements only without gaps";
    if (groups.rank)
        return is_fused ? find_group_limit(stored, zero_point, &groups) : NULL;
    if (is_fused)
        return has_4_bits(zero_point) ? "fused attention takes 4-bit zero points only in groups"
                                      : NULL;
    if (graph_has(node, "qtype", "per_channel"))
        return zero_point
                   ? "outside a fusion, DynamicDequantize takes no zero point for each channel"
                   : NULL;
    return has_4_bits(stored) || has_4_bits(zero_point)
               ? "outside a fusion, DynamicDequantize takes 4 bits only with more than one scale"
               : NULL;
}

static void replace_type(const struct device *device, enum dtype *dtype) {
    if (!device_has_type(device, *dtype))
        *dtype = device_has_type(device, DTYPE_BF16) ? DTYPE_BF16 : DTYPE_F32;
}

// Most logs of attention are from GPUs, in f16. So the skip names the options that run the case.
static bool skip_type(const struct graph_plan *plan, enum dtype dtype, struct outcome *outcome) {
    const struct device *device = plan->device;
    struct problem *nearest = memory_new(1, sizeof *nearest);
    struct text options = {0};
    *nearest = *plan->problem;
    struct sdpa_params *params = MUTABLE_PARAMS_OF(nearest, sdpa_params);
    for (enum sdpa_tensor tensor = 0; tensor < SDPA_TENSORS; tensor++)
        replace_type(device, &params->dtypes[tensor]);
    replace_type(device, &params->scales[SDPA_KEY].dtype);
    replace_type(device, &params->scales[SDPA_VALUE].dtype);
    replace_type(device, &params->mask_dtype);
    replace_type(device, &params->scores_dtype);
    for (enum option_id id = option_next(OPTION_NONE); id; id = option_next(id)) {
        if (line_differs(plan->problem, nearest, id)) {
            text_add(&options, options.length ? " " : "; try ");
            line_print_option(&options, nearest, id);
        }
    }
    outcome_skip(outcome, SKIP_DATA_TYPE, "oneDNN has no %s kernels for %s%s", dtype_name(dtype),
                 device->isa_name, text_string(&options));
    text_free(&options);
    free(nearest);
    return false;
}

bool attention_limits_fit(const struct graph_plan *plan, const struct partition *partition,
                          struct outcome *outcome) {
    for (size_t i = 0; i < partition->op_count; i++) {
        const struct graph_node *node = &plan->graph->nodes[partition->ops[i]];
        for (int port = 0; port <= node->input_count; port++) {
            const enum dtype dtype =
                plan->graph->tensors[port < node->input_count ? node->inputs[port] : node->output]
                    .dtype;
            if (!device_has_type(plan->device, dtype))
                return skip_type(plan, dtype, outcome);
        }
        const char *limit = graph_is(node, "DynamicDequantize")
                                ? find_dequantizing_limit(plan, node, partition->op_count > 1)
                                : NULL;
        if (limit)
            return outcome_skip(outcome, SKIP_LIBRARY_LIMIT, "%s", limit);
    }
    return true;
}

// GenIndex, inf_as_zero and f32 scores of narrower inputs all came in the course of 3.x.
void attention_limits_explain_op(const struct graph_plan *plan, struct outcome *outcome) {
    enum { HAS_ALL_OPS = 11 };
    const struct outcome refusal = *outcome;
    if (refusal.status == STATUS_INVALID_ARGUMENTS && plan->device->minor_version < HAS_ALL_OPS)
        outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                     "%s; 3.%d may need --alg=SOFTMAX, a buffer mask, or --scores-dt as the query",
                     refusal.reason, plan->device->minor_version);
}
