#include "backend/onednn/limits/products.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "problem/op.h"

const struct combination products_cpu_weights_gradient[] = {
    {F32, F32, F32, F32},
    {BF16, F32 | BF16, BF16, F32 | BF16},
    {F16, F32 | F16, F16, F32 | F16},
    {0},
};

struct types {
    enum dtype main[MAIN_COUNT], bias;
};

static bool is_listed(const struct combination *rows, struct types types) {
    for (; rows->src; rows++) {
        if (is_in(types.main[MAIN_SRC], rows->src) && is_in(types.main[MAIN_WEI], rows->wei) &&
            is_in(types.main[MAIN_DST], rows->dst) &&
            (!types.bias || is_in(types.bias, rows->bias)))
            return true;
    }
    return false;
}

static bool isa_has_needed_types(const struct refusal *refusal, enum isa_needs needs) {
    if (needs == ISA_NEEDS_ALL)
        return limits_isa_has_all_types(refusal);
    if (!limits_isa_has_post_op_types(refusal))
        return false;
    if (needs == ISA_NEEDS_SRC)
        return limits_isa_has_type(refusal, refusal->src);
    return refusal->wei == DTYPE_S8 || (limits_isa_has_type(refusal, refusal->src) &&
                                        limits_isa_has_type(refusal, refusal->dst));
}

// Changes more and more types, until they are listed. False if the factors do not go together.
static bool find_nearest(const struct refusal *refusal, const struct combination *rows,
                         struct types *types) {
    const enum direction direction = refusal->problem->direction;
    const enum main_tensor output = direction > BWD_D    ? MAIN_WEI
                                    : direction == BWD_D ? MAIN_SRC
                                                         : MAIN_DST;
    const enum dtype data = types->main[output == MAIN_SRC ? MAIN_DST : MAIN_SRC];
    types->bias = types->bias ? DTYPE_F32 : DTYPE_UNDEF;
    if (!is_listed(rows, *types))
        types->main[output] = DTYPE_F32;
    if (!is_listed(rows, *types) && output != MAIN_WEI && is_in(data, ANY_FLOAT) &&
        is_in(refusal->wei, XF16 | FP8 | FP4))
        types->main[MAIN_WEI] = data;
    if (!is_listed(rows, *types) && is_in(data, FP8))
        *types = (struct types){{DTYPE_F32, DTYPE_F32, DTYPE_F32}, types->bias};
    return is_listed(rows, *types);
}

static void print_types(char *text, size_t size, struct types types, bool with_bias) {
    text_append(text, size, "%s:%s:%s%s%s", dtype_name(types.main[MAIN_SRC]),
                dtype_name(types.main[MAIN_WEI]), dtype_name(types.main[MAIN_DST]),
                with_bias ? " with a bias of " : "", with_bias ? dtype_name(types.bias) : "");
}

static bool nearest_is_refused(const struct refusal *refusal, struct types own,
                               struct types nearest) {
    struct problem *control = memory_new(1, sizeof *control);
    *control = *refusal->problem;
    memcpy(control->dtypes, nearest.main, sizeof control->dtypes);
    control->bias_dtype = control->bias_dtype ? nearest.bias : DTYPE_UNDEF;
    if (dtype_is_int8(refusal->src))
        control->fpmath = (struct fpmath){FPMATH_STRICT};
    if (nearest.main[MAIN_WEI] != refusal->wei)
        control->scales.of[QUANTIZED_WEI] = (struct quantization_entry){0};
    if (nearest.main[MAIN_DST] != refusal->dst) {
        for (int i = 0; i < control->post_ops.count; i++) {
            struct post_op *post_op = &control->post_ops.at[i];
            if (post_op->algorithm == ALG_SUM)
                *post_op = (struct post_op){.algorithm = ALG_SUM, .scale = post_op->scale};
        }
    }
    char reason[200];
    text_format(reason, sizeof reason, "a CPU %s takes this case as ", control->op->name);
    print_types(reason, sizeof reason, nearest, own.bias != nearest.bias);
    text_append(reason, sizeof reason, ", but not as ");
    print_types(reason, sizeof reason, own, own.bias != nearest.bias);
    const bool is_refused = limits_control_is_refused(refusal, control, reason);
    free(control);
    return is_refused;
}

