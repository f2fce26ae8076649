#include "data/edge_points.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/vector.h"

struct collection {
    const struct problem *problem;
    struct edge_request request;
    enum dtype dtype; // that the points are rounded to
    int stage;        // how many functions come before the one that the points are for
    struct recipe *recipe;
};

// The op's own function, and then the post-ops.
static const struct post_op *function_at(const struct collection *collection, int stage) {
    return stage ? &collection->problem->post_ops.at[stage - 1] : &collection->request.function;
}

static void keep(struct recipe *recipe, double value) {
    recipe->points = memory_make_room(recipe->points, recipe->point_count, sizeof(double));
    recipe->points[recipe->point_count++] = value;
}

// The input that becomes `x` at the current stage. Operands are neutral, and a function that has no
// simple inverse is taken to change nothing.
static double input_for(const struct collection *collection, double x) {
    for (int stage = collection->stage - 1; stage >= 0; stage--) {
        const struct post_op *function = function_at(collection, stage);
        const enum algorithm algorithm = algorithm_forward(function->algorithm);
        if (algorithm == ALG_LINEAR && function->alpha != 0)
            x = (x - (double)function->beta) / (double)function->alpha;
        if (algorithm == ALG_RELU && function->alpha > 0 && x < 0)
            x /= (double)function->alpha;
    }
    return x;
}

// Adds the value of the type that is `steps` places above the input for `x`.
static void add_near(const struct collection *collection, double x, int steps) {
    const struct dtype_info *type = dtype_info(collection->dtype);
    const double most = lesser(collection->request.most, type->highest);
    if (!isfinite(x = input_for(collection, x)))
        return;
    x = dtype_round_one(collection->dtype, clamp(x, -most, most));
    if (type->is_integer || x != 0)
        x += steps * (type->is_integer ? 1 : ldexp(1, ilogb(x) - type->mantissa_bits));
    x = dtype_round_one(collection->dtype, x) + 0.0;
    if (fabs(x) <= most && (fabs(x) >= (double)FLT_MIN || x == 0))
        keep(collection->recipe, x);
}

static void add_around(const struct collection *collection, double x) {
    for (int steps = -1; steps <= 1; steps++)
        add_near(collection, x, steps);
}

// Multiples of ln 2: where e^x or a small power of it leaves a range or a precision, and where its
// exponent no longer fits. The others are where approximations usually change or saturate.
static void add_exponential(const struct collection *collection, double gain) {
    static const double octaves[] = {0.5, 13, 16, 24, 25, 32, 64, 126, 127, 127.5, 128, 150};
    static const double others[] = {1, 3, 4, 5, 10, 20};
    static const double between[] = {2, 6, 7, 7.5, 12, 14};
    for (int i = 0; i < 2 * COUNT_OF(between); i++)
        add_near(collection, (i % 2 ? -1 : 1) * between[i / 2] / gain, 0);
    for (int i = 0; i < COUNT_OF(octaves) + COUNT_OF(others); i++) {
        const double x = i < COUNT_OF(octaves) ? octaves[i] * M_LN2 : others[i - COUNT_OF(octaves)];
        for (int sign = -1; sign <= 1; sign += 2) {
            add_near(collection, sign * x * (1 - 0x1p-12) / gain, -sign);
            add_near(collection, sign * x * (1 + 0x1p-12) / gain, sign);
        }
    }
}

// Exact halves, their neighbours, and the sizes at which rounding by adding a constant goes wrong.
static void add_halves(const struct collection *collection) {
    static const double halves[] = {0.5, 1.5, 2.5, 0x1p22 + 0.5, 0x1p23 + 1};
    for (int i = 0; i < COUNT_OF(halves); i++) {
        add_around(collection, halves[i]);
        add_around(collection, -halves[i]);
    }
}

static void add_function(const struct collection *collection, const struct post_op *function) {
    const double alpha = (double)function->alpha;
    const double beta = (double)function->beta;
    switch (algorithm_forward(function->algorithm)) {
    case ALG_ELU:
    case ALG_EXP:
    case ALG_GELU_ERF:
    case ALG_GELU_TANH:
    case ALG_LOGISTIC:
    case ALG_MISH:
    case ALG_TANH: add_exponential(collection, 1); break;
    case ALG_SOFT_RELU:
    case ALG_SWISH: add_exponential(collection, alpha); break;
    case ALG_CLIP:
    case ALG_CLIP_V2:
        add_around(collection, alpha);
        add_around(collection, beta);
        break;
    case ALG_HARDSIGMOID:
    case ALG_HARDSWISH:
        add_around(collection, -beta / alpha);
        add_around(collection, (1 - beta) / alpha);
        break;
    case ALG_LOG:
        add_around(collection, 1);
        add_around(collection, M_SQRT2);
        add_around(collection, 2);
        break;
    case ALG_ROUND: add_halves(collection); break;
    default: break;
    }
}

