#include "data/datagen.h"

#include <math.h>

#include "base/lookup.h"
#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "data/companions.h"

#define OCTAVE_RMS 1.5275 // of magnitudes that are uniform from 1 to 2

const char *datagen_pass_name(enum pass pass) {
    static const char *const names[PASS_COUNT] = {"main", "mirrored", "exact", "ties", "edges"};
    return names[pass];
}

struct fill_rule *datagen_rule(const struct datagen *datagen, const char *port, int index) {
    const int place = signature_find(datagen->signature, port, index);
    return place < 0 ? NULL : &datagen->recipe->rules[place];
}

const struct argument *datagen_argument(const struct datagen *datagen,
                                        const struct fill_rule *rule) {
    return &datagen->signature->at[rule - datagen->recipe->rules];
}

const struct dtype_info *datagen_type(const struct datagen *datagen, const struct fill_rule *rule) {
    return dtype_info(datagen_argument(datagen, rule)->dtype);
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

double datagen_rms(const struct fill_rule *rule) {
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

void datagen_steps(struct fill_rule *rule, double steps) {
    rule->kind = FILL_STEPS;
    steps = clamp(round(steps), 1, 0x1p30);
    rule->above = lesser(steps, floor((rule->highest - rule->center) / rule->unit));
    rule->below = lesser(steps, floor((rule->center - rule->lowest) / rule->unit));
}

void datagen_floats(const struct datagen *datagen, struct fill_rule *rule, double rms,
                    double steps) {
    const struct dtype_info *type = datagen_type(datagen, rule);
    if (datagen->pass == PASS_EXACT) {
        steps = lesser(steps, 1 << number_min(type->mantissa_bits + 1, 8));
        rule->unit = power_of_two_below(fit_unit(type, 1.4 * rms / steps_rms(steps), steps));
        datagen_steps(rule, steps);
    } else {
        // One octave of a coarse type has too few values.
        rule->kind = FILL_OCTAVE;
        rule->octaves = type->mantissa_bits > 3 ? 1 : 3;
        rule->unit = 1;
        rule->unit = type->bits == 4 ? type->highest / 8
                                     : fit_unit(type, rms / datagen_rms(rule), 1 << rule->octaves);
    }
}

void datagen_addend(const struct datagen *datagen, struct fill_rule *rule, double rms) {
    const struct dtype_info *type = datagen_type(datagen, rule);
    rule->negated = datagen->pass == PASS_MIRRORED;
    if (type->is_integer) {
        datagen_steps(rule, greater(3, 1.7 * rms));
        // An operand's own extremes show a wrong signedness.
        if (type->bits <= 8 && datagen->pass != PASS_EXACT)
            rule->extremes =
                number_divide_up(shape_count(&datagen_argument(datagen, rule)->shape) / 8, 32);
        return;
    }
    // Halves of an integer output's unit make ties.
    const struct quantization_entry *scale = &datagen->problem->scales.of[QUANTIZED_DST];
    const double half = (scale->value > 0 ? scale->value : 1) / 2;
    const bool rounds = dtype_is_integer(signature_output(datagen->signature)->dtype);
    datagen_floats(datagen, rule, rms, rounds ? clamp(4 * rms / half, 15, 255) : 15);
}

void datagen_multiplier(const struct datagen *datagen, struct fill_rule *rule, double typical) {
    if (datagen_type(datagen, rule)->is_integer) {
        datagen_steps(rule, 3);
        if (datagen_type(datagen, rule)->bits <= 8 && datagen->pass != PASS_EXACT &&
            datagen_type(datagen, rule)->lowest < 0)
            rule->extremes = shape_count(&datagen_argument(datagen, rule)->shape) >= 16;
    } else if (datagen->pass == PASS_EXACT || datagen_type(datagen, rule)->mantissa_bits == 0) {
        rule->kind = FILL_POWERS;
        rule->unit = power_of_two_below(fit_unit(datagen_type(datagen, rule), typical / 2, 4));
    } else {
        datagen_floats(datagen, rule, typical, 0);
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

void datagen_quantization(const struct datagen *datagen, enum quantized tensor,
                          struct fill_rule *data) {
    const struct quantization_entry *scale = &datagen->problem->scales.of[tensor];
    const struct quantization_entry *zero_point = &datagen->problem->zero_points.of[tensor];
    struct fill_rule *rule = datagen_rule(datagen, PORT_SCALE, (int)tensor);
    if (rule && mask_is_single(scale->mask)) {
        rule->kind = FILL_CONSTANT;
        rule->unit = scale->value;
    } else if (rule) {
        datagen_multiplier(datagen, rule, TYPICAL_FACTOR);
    }
    rule = datagen_rule(datagen, PORT_ZERO_POINT, (int)tensor);
    const bool is_integer = datagen_type(datagen, data)->is_integer;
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

void datagen_condition(const struct datagen *datagen, struct fill_rule *rule) {
    datagen_steps(rule, 127);
    if (datagen->pass != PASS_MIRRORED && datagen->problem->settings.filling != FILLING_FULL)
        rule->below = 0;
    rule->density = 0.5;
}

double datagen_scale(const struct datagen *datagen, enum quantized tensor) {
    const struct fill_rule *rule = datagen_rule(datagen, PORT_SCALE, (int)tensor);
    return rule && datagen_rms(rule) > 0 ? datagen_rms(rule) : 1;
}

struct target_stage datagen_first_stage(const struct datagen *datagen) {
    const struct argument *intermediate = signature_get(datagen->signature, PORT_INTERMEDIATE, 0);
    return (struct target_stage){
        0, (intermediate ? intermediate : signature_output(datagen->signature))->dtype,
        QUANTIZED_DST};
}

// A seed must give a stored case the data that it had in the first release, which numbered these.
static uint64_t stream_of(const struct port *port) {
    static const char *const numbered[] = {
        PORT_SRC,          PORT_WEI,       PORT_BIAS,     PORT_DST,       PORT_SRC1,
        PORT_SRC2,         PORT_DIFF_SRC,  PORT_DIFF_WEI, PORT_DIFF_BIAS, PORT_DIFF_DST,
        PORT_INTERMEDIATE, PORT_DW_WEI,    PORT_DW_BIAS,  PORT_SCALE,     PORT_ZERO_POINT,
        PORT_OPERAND,      PORT_CONDITION, "input",       "output",       PORT_OLD_DST};
    const int number = names_find(NAMES(numbered), port->name);
    return number < 0 ? lookup_digest(0, port->name) : (uint64_t)number;
}

uint64_t datagen_key(const struct datagen *datagen, const struct argument *argument,
                     enum pass pass) {
    const struct recipe *recipe = datagen->recipe;
    const bool is_later = recipe->pass > PASS_EXACT;
    const int round = is_later || companions_have_draws(datagen->problem) ? recipe->round : 0;
    const uint64_t key =
        random_key((uint64_t)datagen->problem->settings.seed,
                   (is_later ? recipe->pass : pass) + (uint64_t)round * PASS_COUNT);
    return random_key(random_key(key, stream_of(argument->port)), (uint64_t)argument->index);
}
