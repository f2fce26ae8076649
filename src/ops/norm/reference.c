// The references of the normalisations and of their gradients. docs/norms.md states the bounds.
#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "ops/norm/statistics.h"
#include "ref/references.h"

// The specification of one element of diff_src, where g = scale dy.
static inline struct estimate gradient_of(const struct statistics *of, const struct flow *flow,
                                          double x, double g) {
    const struct estimate mean = flow->mean;
    const struct estimate projection = flow->projection;
    const double z = statistics_normalised(of, x);
    const double error =
        mean.error + fabs(z) * projection.error +
        2 * statistics_offset_error(of) * fabs(projection.value) +
        of->factor.error * (fabs(g - mean.value) + 4 * fabs(z * projection.value)) +
        8 * ROUNDOFF * (fabs(g) + fabs(mean.value) + 2 * fabs(z * projection.value));
    return (struct estimate){of->factor.value * (g - mean.value - z * projection.value),
                             of->factor.value * error + FLUSHED};
}

// One output of a case. One with a value for each row or each channel has those ready.
struct output {
    const struct norm *norm;
    const struct estimate *first;
    size_t pitch; // in bytes
};

static bool is_unsure(const struct norm *norm, int64_t index) {
    return norm->is_unsure && norm->is_unsure[index];
}

// A kernel that makes the mistake has its relu inside, where the epilogue has none.
static struct estimate with_early_relu(const struct norm *norm, const struct statistics *of,
                                       double x, int64_t channel, double addend) {
    const double shift = norm->shift[channel];
    const double late = addend + (norm->mistake == NORM_RELU_BEFORE_SHIFT ? shift : 0);
    const struct estimate y = statistics_apply(of, x, norm->scale[channel], shift, addend);
    return (struct estimate){greater(y.value, late), y.error};
}

static bool has_early_relu(const struct norm *norm) {
    return norm->mistake == NORM_RELU_BEFORE_SHIFT || norm->mistake == NORM_RELU_BEFORE_ADD;
}

// One element of dst, or of diff_src.
static struct estimate main_element(const struct norm *norm, int64_t index) {
    const int64_t row = sets_find(&norm->geometry.rows, index);
    const int64_t channel = geometry_channel_of(&norm->geometry, index);
    const struct statistics *of = &norm->statistics[row];
    const double x = tensor_get(norm->src, index);
    if (isinf(of->factor.error) || is_unsure(norm, index))
        return (struct estimate){0, (double)INFINITY};
    if (norm->incoming)
        return gradient_of(of, &norm->flows[row], x,
                           norm->scale[channel] * tensor_get(norm->incoming, index));
    const double addend = norm->addend ? tensor_get(norm->addend, index) : 0;
    return has_early_relu(norm)
               ? with_early_relu(norm, of, x, channel, addend)
               : statistics_apply(of, x, norm->scale[channel], norm->shift[channel], addend);
}

static void element(const void *core, int64_t index, double *value, double *error) {
    const struct estimate result = main_element(((const struct output *)core)->norm, index);
    *value = result.value;
    *error = result.error;
}

static void ready_element(const void *core, int64_t index, double *value, double *error) {
    const struct output *output = core;
    const struct estimate *result =
        (const struct estimate *)((const char *)output->first + (size_t)index * output->pitch);
    *value = result->value;
    *error = result->error;
}

// The gradient of the addend is what passes the relu.
static void read_passed(const void *core, int64_t start, int64_t count, double *values,
                        double *errors) {
    const struct norm *norm = ((const struct output *)core)->norm;
    dtype_load(norm->incoming->dtype, norm->incoming->data, start, 1, count, values);
    for (int64_t i = 0; i < count; i++)
        errors[i] = is_unsure(norm, start + i) ? (double)INFINITY : 0;
}

static void passed_element(const void *core, int64_t index, double *value, double *error) {
    read_passed(core, index, 1, value, error);
}

static bool pass_passed(const void *core, core_sink *sink, void *context) {
    const struct norm *norm = ((const struct output *)core)->norm;
    return reference_pass_runs(core, shape_count(&norm->src->shape), read_passed, sink, context);
}

