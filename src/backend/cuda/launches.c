#include "backend/cuda/launches.h"

#include "backend/cuda/compensation.h"
#include "backend/cuda/folding.h"
#include "backend/cuda/kernels/map.h"

// A map, while its tensors are still arrays over one shape.
struct draft {
    struct array from, to;
    struct term terms[SIDES];
    int term_count, count;
    struct {
        struct action action;
        struct array operand; // its slot is SLOT_NONE if there is none
    } steps[2 * MAX_POST_OPS + 5];
};

static const struct array *unless_absent(const struct array *array) {
    return array->slot == SLOT_NONE ? NULL : array;
}

static void add_step(struct draft *draft, enum algorithm algorithm, float alpha, float beta,
                     struct array operand) {
    draft->steps[draft->count].action = (struct action){{0}, algorithm, alpha, beta};
    draft->steps[draft->count++].operand = operand;
}

static struct correction correction_of(const struct folding *folding, const struct term *term) {
    struct correction correction = {folding_view(folding, &term->sums),
                                    folding_view(folding, unless_absent(&term->zero_point)),
                                    .shift = term->shift};
    for (int axis = 0; axis < MAX_RANK; axis++) {
        if (term->pinned >> axis & 1)
            correction.interiors[folding_find(folding, axis)] = term->interiors[axis];
    }
    return correction;
}

static bool add_map(struct plan *plan, const struct draft *draft, const struct array *leader,
                    enum timed_step step, struct outcome *outcome) {
    struct launch *launch = &plan->launches[plan->launch_count++];
    struct map_job *job = &launch->job.map;
    struct folding folding =
        folding_start(plan, leader, draft->terms[0].pinned | draft->terms[1].pinned);
    folding_add(&folding, &draft->from);
    folding_add(&folding, &draft->to);
    for (int i = 0; i < draft->term_count; i++) {
        folding_add(&folding, &draft->terms[i].sums);
        folding_add(&folding, unless_absent(&draft->terms[i].zero_point));
    }
    for (int i = 0; i < draft->count; i++)
        folding_add(&folding, unless_absent(&draft->steps[i].operand));
    *launch = (struct launch){.is_once = step == STEP_WEIGHTS, .step = step};
    if (draft->count > MOST_ACTIONS)
        return outcome_skip(outcome, SKIP_OWN_LIMIT, "its GPU kernel takes %d steps, not %d",
                            MOST_ACTIONS, draft->count);
    if (!folding_close(&folding, LANES, &job->space, outcome))
        return false;

    launch->threads = job->space.threads;
    job->length = (uint32_t)folding.sizes[0];
    job->from = folding_view(&folding, &draft->from);
    job->to = folding_view(&folding, &draft->to);
    job->correction_count = draft->term_count;
    job->action_count = draft->count;
    for (int i = 0; i < draft->term_count; i++)
        job->corrections[i] = correction_of(&folding, &draft->terms[i]);
    bool has_curves = false;
    for (int i = 0; i < draft->count; i++) {
        job->actions[i] = draft->steps[i].action;
        job->actions[i].operand = folding_view(&folding, unless_absent(&draft->steps[i].operand));
        if (!job->ahead.data && unless_absent(&draft->steps[i].operand) &&
            shape_count(&draft->steps[i].operand.shape) == shape_count(&leader->shape))
            job->ahead = job->actions[i].operand;
        has_curves = has_curves || action_is_curved(job->actions[i].algorithm);
    }
    if (folding.row_axis < 0)
        launch->entry = has_curves ? ENTRY_MAP_CURVES : ENTRY_MAP;
    else if (map_is_dense(job))
        launch->entry = has_curves ? ENTRY_DENSE_MAP_CURVES : ENTRY_DENSE_MAP;
    else
        launch->entry = has_curves ? ENTRY_WIDE_MAP_CURVES : ENTRY_WIDE_MAP;
    return true;
}

static bool add_copy(struct plan *plan, enum factor_side side, struct outcome *outcome) {
    const struct array *from = plan_argument(plan, side == SIDE_SOURCE ? PORT_SRC : PORT_WEI, 0);
    const struct array *to = &plan->route.factors[side];
    if (!from || to->slot == from->slot)
        return true;
    struct draft draft = {*from, *to};
    if (from->dtype == DTYPE_U8)
        add_step(&draft, ALG_LINEAR, 1, -128, (struct array){SLOT_NONE});
    return add_map(plan, &draft, to, side == SIDE_SOURCE ? STEP_INPUTS : STEP_WEIGHTS, outcome);
}

