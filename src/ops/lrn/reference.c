// The reference of local response normalisation and of its gradient. With S the sum of the squares
// in a window, the base is w = k + alpha S / n, and dst = src / w^beta. docs/norms.md derives the
// bounds.
#include <math.h>

#include "base/number.h"
#include "base/vector.h"
#include "ops/lrn/lrn.h"
#include "ref/references.h"
#include "tensor/rows.h"

#define FLUSHED 0x1p-125 // a value below this may be flushed to zero

// A value for each element of src, and the error that a kernel may have in it.
struct field {
    double *values, *errors;
};

struct lrn {
    const struct tensor *src;
    const struct tensor *incoming; // NULL in a forward pass
    struct lrn_axes axes;
    int64_t before, after; // how far a window reaches
    int64_t block;         // a window ends at the multiples of this
    double alpha, beta, k, divisor;
    bool is_structured;
    int mistake;
    struct accumulator accumulator;
    struct approximation functions;

    // In a backward pass, what a narrow type's workspace may do to a value: its relative and its
    // absolute error, and the largest that it holds.
    double saved_rounding, saved_quantum, saved_most;

    struct field factors; // w^-beta, with a relative error
    struct field terms;   // in a backward pass, the sums over each window of dy x w^(-beta - 1)
    double storage[];
};

struct span {
    int64_t first, end;
};

static struct span window_at(const struct lrn *lrn, int64_t place, int64_t length) {
    const int64_t block = lrn->block ? place / lrn->block * lrn->block : 0;
    const int64_t end = lrn->block ? number_min(block + lrn->block, length) : length;
    return (struct span){number_max(place - lrn->before, block),
                         number_min(place + lrn->after + 1, end)};
}

// The sums along one axis of a field.
struct sweep {
    const struct lrn *lrn;
    struct field field;
    struct rows rows;
    bool may_slide;
};

// Across channels, a kernel may keep one sum, add the term that enters and subtract the one that
// leaves. The two roundings of each earlier step then stay in it.
static void sum_line(const void *context, int64_t row, double *scratch) {
    const struct sweep *sweep = context;
    const int64_t length = sweep->rows.length;
    const int64_t stride = sweep->rows.stride;
    double *values = sweep->field.values + rows_start(&sweep->rows, row);
    double *errors = sweep->field.errors + rows_start(&sweep->rows, row);
    double earlier = 0; // the sum of the magnitudes of those steps, or of their squares
    for (int64_t i = 0; i < length; i++) {
        scratch[2 * i] = values[i * stride];
        scratch[2 * i + 1] = errors[i * stride];
    }
    for (int64_t i = 0; i < length; i++) {
        const struct span window = window_at(sweep->lrn, i, length);
        const bool is_worst = sweep->lrn->is_structured;
        double sum = 0;
        double magnitude = 0;
        double error = 0;
        for (int64_t j = window.first; j < window.end; j++) {
            sum += scratch[2 * j];
            magnitude += fabs(scratch[2 * j]);
            error += scratch[2 * j + 1];
        }
        values[i * stride] = sum;
        errors[i * stride] =
            error + sweep->lrn->accumulator.roundoff * (is_worst ? 2 * earlier : 4 * sqrt(earlier));
        if (sweep->may_slide)
            earlier += is_worst ? magnitude : magnitude * magnitude;
    }
}

// Replaces each value by the sum over its window. The errors of the terms must include their share
// of the sum's own roundings.
static void sum_windows(const struct lrn *lrn, struct field field) {
    for (int axis = lrn->axes.first; axis < lrn->axes.end; axis++) {
        const struct sweep sweep = {lrn, field, rows_along(&lrn->src->shape, axis), axis == 1};
        rows_visit(&sweep.rows, sum_line, &sweep);
    }
}

// How many elements the window of one holds.
static double count_inside(const struct lrn *lrn, int64_t index) {
    int64_t position[MAX_RANK];
    double count = 1;
    shape_locate(&lrn->src->shape, index, position);
    for (int axis = lrn->axes.first; axis < lrn->axes.end; axis++) {
        const struct span window = window_at(lrn, position[axis], lrn->src->shape.dims[axis]);
        count *= (double)(window.end - window.first);
    }
    return count;
}

