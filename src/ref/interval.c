#include "ref/interval.h"

#include <float.h>
#include <math.h>

static inline double magnitude(double low, double high) {
    return greater(fabs(low), fabs(high));
}

VECTORIZED static void begin(const double *values, const double *errors,
                             struct intervals *restrict run) {
    for (int64_t i = 0; i < run->count; i++) {
        run->low[i] = values[i] - errors[i];
        run->high[i] = values[i] + errors[i];
        run->unjudged[i] = !(fabs(values[i]) + errors[i] <= (double)FLT_MAX);
    }
}

// Stores an interval. Any denormal result may be flushed to zero, or rounded coarsely.
static inline void put(struct intervals *run, int64_t i, double a, double b, double slack) {
    const double size = magnitude(a, b);
    slack += size < (double)FLT_MIN && size > 0 ? (double)FLT_MIN : 0;
    run->low[i] = lesser(a, b) - slack;
    run->high[i] = greater(a, b) + slack;
    run->unjudged[i] += !(fabs(a) + slack <= (double)FLT_MAX) | !(size + slack <= (double)FLT_MAX);
}

// Adds factor * (operand - offset).
VECTORIZED static void add(const struct step *step, double factor, double offset,
                           const double *operand, struct intervals *restrict run) {
    const struct step rule = *step;
    for (int64_t i = 0; i < run->count; i++) {
        const double term = factor * (operand[i] - offset);
        const double term_size = fabs(factor) * (fabs(operand[i]) + fabs(offset));
        const double size = magnitude(run->low[i], run->high[i]);
        const double a = run->low[i] + term;
        const double b = run->high[i] + term;
        const bool exact = (run->low[i] == run->high[i]) & (size + term_size < rule.exact_below);
        // An s32 operand beyond 2^24 is itself rounded on its way to f32.
        const double slack = rule.input_error * size + rule.result_error * magnitude(a, b) +
                             (rule.operand_error + (term_size > 0x1p24 ? ROUNDOFF : 0)) * term_size;
        put(run, i, a, b, exact ? 0 : slack);
    }
}

VECTORIZED static void multiply(const struct step *step, const double *operand,
                                struct intervals *restrict run) {
    const double error = step->result_error;
    const double exact_below = step->exact_below;
    for (int64_t i = 0; i < run->count; i++) {
        const double a = run->low[i] * operand[i];
        const double b = run->high[i] * operand[i];
        const bool exact = (a == b) & (fabs(a) < exact_below);
        put(run, i, a, b, exact ? 0 : error * magnitude(a, b));
    }
}

VECTORIZED static void invert(double *operand, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        operand[i] = 1 / operand[i];
}

// Relu and prelu: the negative part is multiplied by `slope`.
VECTORIZED static void rectify(const struct step *step, const double *slope,
                               struct intervals *restrict run) {
    const double exact_below = step->exact_below;
    for (int64_t i = 0; i < run->count; i++) {
        const double low = run->low[i];
        const double high = run->high[i];
        const double a = low > 0 ? low : low * slope[i];
        const double b = high > 0 ? high : high * slope[i];
        const double turn = ((low < 0) & (high > 0)) ? 0 : a;
        const bool exact = (low > 0) | ((low == high) & (fabs(a) < exact_below));
        put(run, i, lesser(turn, lesser(a, b)), greater(turn, greater(a, b)),
            exact ? 0 : 4 * ROUNDOFF * fabs(a));
    }
}

// Min, max and comparisons, which round nothing but an operand that f32 cannot hold.
static void compare(enum algorithm algorithm, const double *operand, struct intervals *run) {
    for (int64_t i = 0; i < run->count; i++) {
        const double other = (double)(float)operand[i];
        const double a = function_binary(algorithm, run->low[i], other);
        const double b = function_binary(algorithm, run->high[i], other);
        const double between =
            function_binary(algorithm, clamp(other, run->low[i], run->high[i]), other);
        put(run, i, lesser(between, lesser(a, b)), greater(between, greater(a, b)),
            algorithm_is_comparison(algorithm) ? 0 : fabs(other - operand[i]));
        run->unjudged[i] += isnan(other);
    }
}

static void choose(const struct step *step, const double *operand, struct intervals *run) {
    double condition[RUN_LENGTH];
    broadcast_load(&step->condition, run->start, run->count, condition);
    for (int64_t i = 0; i < run->count; i++) {
        if (condition[i] == 0)
            put(run, i, operand[i], (double)(float)operand[i], 0);
    }
}

static void drop_out(const struct step *step, struct intervals *run) {
    double factors[RUN_LENGTH];
    broadcast_load(&step->condition, run->start, run->count, factors);
    for (int64_t i = 0; i < run->count; i++)
        factors[i] = factors[i] != 0 ? step->function.alpha : 0;
    multiply(step, factors, run);
}

static void apply_function(const struct step *step, struct intervals *run) {
    const struct function *function = &step->function;
    double turns[MAX_TURNS];
    const int turn_count = function_turns(function, turns);
    for (int64_t i = 0; i < run->count; i++) {
        const double low = run->low[i];
        const double high = run->high[i];
        const double a = function_value(function, low);
        const double b = low == high ? a : function_value(function, high);
        double slack =
            greater(function_allowance(function, low, a), function_allowance(function, high, b));
        if (low == high && function->algorithm == ALG_LINEAR &&
            fabs(function->alpha * low) + fabs(function->beta) < step->exact_below)
            slack = 0;
        // A square is one multiplication.
        if (low == high && function->algorithm == ALG_SQUARE && a == (double)(float)a)
            slack = 0;
        double least = lesser(a, b);
        double most = greater(a, b);
        for (int turn = 0; turn < turn_count; turn++) {
            if (turns[turn] > low && turns[turn] < high) {
                least = lesser(least, function_value(function, turns[turn]));
                most = greater(most, function_value(function, turns[turn]));
            }
        }
        put(run, i, least, most, slack);
        run->unjudged[i] += isnan(a) || isnan(b) || !function_is_defined(function, low, high);
    }
}

