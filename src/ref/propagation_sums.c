// Carries errors through the ops that sum or search, by running their references on the errors.
#include "ref/propagation.h"

#include <float.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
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

static inline double measured(struct uncertain x, enum measure measure) {
    const double size = measure == MEASURE_RADIUS                                     ? x.radius
                        : measure == MEASURE_DEVIATION || measure == MEASURE_VARIANCE ? x.deviation
                        : measure == MEASURE_ZERO                                     ? 0
                                                  : fabs(x.middle);
    return measure == MEASURE_SQUARE || measure == MEASURE_VARIANCE ? size * size
           : measure == MEASURE_LARGEST                             ? size + x.radius
                                                                    : size;
}

VECTORIZED static void measure_run(const struct bounded *input, enum measure measure, int64_t start,
                                   int64_t count, float *restrict values) {
    struct uncertain_run run;
    bounded_load(input, start, 1, count, &run);
    for (int64_t i = 0; i < count; i++) {
        const double value = measured(uncertain_at(&run, i), measure);
        values[i] = (float)(value > (double)FLT_MAX ? (double)INFINITY
                            : value > 0             ? greater(value, (double)FLT_MIN)
                                                    : 0);
    }
}

static bool measure_tensor(const struct bounded *input, enum measure measure,
                           struct tensor *tensor) {
    const int64_t total = shape_count(&input->middle.shape);
    if (!tensor_create(tensor, DTYPE_F32, &input->middle.shape))
        return false;
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH)
        measure_run(input, measure, start, number_min(RUN_LENGTH, total - start),
                    (float *)tensor->data + start);
    return true;
}

struct rerun {
    const struct epilogue *epilogue;
    enum effect effect;
    double terms; // of a sum
    struct bounded *result;
};

// A variance is an average over all signs of the weights. The few of a short sum may well do worse,
// and the next layers hand that on to all their outputs.
static double with_bad_signs(double variance, double terms) {
    return variance * (1 + 3 / greater(terms, 2));
}

VECTORIZED static void add_effect(void *context, int64_t start, int64_t count, const double *values,
                                  const double *errors) {
    const struct rerun rerun = *(const struct rerun *)context;
    struct intervals amounts;
    struct uncertain_run run;
    interval_run(rerun.epilogue, start, count, values, errors, &amounts);
    bounded_load(rerun.result, start, 1, count, &run);
    double *sums = rerun.effect == ADDS_RADIUS ? run.radius : run.deviation;
    for (int64_t i = 0; i < count; i++) {
        const double high = amounts.high[i];
        const double amount = amounts.unjudged[i] == 0 ? high : (double)INFINITY;
        sums[i] = rerun.effect == ADDS_DEVIATION ? uncertain_hypot(sums[i], amount)
                  : rerun.effect == ADDS_VARIANCE
                      ? sqrt(sums[i] * sums[i] + with_bad_signs(amount, rerun.terms))
                      : sums[i] + amount;
    }
    bounded_store(rerun.result, start, 1, count, &run);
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
                           &(struct rerun){&reference->epilogue, effect, (double)reference->terms,
                                           propagation->result});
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

// The bound of a sum of products is itself DEVIATIONS deviations, each of at least a roundoff of
// the largest partial sum. That may overflow although the result does not.
VECTORIZED static void restate_own_errors(UNUSED const void *context, UNUSED int64_t start,
                                          int64_t count, struct uncertain_run *run) {
    for (int64_t i = 0; i < count; i++) {
        struct uncertain x = uncertain_at(run, i);
        x.deviation = x.radius / DEVIATIONS;
        uncertain_put(
            run, i,
            uncertain_choose(x.deviation < ROUNDOFF * (double)FLT_MAX, x, uncertain_unknown()));
    }
}

bool propagate_products(const struct propagation *propagation) {
    const struct problem *problem = propagation->operands->problem;
    const struct summation summation = problem->op->summation(problem);
    const struct bounded *bias = propagation_input(propagation, PORT_BIAS, 0);
    bounded_update(propagation->result, restate_own_errors, NULL);
    const bool is_source_exact =
        bounded_is_exact(propagation_input(propagation, summation.source, 0)) &&
        (!bias || bounded_is_exact(bias));
    return (is_source_exact || carry_factor(propagation, 0)) &&
           (bounded_is_exact(propagation_input(propagation, summation.weights, 0)) ||
            carry_factor(propagation, 1));
}
