// A dnnprobe plug-in for the channel shuffle. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --shuffle --group=4 1x96x28x28
#include <dnnprobe/plugin.h>
#include <stdbool.h>

#include "parts/offset.h"

// Along the dimension "axis", src is a matrix with rows of "group" elements, and dst is its
// transpose. The gradient transposes diff_dst back into diff_src.
static const char *plain(const struct dnnprobe_call *call) {
    const bool is_forward = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *from = dnnprobe_find(call, is_forward ? "src" : "diff_dst");
    const struct dnnprobe_tensor *to = dnnprobe_find(call, is_forward ? "dst" : "diff_src");
    const int axis = (int)dnnprobe_number(call, "axis", 0);
    const int64_t group = (int64_t)dnnprobe_number(call, "group", 0), length = to->dims[axis];
    const int64_t columns = is_forward ? group : length / group, rows = length / columns;
    const int64_t inner = count_from(to, axis + 1);
    const float *x = from->data;
    float *y = to->data;
    for (int64_t i = 0, count = count_from(to, 0); i < count; i++) {
        const int64_t c = i / inner % length, source = c % rows * columns + c / rows;
        y[offset(to, to, i)] = x[offset(from, to, i + (source - c) * inner)];
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dt=bf16.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain", .op = "shuffle", .run = plain, .handles = "dir group axis strides"},
};
DNNPROBE_EXPORT(kernels)
