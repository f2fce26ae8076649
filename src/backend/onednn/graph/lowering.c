#include "backend/onednn/graph/lowering.h"

#include <stdlib.h>

#include "backend/onednn/attention/backward.h"
#include "backend/onednn/attention/forward.h"
#include "base/memory.h"
#include "graph/build.h"
#include "graph/params.h"

bool lowering_make(struct lowering *lowering, const struct problem *problem,
                   const struct signature *signature, struct outcome *outcome) {
    *lowering = (struct lowering){.fpmath = problem->fpmath};
    lowering->tensors = memory_new((size_t)signature->count + 1, sizeof *lowering->tensors);
    for (int i = 0; i < signature->count; i++)
        lowering->tensors[i] = problem_is_graph(problem) ? signature->at[i].index : -1;
    if (!problem_is_graph(problem)) {
        struct pattern pattern;
        if (!pattern_start(&pattern, lowering, problem, signature, outcome))
            return false;
        if (!problem_is_forward(problem))
            return backward_add_attention(&pattern, outcome);
        forward_add_attention(&pattern);
        return true;
    }
    // The supervisor skips a graph that cannot be checked, so a worker meets one only in a new
    // file.
    if (!signature->graph)
        return outcome_end(outcome, STATUS_INVALID_ARGUMENTS, "%s has changed during the run",
                           problem->file);
    lowering->graph = signature->graph;
    lowering->fuses = graph_params(problem)->fuses;
    lowering->fpmath.mode = build_fpmath(problem, signature->graph);
    lowering->fpmath.applies_to_integers =
        build_fpmath_applies_to_integers(problem, signature->graph);
    return true;
}

void lowering_free(struct lowering *lowering) {
    graph_free(lowering->own_graph);
    free(lowering->tensors);
}

struct layout lowering_layout(const struct argument *argument) {
    struct layout layout =
        argument->strides.rank || tag_is_any(&argument->tag) || !argument->tag.text[0]
            ? layout_dense(argument->dtype, &argument->shape)
            : layout_plain(argument->dtype, &argument->shape, &argument->tag);
    if (argument->strides.rank) {
        memcpy(layout.strides, argument->strides.dims, sizeof layout.strides);
        layout.bytes = layout_span(&layout);
    }
    return layout;
}
