#include "ref/exact.h"

#include <math.h>

struct target {
    const struct epilogue *epilogue;
    double *values;
};

double exact_value(const struct epilogue *epilogue, int64_t index, double core, double error) {
    return isfinite(error) ? epilogue_value(epilogue, index, core) : (double)NAN;
}

static void finish_run(void *context, int64_t start, int64_t count, const double *values,
                       const double *errors) {
    const struct target *target = context;
    for (int64_t i = 0; i < count; i++)
        target->values[start + i] = exact_value(target->epilogue, start + i, values[i], errors[i]);
}

bool exact_output(const struct reference *reference, enum reference_path path,
                  struct tensor *exact) {
    if (!tensor_create(exact, DTYPE_F64, &reference->epilogue.shape))
        return false;
    reference_evaluate(reference, path, finish_run,
                       &(struct target){&reference->epilogue, exact->data});
    return true;
}
