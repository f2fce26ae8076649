// The references of prelu and of its gradients. docs/small-ops.md states the bounds.
#include <float.h>
#include <math.h>
#include <stdlib.h>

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

static double error_in_f32(double x) {
    return isfinite(x) ? fabs(x - (double)(float)x) : 0;
}

// The specification of dst and of src's gradient: a copy, or one multiplication. The formula has no
// branch for a NaN.
static void rectified(const void *core, int64_t index, double *value, double *error) {
    const struct prelu *prelu = core;
    const double x = tensor_get(prelu->src, index);
    const double passed = prelu->passed == prelu->src ? x : tensor_get(prelu->passed, index);
    const double slope =
        broadcast_get(&prelu->slopes, prelu->mistake == PRELU_SHARES_FIRST_SLOPE ? 0 : index);
    const bool is_copied = prelu->mistake == PRELU_TAKES_MAXIMUM      ? x > x * slope
                           : prelu->mistake == PRELU_ZERO_IS_POSITIVE ? x >= 0
                                                                      : x > 0;
    const double factor = is_copied ? 1 : slope;
    *value = isnan(x) ? 0 : passed * factor;
    // An s32 is rounded on its way to f32, and subnormal numbers may be flushed to zero.
    *error = isnan(x)                                          ? (double)INFINITY
             : error_in_f32(passed) + error_in_f32(factor) > 0 ? 4 * ROUNDOFF * fabs(*value)
                                                               : error_in_f32(*value);
    *error += lesser(fabs(passed), fabs(*value)) < (double)FLT_MIN ? fabs(*value) : 0;
}

// The specification of the weights' gradient: the sum of min(src, 0) times dst's gradient over all
// the elements that share a weight.
static void weights_gradient(const void *core, int64_t index, double *value, double *error) {
    const struct prelu *prelu = core;
    const int64_t count = prelu->fold.terms;
    double *terms = memory_new(2 * (size_t)count + 1, sizeof *terms);
    double *incoming = terms + count;
    fold_load(&prelu->fold, prelu->src, index, terms);
    fold_load(&prelu->fold, prelu->passed, index, incoming);
    double converted = 0;
    for (int64_t i = 0; i < count; i++) {
        const double x = prelu->mistake == PRELU_SUMS_POSITIVE_TOO ? terms[i] : lesser(0, terms[i]);
        terms[i] = x * incoming[i];
        converted += error_in_f32(x) * fabs(incoming[i]) + fabs(x) * error_in_f32(incoming[i]);
    }
    *value = fold_sum(terms, count - (count && prelu->mistake == PRELU_LOSES_LAST),
                      prelu->is_structured, prelu->accumulator, error);
    *error += converted;
    free(terms);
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
    static const struct core_type rectified_type = {.element = rectified};
    static const struct core_type weights_type = {.element = weights_gradient};
    const bool forward = problem_is_forward(operands->problem);
    add(operands, references, forward ? PORT_DST : PORT_DIFF_SRC, &rectified_type);
    if (!forward)
        add(operands, references, PORT_DIFF_WEI, &weights_type);
    return true;
}
