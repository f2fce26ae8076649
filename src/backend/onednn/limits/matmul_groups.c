#include "backend/onednn/limits/matmul_groups.h"

#include <stdlib.h>

#include "base/memory.h"

// How many elements share a value along one of a matrix's two axes. 1 without groups.
static int64_t group_size(const struct refusal *refusal, const char *port, enum quantized tensor,
                          int axis) {
    const struct problem *problem = refusal->problem;
    const struct quantization *all =
        port_is(port, PORT_SCALE) ? &problem->scales : &problem->zero_points;
    const int mask = mask_of(refusal, port, tensor);
    const bool varies = mask > 0 && mask >> (problem->shapes[0].rank - 2 + axis) & 1;
    return varies && all->of[tensor].groups[axis] ? all->of[tensor].groups[axis] : 1;
}

static bool size_fits(const struct refusal *refusal, const char *port, enum quantized tensor,
                      int axis) {
    const struct shape *shape = &refusal->problem->shapes[tensor == QUANTIZED_WEI];
    const int64_t size = group_size(refusal, port, tensor, axis);
    const int step = port_is(port, PORT_ZERO_POINT) && tensor == QUANTIZED_SRC ? 32 : 16;
    return size == 1 || size >= shape->dims[shape->rank - 2 + axis] || size % step == 0 ||
           UNSUPPORTED(refusal, "a group of matmul's %s %s is a multiple of %d, or the whole axis",
                       tensor == QUANTIZED_SRC ? "src" : "weights",
                       port_is(port, PORT_SCALE) ? "scales" : "zero points", step);
}

static bool sizes_fit(const struct refusal *refusal, const char *port) {
    const int64_t src = group_size(refusal, port, QUANTIZED_SRC, 1);
    const int64_t wei = group_size(refusal, port, QUANTIZED_WEI, 0);
    if (src % wei && wei % src)
        return UNSUPPORTED(refusal, "one of the groups of src and weights along K must divide the "
                                    "other");
    return size_fits(refusal, port, QUANTIZED_SRC, 1) &&
           size_fits(refusal, port, QUANTIZED_WEI, 0) && size_fits(refusal, port, QUANTIZED_WEI, 1);
}

bool matmul_groups_fit(const struct refusal *refusal) {
    const struct quantization *scales = &refusal->problem->scales;
    if ((scales->of[QUANTIZED_SRC].groups[0] || scales->of[QUANTIZED_WEI].groups[0]) &&
        !is_in(refusal->wei, NARROW) && !is_in(refusal->dst, FP8 | FP4))
        return UNSUPPORTED(refusal,
                           "matmul takes groups of scales only with weights of 8 or 4 bits");
    if (group_size(refusal, PORT_SCALE, QUANTIZED_SRC, 1) > 1 && !is_in(refusal->src, NARROW))
        return UNSUPPORTED(refusal, "matmul takes groups of src scales along K only with src of 8 "
                                    "or 4 bits");
    if (group_size(refusal, PORT_ZERO_POINT, QUANTIZED_WEI, 1) > 1 &&
        !refusal->problem->fpmath.applies_to_integers)
        return UNSUPPORTED(refusal, "groups of zero points along N need --attr-fpmath=MODE:true");
    return sizes_fit(refusal, PORT_SCALE) && sizes_fit(refusal, PORT_ZERO_POINT);
}

// Makes groups that span both axes span only K, and returns whether there were any.
static bool keep_groups_along_k(struct quantization_entry *entry, int other_axis) {
    const bool spans_both = entry->groups[0] > 1 && entry->groups[1] > 1;
    if (spans_both)
        entry->groups[other_axis] = 1;
    return spans_both;
}

bool matmul_groups_cpu_blocks_fit(const struct refusal *refusal) {
    struct problem *control = memory_new(1, sizeof *control);
    *control = *refusal->problem;
    bool has_blocks = keep_groups_along_k(&control->scales.of[QUANTIZED_SRC], 0);
    has_blocks |= keep_groups_along_k(&control->scales.of[QUANTIZED_WEI], 1);
    has_blocks |= keep_groups_along_k(&control->zero_points.of[QUANTIZED_SRC], 0);
    has_blocks |= keep_groups_along_k(&control->zero_points.of[QUANTIZED_WEI], 1);
    const bool fits =
        !has_blocks || limits_control_is_refused(refusal, control,
                                                 "a CPU matmul takes this case with groups along "
                                                 "K, but not with groups along both axes");
    free(control);
    return fits;
}
