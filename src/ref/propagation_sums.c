// Carries errors through the ops that sum or search, by running their references on the errors.
#include "ref/propagation.h"

#include <float.h>
#include <stdlib.h>

#include "base/memory.h"
#include "problem/op.h"

// What a reference is given in place of an input.
enum measure {
    MEASURE_MIDDLE,
    MEASURE_ZERO,
    MEASURE_MAGNITUDE,
    MEASURE_LARGEST, // the magnitude and the radius
    MEASURE_SQUARE,
    MEASURE_RADIUS,
    MEASURE_DEVIATION,
    MEASURE_VARIANCE,
};

// What its results are to the op's result.
enum effect {
    ADDS_RADIUS,
    ADDS_DEVIATION,         // of an error that is independent of those before it
    ADDS_RELATED_DEVIATION, // of one that may not be
    ADDS_VARIANCE,
};

static double measured(struct uncertain x, enum measure measure) {
    switch (measure) {
    case MEASURE_MAGNITUDE: return fabs(x.middle);
    case MEASURE_LARGEST: return fabs(x.middle) + x.radius;
    case MEASURE_SQUARE: return x.middle * x.middle;
    case MEASURE_RADIUS: return x.radius;
    case MEASURE_DEVIATION: return x.deviation;
    case MEASURE_VARIANCE: return x.deviation * x.deviation;
    default: return 0;
    }
}

static bool measure_tensor(const struct bounded *input, enum measure measure,
                           struct tensor *tensor) {
    const int64_t total = shape_count(&input->middle.shape);
    if (!tensor_create(tensor, DTYPE_F32, &input->middle.shape))
        return false;
    float *values = tensor->data;
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t i = 0; i < total; i++) {
        const double value = measured(bounded_get(input, i), measure);
        values[i] = value > (double)FLT_MAX ? INFINITY
                    : value > 0             ? (float)greater(value, (double)FLT_MIN)
                                            : 0;
    }
    return true;
}

struct rerun {
    const struct epilogue *epilogue;
    enum effect effect;
    struct bounded *result;
};

static void add_effect(void *context, int64_t start, int64_t count, const double *values,
                       const double *errors) {
    const struct rerun *rerun = context;
    struct intervals run;
    interval_run(rerun->epilogue, start, count, values, errors, &run);
    for (int64_t i = 0; i < count; i++) {
        const double amount = run.unjudged[i] == 0 ? run.high[i] : (double)INFINITY;
        struct uncertain x = bounded_get(rerun->result, start + i);
        switch (rerun->effect) {
        case ADDS_RADIUS: x.radius += amount; break;
        case ADDS_DEVIATION: x.deviation = uncertain_hypot(x.deviation, amount); break;
        case ADDS_RELATED_DEVIATION: x.deviation += amount; break;
        case ADDS_VARIANCE: x.deviation = sqrt(x.deviation * x.deviation + amount); break;
        }
        bounded_set(rerun->result, start + i, x);
    }
}

// `measures` has an entry for each place in the signature.
static bool rerun(const struct propagation *propagation, const struct problem *problem,
                  const enum measure *measures, enum effect effect) {
    const struct signature *signature = propagation->operands->signature;
    struct tensor *tensors = memory_new((size_t)signature->count, sizeof *tensors);
    const struct operands operands = {problem, signature, tensors};
    struct references references;
    bool ok = true;
    for (int i = 0; i < signature->count; i++) {
        if (measures[i] == MEASURE_MIDDLE)
            tensors[i] = propagation->operands->tensors[i];
        else
            ok = ok && measure_tensor(&propagation->inputs[i], measures[i], &tensors[i]);
    }
    ok = ok && references_build(&operands, &references);
    if (ok) {
        const struct reference *reference = references.at[propagation->output];
        reference_evaluate(reference, problem->settings.reference, add_effect,
                           &(struct rerun){&reference->epilogue, effect, propagation->result});
        references_free(&references);
    }
    for (int i = 0; i < signature->count; i++) {
        if (measures[i] != MEASURE_MIDDLE)
            tensor_free(&tensors[i]);
    }
    free(tensors);
    return ok;
}

