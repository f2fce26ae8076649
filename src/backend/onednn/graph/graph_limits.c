// Why the library refuses a partition.
#include <inttypes.h>
#include <string.h>

#include "backend/onednn/graph/graph_plan.h"
#include "backend/onednn/limits/aarch64.h"
#include "backend/onednn/limits/refusal.h"

static bool lacks_type(struct device *device, enum dtype dtype) {
    return !device_has_type(device, dtype);
}

// The type of one of the partition's tensors that the device lacks in this sense, or NULL. An op
// that only converts is a reorder, which takes any type on any CPU.
static const char *find_missing_type(const struct graph_plan *plan,
                                     const struct partition *partition,
                                     bool (*lacks)(struct device *, enum dtype)) {
    for (size_t i = 0; i < partition->op_count; i++) {
        const struct graph_node *node = &plan->graph->nodes[partition->ops[i]];
        if (strstr(node->op->kind, "uantize") || graph_is(node, "TypeCast"))
            continue;
        for (int port = 0; port <= node->input_count; port++) {
            const int place = port < node->input_count ? node->inputs[port] : node->output;
            if (lacks(plan->device, plan->graph->tensors[place].dtype))
                return dtype_name(plan->graph->tensors[place].dtype);
        }
    }
    return NULL;
}

// Why the library has no pattern for a normalisation, or NULL.
static const char *find_norm_lack(const struct graph *graph, const struct graph_node *node) {
    const int64_t rank = graph_input(graph, node, 0)->shape.rank;
    const double axis = graph_number(node, "begin_norm_axis", -1);
    if (axis != -1 && axis != (double)rank - 1)
        return "it normalises only over the last dimension";
    if (graph_is_of(node, "lnorm") && (rank < 2 || rank > 5))
        return "its input must have 2 to 5 dimensions";
    if (graph_is(node, "BatchNormTrainingBackward") && node->output_count == 2)
        return "it gives the gradients of both gamma and beta, or of neither";
    for (int i = 1 + catalog_is_backward(node->op); i < node->input_count; i++) {
        if (graph_input(graph, node, i)->dtype != DTYPE_F32 && !graph_is(node, "RMSNorm"))
            return "its statistics, gamma and beta must be f32";
    }
    return NULL;
}

// Whether a shape or a list of axes comes as the node's last input, and not as an attribute.
static bool has_shape_input(const struct graph *graph, const struct graph_node *node) {
    const bool may_have = graph_is_of(node, "conv") || graph_is_of(node, "deconv") ||
                          graph_is_of(node, "pool") || graph_is_of(node, "resampling") ||
                          graph_is_of(node, "reduction");
    return may_have && graph_input(graph, node, node->input_count - 1)->dtype == DTYPE_S32;
}

// The known reason for which a partition is unsupported, or NULL.
static const char *find_lack(const struct graph_plan *plan, const struct partition *partition) {
    const struct graph_node *node = &plan->graph->nodes[partition->ops[0]];
    if (graph_is(node, "AvgPool") && graph_number(node, "exclude_pad", 0) == 0 &&
        strcmp(graph_text(node, "rounding_type", ""), "ceil") == 0)
        return "with ceil rounding, an average must exclude the padding";
    if (graph_is(node, "Reciprocal") || graph_is(node, "BiasAddBackward") ||
        graph_is(node, "Dropout") ||
        (graph_is(node, "Select") && plan->device->minor_version < 5) ||
        ((graph_is(node, "StaticReshape") || graph_is(node, "StaticTranspose")) &&
         plan->device->minor_version < 13))
        return "it runs only within a fusion";
    if (graph_is(node, "Round") && graph_input(plan->graph, node, 0)->dtype != DTYPE_F32)
        return "its primitive takes only f32";
    if (graph_is(node, "Pow"))
        return "oneDNN has no kernel for this kind";
    if (has_shape_input(plan->graph, node))
        return "its sizes or axes must be an attribute, and no tensor";
    if (graph_has(node, "coordinate_transformation_mode", "align_corners"))
        return "its coordinates must be half_pixel";
    if (strncmp(node->op->kind, "Reduce", 6) == 0 && !graph_list(node, "axes").rank)
        return "it must have an axis to reduce";
    return strstr(node->op->kind, "Norm") ? find_norm_lack(plan->graph, node) : NULL;
}

