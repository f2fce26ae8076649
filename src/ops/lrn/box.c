// With S the sum of the squares in a window, the base is w = k + alpha S / n, and dst = src /
// w^beta. docs/norms.md derives the bounds.
#include "ops/lrn/box.h"

#include <math.h>

#include "base/independent.h"
#include "base/number.h"
#include "base/octave.h"
#include "base/vector.h"
#include "ref/function.h"

#define FLUSHED 0x1p-125 // a value below this may be flushed to zero

// A value for each element of a box, and the error that a kernel may have in it.
struct field {
    double *values, *errors;
};

int64_t box_run(const struct lrn *lrn, const struct box *box) {
    int64_t run = box->sizes[BOX_AXES - 1];
    for (int axis = BOX_AXES - 1; axis > 0 && box->sizes[axis] == lrn->sizes[axis]; axis--)
        run *= box->sizes[axis - 1];
    return run;
}

int64_t box_index(const struct lrn *lrn, const struct box *box, int64_t place) {
    int64_t index = 0;
    int64_t stride = 1;
    for (int axis = BOX_AXES - 1; axis >= 0; axis--) {
        index += (box->first[axis] + place % box->sizes[axis]) * stride;
        place /= box->sizes[axis];
        stride *= lrn->sizes[axis];
    }
    return box->group * stride + index;
}

static void load(const struct lrn *lrn, const struct box *box, const struct tensor *tensor,
                 double *values) {
    const int64_t run = box_run(lrn, box);
    for (int64_t i = 0; i < box_count(box); i += run)
        dtype_load(tensor->dtype, tensor->data, box_index(lrn, box, i), 1, run, values + i);
}

// Adds the windows of `length` steps along an axis, each of `stride` elements.
VECTORIZED static void add_windows(const struct lrn *lrn, int64_t length, int64_t stride,
                                   struct field from, struct field to, double *magnitudes) {
    for (int64_t shift = -number_min(lrn->before, length); shift <= number_min(lrn->after, length);
         shift++) {
        const int64_t first = number_max(-shift, 0) * stride;
        const int64_t end = number_min(length, length - shift) * stride;
#pragma omp simd
        for (int64_t i = first; i < end; i++) {
            to.values[i] += from.values[i + shift * stride];
            to.errors[i] += from.errors[i + shift * stride];
            magnitudes[i] += fabs(from.values[i + shift * stride]);
        }
    }
}

// Across channels, a kernel may keep one sum, add the term that enters and subtract the one that
// leaves. The two roundings of each earlier step then stay in it. `steps` comes with the magnitudes
// of the windows, and becomes the running sums of those, or of their squares.
VECTORIZED static void allow_sliding(const struct lrn *lrn, int64_t count, int64_t stride,
                                     double *restrict steps, double *restrict errors) {
    const double u = lrn->accumulator.roundoff;
    const bool is_worst = lrn->is_structured;
    for (int64_t i = 0; !is_worst && i < count; i++)
        steps[i] *= steps[i];
    for (int64_t i = stride; i < count; i++)
        steps[i] += steps[i - stride];
    for (int64_t i = stride; i < count; i++)
        errors[i] += u * (is_worst ? 2 * steps[i - stride] : 4 * sqrt(steps[i - stride]));
}

// Replaces each value by the sum over its window, which may swap the field with `spare`. The errors
// of the terms must include their share of the sum's own roundings.
static void sum_windows(const struct lrn *lrn, const struct box *box, struct field *field,
                        struct field *spare, double *magnitudes) {
    const int64_t count = box_count(box);
    int64_t stride = count;
    for (int axis = lrn->first_axis; axis < WINDOW_AXES; axis++) {
        const int64_t length = box->sizes[axis];
        const int64_t block = lrn->block ? lrn->block : length;
        const struct field from = *field;
        const struct field to = *spare;
        stride /= length;
        vector_fill(to.values, count, 0);
        vector_fill(to.errors, count, 0);
        vector_fill(magnitudes, count, 0);
        for (int64_t i = 0; i < count; i += block * stride)
            add_windows(lrn, number_min(block, (count - i) / stride), stride,
                        (struct field){from.values + i, from.errors + i},
                        (struct field){to.values + i, to.errors + i}, magnitudes + i);
        if (lrn->is_across)
            allow_sliding(lrn, count, stride, magnitudes, to.errors);
        *field = to;
        *spare = from;
    }
}

// How many elements the window of one holds.
static double count_inside(const struct lrn *lrn, const struct box *box, int64_t place) {
    double count = 1;
    place /= box->sizes[WINDOW_AXES];
    for (int axis = WINDOW_AXES - 1; axis >= 0; place /= box->sizes[axis--]) {
        const int64_t at = box->first[axis] + place % box->sizes[axis];
        count *= (double)(number_min(at + lrn->after + 1, lrn->sizes[axis]) -
                          number_max(at - lrn->before, 0));
    }
    return count;
}

// The arrays of a box.
struct work {
    int64_t count;
    double *x, *incoming, *weights;
    struct field factors; // w^-beta, with a relative error; at first the sums of squares
    struct field terms;   // the sums over each window of dy x w^(-beta - 1)
    struct field spare;
};

