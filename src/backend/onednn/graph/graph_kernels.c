// The kernels of a graph's partitions: their names, their memory, and why they are not better ones.
#include <stdlib.h>

#include "backend/onednn/graph/graph_verbose.h"
#include "base/clock.h"

static void add_decline(struct declines *declines, const char *reason, const char *kernel) {
    struct decline decline = {0};
    text_copy(decline.reason, sizeof decline.reason, reason);
    text_copy(decline.kernels, sizeof decline.kernels, kernel);
    for (int i = 0; i < declines->count; i++) {
        if (strcmp(declines->at[i].reason, decline.reason) == 0)
            return;
    }
    if (declines->count < COUNT_OF(declines->at))
        declines->at[declines->count++] = decline;
}

// The line ends in fpm:MODE[,scratchpad:BYTES],KERNEL,BACKEND,TIME.
static void read_partition(char *line, struct partition *partition) {
    char *cursor = strstr(line, ",fpm:");
    for (const char *field; (field = text_next_field(&cursor, ',')) && !partition->kernel[0];) {
        if (text_starts_with(field, "scratchpad:"))
            partition->scratch_bytes = strtod(strchr(field, ':') + 1, NULL);
        else if (text_ends_with(field, "_t"))
            text_copy(partition->kernel, sizeof partition->kernel, field);
    }
}

// The rest of the line is COMPONENT,MESSAGE,FILE:LINE. Components that are no kernels also complain
// of attempts that were bound to fail, so they count only if all have failed.
static void read_check(char *rest, bool is_refused, struct declines *declines) {
    const char *component = text_next_field(&rest, ',');
    char *place = rest ? strrchr(rest, ',') : NULL;
    if (!place ||
        (!is_refused && !text_ends_with(component, "_t") && !text_ends_with(component, "_config")))
        return;
    *place = '\0';
    add_decline(declines, rest, component);
}

// The rest of the line is RESULT,ENGINE,PRIMITIVE,KERNEL and more.
static void read_primitive(char *rest, struct graph_plan *plan) {
    const char *fields[4];
    char reason[160];
    for (int i = 0; i < COUNT_OF(fields); i++)
        fields[i] = text_next_field(&rest, ',');
    if (!rest || !strstr(fields[3], "ref") || strcmp(fields[2], "reorder") == 0)
        return;
    text_format(reason, sizeof reason, "a %s inside has only a reference kernel", fields[2]);
    add_decline(&plan->declines, reason, fields[3]);
    plan->has_reference_step = true;
}

void graph_kernels_learn(struct graph_plan *plan) {
    static const char check[] = ",graph,create:check,";
    static const char primitive[] = ",primitive,create:cache";
    const int64_t start = clock_now_ns();
    struct text lines = {0};
    bool is_supported = true;
    struct partition *const end = plan->partitions + plan->count;
    for (struct partition *partition = plan->partitions; partition < end; partition++) {
        partition->kernel[0] = '\0';
        partition->scratch_bytes = -1;
        is_supported = is_supported && partition->is_supported;
    }
    plan->has_reference_step = false;
    plan->compilation = is_supported ? graph_verbose_compile(plan, &lines) : COMPILATION_FAILED;
    struct partition *next = plan->partitions;
    for (char *cursor = lines.data, *found; cursor;) {
        char *line = text_next_field(&cursor, '\n');
        if (strstr(line, ",graph,compile:") && next < end)
            read_partition(line, next++);
        else if ((found = strstr(line, check)))
            read_check(found + strlen(check), plan->compilation >= COMPILATION_FAILED,
                       &plan->declines);
        else if ((found = strstr(line, primitive)))
            read_primitive(found + strlen(primitive), plan);
    }
    text_free(&lines);
    plan->aside_ms += clock_ms_since(start);
}

// The partition that has both of attention's products, or NULL.
static const struct partition *find_fused(const struct graph_plan *plan) {
    for (const struct partition *at = plan->partitions; at < plan->partitions + plan->count; at++) {
        int products = 0;
        for (size_t i = 0; i < at->op_count; i++)
            products += graph_is(&plan->graph->nodes[at->ops[i]], "MatMul");
        if (products > 1 && !problem_is_graph(plan->problem))
            return at;
    }
    return NULL;
}