bool products_cpu_types_fit(const struct refusal *refusal, const struct combination *rows,
                            enum isa_needs needs) {
    const struct types own = {{refusal->src, refusal->wei, refusal->dst}, refusal->bias};
    struct types nearest = own;
    if (is_listed(rows, own))
        return isa_has_needed_types(refusal, needs);
    if (!find_nearest(refusal, rows, &nearest))
        return limits_types_combine(refusal, rows);
    return nearest_is_refused(refusal, own, nearest);
}

bool products_zero_points_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const int src_zero = mask_of(refusal, PORT_ZERO_POINT, QUANTIZED_SRC);
    const int dst_zero = mask_of(refusal, PORT_ZERO_POINT, QUANTIZED_DST);
    if ((src_zero > 0 && src_zero != 2) || (dst_zero > 0 && dst_zero != 2))
        return UNSUPPORTED(refusal, "a %s takes common or per_dim_1 zero points",
                           problem->op->name);
    return true;
}

bool products_cpu_attributes_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const int per_oc = problem->window.groups ? 3 : 1;
    const int wei_scale = mask_of(refusal, PORT_SCALE, QUANTIZED_WEI);
    if (!dtype_is_int8(refusal->src) && problem_is_quantized(problem))
        return UNSUPPORTED(refusal, "a %s takes scales and zero points only with int8 src",
                           problem->op->name);
    if (mask_of(refusal, PORT_SCALE, QUANTIZED_SRC) > 0 ||
        mask_of(refusal, PORT_SCALE, QUANTIZED_DST) > 0 || (wei_scale > 0 && wei_scale != per_oc))
        return UNSUPPORTED(refusal, "a CPU %s takes common scales, and per_oc for weights",
                           problem->op->name);
    if (quantization_has(&problem->zero_points, QUANTIZED_WEI))
        return UNSUPPORTED(refusal, "a CPU %s takes no zero point for weights", problem->op->name);
    return products_zero_points_fit(refusal) && limits_quantization_is_plain(refusal);
}

bool products_gpu_types_fit(const struct refusal *refusal, const struct passes *types) {
    const struct problem *problem = refusal->problem;
    return limits_types_combine(refusal, problem_is_forward(problem)   ? types->forward
                                         : problem->direction == BWD_D ? types->backward_data
                                                                       : types->backward_weights);
}

bool products_gpu_scales_fit(const struct refusal *refusal, bool dst_may_vary) {
    const int per_oc = refusal->problem->window.groups ? 3 : 1;
    const int wei = mask_of(refusal, PORT_SCALE, QUANTIZED_WEI);
    const int dst = mask_of(refusal, PORT_SCALE, QUANTIZED_DST);
    if (mask_of(refusal, PORT_SCALE, QUANTIZED_SRC) > 0 || (wei > 0 && wei != per_oc) ||
        (dst > 0 && !(dst_may_vary && dst == 2)))
        return UNSUPPORTED(refusal, "a GPU %s takes common scales, and per_oc for weights%s",
                           refusal->problem->op->name, dst_may_vary ? " and dst" : "");
    return true;
}

bool products_gpu_int8_attributes_fit(const struct refusal *refusal) {
    if (!dtype_is_int8(refusal->src) && problem_is_quantized(refusal->problem))
        return UNSUPPORTED(refusal, "a GPU %s is quantised only with int8 src",
                           refusal->problem->op->name);
    return products_gpu_scales_fit(refusal, false) && limits_quantization_is_plain(refusal) &&
           limits_gpu_sum_has_no_type(refusal);
}
