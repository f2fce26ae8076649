#include "fuzz/shared_options.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"

static void draw_option(struct dice *dice, struct problem *problem, enum option_id id, int one_in,
                        const char *values) {
    if (op_takes(problem->op, id) && dice_one_in(dice, one_in))
        option_apply(id, dice_pick(dice, values), problem, &(struct error){""});
}

static const struct argument *find_main(const struct signature *signature, int tensor) {
    static const char *const ports[MAIN_COUNT][3] = {
        {PORT_SRC, PORT_DIFF_SRC}, {PORT_WEI, PORT_DIFF_WEI, PORT_SRC1}, {PORT_DST, PORT_DIFF_DST}};
    const struct argument *found = NULL;
    for (int i = 0; !found && i < 3 && ports[tensor][i]; i++)
        found = signature_get(signature, ports[tensor][i], 0);
    return found;
}

// The strides of a plain tag, with gaps after some dimensions. Rank 0 for any other tag.
static struct shape draw_gaps(struct dice *dice, const struct argument *argument) {
    const char *order = argument->tag.text;
    struct shape strides = {argument->shape.rank};
    if (tag_is_any(&argument->tag) || (int64_t)strlen(order) != strides.rank)
        return (struct shape){0};
    int64_t stride = dice_one_in(dice, 12) ? 2 : 1;
    for (int64_t place = strides.rank - 1; place >= 0; place--) {
        const int axis = order[place] - 'a';
        strides.dims[axis] = stride;
        stride *= number_max(argument->shape.dims[axis], 1);
        stride += dice_one_in(dice, 2) ? dice_size(dice, 16) : 0;
    }
    return strides;
}

static void draw_strides(struct dice *dice, struct problem *problem) {
    struct signature signature = {0};
    if (!op_takes(problem->op, option_named("strides", problem->op)) || !dice_one_in(dice, 6))
        return;
    op_declare(problem, &signature, &(struct error){""});
    for (int tensor = 0; tensor < MAIN_COUNT; tensor++) {
        const struct argument *argument = find_main(&signature, tensor);
        if (!argument || argument->runtime_mask || dice_one_in(dice, 2))
            continue;
        problem->strides[tensor] = draw_gaps(dice, argument);
        if (problem->strides[tensor].rank)
            problem->tags[tensor] = op_defaults(problem->op)->tags[tensor];
    }
    signature_free(&signature);
}

static void draw_host_scalars(struct dice *dice, struct quantization *set) {
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        if (set->of[i].mask.policy == POLICY_COMMON && dice_one_in(dice, 16))
            set->of[i].mask.policy = POLICY_HOST_SCALAR;
    }
}

void shared_options_draw(struct dice *dice, struct problem *problem) {
    draw_strides(dice, problem);
    draw_host_scalars(dice, &problem->scales);
    draw_host_scalars(dice, &problem->zero_points);
    // The user's scratchpad brings the check with two threads, which is slow on a busy machine. But
    // an overrun of it fails at once, and not in a later case, and gaps are what kernels miscount.
    const bool has_gaps = problem->strides[MAIN_SRC].rank || problem->strides[MAIN_DST].rank;
    draw_option(dice, problem, OPTION_SCRATCHPAD, has_gaps ? 1 : 16, "user");
    draw_option(dice, problem, OPTION_DETERMINISTIC, 16, "true");
    draw_option(dice, problem, OPTION_ACCUMULATION, 24,
                "relaxed relaxed relaxed any any f32 s32 f16");
    if (!problem->fpmath.applies_to_integers)
        draw_option(dice, problem, OPTION_FPMATH, 16, "bf16 bf16 f16 tf32 any");
    if (problem_is_forward(problem)) {
        draw_option(dice, problem, OPTION_PREPACK, 30, "pin requery");
        draw_option(dice, problem, OPTION_DATA_FORMAT, 40, "nhwc nchw");
        draw_option(dice, problem, OPTION_CONST_WEIGHTS, 50, "false");
    }
}