// The inputs and the results of neighbouring elements. `other` is the addend, or dy.
struct run {
    LINE_ALIGNED double x[RUN_LENGTH], scale[RUN_LENGTH], shift[RUN_LENGTH], other[RUN_LENGTH];
    double values[RUN_LENGTH], errors[RUN_LENGTH];
};

static inline __attribute__((always_inline)) void
evaluate_forward(struct statistics of, int64_t first, int64_t end, struct run *run) {
    for (int64_t i = first; i < end; i++) {
        const struct estimate y =
            statistics_apply(&of, run->x[i], run->scale[i], run->shift[i], run->other[i]);
        run->values[i] = y.value;
        run->errors[i] = y.error;
    }
}

static inline __attribute__((always_inline)) void evaluate_backward(struct statistics of,
                                                                    struct flow flow, int64_t first,
                                                                    int64_t end, struct run *run) {
    for (int64_t i = first; i < end; i++) {
        const struct estimate dx =
            gradient_of(&of, &flow, run->x[i], run->scale[i] * run->other[i]);
        run->values[i] = dx.value;
        run->errors[i] = dx.error;
    }
}

// From one run of a row, the tensor goes on with the next row, or with the first of its image.
VECTORIZED static void evaluate_rows(const struct norm *norm, int64_t start, int64_t count,
                                     struct run *run) {
    const struct sets rows = norm->geometry.rows;
    const int64_t side_by_side = rows.step / rows.run;
    int64_t row = sets_find(&rows, start);
    int64_t until_wrap = side_by_side - row % side_by_side;
    for (int64_t first = 0, end = rows.run - start % rows.run; first < count;
         first = end, end += rows.run) {
        const struct statistics *of = &norm->statistics[row];
        end = number_min(count, end);
        if (isinf(of->factor.error)) {
            vector_fill(run->values + first, end - first, 0);
            vector_fill(run->errors + first, end - first, (double)INFINITY);
        } else if (norm->incoming) {
            evaluate_backward(*of, norm->flows[row], first, end, run);
        } else {
            evaluate_forward(*of, first, end, run);
        }
        row++;
        if (--until_wrap == 0) {
            row = rows.run < rows.length ? sets_find(&rows, start + end) : row;
            until_wrap = side_by_side;
        }
    }
}

static void evaluate_run(const struct norm *norm, int64_t start, int64_t count, struct run *run) {
    const struct tensor *other = norm->incoming ? norm->incoming : norm->addend;
    dtype_load(norm->src->dtype, norm->src->data, start, 1, count, run->x);
    geometry_spread(&norm->geometry, norm->scale, start, count, run->scale);
    if (!norm->incoming)
        geometry_spread(&norm->geometry, norm->shift, start, count, run->shift);
    if (other)
        dtype_load(other->dtype, other->data, start, 1, count, run->other);
    else
        vector_fill(run->other, count, 0);
    evaluate_rows(norm, start, count, run);
    const bool has_unsure = norm->is_unsure && memchr(norm->is_unsure + start, true, (size_t)count);
    for (int64_t i = 0; has_unsure && i < count; i++) {
        if (norm->is_unsure[start + i]) {
            run->values[i] = 0;
            run->errors[i] = (double)INFINITY;
        }
    }
}

// The next run arrives while this one is judged.
static void prefetch_run(const struct norm *norm, int64_t start) {
    for (int64_t half = 0; half < RUN_LENGTH; half += RUN_LENGTH / 2) {
        rows_prefetch(norm->src, start + half, RUN_LENGTH / 2);
        if (norm->incoming)
            rows_prefetch(norm->incoming, start + half, RUN_LENGTH / 2);
    }
}

static bool fast_path(const void *core, core_sink *sink, void *context) {
    const struct norm *norm = ((const struct output *)core)->norm;
    const int64_t total = shape_count(&norm->src->shape);
    if (has_early_relu(norm))
        return false;
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - start);
        struct run run;
        evaluate_run(norm, start, count, &run);
        if (start + 2 * (int64_t)RUN_LENGTH <= total)
            prefetch_run(norm, start + RUN_LENGTH);
        sink(context, start, count, run.values, run.errors);
    }
    return true;
}

