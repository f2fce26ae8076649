// The data types of convolution, deconvolution, inner product and matmul on CPUs. Each table holds
// what a reference kernel takes, whatever the sizes and layouts. Optimised kernels take a few more
// types in some cases, so a refusal of those is explained only by a control.
#include <stdlib.h>
#include <string.h>

#include "backend/onednn/limits/refusal.h"
#include "base/memory.h"
#include "problem/op.h"

#define F32 TYPE(F32)
#define BF16 TYPE(BF16)
#define F16 TYPE(F16)
#define E5M2 TYPE(F8_E5M2)
#define E4M3 TYPE(F8_E4M3)
#define AFTER_INT8 (INT8 | TYPE(S32) | F32 | BF16)

static const struct combination conv_forward[] = {
    {F32, F32, F32 | INT8, F32},
    {F32, XF16, F32, F32},
    {BF16, BF16, F32 | BF16 | INT8, F32 | BF16},
    {F16, F16, F32 | F16 | INT8, F32 | F16},
    {E5M2, E5M2, F32 | E5M2 | INT8, F32 | E5M2},
    {E4M3, E4M3, F32 | E4M3 | INT8, F32 | E4M3},
    {INT8, TYPE(S8), AFTER_INT8, AFTER_INT8},
    {0},
};

static const struct combination conv_data_gradient[] = {
    {F32 | INT8, F32, F32},          {F32, XF16, F32},
    {F32 | BF16 | INT8, BF16, BF16}, {F32 | F16 | INT8, F16, F16},
    {AFTER_INT8, TYPE(S8), INT8},    {0},
};

static const struct combination weights_gradient[] = {
    {F32, F32, F32, F32},
    {BF16, F32 | BF16, BF16, F32 | BF16},
    {F16, F32 | F16, F16, F32 | F16},
    {0},
};

// A deconvolution runs as the data gradient of a convolution.
static const struct combination deconv_forward[] = {
    {F32, F32, F32 | INT8},          {F32, XF16, F32},
    {BF16, BF16, F32 | BF16 | INT8}, {F16, F16, F32 | F16 | INT8},
    {INT8, TYPE(S8), AFTER_INT8},    {0},
};

// With a bias or attributes, that gradient is in f32 and a second pass converts it.
static const struct combination deconv_in_two_passes[] = {
    {F32, F32 | XF16, ANY_FLOAT | INT8, ANY_FLOAT},
    {BF16, BF16, ANY_FLOAT | INT8, ANY_FLOAT},
    {F16, F16, ANY_FLOAT | INT8, ANY_FLOAT},
    {INT8, TYPE(S8), ANY_FLOAT | INT8 | TYPE(S32), ANY_FLOAT},
    {0},
};

static const struct combination deconv_data_gradient[] = {
    {F32, F32 | XF16, F32},
    {F32 | BF16, BF16, BF16},
    {F32 | F16, F16, F16},
    {0},
};

static const struct combination ip_forward[] = {
    {F32, F32, F32, F32},
    {BF16, BF16, F32 | BF16, F32 | BF16},
    {F16, F16, F32 | F16, F32 | F16},
    {E5M2, E5M2, F32 | E5M2, F32 | E5M2},
    {E4M3, E4M3, F32 | E4M3, F32 | E4M3},
    {INT8, TYPE(S8), AFTER_INT8 | F16, AFTER_INT8 | F16},
    {0},
};

static const struct combination ip_data_gradient[] = {
    {F32, F32, F32},
    {F32 | BF16, BF16, BF16},
    {F32 | F16, F16, F16},
    {0},
};

static const struct combination matmul_types[] = {
    {F32, F32, ANY_FLOAT | FP4 | INT8, F32},
    {F32 | BF16, BF16, ANY_FLOAT | FP4 | INT8, F32 | BF16},
    {F32 | BF16, F16, ANY_FLOAT | FP4 | INT8, F32 | F16},
    {F32 | BF16, INT8 | INT4, ANY_FLOAT | FP4 | INT8, ANY_FLOAT},
    {F16, F16, F32 | F16, F32 | F16},
    {F16, INT8 | INT4, F32 | F16, ANY_FLOAT},
    {E5M2, E5M2, ANY_FLOAT | FP4 | INT8, ANY_FLOAT},
    {E4M3, E4M3, ANY_FLOAT | FP4 | INT8, ANY_FLOAT},
    {INT8, INT8 | INT4, AFTER_INT8 | F16, AFTER_INT8 | F16},
    {0},
};

struct types {
    enum dtype main[MAIN_COUNT], bias;
};

static bool is_op(const struct problem *problem, const char *name) {
    return strcmp(problem->op->name, name) == 0;
}

static bool has_second_pass(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    return is_op(problem, "deconv") && problem_is_forward(problem) &&
           (refusal->bias || problem->post_ops.count || problem_is_quantized(problem));
}

static const struct combination *table_for(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const bool forward = problem_is_forward(problem);
    if (is_op(problem, "matmul"))
        return matmul_types;
    if (problem->direction > BWD_D)
        return weights_gradient;
    if (is_op(problem, "conv"))
        return forward ? conv_forward : conv_data_gradient;
    if (is_op(problem, "ip"))
        return forward ? ip_forward : ip_data_gradient;
    if (has_second_pass(refusal))
        return deconv_in_two_passes;
    return forward ? deconv_forward : deconv_data_gradient;
}

static bool is_listed(const struct combination *rows, struct types types) {
    for (; rows->src; rows++) {
        if (is_in(types.main[MAIN_SRC], rows->src) && is_in(types.main[MAIN_WEI], rows->wei) &&
            is_in(types.main[MAIN_DST], rows->dst) &&
            (!types.bias || is_in(types.bias, rows->bias)))
            return true;
    }
    return false;
}

// A reference kernel asks the CPU only about some of its types, and converts the others itself.
static bool isa_has_needed_types(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (is_op(problem, "ip") || has_post_op(refusal, ALG_DEPTHWISE))
        return limits_isa_has_all_types(refusal);
    if (!limits_isa_has_post_op_types(refusal))
        return false;
    if (is_op(problem, "matmul") || has_second_pass(refusal))
        return limits_isa_has_type(refusal, refusal->src);
    return refusal->wei == DTYPE_S8 || (limits_isa_has_type(refusal, refusal->src) &&
                                        limits_isa_has_type(refusal, refusal->dst));
}

// Changes more and more types, until they are listed. False if the factors do not go together.
static bool find_nearest(const struct refusal *refusal, struct types *types) {
    const struct combination *rows = table_for(refusal);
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

bool limits_cpu_product_types_fit(const struct refusal *refusal) {
    const struct types own = {{refusal->src, refusal->wei, refusal->dst}, refusal->bias};
    struct types nearest = own;
    if (is_listed(table_for(refusal), own))
        return isa_has_needed_types(refusal);
    if (!find_nearest(refusal, &nearest))
        return limits_types_combine(refusal, table_for(refusal));
    return nearest_is_refused(refusal, own, nearest);
}
