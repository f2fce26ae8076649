// How the errors of a reduction's input reach its results, inside a graph.
#include <stdlib.h>

#include "base/memory.h"
#include "ops/common/fold.h"
#include "ops/reduction/reduction.h"
#include "ref/propagation.h"

static void multiply(const struct propagation *propagation) {
    const struct bounded *src = propagation_input(propagation, PORT_SRC, 0);
    const struct fold fold = fold_of(propagation->operands->problem);
    struct uncertain *products = memory_new((size_t)fold.outputs + 1, sizeof *products);
    for (int64_t i = 0; i < fold.outputs; i++)
        products[i] = uncertain_exact(1);
    for (int64_t i = 0; i < fold.outputs * fold.terms; i++) {
        struct uncertain *product = &products[fold_locate(&fold, i).output];
        *product = uncertain_multiply(*product, bounded_get(src, i));
    }
    for (int64_t i = 0; i < fold.outputs; i++)
        propagation_widen(propagation, i, products[i]);
    free(products);
}

// A minimum moves by at most the largest error, as a maximum does.
bool reduction_propagate(const struct propagation *propagation) {
    struct problem *problem = memory_new(1, sizeof *problem);
    *problem = *propagation->operands->problem;
    struct reduction_params *params = MUTABLE_PARAMS_OF(problem, reduction_params);
    bool ok = true;
    params->epsilon = 0;
    if (params->algorithm == REDUCTION_MIN)
        params->algorithm = REDUCTION_MAX;
    if (params->algorithm != REDUCTION_MUL)
        ok = propagation_subadditive(propagation, problem, -1);
    else if (!propagation_is_exact(propagation))
        multiply(propagation);
    free(problem);
    return ok;
}
