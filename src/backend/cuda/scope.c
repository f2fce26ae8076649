#include "backend/cuda/scope.h"

#include <string.h>

#include "ops/conv/conv.h"
#include "problem/companions.h"
#include "problem/op.h"

#define LACKS(...) outcome_skip(outcome, SKIP_OWN_LIMIT, "the CUDA back end has no " __VA_ARGS__)

static const struct {
    const char *op;
    const struct core *core;
} cores[] = {{"conv", &convolution_core},
             {"ip", &product_core},
             {"matmul", &product_core},
             {"pool", &pooling_core},
             {"sdpa", &attention_core}};

static bool is_float(enum dtype dtype) {
    return dtype == DTYPE_F32 || dtype == DTYPE_BF16 || dtype == DTYPE_F16;
}

static bool has_options(const struct problem *problem, const struct core *core,
                        struct outcome *outcome) {
    if (!problem_is_forward(problem) && !core->has_backward_pass)
        return LACKS("backward pass of --%s", problem->op->name);
    if (companions_first_option(problem))
        return LACKS("%s", companions_first_option(problem));
    if (post_ops_find(&problem->post_ops, ALG_DEPTHWISE) >= 0)
        return LACKS("dw post-op");
    if (strcmp(problem->op->name, "conv") == 0 &&
        conv_params(problem)->algorithm == CONVOLUTION_WINOGRAD)
        return LACKS("--alg=wino");
    if (problem->prepack || problem->settings.save_packed[0] || problem->settings.load_packed[0])
        return LACKS("packed weights");
    for (int i = 0; problem->window.rank && i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &problem->window.axes[i];
        if (axis->input + axis->padding + window_reach(axis) + axis->output * axis->stride >
            INT32_MAX)
            return LACKS("windows that reach this far");
    }
    return true;
}

static bool has_argument(const struct argument *argument, struct outcome *outcome) {
    const enum dtype dtype = argument->dtype;
    if (!is_float(dtype) && !dtype_is_int8(dtype) && dtype != DTYPE_S32)
        return LACKS("%s", dtype_name(dtype));
    if (argument_is(argument, PORT_ZERO_POINT) && is_float(dtype))
        return LACKS("zero points in %s", dtype_name(dtype));
    if (strpbrk(argument->tag.text, "0123456789"))
        return LACKS("blocked layouts, such as %s of %s", argument->tag.text, argument->name);
    if (argument->held.text[0])
        return LACKS("--data-format or --const-weights; --stag and --dtag set its layouts");
    return shape_count(&argument->shape) > 0 || LACKS("tensors without elements");
}

static bool has_quantization(const struct problem *problem, bool has_weights,
                             struct outcome *outcome) {
    const enum dtype src = problem->dtypes[MAIN_SRC];
    const enum dtype wei = problem->dtypes[MAIN_WEI];
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        if (problem->scales.of[i].groups[0] || problem->zero_points.of[i].groups[0])
            return LACKS("groups of scales or zero points");
    }
    if (!has_weights)
        return !problem_is_quantized(problem) || LACKS("scales or zero points for pooling");
    if (dtype_is_int8(src) && dtype_is_int8(wei))
        return true;
    if (!is_float(src) || !is_float(wei))
        return LACKS("products of %s and %s", dtype_name(src), dtype_name(wei));
    return (!quantization_has(&problem->zero_points, QUANTIZED_SRC) &&
            !quantization_has(&problem->zero_points, QUANTIZED_WEI)) ||
           LACKS("zero points for %s inputs", dtype_name(src));
}

// Our kernel would read past the end of dst.
static bool can_read_old_dst(const struct signature *signature, struct outcome *outcome) {
    const struct argument *old = signature_get(signature, PORT_OLD_DST, 0);
    const enum dtype dst = signature_output(signature)->dtype;
    return !old || dtype_size(old->dtype) == dtype_size(dst) ||
           outcome_skip(outcome, SKIP_INVALID,
                        "sum cannot read %s dst as %s, which has another size", dtype_name(dst),
                        dtype_name(old->dtype));
}

const struct core *scope_find_core(const struct problem *problem, const struct signature *signature,
                                   struct outcome *outcome) {
    const int index = names_find(NAMES_IN(cores, op), problem->op->name);
    if (index < 0) {
        LACKS("--%s", problem->op->name);
        return NULL;
    }
    const struct core *core = cores[index].core;
    bool ok = has_options(problem, core, outcome) && (!core->fits || core->fits(problem, outcome));
    for (int i = 0; ok && i < signature->count; i++)
        ok = has_argument(&signature->at[i], outcome);
    return ok && has_quantization(problem, signature_get(signature, PORT_WEI, 0), outcome) &&
                   can_read_old_dst(signature, outcome)
               ? core
               : NULL;
}
