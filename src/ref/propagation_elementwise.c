#include "ref/propagation_elementwise.h"

#include "ref/derivative.h"

// A fused kernel may move scales and zero points across other ops, so an error follows the
// magnitudes that a result is made of, and no result is exact.
static inline struct uncertain allow_fusion(struct uncertain own, double size) {
    const double error = 4 * ROUNDOFF * size;
    return (struct uncertain){own.middle, greater(error, own.radius),
                              greater(error / 4, lesser(own.deviation, own.radius / 4))};
}

static struct uncertain copy(UNUSED const void *context, UNUSED struct uncertain own,
                             const struct uncertain *inputs) {
    return inputs[0];
}

// `scale` is src's times the reciprocal of dst's.
static inline struct uncertain converted(struct uncertain own, struct uncertain src,
                                         struct uncertain scale, struct uncertain src_zero,
                                         struct uncertain dst_zero) {
    const double size =
        (fabs(src.middle) + fabs(src_zero.middle)) * fabs(scale.middle) + fabs(dst_zero.middle);
    return uncertain_widened(
        allow_fusion(own, size),
        uncertain_add(uncertain_multiply(uncertain_subtract(src, src_zero), scale), dst_zero));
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
    return converted(own, inputs[0], scale, inputs[2], inputs[4]);
}

// For one scale, which is known exactly.
VECTORIZED static bool convert_run(const void *context, int64_t count,
                                   struct uncertain_run *restrict own,
                                   const struct uncertain_run *const *inputs) {
    const struct element_map *map = context;
    const struct bounded *scale = map->inputs[1] ? map->inputs[1] : map->inputs[3];
    if (!scale || scale->radius.data || (map->inputs[1] && map->inputs[3]))
        return false;
    const struct uncertain_run *src = inputs[0];
    const struct uncertain_run *src_zero = inputs[2];
    const struct uncertain_run *dst_zero = inputs[4];
    const bool divides = map->inputs[3];
    const double *scales = inputs[divides ? 3 : 1]->middle;
    for (int64_t i = 0; i < count; i++)
        uncertain_put(own, i,
                      converted(uncertain_at(own, i), uncertain_at(src, i),
                                uncertain_exact(divides ? 1 / scales[i] : scales[i]),
                                uncertain_at(src_zero, i), uncertain_at(dst_zero, i)));
    return true;
}

bool propagate_reorder(const struct propagation *propagation) {
    struct element_map map = {convert,
                              &map,
                              {propagation_input(propagation, PORT_SRC, 0),
                               propagation_input(propagation, PORT_SCALE, QUANTIZED_SRC),
                               propagation_input(propagation, PORT_ZERO_POINT, QUANTIZED_SRC),
                               propagation_input(propagation, PORT_SCALE, QUANTIZED_DST),
                               propagation_input(propagation, PORT_ZERO_POINT, QUANTIZED_DST)},
                              convert_run};
    if (!map.inputs[1] && !map.inputs[2] && !map.inputs[3] && !map.inputs[4])
        map.rule = copy;
    propagation_map(propagation, &map);
    return true;
}

