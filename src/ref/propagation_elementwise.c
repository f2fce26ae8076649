#include "ref/propagation_elementwise.h"

#include "ref/derivative.h"

// A fused kernel may move scales and zero points across other ops, so an error follows the
// magnitudes that a result is made of, and no result is exact.
static struct uncertain allow_fusion(struct uncertain own, double size) {
    const double error = 4 * ROUNDOFF * size;
    return (struct uncertain){own.middle, greater(error, own.radius),
                              greater(error / 4, lesser(own.deviation, own.radius / 4))};
}

static struct uncertain copy(UNUSED const void *context, UNUSED struct uncertain own,
                             const struct uncertain *inputs) {
    return inputs[0];
}

// The inputs are src, its scale and zero point, and those of dst.
static struct uncertain convert(const void *context, struct uncertain own,
                                const struct uncertain *inputs) {
    static const struct function reciprocal = {ALG_POW, 1, -1};
    const struct element_map *map = context;
    const struct uncertain factor = !map->inputs[3]        ? uncertain_exact(1)
                                    : inputs[3].radius > 0 ? uncertain_apply(&reciprocal, inputs[3])
                                                           : uncertain_exact(1 / inputs[3].middle);
    const struct uncertain scale = map->inputs[1] ? uncertain_multiply(inputs[1], factor) : factor;
    const double size = (fabs(inputs[0].middle) + fabs(inputs[2].middle)) * fabs(scale.middle) +
                        fabs(inputs[4].middle);
    return uncertain_widened(
        allow_fusion(own, size),
        uncertain_add(uncertain_multiply(uncertain_subtract(inputs[0], inputs[2]), scale),
                      inputs[4]));
}

bool propagate_reorder(const struct propagation *propagation) {
    struct element_map map = {convert,
                              &map,
                              {propagation_input(propagation, PORT_SRC, 0),
                               propagation_input(propagation, PORT_SCALE, QUANTIZED_SRC),
                               propagation_input(propagation, PORT_ZERO_POINT, QUANTIZED_SRC),
                               propagation_input(propagation, PORT_SCALE, QUANTIZED_DST),
                               propagation_input(propagation, PORT_ZERO_POINT, QUANTIZED_DST)}};
    if (!map.inputs[1] && !map.inputs[2] && !map.inputs[3] && !map.inputs[4])
        map.rule = copy;
    propagation_map(propagation, &map);
    return true;
}

struct pairing {
    enum algorithm algorithm;
    const struct function *then; // applied to the result, or NULL
    bool is_independent, is_whole;
    bool is_shared[2]; // the input is broadcast
};

static struct uncertain either(struct uncertain a, struct uncertain b) {
    if (isinf(a.middle) || isinf(b.middle))
        return uncertain_unknown();
    return uncertain_between(lesser(a.middle - a.radius, b.middle - b.radius),
                             greater(a.middle + a.radius, b.middle + b.radius));
}

// A condition that may be true or false admits both sides.
static struct uncertain choose(UNUSED const void *context, UNUSED struct uncertain own,
                               const struct uncertain *inputs) {
    if (inputs[2].radius > 0 && inputs[2].radius >= fabs(inputs[2].middle))
        return either(inputs[0], inputs[1]);
    return inputs[inputs[2].middle == 0];
}

// The operands of these have their order unless their ranges meet.
static struct uncertain compare(const void *context, UNUSED struct uncertain own,
                                const struct uncertain *inputs) {
    const enum algorithm algorithm = ((const struct pairing *)context)->algorithm;
    const struct uncertain a = inputs[0];
    const struct uncertain b = inputs[1];
    const double value = function_binary(algorithm, a.middle, b.middle);
    const double reach = a.radius + b.radius;
    const bool may_swap = reach > 0 && !(fabs(a.middle - b.middle) > reach);
    if (isnan(a.middle) || isnan(b.middle) || isinf(reach))
        return uncertain_unknown();
    if (algorithm_is_comparison(algorithm))
        return may_swap ? uncertain_between(0, 1) : uncertain_exact(value);
    return may_swap ? (struct uncertain){value, greater(a.radius, b.radius),
                                         greater(a.deviation, b.deviation)}
                    : inputs[value != a.middle];
}

// An infinity, as masks have, stays one if the other operand cannot make a NaN of it or change its
// sign.
static struct uncertain with_infinity(enum algorithm algorithm, struct uncertain a,
                                      struct uncertain b) {
    const double value = function_binary(algorithm, a.middle - a.radius, b.middle - b.radius);
    const double other = function_binary(algorithm, a.middle + a.radius, b.middle + b.radius);
    return isinf(value) && value == other && isfinite(a.radius + b.radius) ? uncertain_exact(value)
                                                                           : uncertain_unknown();
}

// Many outputs share the error of a broadcast value, so it does not average out among them.
static struct uncertain as_shared(struct uncertain x) {
    return (struct uncertain){x.middle, x.radius, clamp(x.radius, x.deviation, 3 * x.deviation)};
}

