// The references of softmax and of its gradient. docs/checking.md states the bounds.
#include <assert.h>
#include <math.h>

#include "base/vector.h"
#include "ops/softmax/softmax.h"
#include "ref/references.h"
#include "ref/row_sum.h"
#include "tensor/rows.h"

#define FLUSHED 0x1p-125 // a result below this may be flushed to zero

// What all outputs of a row share.
struct row {
    double maximum;      // of the logits
    double sum, log_sum; // of the exponentials; in a gradient, `sum` is that of its terms
    double error;        // of the sum: relative in a forward pass. Infinite if nothing can be said.
};
static_assert(sizeof(struct row) <= SOFTMAX_ROW_BYTES, "the memory check counts on it");

struct softmax {
    const struct tensor *data; // src, or dst in a backward pass
    const struct tensor *incoming;
    struct rows rows;
    struct row *of_row;
    bool is_log, is_structured;
    bool zeroes_masked_rows; // a row of nothing but minus infinity gives zeros
    int mistake;
    struct accumulator accumulator;
    struct approximation functions;
    // A relaxed accumulation lets a kernel keep what it has yet to normalise in dst's type. These
    // are the relative and the absolute error of that, or 0, and the largest value that it can
    // keep.
    double kept_error, kept_floor, kept_limit;
};

// The bound on exp(-distance), relative to it. The subtraction's rounding grows with the distance.
static double exp_error(double distance) {
    return (8 + 2 * distance) * ROUNDOFF;
}

// A kernel may round at the size of the maximum, as exp(x - logsumexp) and a fused x log2(e) do.
// Past 2^15 that would leave nothing to judge.
static double shift_error(double maximum) {
    return 2 * ROUNDOFF * lesser(fabs(maximum), 0x1p15);
}

static double distance_of(const struct softmax *softmax, double maximum, double x) {
    return softmax->mistake == SOFTMAX_NARROWS_DIFFERENCES
               ? dtype_round_one(DTYPE_BF16, (double)(float)(maximum - x))
               : maximum - x;
}

static double exponential_of(const struct softmax *softmax, double distance) {
    return softmax->mistake == SOFTMAX_NARROWS_EXPONENTIALS
               ? dtype_round_one(DTYPE_BF16, exp(-distance))
               : exp(-distance);
}

static int64_t summed_length(const struct softmax *softmax) {
    return softmax->rows.length - (softmax->mistake == SOFTMAX_LOSES_LAST);
}

// A row with a NaN, with plus infinity or with nothing but minus infinity has no defined result.
// Its maximum is then NaN or that infinity.
static bool find_maximum(const double *logits, int64_t length, double *maximum) {
    bool has_nan = false;
    *maximum = -(double)INFINITY;
    for (int64_t i = 0; i < length; i++) {
        *maximum = greater(logits[i], *maximum);
        has_nan |= isnan(logits[i]);
    }
    *maximum = has_nan ? (double)NAN : *maximum;
    return isfinite(*maximum);
}

static void sum_forward(const void *context, int64_t index, double *values) {
    const struct softmax *softmax = context;
    const int64_t length = summed_length(softmax);
    struct row *row = &softmax->of_row[index];
    rows_load(&softmax->rows, softmax->data, index, values);
    row->error = (double)INFINITY;
    if (!find_maximum(values, softmax->rows.length, &row->maximum))
        return;
    double inherited = 0;
    for (int64_t i = 0; i < length; i++) {
        const double distance = distance_of(softmax, row->maximum, values[i]);
        values[i] = exponential_of(softmax, distance);
        inherited += values[i] > 0 ? values[i] * exp_error(distance) : 0;
    }
    const struct row_sum sum = row_sum_of(values, length, softmax->accumulator);
    const double u = softmax->accumulator.roundoff;
    // An addition loses at most its term, and at most the last bit of the sum.
    double worst = 0;
    for (int64_t i = 0; i < length; i++)
        worst += 2 * lesser(values[i], u * sum.value);
    const double likely = 4 * u * sqrt((double)length) * sum.value + sum.drift;
    row->sum = sum.value;
    row->log_sum = log(sum.value);
    if (sum.value > 0)
        row->error =
            shift_error(row->maximum) +
            (inherited + (softmax->is_structured ? worst : lesser(worst, likely))) / sum.value;
    if (u == ROUNDOFF && !approximation_exists(softmax->functions))
        return;
    // A declared error is too large for the first order of 1 / (1 - error).
    row->error +=
        softmax->functions.relative + softmax->functions.absolute * (double)length / sum.value;
    row->error = row->error < 0.75 ? row->error / (1 - row->error) : (double)INFINITY;
}

// Without the maximum, an exponential of f32 overflows above 88.7 and vanishes below -104.
static bool leaves_range(const struct row *row, double x, double *value, double *error) {
    const double log_sum = row->maximum + row->log_sum;
    *value = x > 89 || row->maximum < -104 ? (double)NAN : 0;
    *error = (double)INFINITY;
    return log_sum > 88 || row->maximum < -70;
}

