#include "ref/elementwise.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "base/number.h"
#include "ref/derivative.h"
#include "tensor/floats.h"

// The core only reads src. All arithmetic is in the epilogue.
struct source {
    struct broadcast values, zero_point;
    int64_t count;
    struct tensor scaled; // the second input times its scale, if it has one
};

// An s32 may be rounded on its way to f32, before or after its zero point is subtracted.
static inline double conversion_error(double stored, double zero_point) {
    return ((zero_point != 0) & (fabs(stored) + fabs(zero_point) > 0x1p24))
               ? 2 * ROUNDOFF * (fabs(stored) + fabs(zero_point))
               : fabs(stored - (double)(float)stored);
}

// The specification.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct source *source = core;
    const double stored = broadcast_get(&source->values, index);
    const double zero_point =
        source->zero_point.tensor ? broadcast_get(&source->zero_point, index) : 0;
    *value = stored - zero_point;
    *error = conversion_error(stored, zero_point);
}

VECTORIZED static void source_run(const void *core, int64_t start, int64_t count,
                                  double *restrict values, double *restrict errors) {
    const struct source *source = core;
    broadcast_load(&source->values, start, count, values);
    if (!source->zero_point.tensor) {
        for (int64_t i = 0; i < count; i++)
            errors[i] = conversion_error(values[i], 0);
        return;
    }
    double zero_points[RUN_LENGTH];
    broadcast_load(&source->zero_point, start, count, zero_points);
    for (int64_t i = 0; i < count; i++) {
        errors[i] = conversion_error(values[i], zero_points[i]);
        values[i] -= zero_points[i];
    }
}

static bool fast_path(const void *core, core_sink *sink, void *context) {
    return reference_pass_runs(core, ((const struct source *)core)->count, source_run, sink,
                               context);
}

static void release(void *core) {
    tensor_free(&((struct source *)core)->scaled);
}

static const struct tensor *plain_source(const void *core) {
    const struct source *source = core;
    const struct tensor *tensor = source->values.tensor;
    return source->zero_point.tensor || shape_count(&tensor->shape) != source->count ||
                   !floats_hold(tensor->dtype)
               ? NULL
               : tensor;
}

static const struct core_type source_type = {
    element, fast_path, release, .is_copy = true, .source = plain_source, .goes_in_order = true};

// Whether f32 holds every product.
VECTORIZED static bool multiply(const double *factors, int64_t count, double *restrict values) {
    int64_t inexact = 0;
    for (int64_t i = 0; i < count; i++) {
        values[i] *= factors[i];
        inexact |= values[i] != (double)(float)values[i];
    }
    return !inexact;
}

// False if there is no memory, or if the type is f32 and cannot hold a product.
static bool scale_input(const struct tensor *input, const struct tensor *scale, enum dtype dtype,
                        struct tensor *scaled) {
    if (!tensor_create(scaled, dtype, &input->shape))
        return false;
    const struct broadcast scales = broadcast_over(scale, &scale->shape, &input->shape);
    const int64_t total = shape_count(&input->shape);
    bool fits = true;
#pragma omp parallel for schedule(static) reduction(&& : fits) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - start);
        LINE_ALIGNED double values[RUN_LENGTH];
        LINE_ALIGNED double factors[RUN_LENGTH];
        if (!fits)
            continue;
        dtype_load(input->dtype, input->data, start, 1, count, values);
        // An s32 is rounded to f32 before it is scaled.
        if (input->dtype == DTYPE_S32)
            dtype_round(DTYPE_F32, values, count);
        broadcast_load(&scales, start, count, factors);
        fits = multiply(factors, count, values) || dtype == DTYPE_F64;
        dtype_store(dtype, scaled->data, start, count, values);
    }
    if (!fits)
        tensor_free(scaled);
    return fits;
}

static bool add_second_input(const struct operands *operands, const struct function *function,
                             struct source *source, struct epilogue *epilogue) {
    const struct tensor *second = operands_require(operands, PORT_SRC1);
    const struct tensor *scale = operands_get(operands, PORT_SCALE, QUANTIZED_SRC1);
    if (scale && !scale_input(second, scale, DTYPE_F32, &source->scaled) &&
        !scale_input(second, scale, DTYPE_F64, &source->scaled))
        return false;
    struct step *step = epilogue_add_function(epilogue, function, scale ? &source->scaled : second,
                                              operands_get(operands, PORT_SRC2, 0));
    // The product with the scale is rounded too.
    step->operand_error += scale ? 2 * ROUNDOFF : 0;
    step->result_error += scale ? 2 * ROUNDOFF : 0;
    return true;
}

