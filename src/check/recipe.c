#include "check/recipe.h"

#include <math.h>

#include "base/random.h"
#include "check/cook.h"
#include "op/op.h"

static void start_rules(const struct cook *cook) {
    for (int i = 0; i < cook->signature->count; i++) {
        const struct argument *argument = &cook->signature->at[i];
        const struct dtype_info *type = dtype_info(argument->dtype);
        const struct argument *dst = signature_output(cook->signature);
        const bool is_attribute = argument->role == ROLE_SCALE || argument->role == ROLE_ZERO_POINT;
        // The mirrored pass has the main one's magnitudes, but scales and zero points of its own.
        const enum pass pass =
            cook->pass == PASS_MIRRORED && !is_attribute && !problem_is_graph(cook->problem)
                ? PASS_MAIN
                : cook->pass;
        uint64_t key = random_key((uint64_t)cook->problem->settings.seed, pass);
        key = random_key(random_key(key, argument->role), (uint64_t)argument->index);
        cook->recipe->rules[i] = (struct fill_rule){
            .key = key,
            .unit = 1,
            .octaves = 1,
            .above = 1,
            .below = argument->role == ROLE_SCALE ? 0 : 1,
            .density = 1,
            .spread =
                is_attribute || ((argument->role == ROLE_BIAS || argument->role == ROLE_OPERAND ||
                                  argument->role == ROLE_SRC1) &&
                                 !shape_equal(&argument->shape, &dst->shape)),
            .lowest = type->lowest,
            .highest = type->highest,
        };
    }
}

static void set_old_dst(const struct cook *cook, const struct post_op *sum, double deviation) {
    struct fill_rule *rule = cook_rule(cook, ROLE_OLD_DST, 0);
    const double rms = 0.7 * deviation / (sum->scale == 0 ? 1 : fabs((double)sum->scale));
    if (cook_type(cook, rule)->is_integer)
        rule->center = clamp(sum->zero_point, rule->lowest, rule->highest);
    cook_addend(cook, rule, rms);
    // The whole range, unless that would drown the sums.
    if (cook_type(cook, rule)->is_integer && cook_type(cook, rule)->bits <= 8 && rms > 16)
        cook_steps(rule, 255);
}

static void set_post_ops(const struct cook *cook, struct arithmetic arithmetic, double deviation) {
    const struct post_ops *post_ops = &cook->problem->post_ops;
    for (int i = 0; i < post_ops->count; i++) {
        const struct post_op *post_op = &post_ops->at[i];
        struct fill_rule *operand = cook_rule(cook, ROLE_OPERAND, i);
        struct fill_rule *condition = cook_rule(cook, ROLE_CONDITION, i);
        if (i == post_ops_find(post_ops, ALG_SUM))
            set_old_dst(cook, post_op, deviation);
        else if (post_op->algorithm == ALG_PRELU)
            cook_multiplier(cook, operand, 0.45);
        else if (post_op->algorithm == ALG_MUL || post_op->algorithm == ALG_DIV)
            cook_multiplier(cook, operand, TYPICAL_FACTOR);
        else if (operand)
            cook_addend(cook, operand, 0.5 * deviation);
        if (condition)
            cook_condition(cook, condition);
        deviation = post_op->algorithm == ALG_DEPTHWISE
                        ? cook_depthwise(cook, arithmetic, deviation)
                        : target_after(post_op, deviation);
    }
}

void recipe_make(const struct problem *problem, const struct signature *signature,
                 struct arithmetic arithmetic, enum pass pass, struct recipe *recipe) {
    const struct cook cook = {problem, signature, pass, recipe};
    start_rules(&cook);
    recipe->misses_terms = false;
    if (problem_is_graph(problem)) {
        cook_graph(&cook);
        return;
    }
    const double deviation =
        op_of(problem)->summation ? cook_product(&cook, arithmetic) : cook_elementwise(&cook);
    if (cook_rule(&cook, ROLE_BIAS, 0))
        cook_addend(&cook, cook_rule(&cook, ROLE_BIAS, 0), 0.35 * deviation);
    set_post_ops(&cook, arithmetic, deviation);
    struct fill_rule *intermediate = cook_rule(&cook, ROLE_INTERMEDIATE, 0);
    cook_quantization(&cook, QUANTIZED_DST,
                      intermediate ? intermediate
                                   : &recipe->rules[signature_output(signature) - signature->at]);
}

void recipe_fill(const struct recipe *recipe, const struct signature *signature, const bool *given,
                 struct tensor *tensors) {
    // Backwards, so that zero points are there before the data that is centered on them.
    for (int i = signature->count - 1; i >= 0; i--) {
        const struct argument *argument = &signature->at[i];
        struct fill_rule rule = recipe->rules[i];
        const int zero_point =
            argument->role == ROLE_SRC   ? signature_find(signature, ROLE_ZERO_POINT, QUANTIZED_SRC)
            : argument->role == ROLE_WEI ? signature_find(signature, ROLE_ZERO_POINT, QUANTIZED_WEI)
                                         : -1;
        if (zero_point >= 0 && recipe->rules[zero_point].kind != FILL_CONSTANT &&
            rule.kind == FILL_STEPS && rule.unit == 1) {
            rule.centers = &tensors[zero_point];
            rule.center = 0;
        } else if (rule.unit == 2 && dtype_is_integer(argument->dtype)) {
            rule.center = 2 * floor(rule.center / 2);
        }
        if (rule.kind == FILL_NONE && !argument->is_output && argument->role != ROLE_INTERMEDIATE)
            error_internal("there is no test data for %s", argument->name);
        if (!given || !given[i])
            fill_tensor(&tensors[i], &rule);
    }
}
