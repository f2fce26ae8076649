#include "check/recipe.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/random.h"
#include "check/target.h"
#include "op/op.h"

#define OCTAVE_RMS 1.5275 // of magnitudes that are uniform from 1 to 2

struct cook {
    const struct problem *problem;
    const struct signature *signature;
    enum pass pass;
    struct recipe *recipe;
};

static struct fill_rule *rule_of(const struct cook *cook, enum role role, int index) {
    const int place = signature_find(cook->signature, role, index);
    return place < 0 ? NULL : &cook->recipe->rules[place];
}

static const struct argument *argument_of(const struct cook *cook, const struct fill_rule *rule) {
    return &cook->signature->at[rule - cook->recipe->rules];
}

static const struct dtype_info *type_of(const struct cook *cook, const struct fill_rule *rule) {
    return dtype_info(argument_of(cook, rule)->dtype);
}

static double power_of_two_below(double value) {
    return ldexp(1, ilogb(value));
}

// The nearest unit from which `span` times that is still a normal number of the type.
static double fit_unit(const struct dtype_info *type, double unit, double span) {
    const double least = ldexp(1, (int)number_max(1 - type->exponent_bias, -100));
    return greater(least, lesser(unit, lesser(type->highest, 0x1p100) / span));
}

static double steps_rms(double steps) {
    return sqrt((steps + 1) * (2 * steps + 1) / 6);
}

// The root mean square of the distance from the center.
static double rule_rms(const struct fill_rule *rule) {
    if (rule->kind == FILL_CONSTANT)
        return rule->unit;
    if (rule->kind == FILL_POWERS)
        return rule->unit * sqrt(7);
    if (rule->kind == FILL_OCTAVE)
        return rule->unit * OCTAVE_RMS * sqrt(rule->density);
    const double squares =
        rule->above * pow(steps_rms(rule->above), 2) + rule->below * pow(steps_rms(rule->below), 2);
    return rule->unit * sqrt(rule->density * squares / (rule->above + rule->below));
}

// At most `steps` units on each side of the center, as far as the range has room.
static void set_steps(struct fill_rule *rule, double steps) {
    rule->kind = FILL_STEPS;
    steps = clamp(round(steps), 1, 0x1p30);
    rule->above = lesser(steps, floor((rule->highest - rule->center) / rule->unit));
    rule->below = lesser(steps, floor((rule->center - rule->lowest) / rule->unit));
}

// Signed floats with about this root mean square.
static void set_floats(const struct cook *cook, struct fill_rule *rule, double rms, double steps) {
    const struct dtype_info *type = type_of(cook, rule);
    if (cook->pass == PASS_EXACT) {
        steps = lesser(steps, 1 << number_min(type->mantissa_bits + 1, 8));
        rule->unit = power_of_two_below(fit_unit(type, 1.4 * rms / steps_rms(steps), steps));
        set_steps(rule, steps);
    } else {
        rule->kind = FILL_OCTAVE;
        rule->unit = fit_unit(type, rms / OCTAVE_RMS, 2);
    }
}

// An operand that is added to, or compared with, values of this deviation.
static void set_addend(const struct cook *cook, struct fill_rule *rule, double rms) {
    const struct dtype_info *type = type_of(cook, rule);
    rule->negated = cook->pass == PASS_MIRRORED;
    if (type->is_integer) {
        set_steps(rule, greater(3, 1.7 * rms));
        // An operand's own extremes show a wrong signedness.
        if (type->bits <= 8 && cook->pass != PASS_EXACT)
            rule->extremes = number_divide_up(shape_count(&argument_of(cook, rule)->shape) / 8, 32);
        return;
    }
    // Halves of an integer output's unit make ties.
    const struct quantization_entry *scale = &cook->problem->scales.of[QUANTIZED_DST];
    const double half = (scale->value > 0 ? scale->value : 1) / 2;
    const bool rounds = dtype_is_integer(cook->problem->dtypes[MAIN_DST]);
    set_floats(cook, rule, rms, rounds ? clamp(4 * rms / half, 15, 255) : 15);
}

