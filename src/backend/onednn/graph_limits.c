// Why the library refuses a partition.
#include <inttypes.h>
#include <string.h>

#include "backend/onednn/graph_plan.h"
#include "backend/onednn/refusal.h"

// The type of one of the partition's tensors that this machine has no kernels for, or NULL.
static const char *find_missing_type(const struct graph_plan *plan,
                                     const struct partition *partition) {
    const struct isa_features *isa = &plan->device->features;
    for (size_t i = 0; i < 2 * partition->op_count; i++) {
        const struct graph_node *node = &plan->graph->nodes[partition->ops[i / 2]];
        const enum dtype dtype = plan->graph->tensors[i % 2 ? node->output : node->inputs[0]].dtype;
        if ((dtype == DTYPE_BF16 && !isa->bf16) || (dtype == DTYPE_F16 && !isa->f16) ||
            ((dtype == DTYPE_F8_E5M2 || dtype == DTYPE_F8_E4M3) && !isa->f8))
            return dtype_name(dtype);
    }
    return NULL;
}

bool graph_limits_skip(const struct graph_plan *plan, const struct partition *partition,
                       struct outcome *outcome) {
    const struct graph_node *node = &plan->graph->nodes[partition->ops[0]];
    const char *type = find_missing_type(plan, partition);
    const bool counts_padding = strcmp(node->op->kind, "AvgPool") == 0 &&
                                graph_number(node, "exclude_pad", 0) == 0 &&
                                strcmp(graph_text(node, "rounding_type", ""), "ceil") == 0;
    if (type)
        return outcome_skip(outcome, SKIP_DATA_TYPE,
                            "op %" PRId64 " (%s) is unsupported: oneDNN has no %s kernels for %s",
                            node->id, node->op->kind, type, plan->device->isa_name);
    return outcome_skip(outcome, SKIP_UNSUPPORTED, "op %" PRId64 " (%s) is unsupported%s", node->id,
                        node->op->kind,
                        counts_padding ? ": with ceil rounding, an average must exclude the padding"
                        : node->op->class == CLASS_RESHAPE || node->op->class == CLASS_TRANSPOSE
                            ? ": it runs only within a fusion"
                            : "");
}

// The documented or evident limit that keeps a supported partition from compiling, or NULL.
static const char *find_limit(const struct graph_plan *plan, const struct partition *partition) {
    const struct graph *graph = plan->graph;
    const struct graph_node *last = &graph->nodes[partition->ops[partition->op_count - 1]];
    const bool is_gpu = plan->device->has_gpu_kernels;
    for (size_t i = 0; i < partition->op_count; i++) {
        const struct graph_node *node = &graph->nodes[partition->ops[i]];
        const int64_t channels = graph_scale_count(node);
        if (node->op->class == CLASS_POOL &&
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
        return outcome_skip(outcome, SKIP_UNSUPPORTED,
                            "the partition of op %" PRId64 " (%s) does not compile: %s", first->id,
                            first->op->kind, limit);
    return !find_missing_type(plan, partition) || graph_limits_skip(plan, partition, outcome);
}
