// The reference of sum. docs/small-ops.md states the bound.
#include <float.h>
#include <math.h>

#include "ops/sum/sum.h"
#include "ref/references.h"

struct sum {
    const struct tensor *inputs;
    int count;
    int64_t total; // of the outputs
    struct accumulator accumulator;
    double exact_below; // that holds every partial sum of terms whose magnitudes add up to less
    enum dtype partial; // the type to which a mistaken kernel rounds each partial sum, or none
    double scales[MOST_INPUTS];
};

// The outputs from `start` on. A term is rounded on its way to f32, when it is scaled, and in each
// addition after it. Subnormal inputs and terms may be flushed to zero.
VECTORIZED static void add_run(const void *core, int64_t start, int64_t count,
                               double *restrict values, double *restrict errors) {
    const struct sum *sum = core;
    const struct accumulator accumulator = sum->accumulator;
    const double highest = accumulator.roundoff > ROUNDOFF ? accumulator.highest : (double)FLT_MAX;
    double magnitudes[RUN_LENGTH];
    double inputs[RUN_LENGTH];
    for (int64_t i = 0; i < count; i++)
        values[i] = errors[i] = magnitudes[i] = 0;
    for (int input = 0; input < sum->count; input++) {
        const double scale = sum->scales[input];
        dtype_load(sum->inputs[input].dtype, sum->inputs[input].data, start, 1, count, inputs);
        for (int64_t i = 0; i < count; i++) {
            const double term = scale * inputs[i];
            values[i] += term;
            magnitudes[i] += fabs(term);
            errors[i] += lesser(fabs(inputs[i]), fabs(term)) < (double)FLT_MIN ? fabs(term) : 0;
        }
        if (sum->partial)
            dtype_round(sum->partial, values, count);
    }
    const double exact_below = sum->exact_below;
    const double roundings = sum->count + 2;
    for (int64_t i = 0; i < count; i++) {
        const double rounded =
            roundings * (accumulator.roundoff * magnitudes[i] + accumulator.least);
        const double inexact = magnitudes[i] <= highest ? rounded : (double)INFINITY;
        errors[i] += magnitudes[i] < exact_below ? 0 : inexact;
        errors[i] += ((values[i] != 0) & (fabs(values[i]) < (double)FLT_MIN)) ? (double)FLT_MIN : 0;
    }
}

static void element(const void *core, int64_t index, double *value, double *error) {
    add_run(core, index, 1, value, error);
}

static bool fast_path(const void *core, core_sink *sink, void *context) {
    return reference_pass_runs(core, ((const struct sum *)core)->total, add_run, sink, context);
}

static double scale_of(const struct sum_params *params, int input, int mistake) {
    const double scale = (double)sum_scale(params, mistake == SUM_SHARES_FIRST_SCALE ? 0 : input);
    return mistake == SUM_IGNORES_SCALES   ? 1
           : mistake == SUM_NARROWS_SCALES ? dtype_round_one(DTYPE_BF16, scale)
                                           : scale;
}

bool sum_reference(const struct operands *operands, struct references *references) {
    static const struct core_type type = {
        .element = element, .fast_path = fast_path, .goes_in_order = true};
    const struct sum_params *params = sum_params(operands->problem);
    const struct tensor *dst = operands_require(operands, PORT_DST);
    struct reference *reference = references_add(references, PORT_DST, 0);
    struct sum *sum = reference_start(reference, &type, sizeof *sum, dst);
    sum->inputs = operands->tensors;
    sum->count = params->types.count - (operands->mistake == SUM_LOSES_LAST);
    sum->total = shape_count(&dst->shape);
    sum->partial = operands->mistake == SUM_ACCUMULATES_IN_DST ? dst->dtype : DTYPE_UNDEF;
    double quantum = 0x1p100;
    for (int i = 0; i < sum->count; i++) {
        sum->scales[i] = scale_of(params, i, operands->mistake);
        if (sum->scales[i] != 0)
            quantum = lesser(quantum, tensor_grid(&sum->inputs[i]).quantum *
                                          tensor_grid_of_value(sum->scales[i]).quantum);
    }
    sum->accumulator = declaration_accumulator(operands->problem);
    sum->exact_below = quantum > sum->accumulator.least
                           ? lesser(quantum / sum->accumulator.roundoff, sum->accumulator.highest)
                           : 0;
    reference->terms = params->types.count;
    epilogue_add_attributes(&reference->epilogue, operands);
    return true;
}