static double weight_at(const struct lrn *lrn, int64_t index) {
    return lrn->alpha /
           (lrn->mistake == LRN_DIVIDES_BY_THOSE_INSIDE ? count_inside(lrn, index) : lrn->divisor);
}

// Turns the sum of squares of one element into its factor, and makes its term of the gradient.
static void finish_base(const struct lrn *lrn, int64_t index, double summing) {
    const double weight = weight_at(lrn, index);
    const double sum = lrn->factors.values[index];
    const double base = lrn->k + weight * sum;
    const double base_error = (weight * lrn->factors.errors[index] + FLUSHED) / base +
                              4 * ROUNDOFF + lrn->saved_rounding + lrn->saved_quantum / base;
    const double factor =
        lrn->beta == LRN_USUAL_BETA ? 1 / sqrt(base * sqrt(base)) : pow(base, -lrn->beta);
    // A power may be taken as exp(beta ln w), and |ln w| is below 1 + |ilogb w|.
    const double power_error =
        (8 + lrn->beta * (1 + fabs(logb(base)))) * ROUNDOFF +
        approximation_error(lrn->functions, factor) / greater(factor, FLUSHED);
    // Nothing can be said where f32 cannot hold a step, or where the base may be mostly error.
    const bool is_judged = sum < lrn->accumulator.highest && base > 0x1p-120 &&
                           base < lrn->saved_most && factor > 1 / lrn->saved_most &&
                           factor < lrn->saved_most && (lrn->beta + 1) * base_error < 0.125;
    // Within that limit, the terms of second order add less than a quarter.
    const double error = is_judged ? 1.25 * lrn->beta * base_error + power_error +
                                         lrn->saved_rounding + lrn->saved_quantum * factor
                                   : (double)INFINITY;
    lrn->factors.values[index] = is_judged ? factor : 0;
    lrn->factors.errors[index] = error;
    if (!lrn->incoming)
        return;
    const double incoming = tensor_get(lrn->incoming, index);
    const double term = weight * incoming * tensor_get(lrn->src, index) * factor / base;
    lrn->terms.values[index] = is_judged && lrn->mistake != LRN_NEIGHBOURS_IGNORED ? term : 0;
    lrn->terms.errors[index] =
        is_judged ? fabs(term) * (error + 1.25 * base_error + summing + 6 * ROUNDOFF) +
                        weight * (fabs(incoming) * lrn->saved_quantum + FLUSHED) +
                        2 * lrn->accumulator.least
                  : (double)INFINITY;
}

static void prepare(const struct lrn *lrn, double taps) {
    const int64_t total = shape_count(&lrn->src->shape);
    // Each term takes part in at most this many roundings of a sum, in any order.
    const double summing = (taps + 1) * lrn->accumulator.roundoff;
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t i = 0; i < total; i++) {
        const double x = tensor_get(lrn->src, i);
        lrn->factors.values[i] = x * x;
        lrn->factors.errors[i] = x * x * summing + FLUSHED + 2 * lrn->accumulator.least;
    }
    sum_windows(lrn, lrn->factors);
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t i = 0; i < total; i++)
        finish_base(lrn, i, summing);
    if (lrn->incoming)
        sum_windows(lrn, lrn->terms);
}

// The specification of one element of dst, or of diff_src.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct lrn *lrn = *(const struct lrn *const *)core;
    const double x = tensor_get(lrn->src, index);
    const double own =
        (lrn->incoming ? tensor_get(lrn->incoming, index) : x) * lrn->factors.values[index];
    *value = own;
    *error = fabs(own) * (lrn->factors.errors[index] + 2 * ROUNDOFF) + FLUSHED;
    if (lrn->incoming) {
        const double through_windows = 2 * lrn->beta * x * lrn->terms.values[index];
        *value -= through_windows;
        *error += 2 * lrn->beta * fabs(x) * lrn->terms.errors[index] +
                  4 * ROUNDOFF * fabs(through_windows);
    }
    if (isinf(lrn->factors.errors[index]) || !isfinite(*error)) {
        *value = 0;
        *error = (double)INFINITY;
    }
}

