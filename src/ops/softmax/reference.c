// The references of softmax and of its gradient. docs/checking.md states the bounds.
#include <assert.h>
#include <string.h>

#include "ops/softmax/rows.h"
#include "ref/references.h"

static_assert(sizeof(struct row) + 1 <= SOFTMAX_ROW_BYTES, "the memory check counts on it");

// Without the maximum, an exponential of f32 overflows above 88.7 and vanishes below -104.
static bool leaves_range(const struct row *row, double x, double *value, double *error) {
    const double log_sum = row->maximum + row->log_sum;
    *value = x > 89 || row->maximum < -104 ? (double)NAN : 0;
    *error = (double)INFINITY;
    return log_sum > 88 || row->maximum < -70;
}

static struct output forward(const struct softmax *softmax, const struct row *row, double x) {
    struct output y = softmax_undefined(softmax, *row);
    if (isinf(row->error) ||
        (softmax->mistake == SOFTMAX_KEEPS_MAXIMUM && leaves_range(row, x, &y.value, &y.error)))
        return y;
    const double distance = softmax_distance(softmax, row->maximum, x);
    return softmax->is_log
               ? softmax_log(softmax, *row, distance)
               : softmax_plain(softmax, *row, distance, softmax_exponential(softmax, distance));
}

static struct output backward(const struct softmax *softmax, const struct row *row, double y,
                              double dy) {
    return softmax->is_log ? softmax_log_gradient(softmax, *row, y, exp(y), dy)
                           : softmax_plain_gradient(*row, y, dy);
}

static void element(const void *core, int64_t index, double *value, double *error) {
    const struct softmax *softmax = core;
    const struct row *row = softmax_row(softmax, rows_find(&softmax->rows, index));
    const double x = tensor_get(softmax->data, index);
    const struct output result =
        softmax->incoming ? backward(softmax, row, x, tensor_get(softmax->incoming, index))
                          : forward(softmax, row, x);
    *value = result.value;
    *error = result.error;
}

static void allow_relaxed_accumulation(const struct problem *problem, struct softmax *softmax) {
    const enum dtype dtype = problem->dtypes[MAIN_DST];
    const struct dtype_info *type = dtype_info(dtype);
    if ((problem->accumulation != ACCUMULATE_RELAXED && problem->accumulation != ACCUMULATE_ANY) ||
        dtype != problem->dtypes[MAIN_SRC] || type->is_integer || type->bits >= 32)
        return;
    // The way to an 8-bit float may lead through f16, which rounds once more.
    softmax->kept_error = ldexp(1, -1 - type->mantissa_bits) + (type->bits == 8 ? 0x1p-11 : 0);
    softmax->kept_limit = type->highest;
    softmax->kept_floor = ldexp(softmax->kept_error, 1 - type->exponent_bias);
}

bool softmax_reference(const struct operands *operands, struct references *references) {
    static const struct core_type type = {element, softmax_fast_path};
    const struct problem *problem = operands->problem;
    const bool is_forward = problem_is_forward(problem);
    const char *output = is_forward ? PORT_DST : PORT_DIFF_SRC;
    const struct tensor *data = operands_require(operands, is_forward ? PORT_SRC : PORT_DST);
    const struct rows rows = rows_along(&data->shape, softmax_params(problem)->axis);
    struct reference *reference = references_add(references, output, 0);
    struct softmax *softmax =
        reference_start(reference, &type, sizeof *softmax, operands_require(operands, output));
    *softmax = (struct softmax){
        .data = data,
        .incoming = operands_get(operands, PORT_DIFF_DST, 0),
        .rows = rows,
        .of_row = references_share(references, (size_t)rows.count * SOFTMAX_ROW_BYTES),
        .is_log = softmax_params(problem)->algorithm == SOFTMAX_LOG,
        .zeroes_masked_rows = softmax_params(problem)->algorithm == SOFTMAX_INF_AS_ZERO,
        .is_structured = operands->structured || (is_forward && dtype_info(data->dtype)->bits < 32),
        .may_use_vectors = problem->settings.reference == REFERENCE_FAST && !operands->mistake,
        .mistake = operands->mistake,
        .accumulator = declaration_accumulator(problem),
        .functions = problem->declared.functions,
        .kept_limit = (double)INFINITY,
    };
    if (!softmax->of_row)
        return false;
    softmax->states = memset(softmax->of_row + rows.count, 0, (size_t)rows.count);
    allow_relaxed_accumulation(problem, softmax);
    if (declaration_narrows_sums(problem)) {
        softmax->kept_error += softmax->accumulator.roundoff;
        softmax->kept_floor += softmax->accumulator.least;
    }

    // oneDNN scales the result, and not the logits.
    const struct tensor *scale = operands_get(operands, PORT_SCALE, QUANTIZED_SRC);
    if (scale)
        epilogue_add_scale(&reference->epilogue, scale, &scale->shape);
    epilogue_add_attributes(&reference->epilogue, operands);
    return true;
}