struct pairing {
    enum algorithm algorithm;
    const struct function *then; // applied to the result, or NULL
    bool is_independent;
    double exact_below; // the size up to which an op on integers has no error
    double sharing[2];  // how far each input's deviation may grow; 1 unless it is broadcast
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
static inline struct uncertain as_shared(struct uncertain x, double sharing) {
    return (struct uncertain){x.middle, x.radius,
                              clamp(x.radius, x.deviation, sharing * x.deviation)};
}

// The error that finite operands bring to a sum, a product or a quotient.
static inline struct uncertain inherit(const struct pairing *pairing, enum algorithm algorithm,
                                       double result, struct uncertain a, struct uncertain b) {
    const bool adds = algorithm == ALG_ADD || algorithm == ALG_SUB;
    const double least_divisor = greater(fabs(b.middle) - b.radius, 0);
    const struct uncertain from_a =
        uncertain_scaled(a, adds                   ? 1
                            : algorithm == ALG_MUL ? fabs(b.middle) + b.radius
                                                   : 1 / least_divisor);
    const struct uncertain from_b =
        uncertain_scaled(b, adds                   ? 1
                            : algorithm == ALG_MUL ? a.middle
                                                   : result / least_divisor);
    return uncertain_choose(pairing->is_independent, uncertain_widened(from_a, from_b),
                            uncertain_add(from_a, from_b));
}

static inline __attribute__((always_inline)) struct uncertain
combine_finite(const struct pairing *pairing, enum algorithm algorithm, struct uncertain own,
               struct uncertain a, struct uncertain b) {
    const bool adds = algorithm == ALG_ADD || algorithm == ALG_SUB;
    const double size = adds ? fabs(a.middle) + fabs(b.middle) : fabs(own.middle);
    return uncertain_widened(uncertain_choose(size < pairing->exact_below,
                                              uncertain_exact(own.middle), allow_fusion(own, size)),
                             inherit(pairing, algorithm, own.middle, a, b));
}

static struct uncertain combine(const void *context, struct uncertain own,
                                const struct uncertain *inputs) {
    const struct pairing *pairing = context;
    const enum algorithm algorithm = pairing->algorithm;
    const struct uncertain a = as_shared(inputs[0], pairing->sharing[0]);
    const struct uncertain b = as_shared(inputs[1], pairing->sharing[1]);
    if (isinf(a.middle) || isinf(b.middle))
        return pairing->then ? uncertain_unknown() : with_infinity(algorithm, a, b);
    if (!pairing->then)
        return combine_finite(pairing, algorithm, own, a, b);
    struct uncertain inherited = inherit(pairing, algorithm, own.middle, a, b);
    inherited.middle = function_binary(algorithm, a.middle, b.middle);
    return uncertain_widened(own, uncertain_apply(pairing->then, inherited));
}

// The algorithm must be a constant. So is the independence within each loop.
static inline __attribute__((always_inline)) void
combine_each(struct pairing pairing, enum algorithm algorithm, int64_t count,
             struct uncertain_run *restrict own, const struct uncertain_run *a,
             const struct uncertain_run *b) {
#pragma GCC unroll 2
    for (int independent = 0; independent < 2; independent++) {
        struct pairing fixed = pairing;
        fixed.is_independent = independent;
        for (int64_t i = 0; i < (pairing.is_independent == independent ? count : 0); i++)
            uncertain_put(own, i,
                          combine_finite(&fixed, algorithm, uncertain_at(own, i),
                                         as_shared(uncertain_at(a, i), fixed.sharing[0]),
                                         as_shared(uncertain_at(b, i), fixed.sharing[1])));
    }
}

VECTORIZED static bool combine_run(const void *context, int64_t count, struct uncertain_run *own,
                                   const struct uncertain_run *const *inputs) {
    const struct pairing *pairing = context;
    const struct uncertain_run *a = inputs[0];
    const struct uncertain_run *b = inputs[1];
    if (pairing->then)
        return false;
    if (pairing->algorithm == ALG_MUL)
        combine_each(*pairing, ALG_MUL, count, own, a, b);
    else if (pairing->algorithm == ALG_DIV)
        combine_each(*pairing, ALG_DIV, count, own, a, b);
    else
        combine_each(*pairing, ALG_ADD, count, own, a, b);
    for (int64_t i = 0; i < count; i++) {
        if (isinf(a->middle[i]) || isinf(b->middle[i]))
            uncertain_put(
                own, i, with_infinity(pairing->algorithm, uncertain_at(a, i), uncertain_at(b, i)));
    }
    return true;
}

bool propagate_binary(const struct propagation *propagation) {
    const struct epilogue *epilogue = &propagation->references->at[propagation->output]->epilogue;
    const int post_op = epilogue_find_stage(epilogue, STAGE_POST_OP);
    const enum algorithm algorithm = epilogue_own_function(epilogue)->function.algorithm;
    struct pairing pairing = {algorithm, post_op < 0 ? NULL : &epilogue->steps[post_op].function,
                              propagation->is_independent,
                              propagation->is_whole && algorithm != ALG_DIV ? 0x1p24 : 0};
    struct element_map map = {
        algorithm == ALG_SELECT ? choose
        : algorithm == ALG_MAX || algorithm == ALG_MIN || algorithm_is_comparison(algorithm)
            ? compare
            : combine,
        &pairing,
        {propagation_input(propagation, PORT_SRC, 0), propagation_input(propagation, PORT_SRC1, 0),
         propagation_input(propagation, PORT_SRC2, 0)}};
    map.run_rule = map.rule == combine ? combine_run : NULL;
    for (int i = 0; i < 2; i++)
        pairing.sharing[i] = shape_equal(&map.inputs[i]->middle.shape, &epilogue->shape) ? 1 : 3;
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

// Derivatives are not monotonic, so they are sampled, also in the middle of a clip's window. They
// bend only near 0, and there a wide range could hide a peak between the samples. One that moves
// much faster than its input has jumped, and may then be off by all of that.
static struct uncertain slope_at(const struct function *function, struct uncertain x) {
    enum { SAMPLES = 4, BENDING = 16 };
    const double value = derivative_at(function, x.middle).value;
    const double low = x.middle - x.radius;
    double reach = 0;
    if (x.radius > 1 && !(fabs(x.middle) - x.radius > BENDING))
        return uncertain_unknown();
    for (int i = 0; x.radius > 0 && i <= 2 * SAMPLES + 1; i++) {
        const double point = i <= 2 * SAMPLES ? low + x.radius * i / SAMPLES
                                              : clamp((function->alpha + function->beta) / 2, low,
                                                      x.middle + x.radius);
        const double slope = derivative_at(function, point).value;
        if (!isfinite(slope))
            return uncertain_unknown();
        reach = greater(reach, 1.125 * fabs(slope - value));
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
