#include "data/epilogue.h"

#include <math.h>

#include "base/vector.h"

static void set_old_dst(const struct datagen *datagen, const struct post_op *sum,
                        double deviation) {
    struct fill_rule *rule = datagen_rule(datagen, PORT_OLD_DST, 0);
    const double rms = 0.7 * deviation / (sum->scale == 0 ? 1 : fabs((double)sum->scale));
    if (datagen_type(datagen, rule)->is_integer)
        rule->center = clamp(sum->zero_point, rule->lowest, rule->highest);
    datagen_addend(datagen, rule, rms);
    // The whole range, unless that would drown the sums.
    if (datagen_type(datagen, rule)->is_integer && datagen_type(datagen, rule)->bits <= 8 &&
        rms > 16)
        datagen_steps(rule, 255);
}

double datagen_post_ops(const struct datagen *datagen, int first, double deviation) {
    const struct post_ops *post_ops = &datagen->problem->post_ops;
    for (int i = first; i < post_ops->count && post_ops->at[i].algorithm != ALG_DEPTHWISE; i++) {
        const struct post_op *post_op = &post_ops->at[i];
        struct fill_rule *operand = datagen_rule(datagen, PORT_OPERAND, i);
        struct fill_rule *condition = datagen_rule(datagen, PORT_CONDITION, i);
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
        deviation = target_after(post_op, deviation);
    }
    return deviation;
}

double datagen_epilogue(const struct datagen *datagen, double deviation) {
    struct fill_rule *bias = datagen_rule(datagen, PORT_BIAS, 0);
    struct fill_rule *intermediate = datagen_rule(datagen, PORT_INTERMEDIATE, 0);
    if (bias)
        datagen_addend(datagen, bias, 0.35 * deviation);
    datagen_quantization(datagen, QUANTIZED_DST,
                         intermediate
                             ? intermediate
                             : &datagen->recipe->rules[signature_first_output(datagen->signature)]);
    return datagen_post_ops(datagen, 0, deviation);
}
