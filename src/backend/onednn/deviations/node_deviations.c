// Known bugs of single graph ops.
#include "backend/onednn/deviations/graph_deviations.h"

#include "backend/onednn/deviations/suspect.h"
#include "backend/onednn/deviations/symptoms.h"
#include "base/memory.h"
#include "graph/params.h"
#include "graph/view.h"
#include "ops/graph/lineage.h"

struct suspect_node {
    const struct symptoms *symptoms;
    const struct graph *graph;
    const struct graph_node *node;
    const struct graph_tensor *src; // its first input
};

static int64_t stride_of(const struct graph_tensor *tensor, int64_t axis) {
    return tensor->strides.rank ? tensor->strides.dims[axis]
                                : shape_count_between(&tensor->shape, axis + 1, tensor->shape.rank);
}

// A dilation has no effect along an axis with one tap.
static bool deconv_gradient_dilation(const struct suspect_node *suspect) {
    const struct graph_node *node = suspect->node;
    if (!graph_is_of(node, "deconv") || !catalog_is_backward(node->op))
        return false;
    const struct shape dilations = graph_list(node, "dilations");
    const int weights = strstr(node->op->kind, "Weights") ? node->output : node->inputs[1];
    const int first = graph_has(node, "weights_format", "IOX") ? 2 : 0;
    for (int i = 0; i < dilations.rank && i < SPATIAL_AXES; i++) {
        if (dilations.dims[i] > 1 && suspect->graph->tensors[weights].shape.dims[first + i] > 1)
            return true;
    }
    return false;
}

static bool grouped_data_gradient(const struct suspect_node *suspect) {
    return graph_is(suspect->node, "ConvolutionBackwardData") &&
           graph_number(suspect->node, "groups", 1) > 1 &&
           strstr(suspect->symptoms->reason, "invalid_shape");
}

static bool default_dilations(const struct suspect_node *suspect) {
    return graph_is(suspect->node, "MaxPoolBackward") &&
           graph_list(suspect->node, "dilations").rank != suspect->src->shape.rank - 2 &&
           strstr(suspect->symptoms->reason, "invalid_shape");
}

// The node that makes an input, or makes what a TypeCast turns into it; or NULL.
static const struct graph_node *find_maker(const struct graph *graph, const struct graph_node *node,
                                           int port) {
    do {
        const int producer = graph_input(graph, node, port)->producer;
        node = producer < 0 ? NULL : &graph->nodes[producer];
        port = 0;
    } while (node && graph_is(node, "TypeCast"));
    return node;
}

// Whether an int8 MatMul or Convolution takes the node's scales over for its weights.
static bool is_fused_into_weights(const struct suspect_node *suspect) {
    const struct graph *graph = suspect->graph;
    for (const struct graph_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++) {
        if (!graph_is(node, "MatMul") && !graph_is(node, "Convolution"))
            continue;
        const struct graph_node *source = find_maker(graph, node, 0);
        if (source && graph_is(source, "Dequantize") && find_maker(graph, node, 1) == suspect->node)
            return graph_params(suspect->symptoms->problem)->fuses;
    }
    return false;
}

static bool negative_channel_axis(const struct suspect_node *suspect) {
    return graph_has(suspect->node, "qtype", "per_channel") &&
           graph_number(suspect->node, "axis", 1) < 0 &&
           !(graph_is(suspect->node, "Dequantize") && is_fused_into_weights(suspect));
}

// In the main pass of generated data, only a Select can mask a whole row.
static bool may_have_masked_rows(const struct suspect_node *suspect) {
    const struct graph *graph = suspect->graph;
    for (const struct graph_node *node = graph->nodes; node < suspect->node; node++) {
        if (graph_is(node, "Select") &&
            lineage_descends(graph, suspect->node->inputs[0], node->output))
            return true;
    }
    return problem_has_user_data(suspect->symptoms->problem) ||
           strcmp(suspect->symptoms->data, "main") != 0;
}

