#include "backend/onednn/limits/aarch64.h"

#include <string.h>

#include "backend/onednn/isa.h"
#include "ops/rnn/rnn.h"

bool limits_is_aarch64(const struct device *device) {
    return architecture_has_isa(ARCHITECTURE_AARCH64, device->isa_name);
}

bool limits_aarch64_needs_acl(struct device *device, enum dtype dtype) {
    return limits_is_aarch64(device) && is_in(dtype, XF16) && !isa_probe_training(device, dtype);
}

static bool can_train(const struct refusal *refusal, enum dtype dtype) {
    return !limits_aarch64_needs_acl(refusal->device, dtype) ||
           UNSUPPORTED(refusal,
                       "on AArch64, %s trains in %s only in a build with the Arm Compute Library",
                       refusal->problem->op->name, dtype_name(dtype));
}

bool limits_aarch64_fits(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (!limits_is_aarch64(refusal->device))
        return true;
    if (strcmp(problem->op->name, "bnorm") == 0)
        return problem->direction == FWD_I || can_train(refusal, refusal->src);
    if (strcmp(problem->op->name, "rnn") != 0)
        return true;
    const enum dtype data = rnn_types(problem)->data;
    // Its weights are packed for a GEMM that only x86-64 has.
    if (is_in(data, INT8))
        return UNSUPPORTED(refusal, "there is no int8 RNN on AArch64");
    return problem_is_forward(problem) || can_train(refusal, data);
}