// The specification of one output of a forward pass.
static void forward_element(const void *core, int64_t index, double *value, double *error) {
    const struct softmax *softmax = core;
    const struct row *row = &softmax->of_row[rows_find(&softmax->rows, index)];
    const double x = tensor_get(softmax->data, index);
    *value = 0;
    *error =
        softmax->zeroes_masked_rows && row->maximum == -(double)INFINITY ? 0 : (double)INFINITY;
    if (isinf(row->error) ||
        (softmax->mistake == SOFTMAX_KEEPS_MAXIMUM && leaves_range(row, x, value, error)))
        return;
    const double distance = distance_of(softmax, row->maximum, x);
    if (softmax->is_log && isfinite(distance) && distance > softmax->kept_limit)
        return;
    if (softmax->is_log) {
        *value = -distance - row->log_sum;
        *error = row->error + 4 * ROUNDOFF * (distance + fabs(row->log_sum)) +
                 256 * ROUNDOFF * greater(1, row->log_sum) + softmax->kept_error * distance +
                 softmax->kept_floor + approximation_error(softmax->functions, fabs(row->log_sum));
        return;
    }
    *value = exponential_of(softmax, distance) / row->sum;
    const double relative = exp_error(distance) + row->error + 2 * ROUNDOFF + softmax->kept_error;
    *error = (*value > 0 ? *value * relative : 0) + softmax->kept_floor / row->sum + FLUSHED;
    // The reciprocal of the sum may be approximate too.
    const struct approximation stated = softmax->functions;
    *error += (2 * stated.relative * *value + stated.absolute / row->sum) * (1 + stated.relative) *
              (1 + row->error);
}

static void sum_backward(const void *context, int64_t index, double *terms) {
    const struct softmax *softmax = context;
    double *results = terms + softmax->rows.length;
    rows_load(&softmax->rows, softmax->incoming, index, terms);
    rows_load(&softmax->rows, softmax->data, index, results);
    for (int64_t i = 0; !softmax->is_log && i < softmax->rows.length; i++)
        terms[i] *= results[i];
    const struct row_sum sum = row_sum_of(terms, summed_length(softmax), softmax->accumulator);
    softmax->of_row[index] =
        (struct row){.sum = sum.value, .error = row_sum_error(&sum, softmax->is_structured)};
}

// The specification of one output of a gradient.
static void backward_element(const void *core, int64_t index, double *value, double *error) {
    const struct softmax *softmax = core;
    const struct row *row = &softmax->of_row[rows_find(&softmax->rows, index)];
    const double y = tensor_get(softmax->data, index);
    const double dy = tensor_get(softmax->incoming, index);
    if (softmax->is_log) {
        const double p = exp(y);
        *value = dy - p * row->sum;
        *error = (p > 0 ? p * (row->error + (10 + 2 * fabs(y)) * ROUNDOFF * fabs(row->sum)) : 0) +
                 2 * ROUNDOFF * (fabs(dy) + fabs(*value)) + FLUSHED * (1 + fabs(row->sum)) +
                 approximation_error(softmax->functions, p) * (fabs(row->sum) + row->error);
    } else {
        *value = y * (dy - row->sum);
        *error = fabs(y) * (row->error + 4 * ROUNDOFF * (fabs(dy) + fabs(row->sum))) + FLUSHED;
    }
}

static void allow_relaxed_accumulation(const struct problem *problem, struct softmax *softmax) {
    const enum dtype dtype = problem->dtypes[MAIN_DST];
    const struct dtype_info *type = dtype_info(dtype);
    if ((problem->accumulation != ACCUMULATE_RELAXED && problem->accumulation != ACCUMULATE_ANY) ||
        dtype != problem->dtypes[MAIN_SRC] || type->is_integer || type->bits >= 32)
        return;
    // The way to an 8-bit float may lead through f16, which rounds once more.
    softmax->kept_error = ldexp(1, -1 - type->mantissa_bits) + (type->bits == 8 ? 0x1p-11 : 0);
    softmax->kept_limit = type->highest;
    softmax->kept_floor = ldexp(softmax->kept_error, 1 - type->exponent_bias);
}

bool softmax_reference(const struct operands *operands, struct references *references) {
    static const struct core_type forward_type = {.element = forward_element};
    static const struct core_type backward_type = {.element = backward_element};
    const struct problem *problem = operands->problem;
    const bool is_forward = problem_is_forward(problem);
    const char *output = is_forward ? PORT_DST : PORT_DIFF_SRC;
    const struct tensor *data = operands_require(operands, is_forward ? PORT_SRC : PORT_DST);
    const struct rows rows = rows_along(&data->shape, softmax_params(problem)->axis);
    struct reference *reference = references_add(references, output, 0);
    struct softmax *softmax =
        reference_start(reference, is_forward ? &forward_type : &backward_type, sizeof *softmax,
                        operands_require(operands, output));
    *softmax = (struct softmax){
        .data = data,
        .incoming = operands_get(operands, PORT_DIFF_DST, 0),
        .rows = rows,
        .of_row = references_share(references, (size_t)rows.count * sizeof(struct row)),
        .is_log = softmax_params(problem)->algorithm == SOFTMAX_LOG,
        .zeroes_masked_rows = softmax_params(problem)->algorithm == SOFTMAX_INF_AS_ZERO,
        .is_structured = operands->structured || (is_forward && dtype_info(data->dtype)->bits < 32),
        .mistake = operands->mistake,
        .accumulator = declaration_accumulator(problem),
        .functions = problem->declared.functions,
        .kept_limit = (double)INFINITY,
    };
    if (!softmax->of_row)
        return false;
    allow_relaxed_accumulation(problem, softmax);
    if (declaration_narrows_sums(problem)) {
        softmax->kept_error += softmax->accumulator.roundoff;
        softmax->kept_floor += softmax->accumulator.least;
    }
    rows_visit(&rows, is_forward ? sum_forward : sum_backward, softmax);

    // oneDNN scales the result, and not the logits.
    const struct tensor *scale = operands_get(operands, PORT_SCALE, QUANTIZED_SRC);
    if (scale)
        epilogue_add_scale(&reference->epilogue, scale, &scale->shape);
    epilogue_add_attributes(&reference->epilogue, operands);
    return true;
}
