// The references of prelu and of its gradients. docs/small-ops.md states the bounds.
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "ops/common/fold.h"
#include "ops/prelu/prelu.h"
#include "ref/references.h"

struct prelu {
    const struct tensor *src;
    const struct tensor *passed; // what the slope multiplies: src, or the gradient of dst
    struct broadcast slopes;
    struct fold fold;
    struct accumulator accumulator;
    bool is_structured;
    int mistake;
};

static inline double error_in_f32(double x) {
    return fabs(x) <= DBL_MAX ? fabs(x - (double)(float)x) : 0;
}

// A copy, or one multiplication. The formula has no branch for a NaN.
static inline void rectify(double x, double passed, double factor, double *value, double *error) {
    const double product = isnan(x) ? 0 : passed * factor;
    // An s32 is rounded on its way to f32, and subnormal numbers may be flushed to zero.
    const double rounded = error_in_f32(passed) + error_in_f32(factor) > 0
                               ? 4 * ROUNDOFF * fabs(product)
                               : error_in_f32(product);
    const double flushed =
        lesser(fabs(passed), fabs(product)) < (double)FLT_MIN ? fabs(product) : 0;
    *value = product;
    *error = isnan(x) ? (double)INFINITY : rounded + flushed;
}

// The specification of dst and of src's gradient.
static void rectified(const void *core, int64_t index, double *value, double *error) {
    const struct prelu *prelu = core;
    const double x = tensor_get(prelu->src, index);
    const double passed = prelu->passed == prelu->src ? x : tensor_get(prelu->passed, index);
    const double slope =
        broadcast_get(&prelu->slopes, prelu->mistake == PRELU_SHARES_FIRST_SLOPE ? 0 : index);
    const bool is_copied = prelu->mistake == PRELU_TAKES_MAXIMUM      ? x > x * slope
                           : prelu->mistake == PRELU_ZERO_IS_POSITIVE ? x >= 0
                                                                      : x > 0;
    rectify(x, passed, is_copied ? 1 : slope, value, error);
}

VECTORIZED static void rectified_run(const void *core, int64_t start, int64_t count,
                                     double *restrict values, double *restrict errors) {
    const struct prelu *prelu = core;
    double x[RUN_LENGTH];
    double passed[RUN_LENGTH];
    double slopes[RUN_LENGTH];
    dtype_load(prelu->src->dtype, prelu->src->data, start, 1, count, x);
    dtype_load(prelu->passed->dtype, prelu->passed->data, start, 1, count, passed);
    broadcast_load(&prelu->slopes, start, count, slopes);
    for (int64_t i = 0; i < count; i++)
        rectify(x[i], passed[i], x[i] > 0 ? 1 : slopes[i], &values[i], &errors[i]);
}

static bool rectified_fast_path(const void *core, core_sink *sink, void *context) {
    const struct prelu *prelu = core;
    return !prelu->mistake &&
           reference_pass_runs(core, shape_count(&prelu->src->shape), rectified_run, sink, context);
}

// Turns src into the terms of a weight's gradient, and returns the error of converting their
// factors.
VECTORIZED static double make_terms(double ceiling, const double *incoming, int64_t count,
                                    double *restrict terms) {
    int64_t inexact = 0;
    double converted = 0;
    for (int64_t i = 0; i < count; i++)
        inexact |= (terms[i] != (double)(float)terms[i]) |
                   (incoming[i] != (double)(float)incoming[i]) |
                   !(fabs(terms[i] * incoming[i]) <= DBL_MAX);
    for (int64_t i = 0; inexact && i < count; i++) {
        const double x = lesser(ceiling, terms[i]);
        converted += error_in_f32(x) * fabs(incoming[i]) + fabs(x) * error_in_f32(incoming[i]);
    }
    for (int64_t i = 0; i < count; i++)
        terms[i] = lesser(ceiling, terms[i]) * incoming[i];
    return converted;
}

// The specification of the weights' gradient: the sum of min(src, 0) times dst's gradient over all
// the elements that share a weight.
static void weights_gradient(const void *core, int64_t index, double *value, double *error) {
    const struct prelu *prelu = core;
    const int64_t total = number_max(prelu->fold.terms - (prelu->mistake == PRELU_LOSES_LAST), 0);
    const double ceiling = prelu->mistake == PRELU_SUMS_POSITIVE_TOO ? (double)INFINITY : 0;
    double *kept = memory_resize(NULL, (size_t)total + 1, sizeof *kept);
    int64_t live = 0;
    double converted = 0;
    for (int64_t first = 0; first < total; first += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - first);
        _Alignas(64) double terms[RUN_LENGTH];
        _Alignas(64) double incoming[RUN_LENGTH];
        fold_load_part(&prelu->fold, prelu->src, index, first, count, terms);
        fold_load_part(&prelu->fold, prelu->passed, index, first, count, incoming);
        converted += make_terms(ceiling, incoming, count, terms);
        live += fold_drop_zeros(terms, count, kept + live);
    }
    *value = fold_sum(kept, live, prelu->is_structured, prelu->accumulator, error);
    *error += converted;
    free(kept);
}

