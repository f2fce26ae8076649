#include "ref/reference.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "ref/special_values.h"

void *reference_start(struct reference *reference, const struct core_type *type, size_t core_size,
                      const struct tensor *output) {
    reference->type = type;
    reference->core = memory_new(1, core_size);
    reference->terms = 1;
    reference->quantum = 0;
    reference->widest = 0.25;
    epilogue_start(&reference->epilogue, output);
    return reference->core;
}

void reference_elements(const struct reference *reference, int64_t count, const int64_t *indices,
                        double *values, double *errors) {
    const struct core_type *type = reference->type;
    const int64_t length =
        type->elements ? number_min(RUN_LENGTH, count / omp_get_max_threads() + 1) : 16;
#pragma omp parallel for schedule(static) if (count * reference->terms > PARALLEL_THRESHOLD / 2)
    for (int64_t start = 0; start < count; start += length) {
        const int64_t end = number_min(start + length, count);
        if (type->elements)
            type->elements(reference->core, end - start, indices + start, values + start,
                           errors + start);
        for (int64_t i = start; !type->elements && i < end; i++)
            type->element(reference->core, indices[i], &values[i], &errors[i]);
    }
}

struct allowed_range reference_finish(const struct reference *reference, int64_t index, double core,
                                      double error) {
    const struct epilogue *epilogue = &reference->epilogue;
    struct intervals run;
    interval_run(epilogue, index, 1, &core, &error, &run);
    interval_convert(epilogue, &run);
    struct allowed_range allowed = {
        .value = dtype_round_one(epilogue->dtype, epilogue_value(epilogue, index, core)),
        .low = run.low[0],
        .high = run.high[0],
        .judged = run.unjudged[0] == 0,
        .non_finite = !isfinite(core) && epilogue_keeps_non_finite(epilogue),
    };
    if (reference->judges_specials)
        special_values_narrow(reference, index, core, error, &allowed);
    return allowed;
}

struct allowed_range reference_expect(const struct reference *reference, int64_t index) {
    double core = 0;
    double error = 0;
    reference->type->element(reference->core, index, &core, &error);
    return reference_finish(reference, index, core, error);
}

bool reference_allows(const struct allowed_range *allowed, double value) {
    if (allowed->non_finite)
        return !isfinite(value);
    if (allowed->is_nan)
        return isnan(value);
    if (allowed->has_sign)
        return value == 0 && !signbit(value) == !signbit(allowed->value);
    return !allowed->judged || (value >= allowed->low && value <= allowed->high);
}

void reference_evaluate(const struct reference *reference, enum reference_path path,
                        core_sink *sink, void *context) {
    const int64_t total = shape_count(&reference->epilogue.shape);
    if (path == REFERENCE_FAST && reference->type->fast_path && total > 0 &&
        reference->type->fast_path(reference->core, sink, context))
        return;
    // Runs of long sums are short, so that a few outputs still reach every thread.
    const int64_t length = number_min(
        RUN_LENGTH, number_divide_up(PARALLEL_THRESHOLD / 4, number_max(reference->terms, 1)));
    const bool large = (double)total * (double)reference->terms >= PARALLEL_THRESHOLD / 4.0;
#pragma omp parallel for schedule(dynamic) if (large)
    for (int64_t start = 0; start < total; start += length) {
        const int64_t count = number_min(length, total - start);
        double values[RUN_LENGTH];
        double errors[RUN_LENGTH];
        for (int64_t i = 0; i < count; i++)
            reference->type->element(reference->core, start + i, &values[i], &errors[i]);
        sink(context, start, count, values, errors);
    }
}

bool reference_pass_runs(const void *core, int64_t total, core_run *run, core_sink *sink,
                         void *context) {
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - start);
        LINE_ALIGNED double values[RUN_LENGTH];
        LINE_ALIGNED double errors[RUN_LENGTH];
        run(core, start, count, values, errors);
        sink(context, start, count, values, errors);
    }
    return true;
}

void reference_free(struct reference *reference) {
    if (reference->core && reference->type->release)
        reference->type->release(reference->core);
    free(reference->core);
    reference->core = NULL;
}
