// A dnnprobe plug-in for weighted sums of tensors. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --sum --scales=1:0.5 1x64x28x28
#include <dnnprobe/plugin.h>
#include <stdio.h>

#include "parts/offset.h"

// The inputs are src0, src1 and so on, and have dst's sizes. With --inplace, src0 has dst's memory.
// "scales" has one factor for all, or one for each.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct dnnprobe_parameter *scales = dnnprobe_find_parameter(call, "scales");
    const int inputs = (int)dnnprobe_number(call, "inputs", 0);
    for (int input = 0; input < inputs; input++) {
        char name[16];
        snprintf(name, sizeof name, "src%d", input);
        const struct dnnprobe_tensor *src = dnnprobe_find(call, name);
        const float *x = src->data, scale = (float)scales->numbers[scales->count > 1 ? input : 0];
        for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
            float *y = (float *)dst->data + offset(dst, dst, i);
            const float term = scale * x[offset(src, dst, i)];
            *y = input ? *y + term : term;
        }
    }
    return NULL; // or the reason for a failure
}

// This runs before there is any data, and may decline a case. --sdt lists any number of types, so
// the kernel claims them all, and looks at them here.
static const char *setup(struct dnnprobe_call *call) {
    for (int i = 0; i < call->tensor_count; i++) {
        if (call->tensors[i]->type != DNNPROBE_F32)
            return "it has only f32";
    }
    return NULL;
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as ddt=bf16.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "sum",
     .run = plain,
     .setup = setup,
     .handles = "sdt scales inplace strides"},
};
DNNPROBE_EXPORT(kernels)
