#include "backend/onednn/deviations/aarch64_deviations.h"

#include <math.h>
#include <string.h>

#include "backend/onednn/deviations/symptoms.h"
#include "base/architecture.h"
#include "base/memory.h"
#include "ops/eltwise.h"

bool aarch64_deviations_own_kernel(const struct symptoms *symptoms) {
    const char *kernel = symptoms->kernel;
    return symptoms_isa_is_aarch64(symptoms) &&
           (text_starts_with(kernel, "jit") || strstr(kernel, ":sve") || strstr(kernel, ":asimd") ||
            strstr(kernel, ":sme") || strstr(kernel, "acl"));
}

// Whether values were wrong, and all that the check has listed are like this.
static bool are_all_wrong_values(const struct suspect *suspect,
                                 bool (*fits)(const struct suspect *,
                                              const struct wrong_element *)) {
    for (int i = 0; i < suspect->symptoms->wrong_count; i++) {
        if (!fits(suspect, &suspect->symptoms->wrong[i]))
            return false;
    }
    return suspect->symptoms->wrong_count > 0;
}

// Whether a forward pass applies the function with an alpha above this, as the op or as a post-op.
static bool applies(const struct suspect *suspect, enum algorithm algorithm, float least_alpha) {
    const struct problem *problem = suspect->problem;
    for (int i = 0; i < problem->post_ops.count; i++) {
        const struct post_op *post_op = &problem->post_ops.at[i];
        if (algorithm_forward(post_op->algorithm) == algorithm && post_op->alpha > least_alpha)
            return true;
    }
    return suspect_is_op(suspect, "eltwise") && problem_is_forward(problem) &&
           algorithm_forward(eltwise_params(problem)->algorithm) == algorithm &&
           eltwise_params(problem)->alpha > least_alpha;
}

static bool sve_kernel_on_longer_vectors(const struct suspect *suspect) {
    const char *isa = strrchr(suspect->symptoms->kernel, ':');
    const int bytes = isa ? architecture_sve_bytes(isa + 1) : 0;
    const bool uses_whole_vectors =
        suspect_kernel_has(suspect, "jit_1x1:") || suspect_kernel_has(suspect, "_dw:");
    return uses_whole_vectors && bytes &&
           bytes < architecture_sve_bytes(suspect->symptoms->device->isa);
}

static bool is_cut_to_127(UNUSED const struct suspect *suspect, const struct wrong_element *wrong) {
    return wrong->got == 127 && wrong->expected > 127;
}

static bool sve_softmax_u8_limit(const struct suspect *suspect) {
    return suspect->dst->dtype == DTYPE_U8 && are_all_wrong_values(suspect, is_cut_to_127);
}

static bool has_slope_of_alpha(const struct suspect *suspect, const struct wrong_element *wrong) {
    const double sloped = (double)eltwise_params(suspect->problem)->alpha * wrong->expected;
    return fabs(wrong->got - sloped) <= 0x1p-20 * fabs(sloped);
}

static bool sve_elu_gradient_near_zero(const struct suspect *suspect) {
    return eltwise_params(suspect->problem)->algorithm == ALG_ELU &&
           !problem_is_forward(suspect->problem) && strcmp(suspect->symptoms->data, "edges") == 0 &&
           are_all_wrong_values(suspect, has_slope_of_alpha);
}

// The product with the root of 2 overflows, and the result stays at the logarithm of 2^127.5.
static bool is_stuck_logarithm(UNUSED const struct suspect *suspect,
                               const struct wrong_element *wrong) {
    return fabs(wrong->got - 127.5 * M_LN2) < 1e-3 && wrong->expected > wrong->got;
}

static bool sve_log_of_largest_values(const struct suspect *suspect) {
    return architecture_sve_bytes(suspect->symptoms->device->isa) &&
           applies(suspect, ALG_LOG, -INFINITY) &&
           are_all_wrong_values(suspect, is_stuck_logarithm);
}

static bool is_nearer_to_zero(UNUSED const struct suspect *suspect,
                              const struct wrong_element *wrong) {
    return fabs(wrong->got) < fabs(wrong->expected) &&
           fabs(wrong->got - wrong->expected) <= 0x1p-7 * fabs(wrong->expected);
}

static bool asimd_bf16_truncated(const struct suspect *suspect) {
    return suspect->dst->dtype == DTYPE_BF16 && are_all_wrong_values(suspect, is_nearer_to_zero);
}

static bool asimd_relu_slope_above_one(const struct suspect *suspect) {
    return applies(suspect, ALG_RELU, 1);
}

// From here up, the bits of a bf16 value are those of a NaN of f16.
static bool is_nan_as_f16(UNUSED const struct suspect *suspect, const struct wrong_element *wrong) {
    return wrong->expected > 0x1p121 || (wrong->expected == 0 && !(wrong->got >= -0x1p121));
}

static bool bf16_relu_as_f16(const struct suspect *suspect) {
    const struct eltwise_params *params = eltwise_params(suspect->problem);
    return suspect->dst->dtype == DTYPE_BF16 && problem_is_forward(suspect->problem) &&
           params->algorithm == ALG_RELU && params->alpha == 0 &&
           are_all_wrong_values(suspect, is_nan_as_f16);
}

static const struct deviation deviations[] = {
    {"sve-kernel-on-longer-vectors", NULL, ":sve_", "over-read out-of-bounds crash",
     sve_kernel_on_longer_vectors},
    {"sve-softmax-u8-limit", "softmax", "jit:sve", "wrong hypothesis", sve_softmax_u8_limit},
    {"sve-elu-gradient-near-zero", "eltwise", "jit:sve", "wrong", sve_elu_gradient_near_zero},
    {"sve-log-of-largest-values", NULL, "", "wrong", sve_log_of_largest_values},
    {"bf16-relu-as-f16", "eltwise", "jit:", "wrong infinity-lost", bf16_relu_as_f16, 11},
    {"asimd-bf16-truncated", "eltwise", "jit:asimd", "wrong rounding-mode", asimd_bf16_truncated},
    {"asimd-relu-slope-above-one", NULL, "jit:asimd", "wrong hypothesis",
     asimd_relu_slope_above_one, .fixed_minor = 13},
};

const char *aarch64_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
