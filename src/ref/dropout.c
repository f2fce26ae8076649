#include "ref/dropout.h"

#include <stdlib.h>

#include "base/bulk.h"
#include "base/memory.h"

struct inference {
    struct reference if_dropped, if_kept;
    const struct tensor *dst;
    struct inferred_mask *mask;
};

static bool is_a_range(const struct allowed_range *allowed) {
    return allowed->judged && !allowed->is_nan && !allowed->non_finite;
}

// An output that fits neither way counts as kept, and is then found wrong.
static void infer_run(void *context, int64_t start, int64_t count, const double *values,
                      const double *errors) {
    const struct inference *inference = context;
    uint8_t *mask = inference->mask->kept.data;
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = start + i;
        const double got = tensor_get(inference->dst, index);
        const struct allowed_range dropped =
            reference_finish(&inference->if_dropped, index, values[i], errors[i]);
        const struct allowed_range kept =
            reference_finish(&inference->if_kept, index, values[i], errors[i]);
        mask[index] =
            (kept.judged && reference_allows(&kept, got)) || !reference_allows(&dropped, got);
        inference->mask->is_certain[index] = is_a_range(&dropped) && is_a_range(&kept) &&
                                             (kept.low > dropped.high || kept.high < dropped.low);
    }
}

static void assume_all(const struct reference *reference, int place, const struct tensor *value,
                       struct reference *copy) {
    const struct shape single = shape_masked(&reference->epilogue.shape, 0);
    *copy = *reference;
    copy->epilogue.steps[place].condition =
        broadcast_over(value, &single, &reference->epilogue.shape);
}

static bool infer(const struct reference *reference, int place, const struct tensor *dst,
                  enum reference_path path, struct inferred_mask *mask) {
    static uint8_t choices[] = {0, 1};
    const struct tensor dropped = {DTYPE_U8, {1, {1}}, &choices[0]};
    const struct tensor kept = {DTYPE_U8, {1, {1}}, &choices[1]};
    mask->is_certain = bulk_new((size_t)shape_count(&dst->shape) + 1);
    if (!mask->is_certain || !tensor_create(&mask->kept, DTYPE_U8, &dst->shape))
        return false;
    struct inference *inference = memory_new(1, sizeof *inference);
    inference->dst = dst;
    inference->mask = mask;
    assume_all(reference, place, &dropped, &inference->if_dropped);
    assume_all(reference, place, &kept, &inference->if_kept);
    reference_evaluate(reference, path, infer_run, inference);
    free(inference);
    return true;
}

bool dropout_settle(const struct operands *operands, struct references *references) {
    const int output = signature_first_output(operands->signature);
    struct reference *reference = references->at[output];
    const int place = epilogue_find_stage(&reference->epilogue, STAGE_DROPOUT);
    const struct tensor *mask = operands_get(operands, PORT_DROPOUT_MASK, 0);
    if (place < 0)
        return true;
    if (!mask || operands->lacks_mask) {
        references->inferred = memory_new(1, sizeof *references->inferred);
        if (!infer(reference, place, &operands->tensors[output],
                   operands->problem->settings.reference, references->inferred))
            return false;
        mask = &references->inferred->kept;
    }
    reference->epilogue.steps[place].condition = broadcast_over(mask, &mask->shape, &mask->shape);
    return true;
}

void dropout_free(struct inferred_mask *mask) {
    if (!mask)
        return;
    tensor_free(&mask->kept);
    bulk_free(mask->is_certain);
    free(mask);
}
