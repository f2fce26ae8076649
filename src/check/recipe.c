#include "check/recipe.h"

#include <math.h>

#include "base/random.h"
#include "base/vector.h"
#include "check/datagen.h"
#include "problem/op.h"

static void start_rules(const struct datagen *datagen) {
    for (int i = 0; i < datagen->signature->count; i++) {
        const struct argument *argument = &datagen->signature->at[i];
        const struct dtype_info *type = dtype_info(argument->dtype);
        const struct argument *dst = signature_output(datagen->signature);
        const bool is_attribute = argument->role == ROLE_SCALE || argument->role == ROLE_ZERO_POINT;
        // The mirrored pass has the main one's magnitudes, but scales and zero points of its own.
        const enum pass pass =
            datagen->pass == PASS_MIRRORED && !is_attribute && !problem_is_graph(datagen->problem)
                ? PASS_MAIN
                : datagen->pass;
        uint64_t key = random_key((uint64_t)datagen->problem->settings.seed, pass);
        key = random_key(random_key(key, argument->role), (uint64_t)argument->index);
        datagen->recipe->rules[i] = (struct fill_rule){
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

static void set_old_dst(const struct datagen *datagen, const struct post_op *sum,
                        double deviation) {
    struct fill_rule *rule = datagen_rule(datagen, ROLE_OLD_DST, 0);
    const double rms = 0.7 * deviation / (sum->scale == 0 ? 1 : fabs((double)sum->scale));
    if (datagen_type(datagen, rule)->is_integer)
        rule->center = clamp(sum->zero_point, rule->lowest, rule->highest);
    datagen_addend(datagen, rule, rms);
    // The whole range, unless that would drown the sums.
    if (datagen_type(datagen, rule)->is_integer && datagen_type(datagen, rule)->bits <= 8 &&
        rms > 16)
        datagen_steps(rule, 255);
}

static void set_post_ops(const struct datagen *datagen, struct arithmetic arithmetic,
                         double deviation) {
    const struct post_ops *post_ops = &datagen->problem->post_ops;
    for (int i = 0; i < post_ops->count; i++) {
        const struct post_op *post_op = &post_ops->at[i];
        struct fill_rule *operand = datagen_rule(datagen, ROLE_OPERAND, i);
        struct fill_rule *condition = datagen_rule(datagen, ROLE_CONDITION, i);
        if (i == post_ops_find(post_ops, ALG_SUM))
            set_old_dst(datagen, post_op, deviation);
        else if (post_op->algorithm == ALG_PRELU)
            datagen_multiplier(datagen, operand, 0.45);
        else if (post_op->algorithm == ALG_MUL || post_op->algorithm == ALG_DIV)
            datagen_multiplier(datagen, operand, TYPICAL_FACTOR);
        else if (operand)
            datagen_addend(datagen, operand, 0.5 * deviation);
        if (condition)
            datagen_condition(datagen, condition);
        deviation = post_op->algorithm == ALG_DEPTHWISE
                        ? datagen_depthwise(datagen, arithmetic, deviation)
                        : target_after(post_op, deviation);
    }
}

void recipe_make(const struct problem *problem, const struct signature *signature,
                 struct arithmetic arithmetic, enum pass pass, struct recipe *recipe) {
    const struct datagen datagen = {problem, signature, pass, recipe};
    start_rules(&datagen);
    recipe->misses_terms = false;
    if (problem_is_graph(problem)) {
        datagen_graph(&datagen);
        return;
    }
    const double deviation = problem->op->summation ? datagen_product(&datagen, arithmetic)
                                                    : datagen_elementwise(&datagen);
    if (datagen_rule(&datagen, ROLE_BIAS, 0))
        datagen_addend(&datagen, datagen_rule(&datagen, ROLE_BIAS, 0), 0.35 * deviation);
    set_post_ops(&datagen, arithmetic, deviation);
    struct fill_rule *intermediate = datagen_rule(&datagen, ROLE_INTERMEDIATE, 0);
    datagen_quantization(
        &datagen, QUANTIZED_DST,
        intermediate ? intermediate : &recipe->rules[signature_output(signature) - signature->at]);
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