bool elementwise_build(const struct operands *operands, const struct function *function,
                       struct reference *reference) {
    const struct tensor *src = operands_require(operands, PORT_SRC);
    const struct tensor *scale = operands_get(operands, PORT_SCALE, QUANTIZED_SRC);
    const struct tensor *zero_point = operands_get(operands, PORT_ZERO_POINT, QUANTIZED_SRC);
    struct source *source = reference_start(reference, &source_type, sizeof *source,
                                            operands_require(operands, PORT_DST));
    struct epilogue *epilogue = &reference->epilogue;
    source->count = shape_count(&epilogue->shape);
    source->values = broadcast_over(src, &src->shape, &epilogue->shape);
    if (zero_point)
        source->zero_point = broadcast_over(zero_point, &zero_point->shape, &epilogue->shape);
    if (scale)
        epilogue_add_scale(epilogue, scale, &scale->shape);

    if (function && algorithm_is_eltwise(function->algorithm))
        epilogue_add_function(epilogue, function, NULL, NULL);
    if (function && algorithm_is_binary(function->algorithm) &&
        !add_second_input(operands, function, source, epilogue)) {
        reference_free(reference);
        return false;
    }
    epilogue_add_attributes(epilogue, operands);
    reference->quantum = lesser(tensor_grid(src).quantum, zero_point ? 1 : (double)INFINITY);
    epilogue_settle(epilogue, reference->quantum);
    return true;
}

struct gradient {
    struct function function;
    const struct tensor *data; // src, or dst for an algorithm that ends in _dst
    const struct tensor *incoming;
};

static inline void apply_slope(double x, struct slope slope, double incoming, double *value,
                               double *error) {
    // Where the slope itself is past the range of f32, nothing is required.
    const bool is_finite =
        (fabs(x) <= DBL_MAX) & (fabs(slope.value) + slope.error <= (double)FLT_MAX);
    const double product = is_finite ? incoming * slope.value : 0;
    const double rounded = fabs(incoming) * slope.error + 2 * ROUNDOFF * fabs(product);
    const double flushed = ((product != 0) & (fabs(product) < 0x1p-125)) ? 0x1p-125 : 0;
    *value = product;
    *error = is_finite ? rounded + flushed : (double)INFINITY;
}

static void gradient_element(const void *core, int64_t index, double *value, double *error) {
    const struct gradient *gradient = core;
    const double x = tensor_get(gradient->data, index);
    apply_slope(x, derivative_at(&gradient->function, x), tensor_get(gradient->incoming, index),
                value, error);
}

VECTORIZED static void gradient_run(const void *core, int64_t start, int64_t count,
                                    double *restrict values, double *restrict errors) {
    const struct gradient *gradient = core;
    double x[RUN_LENGTH];
    double incoming[RUN_LENGTH];
    dtype_load(gradient->data->dtype, gradient->data->data, start, 1, count, x);
    dtype_load(gradient->incoming->dtype, gradient->incoming->data, start, 1, count, incoming);
    derivative_run(&gradient->function, count, x, values, errors);
    for (int64_t i = 0; i < count; i++)
        apply_slope(x[i], (struct slope){values[i], errors[i]}, incoming[i], &values[i],
                    &errors[i]);
}

static bool gradient_fast_path(const void *core, core_sink *sink, void *context) {
    const struct gradient *gradient = core;
    return reference_pass_runs(core, shape_count(&gradient->data->shape), gradient_run, sink,
                               context);
}

static const struct core_type gradient_type = {gradient_element, gradient_fast_path,
                                               .is_derivative = true, .goes_in_order = true};

// At an edge, the last bit of a function may decide which rule applies.
static const struct core_type edge_gradient_type = {gradient_element, .is_derivative = true};

bool elementwise_build_gradient(const struct operands *operands, const struct function *function,
                                struct reference *reference) {
    struct gradient *gradient =
        reference_start(reference, operands->has_edges ? &edge_gradient_type : &gradient_type,
                        sizeof *gradient, operands_require(operands, PORT_DIFF_SRC));
    *gradient = (struct gradient){
        .function = *function,
        .data = operands_require(
            operands,
            algorithm_forward(function->algorithm) == function->algorithm ? PORT_SRC : PORT_DST),
        .incoming = operands_require(operands, PORT_DIFF_DST),
    };
    gradient->function.approximation = operands->problem->declared.functions;
    epilogue_add_attributes(&reference->epilogue, operands);
    return true;
}
