#include "export/rule.h"

#include <inttypes.h>
#include <math.h>

#include "base/literal.h"
#include "base/number.h"
#include "base/random.h"
#include "export/parts/generator.txt"

// The streams of random numbers that data/fill.c draws from.
enum { STREAM_VALUE = 0, STREAM_SIDE = 1, STREAM_THINNING = 2, STREAM_OCTAVE = 6 };

static uint64_t key_for(const struct fill_rule *fill, uint64_t stream) {
    return random_key(random_key(fill->key, stream), 0);
}

// The tensor of zero points that an input is centered on, or -1.
static int find_zero_points(const struct case_data *data, int place) {
    const struct argument *argument = &data->signature.at[place];
    const struct fill_rule *rules = data->recipe.rules;
    const bool is_src = argument_is(argument, PORT_SRC);
    const int found = is_src || argument_is(argument, PORT_WEI)
                          ? signature_find(&data->signature, PORT_ZERO_POINT,
                                           is_src ? QUANTIZED_SRC : QUANTIZED_WEI)
                          : -1;
    return found >= 0 && rules[found].kind != FILL_CONSTANT && rules[place].kind == FILL_STEPS &&
                   rules[place].unit == 1
               ? found
               : -1;
}

static void center_on(const struct shape *zero_points, const struct shape *shape,
                      struct rule *rule) {
    rule->center = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        rule->groups[axis] = shape->dims[axis] / number_max(zero_points->dims[axis], 1);
}

static struct rule translate(const struct case_data *data, int place) {
    const struct fill_rule *fill = &data->recipe.rules[place];
    const struct argument *argument = &data->signature.at[place];
    const struct dtype_info *type = dtype_info(argument->dtype);
    const bool is_coarse = fill->kind == FILL_OCTAVE && fill->coarse &&
                           dtype_info(fill->coarse)->mantissa_bits < type->mantissa_bits;
    const struct dtype_info *rounded = is_coarse ? dtype_info(fill->coarse) : type;
    const bool has_octaves = fill->kind == FILL_OCTAVE && fill->octaves > 1;
    struct rule rule = {
        .key = key_for(fill, STREAM_VALUE),
        .unit = fill->unit,
        .above = fill->above,
        .below = fill->below,
        .has_steps = fill->kind == FILL_STEPS,
        .has_powers = fill->kind == FILL_POWERS,
        .is_negated = fill->negated,
        .is_spread = fill->spread,
        .sign_key = fill->length > 1 && fill->kind != FILL_ONE_HOT ? key_for(fill, STREAM_SIDE) : 0,
        .period = fill->length * fill->stride,
        .half = fill->length / 2 * fill->stride,
        .octave_key = has_octaves ? key_for(fill, STREAM_OCTAVE) : 0,
        .octaves = has_octaves ? (uint32_t)fill->octaves : 0,
        .zero_key =
            fill->density < 1 && fill->kind != FILL_ONE_HOT ? key_for(fill, STREAM_THINNING) : 0,
        .density = fill->density,
        .center = fill->unit == 2 && type->is_integer ? 2 * floor(fill->center / 2) : fill->center,
        .hot_length = fill->kind == FILL_ONE_HOT ? fill->length : 0,
        .hot_stride = fill->kind == FILL_ONE_HOT ? fill->stride : 0,
        .hot_step = fill->kind == FILL_ONE_HOT ? fill->offset : 0,
        .lowest = fill->lowest,
        .highest = fill->highest,
        .digits = type->is_integer ? 32 : rounded->mantissa_bits + 1,
        .smallest =
            type->is_integer ? 1 : ldexp(1, 1 - rounded->exponent_bias - rounded->mantissa_bits),
    };
    const int zero_points = find_zero_points(data, place);
    if (zero_points >= 0)
        center_on(&data->signature.at[zero_points].shape, &argument->shape, &rule);
    return rule;
}

bool rule_fit(const struct case_data *data, int place, struct rule_fit *fit) {
    const struct tensor *tensor = &data->tensors[place];
    const enum fill_kind kind = data->recipe.rules[place].kind;
    const struct rule rule = translate(data, place);
    const struct shape *shape = &tensor->shape;
    *fit = (struct rule_fit){find_zero_points(data, place)};
    if (kind != FILL_OCTAVE && kind != FILL_STEPS && kind != FILL_POWERS && kind != FILL_ONE_HOT)
        return false;
    const int64_t count = shape_count(&tensor->shape);
    for (int64_t i = 0; i < count; i++) {
        const double zero_point =
            fit->zero_points < 0
                ? 0
                : tensor_get(&data->tensors[fit->zero_points],
                             zero_point_index(&rule, (int)shape->rank, shape->dims, i));
        const double value = generated(&rule, i, zero_point);
        const double wanted = tensor_get(tensor, i);
        if (value == wanted &&
            (dtype_is_integer(tensor->dtype) || !signbit(value) == !signbit(wanted)))
            continue;
        if (fit->exception_count == number_min(MOST_EXCEPTIONS, count / 4))
            return false;
        fit->exceptions[fit->exception_count++] = i;
    }
    return true;
}

// A member that is zero is left out, and with it the part of the generator that reads it.
static void add_real(struct text *text, const char *member, double value) {
    if (value == 0)
        return;
    text_printf(text, ", .%s = ", member);
    literal_add_double(text, value);
}

static void add_key(struct text *text, const char *member, uint64_t key) {
    if (key)
        text_printf(text, ", .%s = 0x%016" PRIX64, member, key);
}

void rule_add_initializer(struct text *text, const struct case_data *data, int place) {
    const struct rule rule = translate(data, place);
    text_printf(text, ".key = 0x%016" PRIX64, rule.key);
    add_real(text, "unit", rule.unit);
    add_real(text, "above", rule.above);
    add_real(text, "below", rule.below);
    add_real(text, "has_steps", rule.has_steps);
    add_real(text, "has_powers", rule.has_powers);
    add_real(text, "is_negated", rule.is_negated);
    add_real(text, "is_spread", rule.is_spread);
    add_key(text, "sign_key", rule.sign_key);
    add_real(text, "period", rule.sign_key ? (double)rule.period : 0);
    add_real(text, "half", rule.sign_key ? (double)rule.half : 0);
    add_key(text, "octave_key", rule.octave_key);
    add_real(text, "octaves", rule.octaves);
    add_key(text, "zero_key", rule.zero_key);
    add_real(text, "density", rule.zero_key ? rule.density : 0);
    for (int axis = 0; axis < MAX_RANK && rule.groups[axis]; axis++)
        text_printf(text, "%s%" PRId64, axis ? ", " : ", .groups = {", rule.groups[axis]);
    text_add(text, rule.groups[0] ? "}" : "");
    add_real(text, "center", rule.center);
    add_real(text, "hot_length", (double)rule.hot_length);
    add_real(text, "hot_stride", (double)rule.hot_stride);
    add_real(text, "hot_step", (double)rule.hot_step);
    add_real(text, "lowest", rule.lowest);
    add_real(text, "highest", rule.highest);
    add_real(text, "digits", rule.digits);
    text_printf(text, ", .smallest = %a", rule.smallest);
}