// Without `first` it is the gradient of the addend.
static void add_side_output(struct references *references, const char *port, struct output output) {
    static const struct core_type ready = {.element = ready_element};
    static const struct core_type passed = {.element = passed_element, .fast_path = pass_passed};
    const struct argument *argument = signature_get(references->signature, port, 0);
    if (!argument || !argument->is_output)
        return;
    struct output *core =
        reference_start(references_add(references, port, 0), output.first ? &ready : &passed,
                        sizeof *core, operands_require(output.norm->operands, port));
    *core = output;
}

static void add_main_output(struct references *references, const struct norm *norm) {
    static const struct core_type type = {.element = element, .fast_path = fast_path};
    const struct operands *operands = norm->operands;
    const char *port = norm->incoming ? PORT_DIFF_SRC : PORT_DST;
    struct reference *reference = references_add(references, port, 0);
    struct output *output =
        reference_start(reference, &type, sizeof *output, operands_require(operands, port));
    *output = (struct output){norm};

    // oneDNN applies src's scale to the result.
    const struct tensor *scale = operands_get(operands, PORT_SCALE, QUANTIZED_SRC);
    if (!norm->incoming && norm_has_relu(operands->problem) && !has_early_relu(norm) &&
        norm->mistake != NORM_RELU_IGNORED)
        epilogue_add_function(&reference->epilogue, &(struct function){ALG_RELU}, NULL, NULL);
    if (scale)
        epilogue_add_scale(&reference->epilogue, scale, &scale->shape);
    epilogue_add_attributes(&reference->epilogue, operands);
}

static bool masks_gradient(const struct problem *problem) {
    return !problem_is_forward(problem) && norm_has_relu(problem);
}

// What the arrays of a `struct norm` take.
static double array_bytes(const struct problem *problem) {
    const struct norm_geometry geometry = norm_geometry(problem);
    const double rows = (double)geometry.rows.count;
    const double masked = masks_gradient(problem) ? rows * (double)geometry.rows.length : 0;
    return (double)geometry.channels * 2 * (sizeof(double) + sizeof(struct estimate)) +
           rows * (sizeof(struct statistics) + sizeof(struct flow) + sizeof(struct doubt)) +
           masked * (double)(dtype_size(problem->dtypes[MAIN_DST]) + 1);
}

double norm_reference_bytes(const struct problem *problem) {
    const struct norm_geometry geometry = norm_geometry(problem);
    const struct sets channels = geometry_channels(&geometry);
    const struct rows columns = geometry_columns(&geometry);
    const double for_channels =
        !norm_has_weight_gradients(problem) ? 0
        : problem->op == &lnorm_op
            ? rows_block_bytes(&columns) + 4.0 * sizeof(double) * (double)columns.length
            : sets_scratch_bytes(&channels);
    return array_bytes(problem) + greater(sets_scratch_bytes(&geometry.rows), for_channels);
}

// The arrays lie after the struct, those with the smallest elements last.
static void place_arrays(struct norm *norm) {
    const struct problem *problem = norm->operands->problem;
    const int64_t channels = norm->geometry.channels;
    const int64_t rows = norm->geometry.rows.count;
    norm->scale = (double *)(norm + 1);
    norm->shift = norm->scale + channels;
    norm->diff_scale = (struct estimate *)(norm->shift + channels);
    norm->diff_shift = norm->diff_scale + channels;
    norm->statistics = (struct statistics *)(norm->diff_shift + channels);
    norm->flows = (struct flow *)(norm->statistics + rows);
    if (!masks_gradient(problem) || norm->mistake == NORM_RELU_IGNORED)
        return;
    norm->doubts = (struct doubt *)(norm->flows + rows);
    norm->passed =
        (struct tensor){problem->dtypes[MAIN_DST], norm->src->shape, norm->doubts + rows};
    norm->is_unsure = (bool *)norm->passed.data + tensor_bytes(&norm->passed);
    norm->incoming = &norm->passed;
}

