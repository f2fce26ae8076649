#include "backend/onednn/offer.h"

#include <stdlib.h>

#include "backend/onednn/attributes.h"
#include "backend/onednn/dispatch.h"
#include "backend/onednn/limits/limits.h"
#include "backend/onednn/ops/table.h"
#include "problem/op.h"

bool offer_plan(struct plan *plan, struct outcome *outcome) {
    dnnl_primitive_attr_t attributes = NULL;
    const bool ok = attributes_create(plan, &attributes, outcome) &&
                    (!plan->adapter->set_attributes ||
                     device_succeeded(plan->device, plan->adapter->set_attributes(plan, attributes),
                                      "set an attribute", outcome)) &&
                    device_succeeded(plan->device, plan->adapter->describe(plan, attributes),
                                     "find a kernel", outcome);
    if (attributes)
        plan->device->api.primitive_attr_destroy(attributes);
    return ok;
}

// What the library's kernels say about a control is not about the case, and is dropped.
static bool takes_control(struct device *device, const struct problem *control,
                          struct outcome *outcome) {
    struct signature signature = {0};
    const off_t declines = dispatch_mark(device);
    struct plan *plan = op_declare(control, &signature, &(struct error){""})
                            ? offer_problem(device, control, &signature, outcome)
                            : NULL;
    const bool is_taken = plan != NULL;
    if (plan)
        plan_release(plan);
    dispatch_forget_since(device, declines);
    signature_free(&signature);
    return is_taken;
}

bool offer_explain_refusal(const struct plan *plan, struct outcome *outcome) {
    if (outcome->status != STATUS_UNIMPLEMENTED && outcome->status != STATUS_INVALID_ARGUMENTS)
        return false;
    limits_explain(plan->device, plan->problem, plan->signature, takes_control, outcome);
    return true;
}

struct plan *offer_problem(struct device *device, const struct problem *problem,
                           const struct signature *signature, struct outcome *outcome) {
    struct plan *plan = plan_new(device, adapter_find(problem), problem, signature);
    if (plan_describe_arguments(plan, outcome) && offer_plan(plan, outcome))
        return plan;
    offer_explain_refusal(plan, outcome);
    plan_release(plan);
    return NULL;
}
