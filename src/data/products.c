#include "data/products.h"

#include <math.h>

#include "base/number.h"
#include "base/vector.h"
#include "data/epilogue.h"
#include "data/narrow_sums.h"
#include "problem/declaration.h"
#include "problem/op.h"

// What the scales of src and weights multiply a sum by.
static double scale_product(const struct datagen *datagen) {
    return datagen_scale(datagen, QUANTIZED_SRC) * datagen_scale(datagen, QUANTIZED_WEI);
}

static struct fill_rule *generated_scale(const struct datagen *datagen) {
    struct fill_rule *wei = datagen_rule(datagen, PORT_SCALE, QUANTIZED_WEI);
    struct fill_rule *src = datagen_rule(datagen, PORT_SCALE, QUANTIZED_SRC);
    return wei && wei->kind != FILL_CONSTANT ? wei : src && src->kind != FILL_CONSTANT ? src : NULL;
}

void products_narrow(struct fill_rule *rule, double rms, double fewest) {
    for (double steps = greater(rule->above, rule->below);
         steps > fewest && datagen_rms(rule) > rms;) {
        steps = greater(fewest, lesser(steps - 1, round(steps * 0.9)));
        datagen_steps(rule, steps);
    }
}

// Shrinks the weights first and then the source. Only then does it zero weights at random.
static void narrow_product(struct fill_rule *src, struct fill_rule *wei, double wanted,
                           double terms) {
    products_narrow(wei, 1.1 * wanted / datagen_rms(src), 1);
    products_narrow(src, 1.1 * wanted / datagen_rms(wei), 3);
    const double density = pow(wanted / (datagen_rms(src) * datagen_rms(wei)), 2);
    if (density < 0.8)
        wei->density = lesser(1, greater(density, 2 / terms));
}

void products_respect_limits(struct fill_rule *wei, struct arithmetic arithmetic) {
    if (arithmetic.sums_pairs_in_16_bits) {
        wei->lowest = -64;
        wei->highest = 64;
    }
    if (arithmetic.halves_weights)
        wei->unit = 2;
}

// Gives the two factors of a sum magnitudes whose product is `wanted`, as far as their types and
// the scales allow. `most` is the largest that does no harm.
static void set_factors(const struct datagen *datagen, struct fill_rule *src, struct fill_rule *wei,
                        struct target product, double terms) {
    const bool exact = datagen->pass == PASS_EXACT;
    const double float_steps = declaration_narrows_sums(datagen->problem)
                                   ? narrow_sums_steps(datagen->problem, terms)
                                   : clamp(floor(sqrt(0x1p21 / terms)), 1, 7);
    const bool src_is_integer = datagen_type(datagen, src)->is_integer;
    const bool wei_is_integer = datagen_type(datagen, wei)->is_integer;
    if (src_is_integer)
        datagen_steps(src, exact ? 3 : 255);
    if (wei_is_integer)
        datagen_steps(wei, exact ? 2 / wei->unit : 255);

    struct fill_rule *scale = generated_scale(datagen);
    if (scale && (wei_is_integer || datagen_type(datagen, wei)->bits == 4)) {
        if (!wei_is_integer)
            datagen_floats(datagen, wei, 1, float_steps);
        if (!src_is_integer)
            datagen_floats(datagen, src, TYPICAL_FACTOR, float_steps);
        const double factor = product.deviation / (datagen_rms(src) * datagen_rms(wei));
        const double before = datagen_rms(scale);
        datagen_multiplier(datagen, scale, before * factor);
        // The scale's type may not reach that far.
        product.deviation *= before / datagen_rms(scale);
        product.most = greater(product.most * before / datagen_rms(scale), 3 * product.deviation);
    }
    if (src_is_integer && wei_is_integer) {
        if (!exact && datagen->problem->settings.filling != FILLING_FULL &&
            datagen_rms(src) * datagen_rms(wei) > product.most)
            narrow_product(src, wei, scale ? product.deviation : product.most, terms);
        return;
    }
    if (!src_is_integer)
        datagen_floats(datagen, src,
                       wei_is_integer ? product.deviation / datagen_rms(wei)
                                      : 1.3 * sqrt(product.deviation),
                       float_steps);
    if (!wei_is_integer)
        datagen_floats(datagen, wei, product.deviation / datagen_rms(src), float_steps);
}

