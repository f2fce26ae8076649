// Test data for sums of products: conv, deconv, ip and matmul.
#include <math.h>

#include "base/number.h"
#include "check/cook.h"
#include "op/op.h"

// What the scales of src and weights multiply a sum by.
static double scale_product(const struct cook *cook) {
    return cook_scale(cook, QUANTIZED_SRC) * cook_scale(cook, QUANTIZED_WEI);
}

static struct fill_rule *generated_scale(const struct cook *cook) {
    struct fill_rule *wei = cook_rule(cook, ROLE_SCALE, QUANTIZED_WEI);
    struct fill_rule *src = cook_rule(cook, ROLE_SCALE, QUANTIZED_SRC);
    return wei && wei->kind != FILL_CONSTANT ? wei : src && src->kind != FILL_CONSTANT ? src : NULL;
}

// Narrows integers until their root mean square is at most `rms`, or they are at `fewest` steps.
static void narrow(struct fill_rule *rule, double rms, double fewest) {
    for (double steps = greater(rule->above, rule->below);
         steps > fewest && cook_rms(rule) > rms;) {
        steps = greater(fewest, lesser(steps - 1, round(steps * 0.9)));
        cook_steps(rule, steps);
    }
}

// Shrinks the weights first and then the source. Only then does it zero weights at random.
static void narrow_product(struct fill_rule *src, struct fill_rule *wei, double wanted,
                           double terms) {
    narrow(wei, 1.1 * wanted / cook_rms(src), 1);
    narrow(src, 1.1 * wanted / cook_rms(wei), 3);
    const double density = pow(wanted / (cook_rms(src) * cook_rms(wei)), 2);
    if (density < 0.8)
        wei->density = lesser(1, greater(density, 2 / terms));
}

static void respect_limits(struct fill_rule *wei, struct arithmetic arithmetic) {
    if (arithmetic.sums_pairs_in_16_bits) {
        wei->lowest = -64;
        wei->highest = 64;
    }
    if (arithmetic.halves_weights)
        wei->unit = 2;
}

// Gives the two factors of a sum magnitudes whose product is `wanted`, as far as their types and
// the scales allow. `most` is the largest that does no harm.
static void set_factors(const struct cook *cook, struct fill_rule *src, struct fill_rule *wei,
                        struct target product, double terms) {
    const bool exact = cook->pass == PASS_EXACT;
    const double float_steps = clamp(floor(sqrt(0x1p21 / terms)), 1, 7);
    const bool src_is_integer = cook_type(cook, src)->is_integer;
    const bool wei_is_integer = cook_type(cook, wei)->is_integer;
    if (src_is_integer)
        cook_steps(src, exact ? 3 : 255);
    if (wei_is_integer)
        cook_steps(wei, exact ? 2 / wei->unit : 255);

    struct fill_rule *scale = generated_scale(cook);
    if (scale && (wei_is_integer || cook_type(cook, wei)->bits == 4)) {
        if (!wei_is_integer)
            cook_floats(cook, wei, 1, float_steps);
        if (!src_is_integer)
            cook_floats(cook, src, TYPICAL_FACTOR, float_steps);
        const double factor = product.deviation / (cook_rms(src) * cook_rms(wei));
        const double before = cook_rms(scale);
        cook_multiplier(cook, scale, before * factor);
        // The scale's type may not reach that far.
        product.deviation *= before / cook_rms(scale);
        product.most = greater(product.most * before / cook_rms(scale), 3 * product.deviation);
    }
    if (src_is_integer && wei_is_integer) {
        if (!exact && cook->problem->settings.filling != FILLING_FULL &&
            cook_rms(src) * cook_rms(wei) > product.most)
            narrow_product(src, wei, scale ? product.deviation : product.most, terms);
        return;
    }
    if (!src_is_integer)
        cook_floats(cook, src,
                    wei_is_integer ? product.deviation / cook_rms(wei)
                                   : 1.3 * sqrt(product.deviation),
                    float_steps);
    if (!wei_is_integer)
        cook_floats(cook, wei, product.deviation / cook_rms(src), float_steps);
}

static void plant_extremes(const struct cook *cook, struct fill_rule *rule, double per_sum,
                           double terms) {
    const int64_t count = shape_count(&cook_argument(cook, rule)->shape);
    if (cook_type(cook, rule)->is_integer && cook_type(cook, rule)->bits <= 8)
        rule->extremes = number_min(
            count / 8, number_max(2, (int64_t)((double)count * lesser(per_sum / terms, 1.0 / 64))));
}

