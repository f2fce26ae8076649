// A control is a refused case without the one thing that only some kernels take. If the library
// takes the control, that thing is why it refused the case.
#include <stdlib.h>

#include "backend/onednn/dispatch.h"
#include "backend/onednn/limits/refusal.h"
#include "backend/onednn/plan.h"
#include "base/memory.h"
#include "op/op.h"

bool limits_control_is_refused(const struct refusal *refusal, const struct problem *control,
                               const char *reason) {
    struct question {
        struct problem problem;
        struct signature signature;
    } *question = memory_new(1, sizeof *question);
    question->problem = *control;
    question->problem.prepack = PREPACK_NONE;
    struct outcome outcome = {.status = STATUS_UNIMPLEMENTED};
    const off_t declines = dispatch_mark(refusal->device);
    struct plan *plan =
        op_declare(&question->problem, &question->signature, &(struct error){""})
            ? plan_create(refusal->device, &question->problem, &question->signature, &outcome)
            : NULL;
    const bool is_taken = plan != NULL;
    if (plan)
        plan_release(plan);
    dispatch_forget_since(refusal->device, declines);
    free(question);
    if (is_taken)
        return limits_isa_has_all_types(refusal) && UNSUPPORTED(refusal, "%s", reason);
    if (outcome.status == STATUS_SKIPPED)
        *refusal->outcome = outcome;
    return outcome.status != STATUS_SKIPPED;
}