static void plant_extremes(const struct datagen *datagen, struct fill_rule *rule, double per_sum,
                           double terms) {
    const int64_t count = shape_count(&datagen_argument(datagen, rule)->shape);
    if (datagen_type(datagen, rule)->is_integer && datagen_type(datagen, rule)->bits <= 8)
        rule->extremes = number_min(
            count / 8, number_max(2, (int64_t)((double)count * lesser(per_sum / terms, 1.0 / 64))));
}

double products_choose_factors(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const struct summation summation = problem->op->summation(problem);
    const double terms = greater(summation.terms, 1);
    struct fill_rule *src = datagen_rule(datagen, summation.source, 0);
    struct fill_rule *wei = datagen_rule(datagen, summation.weights, 0);
    // With no more bits than --attr-fpmath keeps, the tight bound holds whether a kernel uses it or
    // not.
    const int bits = problem_fpmath_bits(problem);
    src->coarse = wei->coarse = bits == 8 ? DTYPE_BF16 : bits == 11 ? DTYPE_F16 : DTYPE_UNDEF;
    if (problem->settings.filling != FILLING_FULL)
        products_respect_limits(wei, datagen->arithmetic);
    src->has_non_finite =
        problem->settings.filling == FILLING_NAN && datagen_type(datagen, src)->has_infinity;
    src->line_axis = summation.source_axis;
    datagen_quantization(datagen, QUANTIZED_SRC, src);
    datagen_quantization(datagen, QUANTIZED_WEI, wei);

    const struct target target = target_before_post_ops(problem, datagen_first_stage(datagen),
                                                        datagen->pass == PASS_MIRRORED);
    const double gain = sqrt(terms) * scale_product(datagen);
    set_factors(datagen, src, wei, (struct target){target.deviation / gain, target.most / gain},
                terms);
    wei->negated = datagen->pass == PASS_MIRRORED;
    if (datagen->pass == PASS_EXACT) {
        src->density = 15.0 / 16;
    } else {
        plant_extremes(datagen, src, 0.1, terms);
        plant_extremes(datagen, wei, 0.03, terms);
    }
    // A source that is mostly on one side of its zero point would shift each channel by the sum of
    // its weights, and put whole channels below a relu.
    if (fabs(src->above - src->below) > (src->above + src->below) / 4) {
        wei->length = summation.length;
        wei->stride = summation.stride;
    }

    const double deviation =
        datagen_rms(src) * datagen_rms(wei) * sqrt(terms) * scale_product(datagen);
    const struct dtype_info *dst = dtype_info(datagen_first_stage(datagen).dtype);
    const double sums = (double)shape_count(&datagen_argument(datagen, wei)->shape) / terms;
    const bool rounds_weights =
        datagen_type(datagen, wei)->is_integer && !datagen_type(datagen, src)->is_integer;
    const int precision = rounds_weights ? 5 : dst->is_integer ? dst->bits - 1 : dst->mantissa_bits;
    datagen->recipe->misses_curve =
        deviation > 4 * target_before_post_ops(problem, datagen_first_stage(datagen), true).most;
    datagen->recipe->misses_terms = wei->density * sums < 8 * lesser(1, 1e6 * (1 - wei->density)) ||
                                    terms > 1e5 || sqrt(terms) > ldexp(1, precision);
    return deviation;
}

void products_choose_data(const struct datagen *datagen) {
    datagen_epilogue(datagen, products_choose_factors(datagen));
}
