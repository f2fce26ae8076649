#include "backend/plugin/listing.h"

#include "backend/plugin/plan.h"
#include "problem/op.h"

void plugin_list_kernel(const struct device *device, int index, struct listed_kernel *listed) {
    const struct plugin_kernel *kernel = &device->plugin.kernels[index];
    const struct dnnprobe_kernel *given = &kernel->given;
    *listed = (struct listed_kernel){.total = device->plugin.kernel_count,
                                     .is_on_gpu = given->device == DNNPROBE_CUDA};
    text_copy(listed->name, sizeof listed->name, given->name);
    text_copy(listed->op, sizeof listed->op, kernel->op->name);
    text_copy(listed->handles, sizeof listed->handles, given->handles ? given->handles : "");
    text_copy(listed->arithmetic, sizeof listed->arithmetic,
              given->arithmetic ? given->arithmetic : "");
}
