#include "check/precedents.h"

#include <math.h>

#include "base/inline.h"
#include "base/memory.h"

// The marks of a run add up to these counts.
enum { TRIVIAL = 1, UNJUDGED = 1 << 10, KNOWN = 1 << 20 };
_Static_assert(RUN_LENGTH < (int)UNJUDGED, "a count must fit its field");

struct precedent {
    uint32_t output, marks;
};

static int64_t count_codes(const struct tensor *source) {
    return INT64_C(1) << 8 * dtype_size(source->dtype);
}

bool precedents_apply(const struct epilogue *epilogue, const struct tensor *source) {
    if (dtype_size(source->dtype) > 2 || dtype_size(epilogue->dtype) > 4 ||
        epilogue->is_stochastic || shape_count(&source->shape) < 4 * count_codes(source))
        return false;
    for (int i = 0; i < epilogue->count; i++) {
        const struct step *step = &epilogue->steps[i];
        if (step->stage == STAGE_DROPOUT || step->condition.tensor ||
            (step->operand.tensor && shape_count(&step->operand.tensor->shape) > 1))
            return false;
    }
    return true;
}

struct precedent *precedents_new(const struct tensor *source) {
    return memory_new((size_t)count_codes(source), sizeof(struct precedent));
}

INLINE uint32_t code_at(const void *data, int size, int64_t index) {
    return size == 1   ? ((const uint8_t *)data)[index]
           : size == 2 ? ((const uint16_t *)data)[index]
                       : ((const uint32_t *)data)[index];
}

// The sum of the marks, or 0 if an output differs from its precedent.
INLINE uint32_t look_up_as(int input_size, int output_size, const struct precedent *table,
                           int64_t count, const void *inputs, const void *outputs) {
    uint32_t marks = 0;
    uint32_t differences = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        const struct precedent *precedent = &table[code_at(inputs, input_size, i)];
        marks += precedent->marks;
        differences |= precedent->output ^ code_at(outputs, output_size, i);
    }
    return differences ? 0 : marks;
}

INLINE uint32_t look_up(int input_size, int output_size, const struct precedent *table,
                        int64_t count, const void *inputs, const void *outputs) {
    return output_size == 1   ? look_up_as(input_size, 1, table, count, inputs, outputs)
           : output_size == 2 ? look_up_as(input_size, 2, table, count, inputs, outputs)
                              : look_up_as(input_size, 4, table, count, inputs, outputs);
}

bool precedents_accept(const struct precedent *table, const struct tensor *source, int64_t start,
                       int64_t count, enum dtype dtype, const void *outputs, struct tally *tally) {
    const int size = dtype_size(source->dtype);
    const char *inputs = (const char *)source->data + start * size;
    const uint32_t marks = size == 1 ? look_up(1, dtype_size(dtype), table, count, inputs, outputs)
                                     : look_up(2, dtype_size(dtype), table, count, inputs, outputs);
    *tally = (struct tally){.total = count,
                            .unjudged = marks % KNOWN / UNJUDGED,
                            .trivial = marks % UNJUDGED,
                            .least = (double)INFINITY,
                            .most = -(double)INFINITY};
    return marks / KNOWN == count;
}

void precedents_add(struct precedent *table, const struct tensor *source, enum dtype dtype,
                    const void *outputs, const struct tally_rule *rule, const struct intervals *run,
                    const double *got) {
    const int input_size = dtype_size(source->dtype);
    const int output_size = dtype_size(dtype);
    for (int64_t i = 0; i < run->count; i++) {
        struct precedent *precedent = &table[code_at(source->data, input_size, run->start + i)];
        if (precedent->marks)
            continue;
        const struct tally tally = tally_one(rule, run, got, i);
        precedent->output = code_at(outputs, output_size, i);
        precedent->marks = (uint32_t)(KNOWN + tally.unjudged * UNJUDGED + tally.trivial * TRIVIAL);
    }
}
