#include "problem/runtime_sizes.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "problem/op.h"

// Scales and zero points are described by a mask, so they follow the sizes of their tensors. An
// input may grow from a size of 1 only with the output, or it would no longer be broadcast.
static bool differs_only_at_runtime(const struct signature *before, const struct signature *after) {
    const bool output_changes =
        !shape_equal(&signature_output(before)->shape, &signature_output(after)->shape);
    bool differs = false;
    for (int i = 0; i < before->count; i++) {
        const struct argument *old = &before->at[i];
        const struct shape *shape = &after->at[i].shape;
        if (argument_is_quantization(old) || argument_has(old, PORT_HAS_NO_BUFFER))
            continue;
        if (shape->rank != old->shape.rank || old->strides.rank)
            return false;
        for (int axis = 0; axis < shape->rank; axis++) {
            if (shape->dims[axis] == old->shape.dims[axis])
                continue;
            if (!(old->runtime_mask >> axis & 1) || (old->shape.dims[axis] == 1 && !output_changes))
                return false;
            differs = true;
        }
    }
    return differs;
}

static bool try_size(struct problem *problem, const struct signature *signature, int place,
                     int64_t size) {
    struct problem *other = memory_new(1, sizeof *other);
    struct signature changed = {0};
    int64_t sizes[MAX_SIZES];
    *other = *problem;
    problem->op->syntax->get_sizes(other, sizes);
    sizes[place] = size;
    problem->op->syntax->set_sizes(other, sizes);
    const bool fits = op_declare(other, &changed, &(struct error){""}) &&
                      changed.count == signature->count &&
                      differs_only_at_runtime(signature, &changed);
    if (fits)
        *problem = *other;
    signature_free(&changed);
    free(other);
    return fits;
}

bool runtime_sizes_exist(const struct signature *signature) {
    for (int i = 0; i < signature->count; i++) {
        if (signature->at[i].runtime_mask)
            return true;
    }
    return false;
}

// Its rows must fill whole bytes.
static bool has_4_bit_tensor(const struct signature *signature) {
    for (int i = 0; i < signature->count; i++) {
        if (dtype_info(signature->at[i].dtype)->bits == 4)
            return true;
    }
    return false;
}

// A size of 1 is broadcast, so none shrinks to that. Groups may need a size doubled or halved.
bool runtime_sizes_vary(struct problem *problem, bool is_larger) {
    struct signature signature = {0};
    int64_t sizes[MAX_SIZES];
    bool has_changed = false;
    const int count =
        op_declare(problem, &signature, &(struct error){""}) && runtime_sizes_exist(&signature)
            ? problem->op->syntax->get_sizes(problem, sizes)
            : 0;
    const int64_t multiple = has_4_bit_tensor(&signature) ? 2 : 1;
    // The first stands for the rank.
    for (int place = 1; place < count; place++) {
        const int64_t size = sizes[place];
        const int64_t step = number_round_up(number_min(size / 3 + 1, 37), multiple);
        const int64_t tries[] = {is_larger ? number_round_up(size + step, multiple) : size - step,
                                 is_larger ? 2 * size : size / 2 / multiple * multiple};
        for (int i = 0; i < COUNT_OF(tries) && (is_larger || tries[i] > 1); i++) {
            if (!try_size(problem, &signature, place, tries[i]))
                continue;
            has_changed = true;
            op_declare(problem, &signature, &(struct error){""});
            break;
        }
    }
    signature_free(&signature);
    return has_changed;
}
