#include "ref/elementwise.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "base/number.h"
#include "ref/derivative.h"

// The core only reads src. All arithmetic is in the epilogue.
struct source {
    struct broadcast values, zero_point;
    int64_t count;
    struct tensor scaled; // the second input times its scale, if it has one
};

// An s32 may be rounded on its way to f32, before or after its zero point is subtracted.
static double conversion_error(double stored, double zero_point) {
    return zero_point != 0 && fabs(stored) + fabs(zero_point) > 0x1p24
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

static bool fast_path(const void *core, core_sink *sink, void *context) {
    const struct source *source = core;
#pragma omp parallel for schedule(static) if (source->count >= PARALLEL_THRESHOLD / 4)
    for (int64_t start = 0; start < source->count; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, source->count - start);
        double values[RUN_LENGTH];
        double errors[RUN_LENGTH];
        double zero_points[RUN_LENGTH] = {0};
        broadcast_load(&source->values, start, count, values);
        if (source->zero_point.tensor)
            broadcast_load(&source->zero_point, start, count, zero_points);
        for (int64_t i = 0; i < count; i++) {
            errors[i] = conversion_error(values[i], zero_points[i]);
            values[i] -= zero_points[i];
        }
        sink(context, start, count, values, errors);
    }
    return true;
}

static void release(void *core) {
    tensor_free(&((struct source *)core)->scaled);
}

static const struct core_type source_type = {element, fast_path, release, .is_copy = true};

static bool add_second_input(const struct operands *operands, const struct function *function,
                             struct source *source, struct epilogue *epilogue) {
    const struct tensor *second = operands_require(operands, PORT_SRC1);
    const struct tensor *scale = operands_get(operands, PORT_SCALE, QUANTIZED_SRC1);
    if (scale) {
        if (!tensor_create(&source->scaled, DTYPE_F64, &second->shape))
            return false;
        const struct broadcast scales = broadcast_over(scale, &scale->shape, &second->shape);
        for (int64_t i = 0; i < shape_count(&second->shape); i++) {
            // An s32 is rounded to f32 before it is scaled.
            const double stored = tensor_get(second, i);
            const double value = second->dtype == DTYPE_S32 ? (double)(float)stored : stored;
            tensor_set(&source->scaled, i, value * broadcast_get(&scales, i));
        }
    }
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

static void gradient_element(const void *core, int64_t index, double *value, double *error) {
    const struct gradient *gradient = core;
    const struct slope slope =
        derivative_at(&gradient->function, tensor_get(gradient->data, index));
    const double incoming = tensor_get(gradient->incoming, index);
    // Where the slope itself is past the range of f32, nothing is required.
    const bool is_finite = isfinite(tensor_get(gradient->data, index)) &&
                           fabs(slope.value) + slope.error <= (double)FLT_MAX;
    *value = is_finite ? incoming * slope.value : 0;
    *error =
        is_finite ? fabs(incoming) * slope.error + 2 * ROUNDOFF * fabs(*value) : (double)INFINITY;
    *error += *value != 0 && fabs(*value) < 0x1p-125 ? 0x1p-125 : 0;
}

static const struct core_type gradient_type = {.element = gradient_element, .is_derivative = true};

bool elementwise_build_gradient(const struct operands *operands, const struct function *function,
                                struct reference *reference) {
    struct gradient *gradient = reference_start(reference, &gradient_type, sizeof *gradient,
                                                operands_require(operands, PORT_DIFF_SRC));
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