static void set_multiplier(const struct cook *cook, struct fill_rule *rule, double typical) {
    if (type_of(cook, rule)->is_integer) {
        set_steps(rule, 3);
        if (type_of(cook, rule)->bits <= 8 && cook->pass != PASS_EXACT &&
            type_of(cook, rule)->lowest < 0)
            rule->extremes = shape_count(&argument_of(cook, rule)->shape) >= 16;
    } else if (cook->pass == PASS_EXACT || type_of(cook, rule)->mantissa_bits == 0) {
        rule->kind = FILL_POWERS;
        rule->unit = power_of_two_below(fit_unit(type_of(cook, rule), typical / 2, 4));
    } else {
        set_floats(cook, rule, typical, 0);
    }
}

static void start_rules(const struct cook *cook) {
    for (int i = 0; i < cook->signature->count; i++) {
        const struct argument *argument = &cook->signature->at[i];
        const struct dtype_info *type = dtype_info(argument->dtype);
        const struct argument *dst = signature_get(cook->signature, ROLE_DST, 0);
        const bool is_attribute = argument->role == ROLE_SCALE || argument->role == ROLE_ZERO_POINT;
        // The mirrored pass has the main one's magnitudes, but scales and zero points of its own.
        const enum pass pass =
            cook->pass == PASS_MIRRORED && !is_attribute ? PASS_MAIN : cook->pass;
        uint64_t key = random_key((uint64_t)cook->problem->settings.seed, pass);
        key = random_key(random_key(key, argument->role), (uint64_t)argument->index);
        cook->recipe->rules[i] = (struct fill_rule){
            .key = key,
            .unit = 1,
            .above = 1,
            .below = argument->role == ROLE_SCALE ? 0 : 1,
            .density = 1,
            .spread =
                is_attribute || ((argument->role == ROLE_BIAS || argument->role == ROLE_OPERAND) &&
                                 dst && !shape_equal(&argument->shape, &dst->shape)),
            .lowest = type->lowest,
            .highest = type->highest,
        };
    }
}

// Generated zero points lie around the middle of their tensor's range, and all differ.
static void set_zero_points(struct fill_rule *rule, const struct fill_rule *data, bool is_integer) {
    const double middle = is_integer ? round((data->lowest + data->highest) / 2) : 0;
    const double reach = is_integer ? clamp(floor((data->highest - data->lowest) / 8), 3, 30) : 8;
    const double width = lesser(2 * reach + 1, rule->highest - rule->lowest);
    rule->kind = FILL_STEPS;
    rule->center = clamp(middle - reach - 1, rule->lowest, rule->highest - width);
    rule->above = width;
    rule->below = 0;
}

// Sets the stated scales and all zero points, and centers integer data on its zero point.
static void set_quantization(const struct cook *cook, enum quantized tensor,
                             struct fill_rule *data) {
    const struct quantization_entry *scale = &cook->problem->scales.of[tensor];
    const struct quantization_entry *zero_point = &cook->problem->zero_points.of[tensor];
    struct fill_rule *rule = rule_of(cook, ROLE_SCALE, (int)tensor);
    if (rule && mask_is_single(scale->mask)) {
        rule->kind = FILL_CONSTANT;
        rule->unit = scale->value;
    } else if (rule) {
        set_multiplier(cook, rule, TYPICAL_FACTOR);
    }
    rule = rule_of(cook, ROLE_ZERO_POINT, (int)tensor);
    const bool is_integer = type_of(cook, data)->is_integer;
    if (rule && mask_is_single(zero_point->mask)) {
        rule->kind = FILL_CONSTANT;
        rule->unit = zero_point->value;
        if (is_integer)
            data->center = clamp(round(zero_point->value / data->unit) * data->unit, data->lowest,
                                 data->highest);
    } else if (rule) {
        set_zero_points(rule, data, is_integer);
        if (is_integer)
            data->center = round(rule->center + (rule->above + 1) / 2);
    }
}