void interval_apply(const struct step *step, struct intervals *run) {
    const struct function *function = &step->function;
    double operand[RUN_LENGTH];
    if (step->distort) {
        for (int64_t i = 0; i < run->count; i++)
            put(run, i, step->distort(run->low[i], function->alpha, function->beta),
                step->distort(run->high[i], function->alpha, function->beta), 0);
        return;
    }
    if (step->stage == STAGE_DROPOUT) {
        drop_out(step, run);
        return;
    }
    if (step->operand.tensor)
        broadcast_load(&step->operand, run->start, run->count, operand);
    else if (function->algorithm == ALG_RELU)
        vector_fill(operand, run->count, function->alpha);
    else {
        apply_function(step, run);
        return;
    }

    switch (function->algorithm) {
    case ALG_ADD: add(step, 1, 0, operand, run); break;
    case ALG_SUB: add(step, -1, 0, operand, run); break;
    case ALG_SUM: add(step, function->alpha, function->beta, operand, run); break;
    case ALG_MUL: multiply(step, operand, run); break;
    case ALG_DIV:
        invert(operand, run->count);
        multiply(step, operand, run);
        break;
    case ALG_RELU:
    case ALG_PRELU: rectify(step, operand, run); break;
    case ALG_SELECT: choose(step, operand, run); break;
    default: compare(function->algorithm, operand, run); break;
    }
}

void interval_start(int64_t start, int64_t count, const double *values, const double *errors,
                    struct intervals *run) {
    run->start = start;
    run->count = count;
    begin(values, errors, run);
}

void interval_run(const struct epilogue *epilogue, int64_t start, int64_t count,
                  const double *values, const double *errors, struct intervals *run) {
    interval_start(start, count, values, errors, run);
    for (int i = 0; i < epilogue->count; i++)
        interval_apply(&epilogue->steps[i], run);
}

VECTORIZED static void allow_flushing(struct intervals *run) {
    for (int64_t i = 0; i < run->count; i++) {
        run->low[i] = run->low[i] < (double)FLT_MIN ? lesser(run->low[i], 0) : run->low[i];
        run->high[i] = run->high[i] > -(double)FLT_MIN ? greater(run->high[i], 0) : run->high[i];
    }
}

void interval_round(enum dtype dtype, struct intervals *run) {
    // s32 output passes through f32, whose largest value below 2^31 is this.
    const double s32_ceiling = 2147483520;
    for (int64_t i = 0; dtype == DTYPE_S32 && i < run->count; i++) {
        run->low[i] = lesser(s32_ceiling, lesser((double)(float)run->low[i], run->low[i]));
        run->high[i] = greater((double)(float)run->high[i], run->high[i]);
    }
    // Past the range of an 8-bit float, oneDNN saturates in some kernels and overflows in others.
    const struct dtype_info *type = dtype_info(dtype);
    for (int64_t i = 0; type->bits == 8 && !type->is_integer && i < run->count; i++)
        run->unjudged[i] += magnitude(run->low[i], run->high[i]) > type->highest;
    // oneDNN documents that it may reach 8-bit and 4-bit floats by way of f16 or bf16.
    const bool rounds_twice = type->bits <= 8 && !type->is_integer && dtype != DTYPE_E8M0;
    for (int64_t i = 0; rounds_twice && i < run->count; i++) {
        run->low[i] = lesser(run->low[i], lesser(dtype_round_one(DTYPE_F16, run->low[i]),
                                                 dtype_round_one(DTYPE_BF16, run->low[i])));
        run->high[i] = greater(run->high[i], greater(dtype_round_one(DTYPE_F16, run->high[i]),
                                                     dtype_round_one(DTYPE_BF16, run->high[i])));
    }
    // The instructions that convert to bf16 flush subnormal numbers.
    if (dtype == DTYPE_BF16)
        allow_flushing(run);
    dtype_round(dtype, run->low, run->count);
    dtype_round(dtype, run->high, run->count);
}

double interval_least_normal(enum dtype dtype) {
    return dtype_is_integer(dtype) ? 0 : ldexp(1, 1 - dtype_info(dtype)->exponent_bias);
}

double interval_spacing(enum dtype dtype, double value) {
    const double size = clamp(fabs(value), interval_least_normal(dtype), DBL_MAX);
    return dtype_is_integer(dtype) ? 1 : ldexp(1, ilogb(size) - dtype_info(dtype)->mantissa_bits);
}

// The least value that stochastic rounding can give, or with a sign of -1 the greatest.
static double farthest_neighbour(enum dtype dtype, double value, double sign) {
    const double highest = sign > 0 ? dtype_info(dtype)->highest : -dtype_info(dtype)->lowest;
    const double spacing = interval_spacing(dtype, value);
    const double below = lesser(floor(sign * value / spacing) * spacing, highest);
    return sign * (below < interval_least_normal(dtype) ? lesser(below, 0) : below);
}

void interval_convert(const struct epilogue *epilogue, struct intervals *run) {
    for (int64_t i = 0; epilogue->is_stochastic && i < run->count; i++) {
        if (isnan(run->low[i]) || isnan(run->high[i]))
            continue;
        run->low[i] = farthest_neighbour(epilogue->dtype, run->low[i], 1);
        run->high[i] = farthest_neighbour(epilogue->dtype, run->high[i], -1);
    }
    interval_round(epilogue->dtype, run);
}