static void load_per_channel(const struct norm *norm, const char *port, double neutral,
                             double *values) {
    const struct tensor *tensor = operands_get(norm->operands, port, 0);
    const int64_t channels = norm->geometry.channels;
    const int64_t period = norm->mistake == NORM_SCALE_OF_FIRST_GROUP
                               ? norm->geometry.rows.length / norm->geometry.positions
                               : channels;
    for (int64_t i = 0; i < channels; i++)
        values[i] = i >= period ? values[i - period] : tensor ? tensor_get(tensor, i) : neutral;
}

// 0 in place of a mistake that this case gives no room for.
static int possible_mistake(const struct operands *operands) {
    switch (operands->mistake) {
    case NORM_GROUPS_INTERLEAVED:
    case NORM_SCALE_OF_FIRST_GROUP:
        return operands->problem->op == &gnorm_op ? operands->mistake : 0;
    case NORM_LAST_IMAGE_LOST: return operands->problem->op == &bnorm_op ? operands->mistake : 0;
    case NORM_RELU_BEFORE_SHIFT:
    case NORM_RELU_BEFORE_ADD: return norm_has_relu(operands->problem) ? operands->mistake : 0;
    default: return operands->mistake;
    }
}

// Gradients that are powers of two have one sign, and give only a few different terms where many
// elements of a row have one scale. Generated data is alike throughout, so its start tells.
static bool has_repeating_terms(const struct norm *norm) {
    const struct sets *rows = &norm->geometry.rows;
    const bool has_one_of_each = norm->geometry.positions == 1 && rows->run == rows->length;
    if (!norm->incoming || (has_one_of_each && rows->length <= LONG_ROW))
        return false;
    struct tensor first = *norm->incoming;
    first.shape = (struct shape){1, {number_min(shape_count(&first.shape), RUN_LENGTH)}};
    return tensor_grid(&first).powers_of_two;
}

static struct norm *start(const struct operands *operands, struct references *references) {
    const struct problem *problem = operands->problem;
    struct norm *norm = references_share(references, sizeof *norm + (size_t)array_bytes(problem));
    if (!norm)
        return NULL;
    *norm = (struct norm){
        .operands = operands,
        .src = operands_require(operands, PORT_SRC),
        .addend = operands_get(operands, PORT_SRC1, 0),
        .incoming = operands_get(operands, PORT_DIFF_DST, 0),
        .geometry = norm_geometry(problem),
        .is_rms = norm_has(problem, NORM_RMS),
        .is_given = norm_has(problem, NORM_GIVEN_STATISTICS) &&
                    operands->mistake != NORM_STATISTICS_IGNORED,
        .mistake = possible_mistake(operands),
        .epsilon = (double)norm_params(problem)->epsilon,
        .accumulator = declaration_accumulator(problem),
        .functions = problem->declared.functions,
    };
    if (norm->mistake == NORM_GROUPS_INTERLEAVED) {
        norm->geometry.rows.run = norm->geometry.positions;
        norm->geometry.rows.step = norm->geometry.positions * problem->window.groups;
    }
    norm->has_structured_gradient = operands->structured || has_repeating_terms(norm);
    place_arrays(norm);
    load_per_channel(norm, PORT_GAMMA, 1, norm->scale);
    load_per_channel(norm, PORT_BETA, 0, norm->shift);
    return norm;
}

bool norm_reference(const struct operands *operands, struct references *references) {
    const struct norm *norm = start(operands, references);
    if (!norm)
        return false;
    statistics_find(norm);
    if (norm->incoming)
        statistics_sum_gradients(norm);
    add_main_output(references, norm);
    const struct statistics *rows = norm->statistics;
    add_side_output(references, PORT_MEAN, (struct output){norm, &rows->mean, sizeof *rows});
    add_side_output(references, PORT_VARIANCE,
                    (struct output){norm, &rows->variance, sizeof *rows});
    add_side_output(references, PORT_DIFF_GAMMA,
                    (struct output){norm, norm->diff_scale, sizeof(struct estimate)});
    add_side_output(references, PORT_DIFF_BETA,
                    (struct output){norm, norm->diff_shift, sizeof(struct estimate)});
    add_side_output(references, PORT_DIFF_SRC1, (struct output){norm});
    return true;
}
