// The reference of concat.
#include <math.h>

#include "base/number.h"
#include "ops/concat/concat.h"
#include "ref/references.h"

// dst is a sequence of slabs, and each slab has one part of every input.
struct concat {
    const struct tensor *inputs;
    int count;
    int64_t total;                   // of the outputs
    int64_t starts[MOST_INPUTS + 1]; // of the parts in a slab, and then its length
    double scales[MOST_INPUTS];
};

// Where an output comes from.
struct origin {
    int input;
    int64_t index;
    int64_t left; // of the part, from there on
};

static struct origin origin_of(const struct concat *concat, int64_t index) {
    const int64_t *starts = concat->starts;
    const int64_t place = index % starts[concat->count];
    int input = 0;
    for (int end = concat->count; end - input > 1;) {
        const int middle = (input + end) / 2;
        *(starts[middle] <= place ? &input : &end) = middle;
    }
    const int64_t slab = index / starts[concat->count];
    return (struct origin){input,
                           slab * (starts[input + 1] - starts[input]) + place - starts[input],
                           starts[input + 1] - place};
}

// An output is exact, unless f32 cannot hold the input or its scaled value.
static inline double error_of(double stored, double value) {
    const bool is_exact = (stored == (double)(float)stored) & (value == (double)(float)value);
    return (is_exact | (value == stored)) ? fabs(value - (double)(float)value)
                                          : 2 * ROUNDOFF * fabs(value) + 0x1p-126;
}

// The specification of one output.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct concat *concat = core;
    const struct origin origin = origin_of(concat, index);
    const double stored = tensor_get(&concat->inputs[origin.input], origin.index);
    *value = stored * concat->scales[origin.input];
    *error = error_of(stored, *value);
}

VECTORIZED static void copy_run(const void *core, int64_t start, int64_t count,
                                double *restrict values, double *restrict errors) {
    const struct concat *concat = core;
    double stored[RUN_LENGTH];
    for (int64_t done = 0, length = 0; done < count; done += length) {
        const struct origin origin = origin_of(concat, start + done);
        const struct tensor *input = &concat->inputs[origin.input];
        const double scale = concat->scales[origin.input];
        length = number_min(origin.left, count - done);
        dtype_load(input->dtype, input->data, origin.index, 1, length, stored + done);
        for (int64_t i = done; i < done + length; i++) {
            values[i] = stored[i] * scale;
            errors[i] = error_of(stored[i], values[i]);
        }
    }
}

static bool fast_path(const void *core, core_sink *sink, void *context) {
    return reference_pass_runs(core, ((const struct concat *)core)->total, copy_run, sink, context);
}

bool concat_reference(const struct operands *operands, struct references *references) {
    static const struct core_type type = {element, fast_path, .is_copy = true,
                                          .goes_in_order = true};
    const struct concat_params *params = PARAMS_OF(operands->problem, concat_params);
    struct reference *reference = references_add(references, PORT_DST, 0);
    struct concat *concat =
        reference_start(reference, &type, sizeof *concat, operands_require(operands, PORT_DST));
    concat->inputs = operands->tensors;
    concat->count = params->count;
    concat->total = shape_count(&reference->epilogue.shape);
    for (int i = 0; i < params->count; i++) {
        const struct shape *shape = &operands->tensors[i].shape;
        const struct tensor *scale =
            params->scales.is_given[i] ? operands_get(operands, PORT_INPUT_SCALE, i) : NULL;
        concat->starts[i + 1] =
            concat->starts[i] + shape_count_between(shape, params->axis, shape->rank);
        concat->scales[i] = scale ? tensor_get(scale, 0) : 1;
    }
    epilogue_add_attributes(&reference->epilogue, operands);
    return true;
}