// What the scales of src and weights multiply a sum by.
static double scale_product(const struct cook *cook) {
    const struct fill_rule *src = rule_of(cook, ROLE_SCALE, QUANTIZED_SRC);
    const struct fill_rule *wei = rule_of(cook, ROLE_SCALE, QUANTIZED_WEI);
    const double product = (src ? rule_rms(src) : 1) * (wei ? rule_rms(wei) : 1);
    return product > 0 ? product : 1;
}

static struct fill_rule *generated_scale(const struct cook *cook) {
    struct fill_rule *wei = rule_of(cook, ROLE_SCALE, QUANTIZED_WEI);
    struct fill_rule *src = rule_of(cook, ROLE_SCALE, QUANTIZED_SRC);
    return wei && wei->kind != FILL_CONSTANT ? wei : src && src->kind != FILL_CONSTANT ? src : NULL;
}

// Narrows integers until their root mean square is at most `rms`, or they are at `fewest` steps.
static void narrow(struct fill_rule *rule, double rms, double fewest) {
    for (double steps = greater(rule->above, rule->below);
         steps > fewest && rule_rms(rule) > rms;) {
        steps = greater(fewest, lesser(steps - 1, round(steps * 0.9)));
        set_steps(rule, steps);
    }
}

// Shrinks the weights first and then the source. Only then does it zero weights at random.
static void narrow_product(struct fill_rule *src, struct fill_rule *wei, double wanted,
                           double terms) {
    narrow(wei, 1.1 * wanted / rule_rms(src), 1);
    narrow(src, 1.1 * wanted / rule_rms(wei), 3);
    const double density = pow(wanted / (rule_rms(src) * rule_rms(wei)), 2);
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
    const bool src_is_integer = type_of(cook, src)->is_integer;
    const bool wei_is_integer = type_of(cook, wei)->is_integer;
    if (src_is_integer)
        set_steps(src, exact ? 3 : 255);
    if (wei_is_integer)
        set_steps(wei, exact ? 2 / wei->unit : 255);

    struct fill_rule *scale = generated_scale(cook);
    if (scale && wei_is_integer) {
        if (!src_is_integer)
            set_floats(cook, src, TYPICAL_FACTOR, float_steps);
        const double factor = product.deviation / (rule_rms(src) * rule_rms(wei));
        const double before = rule_rms(scale);
        set_multiplier(cook, scale, before * factor);
        // The scale's type may not reach that far.
        product.deviation *= before / rule_rms(scale);
        product.most = greater(product.most * before / rule_rms(scale), 3 * product.deviation);
    }
    if (src_is_integer && wei_is_integer) {
        if (!exact && cook->problem->settings.filling != FILLING_FULL &&
            rule_rms(src) * rule_rms(wei) > product.most)
            narrow_product(src, wei, scale ? product.deviation : product.most, terms);
        return;
    }
    if (!src_is_integer)
        set_floats(cook, src,
                   wei_is_integer ? product.deviation / rule_rms(wei)
                                  : 1.3 * sqrt(product.deviation),
                   float_steps);
    if (!wei_is_integer)
        set_floats(cook, wei, product.deviation / rule_rms(src), float_steps);
}

static void plant_extremes(const struct cook *cook, struct fill_rule *rule, double per_sum,
                           double terms) {
    const int64_t count = shape_count(&argument_of(cook, rule)->shape);
    if (type_of(cook, rule)->is_integer && type_of(cook, rule)->bits <= 8)
        rule->extremes = number_min(
            count / 8, number_max(2, (int64_t)((double)count * lesser(per_sum / terms, 1.0 / 64))));
}

