// An int8 convolution on channels-last images, with scales, zero points, a bias and relu:
//
//     sum = the sum over the window of (src - src_zero_point) * wei, exact in s32
//     dst = relu(sum * src_scale * wei_scale + bia) / dst_scale + dst_zero_point
//
// The zero point of src leaves the inner loop: the sum of src * wei needs only the correction
// src_zero_point * (the sum of wei). That holds at the borders too, if padding is the zero point.
//
//     dnnprobe --plugin=conv_int8.c --conv --dt=u8:s8:u8 --attr-post-ops=relu
//         --attr-scales=src:common:0.25+wei:per_oc+dst:common:2
//         --attr-zero-points=src:common:3+dst:common:7 ic16ih14oc32kh3ph1
#include <dnnprobe/plugin.h>
#include <math.h>

// How many weights an output channel has.
static int64_t window_size(const struct dnnprobe_tensor *wei) {
    return wei->dims[1] * wei->dims[2] * wei->dims[3];
}

static const char *setup(struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    if (window_size(wei) > INT32_MAX / (255 * 128))
        return "the sum could overflow s32";
    call->prepared_bytes = (size_t)wei->dims[0] * sizeof(int32_t);
    call->scratch_bytes = (size_t)window_size(wei) * sizeof(int32_t);
    return NULL;
}

// The sum of each output channel's weights.
static const char *prepare(struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    const int8_t *weights = wei->data;
    int32_t *sums = call->prepared;
    for (int64_t oc = 0; oc < wei->dims[0]; oc++) {
        sums[oc] = 0;
        for (int64_t i = 0; i < window_size(wei); i++)
            sums[oc] += *weights++;
    }
    return NULL;
}

// A scale that the case lacks is 1, and a common one has a single element.
static float scale_at(const struct dnnprobe_tensor *scale, int64_t channel) {
    return scale ? ((const float *)scale->data)[channel % scale->dims[0]] : 1;
}

static int32_t zero_point(const struct dnnprobe_call *call, const char *name) {
    const int32_t *value = dnnprobe_data(call, name);
    return value ? *value : 0;
}

// Copies the window of one output point to the scratch memory, in the order of the weights.
static void gather(const struct dnnprobe_call *call, int64_t image, int64_t oh, int64_t ow) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    const double *stride = dnnprobe_find_parameter(call, "stride")->numbers;
    const double *padding = dnnprobe_find_parameter(call, "padding")->numbers;
    const int64_t top = oh * (int64_t)stride[0] - (int64_t)padding[0];
    const int64_t left = ow * (int64_t)stride[1] - (int64_t)padding[1];
    const int32_t zero = zero_point(call, "src_zero_point");
    const uint8_t *pixels = (const uint8_t *)src->data + image * src->strides[0];
    int32_t *window = call->scratch;
    for (int64_t h = top; h < top + wei->dims[2]; h++) {
        for (int64_t w = left; w < left + wei->dims[3]; w++) {
            const int is_inside = h >= 0 && h < src->dims[2] && w >= 0 && w < src->dims[3];
            for (int64_t ic = 0; ic < src->dims[1]; ic++)
                *window++ =
                    is_inside ? pixels[h * src->strides[2] + w * src->strides[3] + ic] : zero;
        }
    }
}

// Computes all channels of the point whose window is in the scratch memory.
static void convolve(const struct dnnprobe_call *call, uint8_t *point) {
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    const struct dnnprobe_tensor *wei_scale = dnnprobe_find(call, "wei_scale");
    const float src_scale = scale_at(dnnprobe_find(call, "src_scale"), 0);
    const float dst_scale = scale_at(dnnprobe_find(call, "dst_scale"), 0);
    const int32_t src_zero = zero_point(call, "src_zero_point");
    const int32_t dst_zero = zero_point(call, "dst_zero_point");
    const float *bias = dnnprobe_data(call, "bia");
    const int32_t *window = call->scratch, *weight_sums = call->prepared;
    const int64_t size = window_size(wei);
    for (int64_t oc = 0; oc < wei->dims[0]; oc++) {
        const int8_t *weights = (const int8_t *)wei->data + oc * size;
        int32_t sum = 0;
        for (int64_t i = 0; i < size; i++)
            sum += window[i] * weights[i];
        sum -= src_zero * weight_sums[oc];
        float value = (float)sum * src_scale * scale_at(wei_scale, oc) + (bias ? bias[oc] : 0);
        if (call->post_op_count > 0) // only relu is claimed
            value = fmaxf(value, 0);
        value = value / dst_scale + (float)dst_zero;
        point[oc] = (uint8_t)nearbyintf(fminf(fmaxf(value, 0), 255));
    }
}

static const char *run(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    uint8_t *point = dst->data;
    for (int64_t image = 0; image < dst->dims[0]; image++) {
        for (int64_t oh = 0; oh < dst->dims[2]; oh++) {
            for (int64_t ow = 0; ow < dst->dims[3]; ow++, point += dst->dims[1]) {
                gather(call, image, oh, ow);
                convolve(call, point);
            }
        }
    }
    return NULL;
}

static const struct dnnprobe_kernel kernels[] = {{
    .name = "int8",
    .op = "conv",
    .run = run,
    .handles = "dt=u8:s8:u8 layout=axb bia-dt=f32 attr-post-ops=relu "
               "attr-scales=src:common,wei:common,wei:per_oc,dst:common "
               "attr-zero-points=src:common,dst:common",
    .setup = setup,
    .prepare = prepare,
}};
DNNPROBE_EXPORT(kernels)