VECTORIZED static void square(struct lrn lrn, struct work work) {
    INDEPENDENT
    for (int64_t i = 0; i < work.count; i++) {
        const double x = work.x[i];
        work.factors.values[i] = x * x;
        work.factors.errors[i] = x * x * lrn.summing + FLUSHED + 2 * lrn.accumulator.least;
    }
}

// Turns the sums of squares into factors. The spare field gets the bases, and their relative
// errors.
VECTORIZED static void find_factors(struct lrn lrn, struct work work) {
    double *powers = work.terms.values;
    INDEPENDENT
    for (int64_t i = 0; i < work.count; i++) {
        const double base = work.spare.values[i] = lrn.k + work.weights[i] * work.factors.values[i];
        powers[i] = 1 / sqrt(base * sqrt(base));
    }
    for (int64_t i = 0; lrn.beta != LRN_USUAL_BETA && i < work.count; i++)
        powers[i] = pow(work.spare.values[i], -lrn.beta);
    INDEPENDENT
    for (int64_t i = 0; i < work.count; i++) {
        const double base = work.spare.values[i];
        const double factor = powers[i];
        const double base_error =
            (work.weights[i] * work.factors.errors[i] + FLUSHED + lrn.saved_quantum) / base +
            4 * ROUNDOFF + lrn.saved_rounding;
        // A power may be taken as exp(beta ln w), and |ln w| is below 1 + |ilogb w|.
        const double power_error =
            (8 + lrn.beta * (1 + fabs(exponent_of(base)))) * ROUNDOFF +
            (lrn.functions.relative * factor + lrn.functions.absolute) / greater(factor, FLUSHED);
        // Nothing can be said where f32 cannot hold a step, or where the base may be mostly error.
        const bool is_judged = (work.factors.values[i] < lrn.accumulator.highest) &
                               (base > 0x1p-120) & (base < lrn.saved_most) &
                               (factor > 1 / lrn.saved_most) & (factor < lrn.saved_most) &
                               ((lrn.beta + 1) * base_error < 0.125);
        // Within that limit, the terms of second order add less than a quarter.
        const double error = 1.25 * lrn.beta * base_error + power_error + lrn.saved_rounding +
                             lrn.saved_quantum * factor;
        work.spare.errors[i] = base_error;
        work.factors.values[i] = is_judged ? factor : 0;
        work.factors.errors[i] = is_judged ? error : (double)INFINITY;
    }
}

VECTORIZED static void find_terms(struct lrn lrn, struct work work) {
    INDEPENDENT
    for (int64_t i = 0; i < work.count; i++) {
        const double weight = work.weights[i];
        const double term =
            weight * work.incoming[i] * work.x[i] * work.factors.values[i] / work.spare.values[i];
        const double error = fabs(term) * (work.factors.errors[i] + 1.25 * work.spare.errors[i] +
                                           lrn.summing + 6 * ROUNDOFF) +
                             weight * (fabs(work.incoming[i]) * lrn.saved_quantum + FLUSHED) +
                             2 * lrn.accumulator.least;
        const bool is_judged = work.factors.errors[i] != (double)INFINITY;
        work.terms.values[i] = is_judged ? term : 0;
        work.terms.errors[i] = is_judged ? error : (double)INFINITY;
    }
}

// The results take the places of x and of dy. In a forward pass `terms` is 0, and dy is x.
VECTORIZED static void finish(double beta, struct work work) {
    INDEPENDENT
    for (int64_t i = 0; i < work.count; i++) {
        const double x = work.x[i];
        const double own = work.incoming[i] * work.factors.values[i];
        const double through_windows = 2 * beta * x * work.terms.values[i];
        const double error =
            fabs(own) * (work.factors.errors[i] + 2 * ROUNDOFF) + FLUSHED +
            (2 * beta * fabs(x) * work.terms.errors[i] + 4 * ROUNDOFF * fabs(through_windows));
        work.x[i] = error < (double)INFINITY ? own - through_windows : 0;
        work.incoming[i] = lesser(error, (double)INFINITY);
    }
}

void box_evaluate(const struct lrn *lrn, const struct box *box, double *scratch) {
    const int64_t n = box_count(box);
    struct work work = {n,
                        scratch,
                        scratch + n,
                        scratch + 2 * n,
                        {scratch + 3 * n, scratch + 4 * n},
                        {scratch + 5 * n, scratch + 6 * n},
                        {scratch + 7 * n, scratch + 8 * n}};
    double *magnitudes = scratch + 9 * n;
    load(lrn, box, lrn->src, work.x);
    load(lrn, box, lrn->incoming ? lrn->incoming : lrn->src, work.incoming);
    vector_fill(work.weights, n, lrn->alpha / lrn->divisor);
    for (int64_t i = 0; lrn->mistake == LRN_DIVIDES_BY_THOSE_INSIDE && i < n; i++)
        work.weights[i] = lrn->alpha / count_inside(lrn, box, i);
    square(*lrn, work);
    sum_windows(lrn, box, &work.factors, &work.spare, magnitudes);
    find_factors(*lrn, work);
    if (lrn->incoming)
        find_terms(*lrn, work);
    else
        vector_fill(work.terms.errors, n, 0);
    if (!lrn->incoming || lrn->mistake == LRN_NEIGHBOURS_IGNORED)
        vector_fill(work.terms.values, n, 0);
    if (lrn->incoming)
        sum_windows(lrn, box, &work.terms, &work.spare, magnitudes);
    finish(lrn->beta, work);
}
