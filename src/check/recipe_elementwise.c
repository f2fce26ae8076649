// Test data for reorder, eltwise, binary and pooling, where no long sum hides a single value.
#include <math.h>
#include <string.h>

#include "base/vector.h"
#include "check/datagen.h"
#include "problem/op.h"

static double smallest_of(const struct dtype_info *type) {
    return type->is_integer ? 0.5 : ldexp(1, 1 - type->exponent_bias - type->mantissa_bits);
}

// Magnitudes from `low` to `high`, as far as the type reaches, spread evenly over the octaves.
static void set_range(const struct datagen *datagen, struct fill_rule *rule, double low,
                      double high) {
    const struct dtype_info *type = datagen_type(datagen, rule);
    high = clamp(high, 4 * smallest_of(type), lesser(type->highest, 0x1p60));
    low = clamp(low, greater(smallest_of(type), 0x1p-60), high / 2);
    rule->kind = FILL_OCTAVE;
    rule->octaves = (int)ceil(log2(high / low));
    rule->unit = ldexp(high, -rule->octaves);
}

static bool needs_positive_input(const struct problem *problem) {
    const enum algorithm algorithm = algorithm_forward(problem->algorithm);
    return algorithm == ALG_LOG || algorithm == ALG_SQRT ||
           (algorithm == ALG_POW && problem->beta != floorf(problem->beta));
}

static double window_size(const struct problem *problem) {
    const struct window_axis *axes = problem->window.axes;
    return problem->window.rank
               ? (double)axes[0].kernel * (double)axes[1].kernel * (double)axes[2].kernel
               : 1;
}

static void set_integers(const struct datagen *datagen, struct fill_rule *rule, double deviation) {
    const struct dtype_info *type = datagen_type(datagen, rule);
    const bool is_wide = type->bits > 8;
    if (datagen->pass == PASS_EXACT)
        datagen_steps(rule, 15);
    else if (is_wide == (datagen->pass == PASS_MIRRORED))
        datagen_steps(rule, type->highest / (is_wide ? 2 * window_size(datagen->problem) : 0.4));
    else
        datagen_steps(rule, clamp(1.7 * deviation, 7, 0x1p24 / window_size(datagen->problem)));
    if (datagen->pass == PASS_MAIN && !is_wide)
        rule->extremes = shape_count(&datagen_argument(datagen, rule)->shape) / 64 + 1;
}

// The main pass has ordinary magnitudes. The mirrored one reaches far below and above them: for a
// reorder, from what rounds to zero in dst to what overflows there.
static void set_input(const struct datagen *datagen, struct fill_rule *rule, double deviation) {
    const struct problem *problem = datagen->problem;
    const struct dtype_info *output = dtype_info(signature_output(datagen->signature)->dtype);
    const bool only_converts = problem->algorithm == ALG_UNDEF && !problem->window.rank;
    if (datagen_type(datagen, rule)->is_integer)
        set_integers(datagen, rule, deviation);
    else if (datagen->pass == PASS_EXACT)
        datagen_floats(datagen, rule, output->is_integer ? lesser(deviation, 40) : deviation,
                       output->is_integer ? 255 : 15);
    else if (datagen->pass == PASS_MAIN || problem->window.rank)
        set_range(datagen, rule, deviation / 12, 3 * deviation);
    else if (only_converts)
        set_range(datagen, rule, smallest_of(output) / 4, 2 * output->highest);
    else
        set_range(datagen, rule, deviation / 1500, 80 * deviation);
    rule->negated = datagen->pass == PASS_MIRRORED;
    // Zeros, and with them every kink of a function.
    rule->density = datagen->pass == PASS_EXACT ? 7.0 / 8 : 1;
    if (needs_positive_input(problem) && rule->above > 0)
        rule->below = 0;
    // A maximum that starts from zero is wrong only if its whole window is negative.
    if (problem->window.rank && problem->pooling == POOLING_MAX && datagen->pass == PASS_MIRRORED &&
        rule->below > 0)
        rule->above = 0;
}

static void set_second_input(const struct datagen *datagen, struct fill_rule *first,
                             double deviation) {
    const enum algorithm algorithm = datagen->problem->algorithm;
    struct fill_rule *second = datagen_rule(datagen, ROLE_SRC1, 0);
    datagen_quantization(datagen, QUANTIZED_SRC1, second);
    const double scale = datagen_scale(datagen, QUANTIZED_SRC1);
    if (algorithm == ALG_MUL || algorithm == ALG_DIV)
        datagen_multiplier(datagen, second, TYPICAL_FACTOR / scale);
    else
        datagen_addend(datagen, second, deviation / scale);
    // So few different values that many pairs are equal.
    if (algorithm_is_comparison(algorithm) && datagen->pass == PASS_EXACT) {
        first->unit = second->unit = 1;
        datagen_steps(first, 2);
        datagen_steps(second, 2);
    }
    if (algorithm == ALG_SELECT)
        datagen_condition(datagen, datagen_rule(datagen, ROLE_SRC2, 0));
}

double datagen_elementwise(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const struct post_op own = {problem->algorithm, problem->alpha, problem->beta,
                                .dtype = problem->dtypes[MAIN_WEI]};
    const bool curved = datagen->pass != PASS_MAIN;
    if (!own.algorithm && !problem->window.rank && strcmp(problem->op->name, "reorder") != 0)
        error_internal("there is no test data for --%s", problem->op->name);
    struct fill_rule *incoming = datagen_rule(datagen, ROLE_DIFF_DST, 0);
    struct fill_rule *src = datagen_rule(datagen, ROLE_SRC, 0);
    if (incoming) {
        datagen_multiplier(datagen, incoming, TYPICAL_FACTOR);
        src = src ? src : datagen_rule(datagen, ROLE_DST, 0);
    }
    datagen->recipe->misses_curve = true;
    if (!src)
        return TYPICAL_FACTOR;

    datagen_quantization(datagen, QUANTIZED_SRC, src);
    const double scale = datagen_scale(datagen, QUANTIZED_SRC);
    const double averaging = problem->pooling == POOLING_MAX ? 1 : sqrt(window_size(problem));
    const struct target target = target_before(
        &own, target_before_post_ops(problem, datagen_first_stage(datagen), curved), true);
    set_input(
        datagen, src,
        lesser(averaging * target.deviation / scale, datagen_type(datagen, src)->highest / 2));
    src->has_non_finite = problem->settings.filling == FILLING_NAN &&
                          datagen_type(datagen, src)->has_infinity && !incoming;
    src->line_axis = (int)datagen_argument(datagen, src)->shape.rank > 1;

    const double deviation = datagen_rms(src) * scale / averaging;
    if (algorithm_is_binary(problem->algorithm))
        set_second_input(datagen, src, deviation);
    return target_after(&own, deviation);
}
