// Why the library refuses a partition.
#include <inttypes.h>
#include <string.h>

#include "backend/onednn/graph/graph_plan.h"
#include "backend/onednn/limits/refusal.h"

// The type of one of the partition's tensors that this machine has no kernels for, or NULL. An op
// that only converts is a reorder, which takes any type on any CPU.
static const char *find_missing_type(const struct graph_plan *plan,
                                     const struct partition *partition) {
    for (size_t i = 0; i < partition->op_count; i++) {
        const struct graph_node *node = &plan->graph->nodes[partition->ops[i]];
        if (strstr(node->op->kind, "uantize") || graph_is(node, "TypeCast"))
            continue;
        for (int port = 0; port <= node->input_count; port++) {
            const int place = port < node->input_count ? node->inputs[port] : node->output;
            if (!device_has_type(plan->device, plan->graph->tensors[place].dtype))
                return dtype_name(plan->graph->tensors[place].dtype);
        }
    }
    return NULL;
}

// The known reason for which a partition is unsupported, or NULL.
static const char *find_lack(const struct graph_plan *plan, const struct partition *partition) {
    const struct graph_node *node = &plan->graph->nodes[partition->ops[0]];
    if (graph_is(node, "AvgPool") && graph_number(node, "exclude_pad", 0) == 0 &&
        strcmp(graph_text(node, "rounding_type", ""), "ceil") == 0)
        return "with ceil rounding, an average must exclude the padding";
    if ((graph_is(node, "StaticReshape") || graph_is(node, "StaticTranspose")) &&
        plan->device->minor_version < 13)
        return "it runs only within a fusion";
    return NULL;
}

bool graph_limits_explain(const struct graph_plan *plan, const struct partition *partition,
                          struct outcome *outcome) {
    const struct graph_node *node = &plan->graph->nodes[partition->ops[0]];
    const char *type = find_missing_type(plan, partition);
    const char *lack = find_lack(plan, partition);
    char subject[96];
    text_format(subject, sizeof subject, "op %" PRId64 " (%s) is unsupported", node->id,
                node->op->kind);
    if (type)
        return outcome_skip(outcome, SKIP_DATA_TYPE, "%s: oneDNN has no %s kernels for %s", subject,
                            type, plan->device->isa_name);
    if (lack)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT, "%s: %s", subject, lack);
    // Which types a GPU has is not known here.
    if (plan->device->has_gpu_kernels)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT, "%s", subject);
    return outcome_end(outcome, STATUS_UNIMPLEMENTED, "%s", subject);
}

// The documented or evident limit that keeps a supported partition from compiling, or NULL.
static const char *find_limit(const struct graph_plan *plan, const struct partition *partition) {
    const struct graph *graph = plan->graph;
    const struct graph_node *last = &graph->nodes[partition->ops[partition->op_count - 1]];
    const bool is_gpu = plan->device->has_gpu_kernels;
    for (size_t i = 0; i < partition->op_count; i++) {
        const struct graph_node *node = &graph->nodes[partition->ops[i]];
        const int64_t channels = graph_scale_count(node);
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
    return !find_missing_type(plan, partition) || graph_limits_explain(plan, partition, outcome);
}