static bool softmax_inf_as_zero_strided(const struct suspect_node *suspect) {
    const struct graph_tensor *src = suspect->src;
    if (!graph_has(suspect->node, "mode", "inf_as_zero") || !may_have_masked_rows(suspect))
        return false;
    const int64_t axis =
        ((int64_t)graph_number(suspect->node, "axis", 1) + src->shape.rank) % src->shape.rank;
    return stride_of(src, axis) > 1;
}

static bool bnorm_gradient_alone(const struct suspect_node *suspect) {
    return graph_is(suspect->node, "BatchNormTrainingBackward") && suspect->node->output_count == 1;
}

// The Add is among the ops that follow the normalisation, and has a full-size operand.
static bool norm_with_sum(const struct suspect_node *suspect) {
    const struct graph *graph = suspect->graph;
    int tensor = suspect->node->output;
    if ((!graph_is(suspect->node, "GroupNorm") && !graph_is(suspect->node, "LayerNorm")) ||
        !graph_params(suspect->symptoms->problem)->fuses)
        return false;
    for (const struct graph_node *node = suspect->node + 1; node < graph->nodes + graph->node_count;
         node++) {
        if (node->inputs[0] != tensor && node->inputs[node->input_count - 1] != tensor)
            continue;
        if (graph_is(node, "Add") &&
            shape_equal(&graph_input(graph, node, 0)->shape, &graph_input(graph, node, 1)->shape))
            return true;
        if (!graph_is_of(node, "eltwise") && !graph_is_of(node, "binary"))
            break;
        tensor = node->output;
    }
    return false;
}

static bool softmax_statistics_layout(const struct suspect_node *suspect) {
    const struct graph_tensor *dst = &suspect->graph->tensors[suspect->node->output];
    return graph_is(suspect->node, "SoftMax") && suspect->node->output_count == 2 &&
           !dst->is_output && dst->dtype == DTYPE_F32 &&
           strstr(suspect->symptoms->reason, "SIGFPE");
}

static bool prelu_slopes_misplaced(const struct suspect_node *suspect) {
    if (!graph_is(suspect->node, "PReLU") || !graph_has(suspect->node, "data_format", "NCX"))
        return false;
    const int64_t rank = graph_input(suspect->graph, suspect->node, 1)->shape.rank;
    return graph_flag(suspect->node, "per_channel_broadcast", true) && rank > 1 &&
           rank + 1 < suspect->src->shape.rank;
}

static bool accumulator_abort(const struct suspect_node *suspect) {
    return graph_has(suspect->node, "accumulation_mode", "f32") ||
           graph_has(suspect->node, "accumulation_mode", "f16") ||
           graph_has(suspect->node, "accumulation_mode", "s32");
}

static bool prelu_gradient_layouts(const struct suspect_node *suspect) {
    if (!graph_is(suspect->node, "PReLUBackward"))
        return false;
    const struct graph_tensor *diff_dst = graph_input(suspect->graph, suspect->node, 2);
    const struct graph_tensor *diff_src = &suspect->graph->tensors[suspect->node->output];
    for (int64_t axis = 0; axis < diff_dst->shape.rank; axis++) {
        const int64_t stride = stride_of(suspect->src, axis);
        if (diff_dst->shape.dims[axis] > 1 &&
            (stride_of(diff_dst, axis) != stride || stride_of(diff_src, axis) != stride))
            return true;
    }
    return false;
}

// The last four are bugs of the primitive that runs the node.

static bool gnorm_without_space(const struct suspect_node *suspect) {
    return graph_is(suspect->node, "GroupNorm") && suspect->src->shape.rank == 2;
}

// A MatMul would take the scale over.
static bool reorder_narrow_scale(const struct suspect_node *suspect) {
    const struct graph *graph = suspect->graph;
    if (!graph_is(suspect->node, "DynamicDequantize"))
        return false;
    const struct graph_tensor *scale = graph_input(graph, suspect->node, 1);
    bool is_fused = false;
    for (const struct graph_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++)
        is_fused |= graph_is(node, "MatMul") && node->inputs[1] == suspect->node->output;
    return scale->dtype != DTYPE_F32 && shape_count(&scale->shape) == 1 &&
           !(is_fused && graph_params(suspect->symptoms->problem)->fuses);
}

