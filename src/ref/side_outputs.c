#include "ref/side_outputs.h"

#include <math.h>
#include <stdlib.h>

#include "base/bulk.h"
#include "base/memory.h"

struct mask_core {
    const struct tensor *written;
    bool may_keep;
};

// Either choice is right for one element, and statistics judge them together.
static void mask_element(const void *core, int64_t index, double *value, double *error) {
    const struct mask_core *mask = core;
    *value = mask->may_keep && tensor_get(mask->written, index) != 0;
    *error = 0;
}

static void build_mask(const struct operands *operands, const struct tensor *mask,
                       struct reference *reference) {
    static const struct core_type type = {.element = mask_element};
    *(struct mask_core *)reference_start(reference, &type, sizeof(struct mask_core), mask) =
        (struct mask_core){mask,
                           tensor_get(operands_require(operands, PORT_DROPOUT_PROBABILITY), 0) < 1};
}

// The ends of what each element of an output may be, worked out beforehand.
struct table {
    struct range {
        double low, high;
    } * at;
};

static void table_element(const void *core, int64_t index, double *value, double *error) {
    const struct range range = ((const struct table *)core)->at[index];
    *value = isfinite(range.high) ? (range.low + range.high) / 2 : 0;
    *error = isfinite(range.high) ? (range.high - range.low) / 2 : (double)INFINITY;
}

static void release_table(void *core) {
    bulk_free(((struct table *)core)->at);
}

// Returns its ranges, which are all zero, or NULL.
static struct range *start_table(const struct tensor *output, struct reference *reference) {
    static const struct core_type type = {.element = table_element, .release = release_table};
    const size_t bytes = (size_t)shape_count(&output->shape) * sizeof(struct range);
    struct table *table = reference_start(reference, &type, sizeof *table, output);
    table->at = bulk_new(bytes + 1);
    return table->at ? memset(table->at, 0, bytes) : NULL;
}

// The sums are those of the weights that the kernel has written, and so are exact. A NaN has no
// value in s8, and leaves its sum open.
static bool build_compensation(const struct tensor *src, const struct tensor *dst,
                               const struct tensor *sums, enum compensation_kind kind,
                               struct reference *reference) {
    struct range *ranges = start_table(sums, reference);
    const double factor = kind == COMPENSATION_S8S8 ? -128 : -1;
    const int64_t count = shape_count(&dst->shape);
    if (!ranges || !count)
        return ranges;
    const struct broadcast channels = broadcast_over(sums, &sums->shape, &dst->shape);
    for (int64_t i = 0; i < count; i++) {
        struct range *range = &ranges[broadcast_source(&channels, i)];
        range->high += isnan(tensor_get(src, i)) ? (double)INFINITY : factor * tensor_get(dst, i);
        range->low = range->high;
    }
    return true;
}

struct maxima {
    struct epilogue unscaled;
    struct broadcast groups;
    struct range *ranges; // of each group's largest magnitude
};

static void find_maxima(void *context, int64_t start, int64_t count, const double *values,
                        const double *errors) {
    const struct maxima *maxima = context;
    struct intervals run;
    interval_run(&maxima->unscaled, start, count, values, errors, &run);
#pragma omp critical(group_maxima)
    for (int64_t i = 0; i < count; i++) {
        struct range *range = &maxima->ranges[broadcast_source(&maxima->groups, start + i)];
        if (run.unjudged[i] != 0) {
            range->high = (double)INFINITY;
            continue;
        }
        range->low = greater(range->low, greater(run.low[i], -run.high[i]));
        range->high = greater(range->high, greater(-run.low[i], run.high[i]));
    }
}

// The OCP MX formula takes both numbers down to a power of two before it divides them.
static double mx_scale(double largest, double highest) {
    const struct dtype_info *type = dtype_info(DTYPE_E8M0);
    return largest > 0
               ? clamp(ldexp(1, ilogb(largest) - ilogb(highest)), type->lowest, type->highest)
               : type->lowest;
}

// Both formulas are monotonic. A group of zeros is right with any scale.
static struct range scales_for(struct range largest, enum policy policy, double highest) {
    if (largest.high == 0 || isinf(largest.high) || (largest.low == 0 && policy != POLICY_MX))
        return (struct range){0, (double)INFINITY};
    if (policy == POLICY_MX)
        return (struct range){mx_scale(largest.low, highest), mx_scale(largest.high, highest)};
    return (struct range){largest.low / highest * (1 - 2 * ROUNDOFF),
                          largest.high / highest * (1 + 2 * ROUNDOFF)};
}

static bool build_scales(const struct operands *operands, const struct reference *dst,
                         const struct tensor *scales, struct reference *reference) {
    struct range *ranges = start_table(scales, reference);
    const int division = epilogue_find_stage(&dst->epilogue, STAGE_DST_SCALE);
    if (!ranges || division < 0 || !shape_count(&dst->epilogue.shape))
        return ranges;
    struct maxima *maxima = memory_new(1, sizeof *maxima);
    *maxima = (struct maxima){dst->epilogue, dst->epilogue.steps[division].operand, ranges};
    maxima->unscaled.count = division;
    reference_evaluate(dst, operands->problem->settings.reference, find_maxima, maxima);
    free(maxima);
    for (int64_t i = 0; i < shape_count(&scales->shape); i++)
        ranges[i] = scales_for(ranges[i], operands->problem->scales.of[QUANTIZED_DST].mask.policy,
                               dtype_info(dst->epilogue.dtype)->highest);
    return true;
}

bool side_outputs_build(const struct operands *operands, struct references *references) {
    const struct signature *signature = operands->signature;
    const int dst = signature_first_output(signature);
    bool ok = true;
    for (int i = 0; ok && i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        const struct tensor *tensor = &operands->tensors[i];
        if (!argument_is_side_output(argument))
            continue;
        struct reference *reference =
            references_add(references, argument->port->name, argument->index);
        if (argument_is(argument, PORT_DROPOUT_MASK))
            build_mask(operands, tensor, reference);
        else if (argument_is(argument, PORT_COMPENSATION))
            ok = build_compensation(operands_require(operands, PORT_SRC), &operands->tensors[dst],
                                    tensor, (enum compensation_kind)argument->index, reference);
        else
            ok = build_scales(operands, references->at[dst], tensor, reference);
    }
    return ok;
}