// From the least normal number to the greatest, by way of those whose squares and cubes overflow.
static void add_magnitudes(const struct collection *collection) {
    static const double magnitudes[] = {FLT_MIN, 1e-30, 1e-20, 1e-10, 3e-8, 2e-4, 0.01,   1,
                                        50,      100,   200,   720,   3000, 7e4,  2e7,    3e9,
                                        5e9,     1e13,  1e19,  2e19,  1e30, 2e38, FLT_MAX};
    add_near(collection, 0, 0);
    for (int i = 0; i < COUNT_OF(magnitudes); i++) {
        add_near(collection, magnitudes[i], 0);
        add_near(collection, -magnitudes[i], 0);
    }
}

static void add_conversion(const struct collection *collection, const struct dtype_info *dst) {
    if (dst->is_integer) {
        add_halves(collection);
        add_around(collection, dst->lowest - 0.5);
        add_around(collection, dst->highest + 0.5);
        add_around(collection, -0x1p31);
        add_around(collection, 0x1p31);
        return;
    }
    const double half = ldexp(1, -dst->mantissa_bits - 1);
    const double least = ldexp(2 * half, 1 - dst->exponent_bias);
    // The ties that go down and up, the one that carries, the one that overflows, and those of
    // subnormal numbers.
    const double ties[] = {
        1 + half,    1 + 3 * half, 2 - half,    dst->highest + ldexp(half, ilogb(dst->highest)),
        0.5 * least, 1.5 * least,  2.5 * least, ldexp(1 - half, 1 - dst->exponent_bias)};
    for (int i = 0; dst->bits < 32 && i < COUNT_OF(ties); i++) {
        add_around(collection, ties[i]);
        add_near(collection, -ties[i], 0);
    }
}

static int compare_values(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void drop_repeats(struct recipe *recipe) {
    const int count = recipe->point_count;
    qsort(recipe->points, (size_t)count, sizeof(double), compare_values);
    recipe->point_count = 1;
    for (int i = 1; i < count; i++) {
        if (recipe->points[i] != recipe->points[recipe->point_count - 1])
            recipe->points[recipe->point_count++] = recipe->points[i];
    }
}

static void add_specials(const struct collection *collection) {
    const struct dtype_info *type = dtype_info(collection->dtype);
    const double normal = ldexp(1, 1 - type->exponent_bias);
    const double least = ldexp(normal, -type->mantissa_bits);
    const double magnitudes[] = {least, normal / 2, normal - least, (double)INFINITY};
    keep(collection->recipe, -0.0);
    for (int i = 0; i < COUNT_OF(magnitudes) - !type->has_infinity; i++) {
        keep(collection->recipe, magnitudes[i]);
        keep(collection->recipe, -magnitudes[i]);
    }
    for (int i = 0; type->bits >= 8 && i < FILL_NAN_KINDS; i++)
        keep(collection->recipe, (double)NAN);
}

static void collect(struct collection *collection, const struct dtype_info *dst) {
    const struct dtype_info *type = dtype_info(collection->dtype);
    if (type->is_integer && type->bits <= 8) {
        for (int value = (int)type->lowest; value <= (int)type->highest; value++)
            keep(collection->recipe, value);
        return;
    }
    add_magnitudes(collection);
    for (; collection->stage <= collection->problem->post_ops.count; collection->stage++)
        add_function(collection, function_at(collection, collection->stage));
    add_conversion(collection, dst);
    drop_repeats(collection->recipe);
    if (collection->request.has_specials && !type->is_integer)
        add_specials(collection);
}

bool edge_points_has_function(const struct problem *problem, struct edge_request request) {
    const struct collection collection = {problem, request};
    for (int stage = 0; stage <= problem->post_ops.count; stage++) {
        const enum algorithm algorithm = function_at(&collection, stage)->algorithm;
        if (algorithm_is_eltwise(algorithm) && algorithm_forward(algorithm) != ALG_RELU)
            return true;
    }
    return false;
}

void edge_points_choose(const struct datagen *datagen, struct fill_rule *rule,
                        struct edge_request request) {
    struct recipe *recipe = datagen->recipe;
    const enum dtype dtype = rule->coarse && datagen_type(datagen, rule)->bits == 32
                                 ? rule->coarse
                                 : datagen_argument(datagen, rule)->dtype;
    if (!recipe->point_count)
        collect(&(struct collection){datagen->problem, request, dtype, 0, recipe},
                dtype_info(signature_output(datagen->signature)->dtype));
    *rule = (struct fill_rule){
        .kind = FILL_LIST, .list = recipe->points, .list_count = recipe->point_count, .stride = 1};
}
