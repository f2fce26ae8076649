#include "check/cook.h"

#include <math.h>

#include "base/number.h"
#include "base/vector.h"

#define OCTAVE_RMS 1.5275 // of magnitudes that are uniform from 1 to 2

struct fill_rule *cook_rule(const struct cook *cook, enum role role, int index) {
    const int place = signature_find(cook->signature, role, index);
    return place < 0 ? NULL : &cook->recipe->rules[place];
}

const struct argument *cook_argument(const struct cook *cook, const struct fill_rule *rule) {
    return &cook->signature->at[rule - cook->recipe->rules];
}

const struct dtype_info *cook_type(const struct cook *cook, const struct fill_rule *rule) {
    return dtype_info(cook_argument(cook, rule)->dtype);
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

double cook_rms(const struct fill_rule *rule) {
    if (rule->kind == FILL_CONSTANT)
        return rule->unit;
    if (rule->kind == FILL_POWERS)
        return rule->unit * sqrt(7);
    if (rule->kind == FILL_OCTAVE)
        return rule->unit * OCTAVE_RMS *
               sqrt(rule->density * (pow(4, rule->octaves) - 1) / (3 * rule->octaves));
    const double squares =
        rule->above * pow(steps_rms(rule->above), 2) + rule->below * pow(steps_rms(rule->below), 2);
    return rule->unit * sqrt(rule->density * squares / (rule->above + rule->below));
}

void cook_steps(struct fill_rule *rule, double steps) {
    rule->kind = FILL_STEPS;
    steps = clamp(round(steps), 1, 0x1p30);
    rule->above = lesser(steps, floor((rule->highest - rule->center) / rule->unit));
    rule->below = lesser(steps, floor((rule->center - rule->lowest) / rule->unit));
}

void cook_floats(const struct cook *cook, struct fill_rule *rule, double rms, double steps) {
    const struct dtype_info *type = cook_type(cook, rule);
    if (cook->pass == PASS_EXACT) {
        steps = lesser(steps, 1 << number_min(type->mantissa_bits + 1, 8));
        rule->unit = power_of_two_below(fit_unit(type, 1.4 * rms / steps_rms(steps), steps));
        cook_steps(rule, steps);
    } else {
        // One octave of a coarse type has too few values.
        rule->kind = FILL_OCTAVE;
        rule->octaves = type->mantissa_bits > 3 ? 1 : 3;
        rule->unit = 1;
        rule->unit = type->bits == 4 ? type->highest / 8
                                     : fit_unit(type, rms / cook_rms(rule), 1 << rule->octaves);
    }
}

void cook_addend(const struct cook *cook, struct fill_rule *rule, double rms) {
    const struct dtype_info *type = cook_type(cook, rule);
    rule->negated = cook->pass == PASS_MIRRORED;
    if (type->is_integer) {
        cook_steps(rule, greater(3, 1.7 * rms));
        // An operand's own extremes show a wrong signedness.
        if (type->bits <= 8 && cook->pass != PASS_EXACT)
            rule->extremes =
                number_divide_up(shape_count(&cook_argument(cook, rule)->shape) / 8, 32);
        return;
    }
    // Halves of an integer output's unit make ties.
    const struct quantization_entry *scale = &cook->problem->scales.of[QUANTIZED_DST];
    const double half = (scale->value > 0 ? scale->value : 1) / 2;
    const bool rounds = dtype_is_integer(signature_output(cook->signature)->dtype);
    cook_floats(cook, rule, rms, rounds ? clamp(4 * rms / half, 15, 255) : 15);
}

void cook_multiplier(const struct cook *cook, struct fill_rule *rule, double typical) {
    if (cook_type(cook, rule)->is_integer) {
        cook_steps(rule, 3);
        if (cook_type(cook, rule)->bits <= 8 && cook->pass != PASS_EXACT &&
            cook_type(cook, rule)->lowest < 0)
            rule->extremes = shape_count(&cook_argument(cook, rule)->shape) >= 16;
    } else if (cook->pass == PASS_EXACT || cook_type(cook, rule)->mantissa_bits == 0) {
        rule->kind = FILL_POWERS;
        rule->unit = power_of_two_below(fit_unit(cook_type(cook, rule), typical / 2, 4));
    } else {
        cook_floats(cook, rule, typical, 0);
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

void cook_quantization(const struct cook *cook, enum quantized tensor, struct fill_rule *data) {
    const struct quantization_entry *scale = &cook->problem->scales.of[tensor];
    const struct quantization_entry *zero_point = &cook->problem->zero_points.of[tensor];
    struct fill_rule *rule = cook_rule(cook, ROLE_SCALE, (int)tensor);
    if (rule && mask_is_single(scale->mask)) {
        rule->kind = FILL_CONSTANT;
        rule->unit = scale->value;
    } else if (rule) {
        cook_multiplier(cook, rule, TYPICAL_FACTOR);
    }
    rule = cook_rule(cook, ROLE_ZERO_POINT, (int)tensor);
    const bool is_integer = cook_type(cook, data)->is_integer;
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

void cook_condition(const struct cook *cook, struct fill_rule *rule) {
    cook_steps(rule, 127);
    if (cook->pass != PASS_MIRRORED && cook->problem->settings.filling != FILLING_FULL)
        rule->below = 0;
    rule->density = 0.5;
}

double cook_scale(const struct cook *cook, enum quantized tensor) {
    const struct fill_rule *rule = cook_rule(cook, ROLE_SCALE, (int)tensor);
    return rule && cook_rms(rule) > 0 ? cook_rms(rule) : 1;
}

struct target_stage cook_first_stage(const struct cook *cook) {
    const struct argument *intermediate = signature_get(cook->signature, ROLE_INTERMEDIATE, 0);
    return (struct target_stage){
        0, (intermediate ? intermediate : signature_output(cook->signature))->dtype, QUANTIZED_DST};
}