// Returns the deviation of the scaled sums.
static double set_product(const struct cook *cook, struct arithmetic arithmetic) {
    const struct problem *problem = cook->problem;
    const struct summation summation = op_of(problem)->summation(problem);
    const double terms = greater(summation.terms, 1);
    struct fill_rule *src = rule_of(cook, ROLE_SRC, 0);
    struct fill_rule *wei = rule_of(cook, ROLE_WEI, 0);
    if (problem->settings.filling != FILLING_FULL)
        respect_limits(wei, arithmetic);
    src->has_non_finite =
        problem->settings.filling == FILLING_NAN && type_of(cook, src)->has_infinity;
    src->line_axis = summation.source_axis;
    set_quantization(cook, QUANTIZED_SRC, src);
    set_quantization(cook, QUANTIZED_WEI, wei);

    const struct target target = target_before_post_ops(problem, cook->pass == PASS_MIRRORED);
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

    const double deviation = rule_rms(src) * rule_rms(wei) * sqrt(terms) * scale_product(cook);
    const struct dtype_info *dst = dtype_info(problem->dtypes[MAIN_DST]);
    const double sums = (double)shape_count(&argument_of(cook, wei)->shape) / terms;
    const int precision = dst->is_integer ? dst->bits - 1 : dst->mantissa_bits;
    cook->recipe->misses_curve = deviation > 4 * target_before_post_ops(problem, true).most;
    cook->recipe->misses_terms = wei->density * sums < 8 * lesser(1, 1e6 * (1 - wei->density)) ||
                                 terms > 1e5 || sqrt(terms) > ldexp(1, precision);
    return deviation;
}

static void set_old_dst(const struct cook *cook, const struct post_op *sum, double deviation) {
    struct fill_rule *rule = rule_of(cook, ROLE_OLD_DST, 0);
    const double rms = 0.7 * deviation / (sum->scale == 0 ? 1 : fabs((double)sum->scale));
    if (type_of(cook, rule)->is_integer)
        rule->center = clamp(sum->zero_point, rule->lowest, rule->highest);
    set_addend(cook, rule, rms);
    // The whole range, unless that would drown the sums.
    if (type_of(cook, rule)->is_integer && type_of(cook, rule)->bits <= 8 && rms > 16)
        set_steps(rule, 255);
}

static void set_post_ops(const struct cook *cook, double deviation) {
    const struct post_ops *post_ops = &cook->problem->post_ops;
    for (int i = 0; i < post_ops->count; i++) {
        const struct post_op *post_op = &post_ops->at[i];
        struct fill_rule *operand = rule_of(cook, ROLE_OPERAND, i);
        struct fill_rule *condition = rule_of(cook, ROLE_CONDITION, i);
        if (i == post_ops_find(post_ops, ALG_SUM))
            set_old_dst(cook, post_op, deviation);
        else if (post_op->algorithm == ALG_PRELU)
            set_multiplier(cook, operand, 0.45);
        else if (post_op->algorithm == ALG_MUL || post_op->algorithm == ALG_DIV)
            set_multiplier(cook, operand, TYPICAL_FACTOR);
        else if (operand)
            set_addend(cook, operand, 0.5 * deviation);
        if (condition) {
            set_steps(condition, 127);
            condition->density = 0.5;
        }
        deviation = target_after(post_op, deviation);
    }
}

void recipe_make(const struct problem *problem, const struct signature *signature,
                 struct arithmetic arithmetic, enum pass pass, struct recipe *recipe) {
    const struct cook cook = {problem, signature, pass, recipe};
    start_rules(&cook);
    const double deviation = set_product(&cook, arithmetic);
    if (rule_of(&cook, ROLE_BIAS, 0))
        set_addend(&cook, rule_of(&cook, ROLE_BIAS, 0), 0.35 * deviation);
    set_post_ops(&cook, deviation);
    set_quantization(&cook, QUANTIZED_DST, rule_of(&cook, ROLE_DST, 0));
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
        if (!given || !given[i])
            fill_tensor(&tensors[i], &rule);
    }
}
