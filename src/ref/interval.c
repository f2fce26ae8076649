#include "ref/interval.h"

#include <float.h>
#include <math.h>
#include <string.h>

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

// Relu without a slope. The general code gives the same ends, but for the sign of a zero.
VECTORIZED static void cut_at_zero(struct intervals *restrict run) {
    for (int64_t i = 0; i < run->count; i++)
        put(run, i, greater(0, run->low[i]), greater(0, run->high[i]), 0);
}

// Min, max and comparisons, which round nothing but an operand that f32 cannot hold.
VECTORIZED static void compare(enum algorithm algorithm, const double *operand,
                               struct intervals *restrict run) {
    const int64_t count = run->count;
    const bool keeps_operand = !algorithm_is_comparison(algorithm);
    double other[RUN_LENGTH];
    double nearest[RUN_LENGTH];
    double a[RUN_LENGTH];
    double b[RUN_LENGTH];
    double between[RUN_LENGTH];
    if (count <= 0)
        return;
    for (int64_t i = 0; i < count; i++) {
        other[i] = (double)(float)operand[i];
        nearest[i] = clamp(other[i], run->low[i], run->high[i]);
    }
    function_binary_run(algorithm, count, run->low, other, a);
    function_binary_run(algorithm, count, run->high, other, b);
    function_binary_run(algorithm, count, nearest, other, between);
    for (int64_t i = 0; i < count; i++) {
        const double rounding = fabs(other[i] - operand[i]);
        put(run, i, lesser(between[i], lesser(a[i], b[i])),
            greater(between[i], greater(a[i], b[i])), keeps_operand ? rounding : 0);
        run->unjudged[i] += isnan(other[i]) ? 1 : 0;
    }
}

VECTORIZED static void choose(const struct step *step, const double *operand,
                              struct intervals *restrict run) {
    double condition[RUN_LENGTH];
    struct intervals other;
    broadcast_load(&step->condition, run->start, run->count, condition);
    for (int64_t i = 0; i < run->count; i++) {
        other.unjudged[i] = run->unjudged[i];
        put(&other, i, operand[i], (double)(float)operand[i], 0);
        run->low[i] = condition[i] == 0 ? other.low[i] : run->low[i];
        run->high[i] = condition[i] == 0 ? other.high[i] : run->high[i];
        run->unjudged[i] = condition[i] == 0 ? other.unjudged[i] : run->unjudged[i];
    }
}

VECTORIZED static void drop_out(const struct step *step, struct intervals *restrict run) {
    const double kept = step->function.alpha;
    double factors[RUN_LENGTH];
    broadcast_load(&step->condition, run->start, run->count, factors);
    for (int64_t i = 0; i < run->count; i++)
        factors[i] = factors[i] != 0 ? kept : 0;
    multiply(step, factors, run);
}

// A function at one end of each interval.
struct end {
    LINE_ALIGNED double values[RUN_LENGTH];
    double allowances[RUN_LENGTH];
};

static void evaluate(const struct function *function, const double *x, struct intervals *run,
                     struct end *end) {
    if (run->is_fast && function_run(function, run->count, x, end->values, end->allowances))
        return;
    run->is_fast = false;
    for (int64_t i = 0; i < run->count; i++) {
        end->values[i] = function_value(function, x[i]);
        end->allowances[i] = function_allowance(function, x[i], end->values[i]);
    }
}

// A linear function may be exact on an exact input, and a square is one multiplication.
VECTORIZED static void waive_exact(const struct step *step, const struct intervals *run,
                                   struct end *restrict end) {
    const struct function function = step->function;
    const double exact_below = step->exact_below;
    if (function.algorithm == ALG_LINEAR) {
        for (int64_t i = 0; i < run->count; i++) {
            const double size = fabs(function.alpha * run->low[i]) + fabs(function.beta);
            const bool exact = (run->low[i] == run->high[i]) & (size < exact_below);
            end->allowances[i] = exact ? 0 : end->allowances[i];
        }
    } else if (function.algorithm == ALG_SQUARE) {
        for (int64_t i = 0; i < run->count; i++) {
            const bool exact =
                (run->low[i] == run->high[i]) & (end->values[i] == (double)(float)end->values[i]);
            end->allowances[i] = exact ? 0 : end->allowances[i];
        }
    }
}

// Each interval becomes the span of the function's values at its ends and at the turns between.
VECTORIZED static void span(const struct function *function, int turn_count, const double *turns,
                            const struct end *low, const struct end *high,
                            struct intervals *restrict run) {
    double least[RUN_LENGTH];
    double most[RUN_LENGTH];
    for (int64_t i = 0; i < run->count; i++) {
        least[i] = lesser(low->values[i], high->values[i]);
        most[i] = greater(low->values[i], high->values[i]);
        run->unjudged[i] += isunordered(low->values[i], high->values[i]) ? 1 : 0;
    }
    for (int turn = 0; turn < turn_count; turn++) {
        const double x = turns[turn];
        const double value = function_value(function, x);
        for (int64_t i = 0; i < run->count; i++) {
            const bool is_inside = (x > run->low[i]) & (x < run->high[i]);
            least[i] = is_inside ? lesser(least[i], value) : least[i];
            most[i] = is_inside ? greater(most[i], value) : most[i];
        }
    }
    for (int64_t i = 0; i < run->count; i++)
        put(run, i, least[i], most[i], greater(low->allowances[i], high->allowances[i]));
}

