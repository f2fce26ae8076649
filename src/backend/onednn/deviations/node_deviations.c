// Known bugs of single graph ops.
#include "backend/onednn/deviations/graph_deviations.h"

#include "backend/onednn/deviations/symptoms.h"
#include "base/memory.h"

struct suspect_node {
    const struct symptoms *symptoms;
    const struct graph *graph;
    const struct graph_node *node;
    const struct graph_tensor *src; // its first input
};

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

static bool negative_channel_axis(const struct suspect_node *suspect) {
    return graph_has(suspect->node, "qtype", "per_channel") &&
           graph_number(suspect->node, "axis", 1) < 0;
}

static bool softmax_inf_as_zero_strided(const struct suspect_node *suspect) {
    const struct graph_tensor *src = suspect->src;
    if (!graph_has(suspect->node, "mode", "inf_as_zero"))
        return false;
    const int64_t axis =
        ((int64_t)graph_number(suspect->node, "axis", 1) + src->shape.rank) % src->shape.rank;
    return (src->strides.rank ? src->strides.dims[axis]
                              : shape_count_between(&src->shape, axis + 1, src->shape.rank)) > 1;
}

static const struct {
    const char *name;
    const char *kinds; // of failure; see symptoms_are_among
    bool (*fits)(const struct suspect_node *suspect);
} deviations[] = {
    {"graph-deconv-gradient-dilation", "abort wrong", deconv_gradient_dilation},
    {"graph-grouped-data-gradient", "other", grouped_data_gradient},
    {"graph-negative-channel-axis", "abort wrong", negative_channel_axis},
    {"softmax-inf-as-zero-strided", "wrong", softmax_inf_as_zero_strided},
};

const char *node_deviations_find(const struct symptoms *symptoms, const struct graph *graph,
                                 const struct graph_node *node) {
    const struct suspect_node suspect = {symptoms, graph, node, graph_input(graph, node, 0)};
    for (int i = 0; i < COUNT_OF(deviations); i++) {
        if (symptoms_are_among(symptoms, deviations[i].kinds) && deviations[i].fits(&suspect))
            return deviations[i].name;
    }
    return NULL;
}