static double field_bytes(const struct problem *problem) {
    const struct shape shape = window_input_shape(&problem->window);
    return (problem_is_forward(problem) ? 2.0 : 4.0) * sizeof(double) * (double)shape_count(&shape);
}

double lrn_reference_bytes(const struct problem *problem) {
    const struct shape shape = window_input_shape(&problem->window);
    const struct lrn_axes axes = lrn_axes(problem);
    double scratch = 0;
    for (int axis = axes.first; axis < axes.end; axis++) {
        const struct rows rows = rows_along(&shape, axis);
        scratch = greater(scratch, rows_scratch_bytes(&rows));
    }
    return field_bytes(problem) + scratch;
}

static void make_mistake(struct lrn *lrn, const struct lrn_params *params) {
    const bool is_across = params->algorithm == LRN_ACROSS;
    switch (lrn->mistake) {
    case LRN_NOT_DIVIDED: lrn->divisor = 1; break;
    case LRN_DIVIDES_BY_ONE_SIDE: lrn->divisor = (double)params->size; break;
    case LRN_K_IGNORED: lrn->k = 1; break;
    case LRN_BETA_IGNORED: lrn->beta = LRN_USUAL_BETA; break;
    case LRN_ONE_MORE_BEFORE: lrn->before++; break;
    case LRN_ONE_MORE_AFTER: lrn->after++; break;
    case LRN_ONE_LESS_AFTER: lrn->after--; break;
    case LRN_STOPS_AT_8: lrn->block = is_across ? 8 : 0; break;
    case LRN_STOPS_AT_16: lrn->block = is_across ? 16 : 0; break;
    default: break;
    }
}

bool lrn_reference(const struct operands *operands, struct references *references) {
    static const struct core_type type = {.element = element};
    const struct problem *problem = operands->problem;
    const struct lrn_params *params = lrn_params(problem);
    const struct tensor *src = operands_require(operands, PORT_SRC);
    const struct dtype_info *saved = dtype_info(src->dtype);
    const bool is_forward = problem_is_forward(problem);
    const bool saves = !is_forward && saved->bits < 32;
    const int64_t total = shape_count(&src->shape);
    struct lrn *lrn = references_share(references, sizeof *lrn + (size_t)field_bytes(problem));
    if (!lrn)
        return false;
    *lrn = (struct lrn){
        .src = src,
        .incoming = operands_get(operands, PORT_DIFF_DST, 0),
        .axes = lrn_axes(problem),
        .before = (params->size - 1) / 2,
        .after = (params->size - 1) / 2,
        .alpha = (double)params->alpha,
        .beta = (double)params->beta,
        .k = (double)params->k,
        .divisor = lrn_divisor(problem),
        .is_structured = operands->structured,
        .mistake = operands->mistake,
        .accumulator = declaration_accumulator(problem),
        .functions = problem->declared.functions,
        .saved_rounding = saves ? ldexp(1, -1 - saved->mantissa_bits) : 0,
        .saved_quantum = saves ? ldexp(1, -saved->exponent_bias - saved->mantissa_bits) : 0,
        .saved_most = saves ? lesser(saved->highest, 0x1p120) : 0x1p120,
        .factors = {lrn->storage, lrn->storage + total},
    };
    if (!is_forward)
        lrn->terms = (struct field){lrn->storage + 2 * total, lrn->storage + 3 * total};
    make_mistake(lrn, params);
    prepare(lrn, problem->op->taps(problem));

    const char *port = is_forward ? PORT_DST : PORT_DIFF_SRC;
    struct reference *reference = references_add(references, port, 0);
    const struct lrn **core =
        reference_start(reference, &type, sizeof(void *), operands_require(operands, port));
    *core = lrn;
    epilogue_add_attributes(&reference->epilogue, operands);
    return true;
}
