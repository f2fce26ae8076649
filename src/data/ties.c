#include "data/ties.h"

#include <math.h>

#include "base/number.h"
#include "base/vector.h"
#include "data/epilogue.h"
#include "problem/op.h"

// A fifth of the outputs or more are ties, so this many show each kind of them.
enum { ENOUGH_OUTPUTS = 192, MOST_ROUNDS = 24 };

static double power_of_two_near(double value) {
    return exp2(round(log2(value)));
}

double ties_other_scale(double stated) {
    const double near = isnormal(stated) ? power_of_two_near(fabs(stated)) : 1;
    return near == stated ? near / 2 : near;
}

void ties_change_quantization(struct problem *problem) {
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        struct quantization_entry *scale = &problem->scales.of[i];
        struct quantization_entry *zero_point = &problem->zero_points.of[i];
        if (scale->mask.policy && mask_is_single(scale->mask))
            scale->value = ties_other_scale(scale->value);
        if (zero_point->mask.policy && mask_is_single(zero_point->mask))
            zero_point->value += zero_point->value > 1 || zero_point->value == -1 ? -1 : 1;
    }
}

static double unit_of(const struct fill_rule *rule) {
    return rule ? rule->unit : 1;
}

static double rms_in_units(const struct fill_rule *rule) {
    return rule ? greater(datagen_rms(rule) / rule->unit, 1) : 1;
}

static void set_rms_in_units(const struct datagen *datagen, struct fill_rule *rule, double rms) {
    const struct dtype_info *type = datagen_type(datagen, rule);
    const int bits =
        type->is_integer
            ? 24
            : 1 + (int)number_min(type->mantissa_bits,
                                  rule->coarse ? dtype_info(rule->coarse)->mantissa_bits : 23);
    const bool is_one_sided = rule->below == 0;
    datagen_steps(rule, clamp(1.7 * rms, 2, ldexp(1, bits)));
    rule->below = is_one_sided && rule->above > 0 ? 0 : rule->below;
}

// Multiplies a float's unit by up to `factor`, as far as its type reaches. Returns what is left.
static double rescale(const struct datagen *datagen, struct fill_rule *rule, double factor) {
    if (!rule || datagen_type(datagen, rule)->is_integer)
        return factor;
    const struct dtype_info *type = datagen_type(datagen, rule);
    const double span = rule->kind == FILL_STEPS ? greater(rule->above, rule->below) : 4;
    const double before = rule->unit;
    rule->unit = clamp(before * factor, ldexp(1, (int)number_max(1 - type->exponent_bias, -60)),
                       power_of_two_near(lesser(type->highest, 0x1p60) / span) / 2);
    return factor * before / rule->unit;
}

static double deviation_of(const struct tie_request *request) {
    double deviation = sqrt(request->terms) * datagen_rms(request->first);
    const struct fill_rule *others[] = {request->second, request->scales[0], request->scales[1]};
    for (int i = 0; i < COUNT_OF(others); i++)
        deviation *= others[i] ? datagen_rms(others[i]) : 1;
    return deviation;
}

// Sums are multiples of a quantum. For an integer dst that is made one half. For a float dst the
// sums are made so many quanta that they need one bit more than it has.
double ties_aim(const struct datagen *datagen, struct tie_request request) {
    const struct argument *output = signature_output(datagen->signature);
    const struct dtype_info *dst = dtype_info(output->dtype);
    const double before = deviation_of(&request);
    if ((!dst->is_integer && dst->bits >= 32) || !isnormal(before))
        return before;
    const double quanta = dst->is_integer ? lesser(dst->highest - dst->lowest, 2000) / 2
                                          : ldexp(3, dst->mantissa_bits);
    const double each = quanta / sqrt(request.terms);
    if (request.second)
        set_rms_in_units(datagen, request.second, sqrt(each));
    set_rms_in_units(datagen, request.first, each / rms_in_units(request.second));
    if (request.second)
        set_rms_in_units(datagen, request.second, each / rms_in_units(request.first));

    struct fill_rule *divisor = datagen_rule(datagen, PORT_SCALE, QUANTIZED_DST);
    const double quantum = request.first->unit * unit_of(request.second) *
                           unit_of(request.scales[0]) * unit_of(request.scales[1]);
    double factor = dst->is_integer ? 0.5 * unit_of(divisor) / quantum
                                    : power_of_two_near(before / deviation_of(&request));
    struct fill_rule *const knobs[] = {request.first, request.second, request.scales[0],
                                       request.scales[1]};
    for (int i = 0; i < COUNT_OF(knobs) && isnormal(factor) && factor != 1; i++)
        factor = rescale(datagen, knobs[i], factor);
    const double deviation = deviation_of(&request);
    datagen_epilogue(datagen, deviation);
    if (isnormal(factor))
        rescale(datagen, divisor, 1 / factor);
    datagen->recipe->rounds = (int)number_min(
        number_divide_up(ENOUGH_OUTPUTS, number_max(shape_count(&output->shape), 1)), MOST_ROUNDS);
    return deviation;
}

void ties_aim_products(const struct datagen *datagen) {
    const struct summation summation = datagen->problem->op->summation(datagen->problem);
    ties_aim(datagen, (struct tie_request){datagen_rule(datagen, summation.source, 0),
                                           datagen_rule(datagen, summation.weights, 0),
                                           greater(summation.terms, 1),
                                           {datagen_rule(datagen, PORT_SCALE, QUANTIZED_WEI),
                                            datagen_rule(datagen, PORT_SCALE, QUANTIZED_SRC)}});
}
