#include "backend/cuda/compensation.h"

#include "backend/cuda/folding.h"
#include "base/number.h"

struct side {
    struct factor values;
    struct factor zero_point;
    bool has_zero_point;
    int32_t shift;
};

static struct side side_of(const struct plan *plan, enum factor_side which) {
    const bool is_source = which == SIDE_SOURCE;
    const struct array *values = plan_main(plan, is_source ? PORT_SRC : PORT_WEI);
    const struct array *zero_point =
        plan_argument(plan, PORT_ZERO_POINT, is_source ? QUANTIZED_SRC : QUANTIZED_WEI);
    struct side side = {geometry_factor(plan, which, values),
                        {{SLOT_NONE}},
                        zero_point != NULL,
                        values->dtype == DTYPE_U8 ? -128 : 0};
    if (zero_point)
        side.zero_point = geometry_factor(plan, which, zero_point);
    return side;
}

// What goes into a table of sums.
struct summand {
    const struct factor *values;
    const struct factor *zero_point, *factor; // or NULL
    int32_t shift, factor_shift;
};

// The table varies where any of its inputs does, and lies in the order of the library's result.
static void shape_table(struct plan *plan, enum factor_side side, const struct summand *summand,
                        struct term *term) {
    const struct array result = geometry_output(plan, &plan->route.result);
    const struct order order = array_order(&result, 0, result.shape.rank);
    const struct factor *inputs[] = {summand->values, summand->zero_point, summand->factor};
    const int slot = side == SIDE_SOURCE ? SLOT_SOURCE_SUMS : SLOT_WEIGHT_SUMS;
    struct shape shape = summand->values->over.shape;
    for (int i = 1; i < 3; i++) {
        for (int axis = 0; inputs[i] && axis < shape.rank; axis++)
            shape.dims[axis] = number_max(shape.dims[axis], inputs[i]->over.shape.dims[axis]);
    }
    for (int i = 0; plan->problem->window.rank && i < SPATIAL_AXES; i++) {
        const int axis = AXIS_SPACE + i;
        const struct interior interior =
            side == SIDE_WEIGHTS ? geometry_interior(plan, i) : (struct interior){0};
        shape.dims[axis] = result.shape.dims[axis] - (interior.last - interior.first);
        term->interiors[axis] = interior;
        term->pinned |= (unsigned)(shape.dims[axis] > 1 && interior.last > interior.first) << axis;
    }
    term->sums = array_dense(slot, DTYPE_S32, &shape, &order);
    plan->route.bytes[slot] = (size_t)shape_count(&shape) * sizeof(int32_t);
}

static bool add_sums(struct plan *plan, enum factor_side side, const struct summand *summand,
                     struct term *term, struct outcome *outcome) {
    struct launch *launch = &plan->launches[plan->launch_count++];
    struct window_job *job = &launch->job.window;
    const struct array *zero_point = summand->zero_point ? &summand->zero_point->over : NULL;
    const struct array *factor = summand->factor ? &summand->factor->over : NULL;
    const bool has_window = plan->problem->window.rank > 0;
    shape_table(plan, side, summand, term);
    struct folding folding = folding_start(plan, &term->sums, has_window ? 7U << AXIS_SPACE : 0);
    folding_add(&folding, &summand->values->over);
    folding_add(&folding, zero_point);
    folding_add(&folding, factor);
    folding.is_too_large |= array_span(&plan->arguments[summand->values->over.slot]) > INT32_MAX;
    *launch = (struct launch){ENTRY_WINDOW, .is_once = side == SIDE_WEIGHTS, .step = STEP_INPUTS};
    if (!folding_close(&folding, 1, &job->space, outcome))
        return false;
    launch->threads = job->space.threads;
    job->from = folding_view(&folding, &summand->values->over);
    job->to = folding_view(&folding, &term->sums);
    job->zero_point = folding_view(&folding, zero_point);
    job->factor = folding_view(&folding, factor);
    job->reduction = REDUCE_INTEGERS;
    job->depth = (uint32_t)geometry_depth(plan);
    job->from_depth_stride = (uint32_t)summand->values->depth_stride;
    job->factor_depth_stride = factor ? (uint32_t)summand->factor->depth_stride : 0;
    job->from_shift = summand->shift;
    job->factor_shift = summand->factor_shift;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        struct slide *slide = &job->slides[i];
        *slide = geometry_slide(plan, i);
        slide->axis = has_window ? folding_find(&folding, AXIS_SPACE + i) : -1;
        slide->interior = term->interiors[AXIS_SPACE + i];
        *(side == SIDE_SOURCE ? &slide->input_stride : &slide->tap_stride) =
            (uint32_t)summand->values->window_strides[i];
    }
    return true;
}

bool compensation_add(struct plan *plan, struct term terms[SIDES], int *count,
                      struct outcome *outcome) {
    *count = 0;
    if (!plan_argument(plan, PORT_WEI, 0))
        return true;
    const struct side source = side_of(plan, SIDE_SOURCE);
    const struct side weights = side_of(plan, SIDE_WEIGHTS);
    if (geometry_varies_in_window(&source.zero_point) || weights.zero_point.depth_stride ||
        geometry_varies_in_window(&weights.zero_point))
        return outcome_skip(outcome, SKIP_OWN_LIMIT,
                            "on CUDA, a zero point may vary within a sum only for src's channels");

    if (weights.has_zero_point || weights.shift) {
        struct term *term = &terms[(*count)++];
        *term = (struct term){.zero_point = weights.zero_point.over, .shift = weights.shift};
        const struct summand summand = {&source.values, .shift = source.shift, .factor_shift = 1};
        if (!add_sums(plan, SIDE_SOURCE, &summand, term, outcome))
            return false;
    }
    if (!source.has_zero_point && !source.shift)
        return true;
    // A zero point that varies along the depth cannot be taken out of the sum.
    const bool is_inside = source.zero_point.depth_stride != 0;
    struct term *term = &terms[(*count)++];
    *term = is_inside ? (struct term){.zero_point.slot = SLOT_NONE, .shift = 1}
                      : (struct term){.zero_point = source.zero_point.over, .shift = source.shift};
    const struct summand summand = {
        &weights.values, weights.has_zero_point ? &weights.zero_point : NULL,
        is_inside ? &source.zero_point : NULL, .factor_shift = is_inside ? source.shift : 1};
    return add_sums(plan, SIDE_WEIGHTS, &summand, term, outcome);
}