// The terms of `width` neighbouring weights, which are columns of the tensor, each become a row.
static void load_columns(const struct fold *fold, const struct tensor *tensor, int64_t start,
                         int64_t width, double *rows) {
    enum { ROWS_AHEAD = 8 };
    const int64_t size = dtype_size(tensor->dtype);
    for (int64_t term = 0; term < fold->terms; term++) {
        double line[RUN_LENGTH];
        if (term + ROWS_AHEAD < fold->terms)
            __builtin_prefetch((const char *)tensor->data +
                               ((term + ROWS_AHEAD) * fold->outputs + start) * size);
        dtype_load(tensor->dtype, tensor->data, term * fold->outputs + start, 1, width, line);
        for (int64_t i = 0; i < width; i++)
            rows[i * (fold->terms + 1) + term] = line[i];
    }
}

// Where only leading axes share a weight, neighbouring weights read the same cache lines.
static bool weights_fast_path(const void *core, core_sink *sink, void *context) {
    // A thread holds a block of terms, or more where that would not cover a cache line's width.
    enum { BLOCK = 1 << 15, LEAST_WIDTH = 16 };
    const struct prelu *prelu = core;
    const struct fold *fold = &prelu->fold;
    if (prelu->mistake || fold->rank == 0 || fold->rank > 2 || fold->is_folded[fold->rank - 1] ||
        fold->terms > BLOCK / 2)
        return false;
    const int64_t pitch = fold->terms + 1;
    const int64_t width = number_min(RUN_LENGTH, number_max(BLOCK / pitch, LEAST_WIDTH));
#pragma omp parallel for schedule(static) if (fold->outputs * fold->terms >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < fold->outputs; start += width) {
        const int64_t count = number_min(width, fold->outputs - start);
        double *terms = memory_resize(NULL, 2 * (size_t)(count * pitch), sizeof *terms);
        double *incoming = terms + count * pitch;
        double values[RUN_LENGTH];
        double errors[RUN_LENGTH];
        load_columns(fold, prelu->src, start, count, terms);
        load_columns(fold, prelu->passed, start, count, incoming);
        for (int64_t i = 0; i < count; i++) {
            double *row = terms + i * pitch;
            const double converted = make_terms(0, incoming + i * pitch, fold->terms, row);
            values[i] =
                fold_sum(row, fold->terms, prelu->is_structured, prelu->accumulator, &errors[i]);
            errors[i] += converted;
        }
        sink(context, start, count, values, errors);
        free(terms);
    }
    return true;
}

static void add(const struct operands *operands, struct references *references, const char *port,
                const struct core_type *type) {
    const struct tensor *src = operands_require(operands, PORT_SRC);
    const struct tensor *wei = operands_require(operands, PORT_WEI);
    const struct tensor *incoming = operands_get(operands, PORT_DIFF_DST, 0);
    struct reference *reference = references_add(references, port, 0);
    struct prelu *prelu =
        reference_start(reference, type, sizeof *prelu, operands_require(operands, port));
    *prelu = (struct prelu){
        .src = src,
        .passed = incoming ? incoming : src,
        .slopes = broadcast_over(wei, &wei->shape, &src->shape),
        .fold = fold_of(operands->problem),
        .accumulator = declaration_accumulator(operands->problem),
        .is_structured = operands->structured,
        .mistake = operands->mistake,
    };
    if (port_is(port, PORT_DIFF_WEI))
        reference->terms = prelu->fold.terms;
    else
        epilogue_add_attributes(&reference->epilogue, operands);
}

bool prelu_reference(const struct operands *operands, struct references *references) {
    static const struct core_type rectified_type = {rectified, rectified_fast_path,
                                                    .goes_in_order = true};
    static const struct core_type weights_type = {weights_gradient, weights_fast_path};
    const bool forward = problem_is_forward(operands->problem);
    add(operands, references, forward ? PORT_DST : PORT_DIFF_SRC, &rectified_type);
    if (!forward)
        add(operands, references, PORT_DIFF_WEI, &weights_type);
    return true;
}