static bool draft_scale(const struct plan *plan, enum factor_side side, struct draft *draft,
                        struct outcome *outcome) {
    const struct array *scale =
        plan_argument(plan, PORT_SCALE, side == SIDE_SOURCE ? QUANTIZED_SRC : QUANTIZED_WEI);
    if (!scale)
        return true;
    const struct factor factor = geometry_factor(plan, side, scale);
    add_step(draft, ALG_MUL, 0, 0, factor.over);
    return (!factor.depth_stride && !geometry_varies_in_window(&factor)) ||
           outcome_skip(outcome, SKIP_OWN_LIMIT, "on CUDA, a scale cannot vary within a sum");
}

static void draft_operand(const struct plan *plan, const char *port, int index,
                          enum algorithm algorithm, struct draft *draft) {
    const struct array *operand = plan_argument(plan, port, index);
    if (operand)
        add_step(draft, algorithm, 0, 0, geometry_output(plan, operand));
}

// A GPU divides slowly, and a zero most slowly of all, so the reciprocal multiplies, as in oneDNN.
static void draft_dst_scale(const struct plan *plan, struct draft *draft) {
    const int place = draft->count;
    draft_operand(plan, PORT_SCALE, QUANTIZED_DST, ALG_MUL, draft);
    if (draft->count > place)
        draft->steps[place].action.inverts = true;
}

static void draft_post_op(const struct plan *plan, int index, struct draft *draft) {
    const struct post_op *post_op = &plan->problem->post_ops.at[index];
    if (post_op->algorithm == ALG_SUM) {
        struct array old = draft->to;
        old.dtype = plan_main(plan, PORT_OLD_DST)->dtype;
        const bool is_plain = post_op->scale == 1 && !post_op->zero_point;
        add_step(draft, is_plain ? ALG_ADD : ALG_SUM, post_op->scale, (float)post_op->zero_point,
                 old);
    } else if (algorithm_is_eltwise(post_op->algorithm)) {
        add_step(draft, algorithm_forward(post_op->algorithm), post_op->alpha, post_op->beta,
                 (struct array){SLOT_NONE});
    } else {
        draft_operand(plan, PORT_OPERAND, index, post_op->algorithm, draft);
        draft_operand(plan, PORT_CONDITION, index, ALG_UNDEF, draft);
    }
}

static double bytes_of(const struct array *array) {
    return unless_absent(array) ? (double)shape_count(&array->shape) * dtype_size(array->dtype) : 0;
}

static bool add_epilogue(struct plan *plan, struct outcome *outcome) {
    const struct array *bias = plan_argument(plan, PORT_BIAS, 0);
    struct draft draft = {geometry_output(plan, &plan->route.result),
                          geometry_output(plan, plan_main(plan, PORT_DST))};
    if (!compensation_add(plan, draft.terms, &draft.term_count, outcome) ||
        !draft_scale(plan, SIDE_SOURCE, &draft, outcome) ||
        !draft_scale(plan, SIDE_WEIGHTS, &draft, outcome))
        return false;
    if (bias)
        add_step(&draft, ALG_ADD, 0, 0, geometry_bias(plan, bias));
    for (int i = 0; i < plan->problem->post_ops.count; i++)
        draft_post_op(plan, i, &draft);
    draft_dst_scale(plan, &draft);
    draft_operand(plan, PORT_ZERO_POINT, QUANTIZED_DST, ALG_ADD, &draft);

    plan->epilogue_bytes = bytes_of(&draft.from) + bytes_of(&draft.to);
    for (int i = 0; i < draft.count; i++)
        plan->epilogue_bytes += bytes_of(&draft.steps[i].operand);
    return add_map(plan, &draft, &draft.from, STEP_OUTPUTS, outcome);
}

static bool add_listed_copy(struct plan *plan, const struct copy *copy, struct outcome *outcome) {
    const struct array *argument = &plan->arguments[copy->place];
    if (plan->signature->at[copy->place].is_output) {
        plan->epilogue_bytes += 2 * bytes_of(argument);
        return add_map(plan, &(struct draft){copy->scratch, *argument}, argument, STEP_OUTPUTS,
                       outcome);
    }
    struct draft draft = {*argument, copy->scratch};
    if (copy->takes_logarithm) {
        add_step(&draft, ALG_CLIP, 0, 1, (struct array){SLOT_NONE});
        add_step(&draft, ALG_LOG, 0, 0, (struct array){SLOT_NONE});
    }
    return add_map(plan, &draft, &copy->scratch, STEP_INPUTS, outcome);
}

bool launches_list(struct plan *plan, struct outcome *outcome) {
    plan->launch_count = 0;
    plan->epilogue_bytes = 0;
    for (int i = 0; i < plan->route.copy_count; i++) {
        if (!add_listed_copy(plan, &plan->route.copies[i], outcome))
            return false;
    }
    return add_copy(plan, SIDE_SOURCE, outcome) && add_copy(plan, SIDE_WEIGHTS, outcome) &&
           (plan->route.result.slot != SLOT_RESULT || add_epilogue(plan, outcome));
}
