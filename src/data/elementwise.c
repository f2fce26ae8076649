#include "data/elementwise.h"

#include <math.h>

#include "base/vector.h"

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

static void set_integers(const struct datagen *datagen, struct fill_rule *rule, double deviation,
                         double window) {
    const struct dtype_info *type = datagen_type(datagen, rule);
    const bool is_wide = type->bits > 8;
    if (datagen->pass == PASS_EXACT)
        datagen_steps(rule, 15);
    else if (is_wide == (datagen->pass == PASS_MIRRORED))
        datagen_steps(rule, type->highest / (is_wide ? 2 * window : 0.4));
    else
        datagen_steps(rule, clamp(1.7 * deviation, 7, 0x1p24 / window));
    if (datagen->pass == PASS_MAIN && !is_wide)
        rule->extremes = shape_count(&datagen_argument(datagen, rule)->shape) / 64 + 1;
}

static void set_magnitudes(const struct datagen *datagen, struct fill_rule *rule, double deviation,
                           struct elementwise_request request) {
    const struct dtype_info *output = dtype_info(signature_output(datagen->signature)->dtype);
    if (datagen_type(datagen, rule)->is_integer)
        set_integers(datagen, rule, deviation, request.window);
    else if (datagen->pass == PASS_EXACT)
        datagen_floats(datagen, rule, output->is_integer ? lesser(deviation, 40) : deviation,
                       output->is_integer ? 255 : 15);
    else if (datagen->pass == PASS_MAIN || request.mirrored == MAGNITUDES_ORDINARY)
        set_range(datagen, rule, deviation / 12, 3 * deviation);
    else if (request.mirrored == MAGNITUDES_OF_DST)
        set_range(datagen, rule, smallest_of(output) / 4, 2 * output->highest);
    else
        set_range(datagen, rule, deviation / 1500, 80 * deviation);
}

void elementwise_choose_input(const struct datagen *datagen, struct fill_rule *rule,
                              struct elementwise_request request) {
    const struct problem *problem = datagen->problem;
    const struct dtype_info *type = datagen_type(datagen, rule);
    datagen_quantization(datagen, QUANTIZED_SRC, rule);
    const struct target result =
        target_before_post_ops(problem, datagen_first_stage(datagen), datagen->pass != PASS_MAIN);
    const double deviation = request.gain *
                             target_before(&request.function, result, true).deviation /
                             datagen_scale(datagen, QUANTIZED_SRC);
    set_magnitudes(datagen, rule, lesser(deviation, type->highest / 2), request);
    rule->negated = datagen->pass == PASS_MIRRORED;
    // Zeros, and with them every kink of a function.
    rule->density = datagen->pass == PASS_EXACT ? 7.0 / 8 : 1;
    rule->has_non_finite = problem->settings.filling == FILLING_NAN && type->has_infinity &&
                           problem_is_forward(problem);
    rule->line_axis = (int)datagen_argument(datagen, rule)->shape.rank > 1;
    datagen->recipe->misses_curve = true;
}

double elementwise_deviation(const struct datagen *datagen, const struct fill_rule *rule) {
    return datagen_rms(rule) * datagen_scale(datagen, QUANTIZED_SRC);
}
