#include "backend/onednn/attention/limits.h"

#include "ops/sdpa/sdpa.h"

bool attention_limits_fit(const struct graph_plan *plan, struct outcome *outcome) {
    const struct device *device = plan->device;
    for (int i = 0; i < plan->graph->tensor_count; i++) {
        const enum dtype dtype = plan->graph->tensors[i].dtype;
        if (!device_has_type(device, dtype))
            return outcome_skip(outcome, SKIP_DATA_TYPE, "oneDNN has no %s kernels for %s",
                                dtype_name(dtype), device->isa_name);
    }
    return true;
}
