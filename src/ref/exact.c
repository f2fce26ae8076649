#include "ref/exact.h"

#include "base/memory.h"

struct target {
    const struct epilogue *epilogue;
    double *values;
};

static void finish_run(void *context, int64_t start, int64_t count, const double *values,
                       UNUSED const double *errors) {
    const struct target *target = context;
    for (int64_t i = 0; i < count; i++)
        target->values[start + i] = epilogue_value(target->epilogue, start + i, values[i]);
}

bool exact_output(const struct reference *reference, enum reference_path path,
                  struct tensor *exact) {
    if (!tensor_create(exact, DTYPE_F64, &reference->epilogue.shape))
        return false;
    reference_evaluate(reference, path, finish_run,
                       &(struct target){&reference->epilogue, exact->data});
    return true;
}