static bool rerun_on_all(const struct propagation *propagation, const struct problem *problem,
                         int fixed, enum measure measure, enum effect effect) {
    const struct signature *signature = propagation->operands->signature;
    enum measure *measures = memory_new((size_t)signature->count, sizeof *measures);
    for (int i = 0; i < signature->count; i++)
        measures[i] = signature->at[i].is_output || i == fixed ? MEASURE_MIDDLE : measure;
    const bool ok = rerun(propagation, problem, measures, effect);
    free(measures);
    return ok;
}

bool propagation_subadditive(const struct propagation *propagation, const struct problem *problem,
                             int fixed) {
    if (fixed >= 0 && !bounded_is_exact(&propagation->inputs[fixed])) {
        propagation_give_up(propagation);
        return true;
    }
    return propagation_is_exact(propagation) ||
           (rerun_on_all(propagation, problem, fixed, MEASURE_RADIUS, ADDS_RADIUS) &&
            (!propagation->result->deviation.data ||
             rerun_on_all(propagation, problem, fixed, MEASURE_DEVIATION, ADDS_DEVIATION)));
}

bool propagate_linear(const struct propagation *propagation) {
    return propagation_subadditive(propagation, propagation->operands->problem, -1);
}

// The errors of one factor times the other factor. Those of the bias go with the source's.
static bool rerun_products(const struct propagation *propagation, int factor, enum measure errors,
                           enum measure other, enum effect effect) {
    const struct problem *problem = propagation->operands->problem;
    const struct signature *signature = propagation->operands->signature;
    const struct summation summation = problem->op->summation(problem);
    enum measure *measures = memory_new((size_t)signature->count, sizeof *measures);
    const int bias = signature_find(signature, PORT_BIAS, 0);
    measures[signature_find(signature, summation.source, 0)] = factor ? other : errors;
    measures[signature_find(signature, summation.weights, 0)] = factor ? errors : other;
    if (bias >= 0)
        measures[bias] = factor ? MEASURE_ZERO : errors;
    const bool ok = rerun(propagation, problem, measures, effect);
    free(measures);
    return ok;
}

// (x + dx)(w + dw) differs from x w by at most dx (|w| + dw) + |x| dw.
static bool carry_factor(const struct propagation *propagation, int factor) {
    const enum measure size = factor ? MEASURE_MAGNITUDE : MEASURE_LARGEST;
    const bool is_related = factor && !propagation->cancels[0];
    if (!rerun_products(propagation, factor, MEASURE_RADIUS, size, ADDS_RADIUS))
        return false;
    if (!propagation->result->deviation.data)
        return true;
    return propagation->cancels[factor]
               ? rerun_products(propagation, factor, MEASURE_VARIANCE, MEASURE_SQUARE,
                                ADDS_VARIANCE)
               : rerun_products(propagation, factor, MEASURE_DEVIATION, size,
                                is_related ? ADDS_RELATED_DEVIATION : ADDS_DEVIATION);
}

bool propagate_products(const struct propagation *propagation) {
    const struct problem *problem = propagation->operands->problem;
    const struct summation summation = problem->op->summation(problem);
    const struct bounded *bias = propagation_input(propagation, PORT_BIAS, 0);
    // The bound of a sum of products is itself so many deviations.
    const float *radii = propagation->result->radius.data;
    float *deviations = propagation->result->deviation.data;
    const int64_t total = deviations ? shape_count(&propagation->result->middle.shape) : 0;
    for (int64_t i = 0; i < total; i++)
        deviations[i] = radii[i] / (float)DEVIATIONS;
    const bool is_source_exact =
        bounded_is_exact(propagation_input(propagation, summation.source, 0)) &&
        (!bias || bounded_is_exact(bias));
    return (is_source_exact || carry_factor(propagation, 0)) &&
           (bounded_is_exact(propagation_input(propagation, summation.weights, 0)) ||
            carry_factor(propagation, 1));
}