bool graph_kernels_next(struct graph_plan *plan) {
    const struct partition *fused = find_fused(plan);
    if (!fused || plan->compilation == COMPILATION_UNHEARD ||
        strcmp(fused->kernel, GENERAL_GRAPH_KERNEL) == 0 || plan->forces_general_kernel)
        return false;
    plan->forces_general_kernel = true;
    graph_kernels_learn(plan);
    return strcmp(fused->kernel, GENERAL_GRAPH_KERNEL) == 0;
}

static bool is_port(const struct partition *partition, int tensor) {
    for (size_t i = 0; i < partition->port_counts[1]; i++) {
        if (partition->ports[1][i] == tensor)
            return true;
    }
    return false;
}

// The tensors between partitions stay, and each partition allocates its scratchpad while it runs. A
// library that does not state the size of that is taken to hold every result in it.
static double count_inner_bytes(const struct graph_plan *plan) {
    double between = 0;
    double scratch = 0;
    for (const struct partition *at = plan->partitions; at < plan->partitions + plan->count; at++) {
        double inside = 0;
        for (size_t i = 0; i < at->op_count; i++) {
            const int result = plan->graph->nodes[at->ops[i]].output;
            const struct graph_tensor *tensor = &plan->graph->tensors[result];
            double bytes = tensor->is_output ? 0 : dtype_size(tensor->dtype);
            for (int axis = 0; axis < tensor->shape.rank; axis++)
                bytes *= (double)tensor->shape.dims[axis];
            *(is_port(at, result) ? &between : &inside) += bytes;
        }
        const double needed = at->scratch_bytes >= 0 ? at->scratch_bytes : inside;
        scratch = needed > scratch ? needed : scratch;
    }
    return between + scratch;
}

// A --graph case is named by its partitions, and attention by the kernel that has its products.
void graph_kernels_describe(const struct graph_plan *plan, struct kernel *kernel) {
    const struct partition *fused = find_fused(plan);
    const char *name = fused ? fused->kernel : "";
    *kernel = (struct kernel){.aside_ms = plan->aside_ms,
                              .is_refused = plan->compilation >= COMPILATION_FAILED};
    if (problem_is_graph(plan->problem) || (plan->count == 1 && !*name))
        text_format(kernel->name, sizeof kernel->name, "graph:%d_partition%s", plan->count,
                    plan->count == 1 ? "" : "s");
    else if (plan->count == 1)
        text_copy(kernel->name, sizeof kernel->name, name);
    else
        text_format(kernel->name, sizeof kernel->name, "graph:%s%s%s",
                    fused ? "partly_fused" : "unfused", *name ? ":" : "", name);
    kernel->is_reference = plan->has_reference_step && !problem_is_graph(plan->problem);
    if (plan->device->kind == dnnl_cpu && !problem_is_graph(plan->problem))
        kernel->inner_bytes = count_inner_bytes(plan);
}

void graph_kernels_explain(const struct graph_plan *plan, struct declines *declines) {
    const struct lowering *lowering = &plan->lowering;
    char reason[sizeof declines->at->reason];
    if (plan->count > 1 && !problem_is_graph(plan->problem)) {
        if (!lowering->fuses)
            text_copy(reason, sizeof reason, "--fuse=false asks for one op a partition");
        else if (lowering->conversion[0])
            text_format(reason, sizeof reason,
                        "no pattern has the TypeCast that is needed since %s",
                        lowering->conversion);
        else
            text_format(reason, sizeof reason,
                        "no pattern has all of these ops, so the second partition starts at %s",
                        plan->graph->nodes[plan->partitions[1].ops[0]].op->kind);
        add_decline(declines, reason, "fusion");
    }
    for (int i = 0; i < plan->declines.count; i++) {
        const struct decline *decline = &plan->declines.at[i];
        // That a kernel is for training explains nothing about inference.
        if (plan->problem->direction != FWD_I || !strstr(decline->kernels, "training"))
            add_decline(declines, decline->reason, decline->kernels);
    }
}