// The same for intervals that are points.
VECTORIZED static void widen(const struct end *end, struct intervals *restrict run) {
    for (int64_t i = 0; i < run->count; i++)
        put(run, i, end->values[i], end->values[i], end->allowances[i]);
}

VECTORIZED static bool are_points(const struct intervals *run) {
    int64_t wide = 0;
    for (int64_t i = 0; i < run->count; i++)
        wide |= run->low[i] != run->high[i];
    return !wide;
}

bool interval_are_points(const struct intervals *run) {
    return run->count == 0 || (run->low[0] == run->high[0] && are_points(run));
}

static void apply_function(const struct step *step, struct intervals *run) {
    const struct function *function = &step->function;
    double turns[MAX_TURNS];
    struct end low;
    struct end high;
    function_mark_undefined(function, run->count, run->low, run->high, run->unjudged);
    evaluate(function, run->low, run, &low);
    waive_exact(step, run, &low);
    if (interval_are_points(run)) {
        widen(&low, run);
        return;
    }
    evaluate(function, run->high, run, &high);
    waive_exact(step, run, &high);
    span(function, function_turns(function, turns), turns, &low, &high, run);
}

void interval_apply(const struct step *step, struct intervals *run) {
    const struct function *function = &step->function;
    LINE_ALIGNED double operand[RUN_LENGTH];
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
    if (run->is_fast && function->algorithm == ALG_RELU && function->alpha == 0) {
        cut_at_zero(run);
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
    run->is_fast = false;
    begin(values, errors, run);
}

void interval_run(const struct epilogue *epilogue, int64_t start, int64_t count,
                  const double *values, const double *errors, struct intervals *run) {
    interval_start(start, count, values, errors, run);
    for (int i = 0; i < epilogue->count; i++)
        interval_apply(&epilogue->steps[i], run);
}

bool interval_run_fast(const struct epilogue *epilogue, int64_t start, int64_t count,
                       const double *values, const double *errors, struct intervals *run) {
    interval_start(start, count, values, errors, run);
    run->is_fast = true;
    for (int i = 0; i < epilogue->count; i++)
        interval_apply(&epilogue->steps[i], run);
    return run->is_fast;
}

VECTORIZED static void allow_flushing(struct intervals *run) {
    for (int64_t i = 0; i < run->count; i++) {
        run->low[i] = run->low[i] < (double)FLT_MIN ? lesser(run->low[i], 0) : run->low[i];
        run->high[i] = run->high[i] > -(double)FLT_MIN ? greater(run->high[i], 0) : run->high[i];
    }
}

// s32 output passes through f32, whose largest value below 2^31 is 2147483520.
VECTORIZED static void allow_f32_on_the_way(struct intervals *run) {
    for (int64_t i = 0; i < run->count; i++) {
        run->low[i] = lesser(2147483520, lesser((double)(float)run->low[i], run->low[i]));
        run->high[i] = greater((double)(float)run->high[i], run->high[i]);
    }
}

// Takes each end outward, as far as a rounding to f16 or to bf16 does. `sign` is -1 for low ends.
VECTORIZED static void allow_halves_on_the_way(double sign, int64_t count, double *restrict ends) {
    double f16[RUN_LENGTH];
    double bf16[RUN_LENGTH];
    memcpy(f16, ends, (size_t)count * sizeof *ends);
    memcpy(bf16, ends, (size_t)count * sizeof *ends);
    dtype_round(DTYPE_F16, f16, count);
    dtype_round(DTYPE_BF16, bf16, count);
    for (int64_t i = 0; i < count; i++)
        ends[i] = sign * greater(sign * ends[i], greater(sign * f16[i], sign * bf16[i]));
}

VECTORIZED static void leave_unjudged_above(double highest, struct intervals *run) {
    for (int64_t i = 0; i < run->count; i++)
        run->unjudged[i] += magnitude(run->low[i], run->high[i]) > highest ? 1 : 0;
}

void interval_round(enum dtype dtype, struct intervals *run) {
    const struct dtype_info *type = dtype_info(dtype);
    if (dtype == DTYPE_S32)
        allow_f32_on_the_way(run);
    // Past the range of an 8-bit float, oneDNN saturates in some kernels and overflows in others.
    if (type->bits == 8 && !type->is_integer)
        leave_unjudged_above(type->highest, run);
    // oneDNN documents that it may reach 8-bit and 4-bit floats by way of f16 or bf16.
    if (type->bits <= 8 && !type->is_integer && dtype != DTYPE_E8M0) {
        allow_halves_on_the_way(-1, run->count, run->low);
        allow_halves_on_the_way(1, run->count, run->high);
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