bool graph_limits_explain(const struct graph_plan *plan, const struct partition *partition,
                          struct outcome *outcome) {
    const struct graph_node *node = &plan->graph->nodes[partition->ops[0]];
    const char *type = find_missing_type(plan, partition, lacks_type);
    const char *lack = find_lack(plan, partition);
    char subject[96];
    text_format(subject, sizeof subject, "op %" PRId64 " (%s) is unsupported", node->id,
                node->op->kind);
    if (type)
        return outcome_skip(outcome, SKIP_DATA_TYPE, "%s: oneDNN has no %s kernels for %s", subject,
                            type, plan->device->isa_name);
    if (lack)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT, "%s: %s", subject, lack);
    type = find_missing_type(plan, partition, limits_aarch64_needs_acl);
    if (type)
        return outcome_skip(
            outcome, SKIP_LIBRARY_LIMIT,
            "%s: on AArch64, graphs take %s only in a build with the Arm Compute Library", subject,
            type);
    // Which types a GPU has is not known here.
    if (plan->device->has_gpu_kernels)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT, "%s", subject);
    return outcome_end(outcome, STATUS_UNIMPLEMENTED, "%s", subject);
}

// A limit of the primitive that runs the node, or NULL.
static const char *find_primitive_limit(const struct graph *graph, const struct graph_node *node,
                                        bool is_alone) {
    const struct graph_tensor *src = graph_input(graph, node, 0);
    const bool is_dynamic = text_starts_with(node->op->kind, "Dynamic");
    if (graph_is(node, "BatchNormTrainingBackward") && src->shape.rank < 4)
        return "the gradient of a batch normalisation needs at least 4 dimensions";
    if (graph_is_of(node, "reduction") &&
        shape_count(&src->shape) == shape_count(&graph->tensors[node->output].shape))
        return "a reduction needs an axis that is longer than 1";
    if (is_alone && is_dynamic && node->input_count > 2 && graph_has(node, "qtype", "per_channel"))
        return "outside a fusion, scales for each channel take no tensor of zero points";
    if (is_alone && is_dynamic && dtype_info(src->dtype)->bits == 4 &&
        shape_count(&graph_input(graph, node, 1)->shape) == 1)
        return "outside a fusion, 4-bit values need more than one scale";
    return NULL;
}

// A fused MatMul reads integer weights itself, which its math mode must allow for its type.
static bool has_mode_for_weights(const struct graph_plan *plan, const struct graph_node *node) {
    const struct fpmath fpmath = plan->lowering.fpmath;
    const enum dtype dtype = graph_input(plan->graph, node, 0)->dtype;
    const int producer =
        graph_is(node, "MatMul") ? graph_input(plan->graph, node, 1)->producer : -1;
    return producer < 0 || !graph_is(&plan->graph->nodes[producer], "DynamicDequantize") ||
           (fpmath.applies_to_integers &&
            (dtype == DTYPE_F32 || fpmath.mode == FPMATH_ANY ||
             fpmath.mode == (dtype == DTYPE_BF16 ? FPMATH_BF16 : FPMATH_F16)));
}

// The documented or evident limit that keeps a supported partition from compiling, or NULL.
static const char *find_limit(const struct graph_plan *plan, const struct partition *partition) {
    const struct graph *graph = plan->graph;
    const struct graph_node *last = &graph->nodes[partition->ops[partition->op_count - 1]];
    const bool is_gpu = plan->device->has_gpu_kernels;
    for (size_t i = 0; i < partition->op_count; i++) {
        const struct graph_node *node = &graph->nodes[partition->ops[i]];
        const int64_t channels = graph_scale_count(node);
        const char *limit = find_primitive_limit(graph, node, partition->op_count == 1);
        if (limit)
            return limit;
        if (partition->op_count > 1 && !has_mode_for_weights(plan, node))
            return "integer weights need a math mode for the type of src, as in "
                   "--attr-fpmath=bf16:true";
        if ((graph_is(node, "AvgPool") || graph_is(node, "MaxPool")) &&
            graph->tensors[partition->ports[0][0]].dtype != graph->tensors[last->output].dtype)
            return is_gpu ? "on a GPU, a fused pooling must end in the type that it starts from"
                          : "on a CPU, a fused pooling must end in the type that it starts from";
        if (is_gpu && graph->tensors[node->output].shape.rank > GPU_MOST_DIMENSIONS)
            return "a GPU takes at most 6 dimensions";
        for (int64_t channel = 0; channels > 1 && channel < channels; channel++) {
            if (graph_quantization(node, channel).zero_point != 0)
                return "zero points for each channel must be zero";
        }
    }
    return NULL;
}

bool graph_limits_fit(const struct graph_plan *plan, const struct partition *partition,
                      dnnl_status_t status, struct outcome *outcome) {
    const struct graph_node *first = &plan->graph->nodes[partition->ops[0]];
    const char *limit = status == dnnl_unimplemented ? find_limit(plan, partition) : NULL;
    if (limit)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                            "the partition of op %" PRId64 " (%s) does not compile: %s", first->id,
                            first->op->kind, limit);
    return !find_missing_type(plan, partition, lacks_type) ||
           graph_limits_explain(plan, partition, outcome);
}
