#include "backend/onednn/deviations/unit_axis_deviations.h"

#include "base/memory.h"
#include "ops/sdpa/sdpa.h"

static bool binary_unit_axis_stride(const struct suspect *suspect) {
    const struct argument *second = signature_get(suspect->signature, PORT_SRC1, 0);
    const struct shape *shape = &suspect->src->shape;
    const struct shape strides[] = {suspect_strides_of(suspect->src), suspect_strides_of(second)};
    if (!shape_equal(shape, &second->shape) || !strides[0].rank || !strides[1].rank ||
        shape->rank < 3 || shape->dims[1] == 1 || suspect_positions_of(second) == 1)
        return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t row_major = shape_count_between(shape, axis + 1, shape->rank);
        if (shape->dims[axis] > 1 &&
            (strides[0].dims[axis] != row_major || strides[1].dims[axis] != row_major))
            return false;
    }
    return !shape_equal(&strides[0], &strides[1]);
}

// With one query and one key, the pattern subtracts two tensors of the same shape, and one of them
// has the order of dst.
static bool attention_unit_axis_stride(const struct suspect *suspect) {
    const struct sdpa_geometry geometry = sdpa_geometry(suspect->problem);
    const struct argument *incoming = signature_get(suspect->signature, PORT_DIFF_DST, 0);
    return incoming && geometry.queries == 1 && geometry.keys == 1 && geometry.group > 1 &&
           geometry.kv_heads > 1 && !argument_is_free(incoming) &&
           !suspect_has_tag(incoming, "abx");
}

static bool varies_along_row(const struct suspect *suspect, const struct argument *operand) {
    return suspect_is_partly_broadcast(suspect, operand) && suspect_last_size_of(operand) > 1;
}

static bool brg_single_row_operand(const struct suspect *suspect) {
    const struct shape strides = suspect_strides_of(suspect->dst);
    const int64_t rows = strides.rank - 2;
    return rows > 0 && suspect->dst->shape.dims[rows] == 1 && strides.dims[rows] == 1 &&
           suspect_has_operand(suspect, varies_along_row);
}

static const struct deviation deviations[] = {
    {"binary-order-of-ones", "binary", "jit", ANY_VALUES, binary_unit_axis_stride},
    {"binary-order-of-ones", "sdpa", "", ANY_VALUES, attention_unit_axis_stride},
    {"brg-single-row-operand", "matmul", "brg_matmul", MISREAD_OPERAND, brg_single_row_operand},
};

const char *unit_axis_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