static bool prelu_gradient_shared_along_rows(const struct suspect_node *suspect) {
    if (!graph_is(suspect->node, "PReLUBackward") || suspect->src->shape.rank != 4)
        return false;
    struct view src = view_dense(&suspect->src->shape);
    struct view slopes =
        view_widened(view_dense(&graph_input(suspect->graph, suspect->node, 1)->shape), 4);
    if (!graph_has(suspect->node, "data_format", "NCX")) {
        src = view_moved(src, 3, 1);
        slopes = view_moved(slopes, 3, 1);
    }
    const struct shape shared = shape_masked(&src.shape, 6);
    return src.shape.dims[2] > 1 && shape_equal(&slopes.shape, &shared) &&
           !shape_equal(&shared, &src.shape);
}

static bool resampling_of_one_point(const struct suspect_node *suspect) {
    const struct shape *src = &suspect->src->shape;
    return graph_is_of(suspect->node, "resampling") &&
           graph_has(suspect->node, "data_format", "NCX") &&
           shape_count_between(src, 2, src->rank) == 1;
}

static bool gelu_erf_imprecise(const struct suspect_node *suspect) {
    return graph_is(suspect->node, "GELU") && symptoms_isa_has_avx512(suspect->symptoms);
}

static bool softmax_rounds_twice(const struct suspect_node *suspect) {
    return graph_is_of(suspect->node, "softmax") && !catalog_is_backward(suspect->node->op) &&
           dtype_info(suspect->graph->tensors[suspect->node->output].dtype)->bits == 16;
}

static const struct {
    const char *name;
    const char *kinds; // of failure; see symptoms_are_among
    bool (*fits)(const struct suspect_node *suspect);
    int fixed_minor; // the first version without it, or 0 if none is known
} deviations[] = {
    {"graph-deconv-gradient-dilation", "abort wrong", deconv_gradient_dilation},
    {"graph-grouped-data-gradient", "other", grouped_data_gradient},
    {"graph-default-dilations", "other", default_dilations},
    {"graph-negative-channel-axis", "abort wrong", negative_channel_axis},
    {"softmax-inf-as-zero-strided", "wrong", softmax_inf_as_zero_strided},
    {"graph-bnorm-gradient-alone", "wrong", bnorm_gradient_alone},
    {"graph-norm-with-sum", "abort", norm_with_sum},
    {"graph-softmax-statistics-layout", "late-crash", softmax_statistics_layout},
    {"graph-prelu-slopes-misplaced", "abort wrong", prelu_slopes_misplaced},
    {"graph-accumulator-abort", "abort", accumulator_abort},
    {"graph-prelu-gradient-layouts", "abort", prelu_gradient_layouts},
    {"gnorm-without-space", ANY_DAMAGE, gnorm_without_space},
    {"reorder-narrow-scale", ANY_VALUES, reorder_narrow_scale},
    {"prelu-gradient-shared-along-rows", "wrong unwritten", prelu_gradient_shared_along_rows},
    {"resampling-width-of-one", ANY_DAMAGE, resampling_of_one_point},
    {"gelu-erf-imprecise", "wrong", gelu_erf_imprecise, 2},
    {"softmax-rounds-twice", "wrong rounding-mode", softmax_rounds_twice, 5},
};

const char *node_deviations_find(const struct symptoms *symptoms, const struct graph *graph,
                                 const struct graph_node *node) {
    const struct suspect_node suspect = {symptoms, graph, node, graph_input(graph, node, 0)};
    for (int i = 0; i < COUNT_OF(deviations); i++) {
        const int fixed = deviations[i].fixed_minor;
        if ((!fixed || symptoms_minor_version(symptoms) < fixed) &&
            symptoms_are_among(symptoms, deviations[i].kinds) && deviations[i].fits(&suspect))
            return deviations[i].name;
    }
    return NULL;
}
