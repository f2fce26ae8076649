#include "check/compensation.h"

// The sums lie as dst's elements would without the summed axes: in its order, and with its blocks.
static struct layout layout_of_sums(const struct layout *dst, const struct argument *sums) {
    struct layout layout = {sums->dtype, sums->shape, shape_masked(&dst->padded, sums->mask)};
    struct shape steps = layout.padded;
    int64_t block = 1;
    for (int i = 0; i < dst->block_count; i++) {
        const int64_t axis = dst->block_axes[i];
        if (!(sums->mask >> axis & 1))
            continue;
        layout.block_axes[layout.block_count] = axis;
        layout.block_sizes[layout.block_count++] = dst->block_sizes[i];
        steps.dims[axis] /= dst->block_sizes[i];
        block *= dst->block_sizes[i];
    }
    for (int axis = 0; axis < steps.rank; axis++) {
        layout.strides[axis] = block;
        for (int inner = 0; inner < steps.rank; inner++)
            layout.strides[axis] *=
                dst->strides[inner] < dst->strides[axis] ? steps.dims[inner] : 1;
    }
    layout.bytes = (size_t)shape_count(&layout.padded) * sizeof(int32_t);
    return layout;
}

void compensation_copy_out(const struct trial *trial) {
    const struct signature *signature = &trial->signature;
    if (!problem_has_compensation(trial->problem))
        return;
    const int output = signature_first_output(signature);
    const unsigned char *end = trial->buffers[output].data + trial->buffers[output].bytes;
    for (int i = signature->count - 1; i >= 0; i--) {
        if (!argument_is(&signature->at[i], PORT_COMPENSATION))
            continue;
        const struct layout stored = layout_of_sums(&trial->layouts[output], &signature->at[i]);
        end -= stored.bytes;
        for (int64_t sum = 0; sum < shape_count(&stored.shape); sum++)
            memcpy(trial->buffers[i].data + (size_t)sum * sizeof(int32_t),
                   end + (size_t)layout_offset(&stored, sum) * sizeof(int32_t), sizeof(int32_t));
    }
}
