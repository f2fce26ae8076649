// The reference of concat.
#include <math.h>

#include "ops/concat/concat.h"
#include "ref/references.h"

// dst is a sequence of slabs, and each slab has one part of every input.
struct concat {
    const struct tensor *inputs;
    int count;
    int64_t starts[MOST_INPUTS + 1]; // of the parts in a slab, and then its length
    double scales[MOST_INPUTS];
};

// The specification of one output. It is exact, unless f32 cannot hold the input or its scaled
// value.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct concat *concat = core;
    const int64_t *starts = concat->starts;
    const int64_t place = index % starts[concat->count];
    int input = 0;
    for (int end = concat->count; end - input > 1;) {
        const int middle = (input + end) / 2;
        *(starts[middle] <= place ? &input : &end) = middle;
    }
    const int64_t slab = index / starts[concat->count];
    const double stored = tensor_get(
        &concat->inputs[input], slab * (starts[input + 1] - starts[input]) + place - starts[input]);
    *value = stored * concat->scales[input];
    const bool is_exact = stored == (double)(float)stored && *value == (double)(float)*value;
    *error = is_exact || *value == stored ? fabs(*value - (double)(float)*value)
                                          : 2 * ROUNDOFF * fabs(*value) + 0x1p-126;
}

bool concat_reference(const struct operands *operands, struct references *references) {
    static const struct core_type type = {.element = element, .is_copy = true};
    const struct concat_params *params = PARAMS_OF(operands->problem, concat_params);
    struct reference *reference = references_add(references, PORT_DST, 0);
    struct concat *concat =
        reference_start(reference, &type, sizeof *concat, operands_require(operands, PORT_DST));
    concat->inputs = operands->tensors;
    concat->count = params->count;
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
