// A dnnprobe plug-in for concatenation. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --concat 1x64x56x56:1x32x56x56
#include <dnnprobe/plugin.h>
#include <stdio.h>

#include "parts/offset.h"

// The inputs are src0, src1 and so on. They follow one another in dst, along the dimension "axis".
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const int axis = (int)dnnprobe_number(call, "axis", 0);
    const int inputs = (int)dnnprobe_number(call, "inputs", 0);
    float *y = dst->data;
    for (int input = 0; input < inputs; input++) {
        char name[16];
        snprintf(name, sizeof name, "src%d", input);
        const struct dnnprobe_tensor *src = dnnprobe_find(call, name);
        const float *x = src->data;
        for (int64_t i = 0, count = count_from(src, 0); i < count; i++)
            y[offset(dst, src, i)] = x[offset(src, src, i)];
        y += src->dims[axis] * dst->strides[axis];
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as sdt=bf16.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain", .op = "concat", .run = plain, .handles = "inputs axis empty strides"},
};
DNNPROBE_EXPORT(kernels)