double cook_product(const struct cook *cook, struct arithmetic arithmetic) {
    const struct problem *problem = cook->problem;
    const struct summation summation = op_of(problem)->summation(problem);
    const double terms = greater(summation.terms, 1);
    struct fill_rule *src = cook_rule(cook, summation.source, 0);
    struct fill_rule *wei = cook_rule(cook, summation.weights, 0);
    // With no more bits than --attr-fpmath keeps, the tight bound holds whether a kernel uses it or
    // not.
    const int bits = problem_fpmath_bits(problem);
    src->coarse = wei->coarse = bits == 8 ? DTYPE_BF16 : bits == 11 ? DTYPE_F16 : DTYPE_UNDEF;
    if (problem->settings.filling != FILLING_FULL)
        respect_limits(wei, arithmetic);
    src->has_non_finite =
        problem->settings.filling == FILLING_NAN && cook_type(cook, src)->has_infinity;
    src->line_axis = summation.source_axis;
    cook_quantization(cook, QUANTIZED_SRC, src);
    cook_quantization(cook, QUANTIZED_WEI, wei);

    const struct target target =
        target_before_post_ops(problem, cook_first_stage(cook), cook->pass == PASS_MIRRORED);
    const double gain = sqrt(terms) * scale_product(cook);
    set_factors(cook, src, wei, (struct target){target.deviation / gain, target.most / gain},
                terms);
    wei->negated = cook->pass == PASS_MIRRORED;
    if (cook->pass == PASS_EXACT) {
        src->density = 15.0 / 16;
    } else {
        plant_extremes(cook, src, 0.1, terms);
        plant_extremes(cook, wei, 0.03, terms);
    }
    // A source that is mostly on one side of its zero point would shift each channel by the sum of
    // its weights, and put whole channels below a relu.
    if (fabs(src->above - src->below) > (src->above + src->below) / 4) {
        wei->length = summation.length;
        wei->stride = summation.stride;
    }

    const double deviation = cook_rms(src) * cook_rms(wei) * sqrt(terms) * scale_product(cook);
    const struct dtype_info *dst = dtype_info(cook_first_stage(cook).dtype);
    const double sums = (double)shape_count(&cook_argument(cook, wei)->shape) / terms;
    const bool rounds_weights =
        cook_type(cook, wei)->is_integer && !cook_type(cook, src)->is_integer;
    const int precision = rounds_weights ? 5 : dst->is_integer ? dst->bits - 1 : dst->mantissa_bits;
    cook->recipe->misses_curve =
        deviation > 4 * target_before_post_ops(problem, cook_first_stage(cook), true).most;
    cook->recipe->misses_terms = wei->density * sums < 8 * lesser(1, 1e6 * (1 - wei->density)) ||
                                 terms > 1e5 || sqrt(terms) > ldexp(1, precision);
    return deviation;
}

double cook_depthwise(const struct cook *cook, struct arithmetic arithmetic, double deviation) {
    const struct problem *problem = cook->problem;
    const int index = post_ops_find(&problem->post_ops, ALG_DEPTHWISE);
    const struct target_stage stage = {index + 1, problem->post_ops.at[index].dtype,
                                       QUANTIZED_DW_DST};
    const struct target target =
        target_before_post_ops(problem, stage, cook->pass == PASS_MIRRORED);
    const double gain = deviation * (double)problem->post_ops.at[index].kernel;
    struct fill_rule *wei = cook_rule(cook, ROLE_DW_WEI, 0);
    struct fill_rule *scale = cook_rule(cook, ROLE_SCALE, QUANTIZED_DW_WEI);
    respect_limits(wei, arithmetic);
    cook_quantization(cook, QUANTIZED_DW_WEI, wei);
    cook_quantization(cook, QUANTIZED_DW_DST, cook_rule(cook, ROLE_DST, 0));
    const double wanted = target.deviation / gain / cook_scale(cook, QUANTIZED_DW_WEI);
    if (!cook_type(cook, wei)->is_integer) {
        cook_floats(cook, wei, wanted, 3);
    } else {
        cook_steps(wei, 255);
        if (scale && scale->kind != FILL_CONSTANT)
            cook_multiplier(cook, scale, target.deviation / gain / cook_rms(wei));
        else
            narrow(wei, wanted * target.most / target.deviation, 1);
    }
    deviation = gain * cook_rms(wei) * cook_scale(cook, QUANTIZED_DW_WEI);
    if (cook_rule(cook, ROLE_DW_BIAS, 0))
        cook_addend(cook, cook_rule(cook, ROLE_DW_BIAS, 0), 0.35 * deviation);
    return deviation;
}
