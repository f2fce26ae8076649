#include "backend/cuda/plan.h"

bool plan_is_free(const struct plan *plan, const char *port) {
    return argument_is_free(signature_get(plan->signature, port, 0));
}

void plan_lay_out(struct plan *plan, const char *port, const struct order *order) {
    const struct array *array = plan_main(plan, port);
    if (plan_is_free(plan, port))
        plan->arguments[array->slot] = array_dense(array->slot, array->dtype, &array->shape, order);
}

bool plan_has_epilogue(const struct plan *plan) {
    const struct problem *problem = plan->problem;
    const bool is_shifted =
        plan_argument(plan, PORT_WEI, 0) &&
        (problem->dtypes[MAIN_SRC] == DTYPE_U8 || problem->dtypes[MAIN_WEI] == DTYPE_U8);
    return is_shifted || problem->post_ops.count || problem_is_quantized(problem) ||
           plan_argument(plan, PORT_BIAS, 0);
}

struct array plan_choose(struct plan *plan, const char *port, const struct array *wanted) {
    struct array chosen = *wanted;
    if (array_lies_like(plan_main(plan, port), wanted) &&
        (!port_is(port, PORT_DST) || !plan_has_epilogue(plan)))
        chosen.slot = plan_main(plan, port)->slot;
    else
        plan->route.bytes[wanted->slot] = (size_t)(array_span(wanted) * dtype_size(wanted->dtype));
    return chosen;
}

struct array plan_add_scratch(struct plan *plan, struct array array) {
    struct route *route = &plan->route;
    if (route->spare_count == MOST_SPARES)
        error_internal("the CUDA back end has no room for more scratch memory");
    array.slot = SLOT_SPARES + route->spare_count++;
    route->bytes[array.slot] = (size_t)(array_span(&array) * dtype_size(array.dtype));
    return array;
}

struct copy *plan_add_copy(struct plan *plan, const char *port, const struct array *wanted) {
    const struct array scratch = plan_add_scratch(plan, *wanted);
    struct copy *copy = &plan->route.copies[plan->route.copy_count++];
    *copy = (struct copy){plan_main(plan, port)->slot, scratch};
    return copy;
}