static struct uncertain combine(const void *context, struct uncertain own,
                                const struct uncertain *inputs) {
    const struct pairing *pairing = context;
    const enum algorithm algorithm = pairing->algorithm;
    const struct uncertain a = pairing->is_shared[0] ? as_shared(inputs[0]) : inputs[0];
    const struct uncertain b = pairing->is_shared[1] ? as_shared(inputs[1]) : inputs[1];
    const bool adds = algorithm == ALG_ADD || algorithm == ALG_SUB;
    const double least_divisor = greater(fabs(b.middle) - b.radius, 0);
    if (isinf(a.middle) || isinf(b.middle))
        return pairing->then ? uncertain_unknown() : with_infinity(algorithm, a, b);
    const struct uncertain from_a =
        uncertain_scaled(a, adds                   ? 1
                            : algorithm == ALG_MUL ? fabs(b.middle) + b.radius
                                                   : 1 / least_divisor);
    const struct uncertain from_b =
        uncertain_scaled(b, adds                   ? 1
                            : algorithm == ALG_MUL ? a.middle
                                                   : own.middle / least_divisor);
    struct uncertain inherited =
        pairing->is_independent ? uncertain_widened(from_a, from_b) : uncertain_add(from_a, from_b);
    const double size = adds ? fabs(a.middle) + fabs(b.middle) : fabs(own.middle);
    if (!pairing->then)
        return uncertain_widened(pairing->is_whole && size < 0x1p24 ? uncertain_exact(own.middle)
                                                                    : allow_fusion(own, size),
                                 inherited);
    inherited.middle = function_binary(algorithm, a.middle, b.middle);
    return uncertain_widened(own, uncertain_apply(pairing->then, inherited));
}

bool propagate_binary(const struct propagation *propagation) {
    const struct epilogue *epilogue = &propagation->references->at[propagation->output]->epilogue;
    const int post_op = epilogue_find_stage(epilogue, STAGE_POST_OP);
    const enum algorithm algorithm = epilogue_own_function(epilogue)->function.algorithm;
    struct pairing pairing = {algorithm, post_op < 0 ? NULL : &epilogue->steps[post_op].function,
                              propagation->is_independent,
                              propagation->is_whole && algorithm != ALG_DIV};
    const struct element_map map = {
        algorithm == ALG_SELECT ? choose
        : algorithm == ALG_MAX || algorithm == ALG_MIN || algorithm_is_comparison(algorithm)
            ? compare
            : combine,
        &pairing,
        {propagation_input(propagation, PORT_SRC, 0), propagation_input(propagation, PORT_SRC1, 0),
         propagation_input(propagation, PORT_SRC2, 0)}};
    for (int i = 0; i < 2; i++)
        pairing.is_shared[i] = !shape_equal(&map.inputs[i]->middle.shape, &epilogue->shape);
    propagation_map(propagation, &map);
    return true;
}

static struct uncertain apply(const void *context, struct uncertain own,
                              const struct uncertain *inputs) {
    const struct function *function = context;
    if (inputs[0].middle == -(double)INFINITY && function->algorithm == ALG_EXP)
        return uncertain_result(0, function_allowance(function, 0, 0));
    if (inputs[0].radius == 0)
        return own;
    const struct uncertain image = uncertain_apply(function, inputs[0]);
    own.deviation = own.radius / 4;
    return function->algorithm == ALG_ROUND ? image : uncertain_widened(own, image);
}

// Derivatives are not monotonic, so they are sampled. One that moves much faster than its input has
// jumped, and may then be off by all of that.
static struct uncertain slope_at(const struct function *function, struct uncertain x) {
    enum { SAMPLES = 4 };
    const double value = derivative_at(function, x.middle).value;
    double reach = 0;
    for (int i = -SAMPLES; x.radius > 0 && i <= SAMPLES; i++) {
        const double slope = derivative_at(function, x.middle + x.radius * i / SAMPLES).value;
        if (!isfinite(slope) || isinf(x.radius))
            return uncertain_unknown();
        reach = greater(reach, fabs(slope - value));
    }
    return reach > 2 * x.radius * (1 + fabs(value)) ? (struct uncertain){value, reach, reach}
                                                    : uncertain_image(x, value, reach);
}

static struct uncertain differentiate(const void *context, struct uncertain own,
                                      const struct uncertain *inputs) {
    return uncertain_widened(own, uncertain_multiply(slope_at(context, inputs[0]), inputs[1]));
}

void propagation_function(const struct propagation *propagation, const struct function *function) {
    const struct bounded *src = propagation_input(propagation, PORT_SRC, 0);
    const struct bounded *incoming = propagation_input(propagation, PORT_DIFF_DST, 0);
    propagation_map(
        propagation,
        &(struct element_map){incoming ? differentiate : apply,
                              function,
                              {src ? src : propagation_input(propagation, PORT_DST, 0), incoming}});
}
