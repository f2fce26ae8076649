#include "backend/cuda/plan.h"

bool plan_is_free(const struct plan *plan, enum role role) {
    return signature_is_free(signature_get(plan->signature, role, 0));
}

void plan_lay_out(struct plan *plan, enum role role, const struct order *order) {
    const struct array *array = plan_main(plan, role);
    if (plan_is_free(plan, role))
        plan->arguments[array->slot] = array_dense(array->slot, array->dtype, &array->shape, order);
}

bool plan_has_epilogue(const struct plan *plan) {
    const struct problem *problem = plan->problem;
    const bool is_shifted =
        plan_argument(plan, ROLE_WEI, 0) &&
        (problem->dtypes[MAIN_SRC] == DTYPE_U8 || problem->dtypes[MAIN_WEI] == DTYPE_U8);
    return is_shifted || problem->post_ops.count || problem_is_quantized(problem) ||
           plan_argument(plan, ROLE_BIAS, 0);
}

struct array plan_choose(struct plan *plan, enum role role, const struct array *wanted) {
    struct array chosen = *wanted;
    if (array_lies_like(plan_main(plan, role), wanted) &&
        (role != ROLE_DST || !plan_has_epilogue(plan)))
        chosen.slot = plan_main(plan, role)->slot;
    else
        plan->route.bytes[wanted->slot] = (size_t)(array_span(wanted) * dtype_size(wanted->dtype));
    return chosen;
}
