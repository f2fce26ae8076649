// A row's version is the first whose reference kernel, or whose check of the arguments, takes it.
#include "backend/onednn/limits/versions.h"

#include "backend/onednn/limits/products.h"
#include "base/memory.h"
#include "ops/binary.h"
#include "ops/eltwise.h"
#include "ops/matmul/matmul.h"
#include "tensor/layout.h"

#define ANY (~0U)

// Types that the CPU's kernels take since a minor version. A gradient has its tensor's column.
static const struct {
    const char *op;
    int since;
    unsigned src, wei, dst;
} new_types[] = {
    {"matmul", 6, INT8, TYPE(U8) | INT4, ANY},
    {"matmul", 6, INT8, ANY, F16},
    {"matmul", 7, F32, XF16, ANY},
    {"matmul", 7, BF16, F16, ANY},
    {"matmul", 10, F32, ANY, ~TYPE(F32)},
    {"matmul", 10, BF16, ANY, ~(TYPE(F32) | TYPE(BF16))},
    {"matmul", 10, FP8 | FP4, ANY, INT8},
    {"conv", 8, F32, XF16, F32},
    {"conv", 8, INT8, ANY, F16},
    {"conv", 10, F32 | BF16, F32 | BF16, INT8},
    {"conv", 10, INT8, F32 | BF16, F32 | BF16},
    {"deconv", 8, F32, XF16, F32},
    {"deconv", 10, F32 | BF16, F32 | BF16, INT8},
    {"ip", 7, FP8, ANY, ANY},
    {"ip", 10, INT8, ANY, F16},
    {"eltwise", 6, FP8, ANY, ANY},
    {"pool", 6, FP8, ANY, ANY},
    {"softmax", 10, FP8, ANY, ANY},
    {"softmax", 10, ANY, ANY, FP8},
};

static bool is_select(const struct refusal *refusal) {
    return binary_params(refusal->problem)->algorithm == ALG_SELECT;
}

static bool clips_integers(const struct refusal *refusal) {
    return eltwise_params(refusal->problem)->algorithm == ALG_CLIP &&
           dtype_is_integer(refusal->src);
}

static bool has_post_ops(const struct refusal *refusal) {
    return refusal->problem->post_ops.count > 0;
}

static bool has_prelu(const struct refusal *refusal) {
    return has_post_op(refusal, ALG_PRELU);
}

static bool changes_type(const struct refusal *refusal) {
    return refusal->src != refusal->dst;
}

static bool reduces_to_other_type(const struct refusal *refusal) {
    const unsigned results = F32 | 1U << refusal->src | (is_in(refusal->src, INT8) ? TYPE(S32) : 0);
    return !is_in(refusal->src, FLOATS | INT8) || !is_in(refusal->dst, results);
}

static bool has_f16(const struct refusal *refusal) {
    return refusal->signature->at[0].dtype == DTYPE_F16;
}

static bool has_f16_bias_after_int8(const struct refusal *refusal) {
    return is_in(refusal->src, INT8) && refusal->bias == DTYPE_F16;
}

static bool scales_channels_of_groups(const struct refusal *refusal) {
    return refusal->problem->window.groups && mask_of(refusal, PORT_SCALE, QUANTIZED_WEI) > 0;
}

// The bit of a matmul's last axis: K for src, and N for the weights and dst.
static int last_axis(const struct refusal *refusal) {
    return 1 << (refusal->problem->shapes[0].rank - 1);
}

// The axes, as bits, along which a tensor's scales or zero points vary.
static int varying_axes(const struct refusal *refusal, const char *port, enum quantized tensor) {
    const int mask = mask_of(refusal, port, tensor);
    return mask > 0 ? mask : 0;
}

static bool scales_weights_along_k(const struct refusal *refusal) {
    return varying_axes(refusal, PORT_SCALE, QUANTIZED_WEI) & last_axis(refusal) / 2;
}

static bool scales_float_weights_along_k(const struct refusal *refusal) {
    return scales_weights_along_k(refusal) && !dtype_is_integer(refusal->wei);
}

static bool has_varying_src_scales(const struct refusal *refusal) {
    return varying_axes(refusal, PORT_SCALE, QUANTIZED_SRC);
}

static bool has_varying_dst_scales(const struct refusal *refusal) {
    return varying_axes(refusal, PORT_SCALE, QUANTIZED_DST);
}

static bool has_varying_zero_points_after_int8(const struct refusal *refusal) {
    return is_in(refusal->src, INT8) && (varying_axes(refusal, PORT_ZERO_POINT, QUANTIZED_WEI) ||
                                         varying_axes(refusal, PORT_ZERO_POINT, QUANTIZED_SRC) > 2);
}

static bool has_groups_of_src_zero_points(const struct refusal *refusal) {
    return refusal->problem->zero_points.of[QUANTIZED_SRC].groups[0];
}

static bool has_typed_quantization_after_int8(const struct refusal *refusal) {
    return is_in(refusal->src, INT8) && !limits_has_plain_quantization(refusal->problem);
}

static bool varies_otherwise(const struct refusal *refusal, const char *port,
                             const struct quantization *set) {
    const int mask = varying_axes(refusal, port, QUANTIZED_WEI);
    const int columns = last_axis(refusal);
    return (mask && mask != columns && mask != columns + columns / 2) ||
           set->of[QUANTIZED_WEI].groups[1] > 1;
}

static bool quantizes_weights_otherwise(const struct refusal *refusal) {
    return varies_otherwise(refusal, PORT_SCALE, &refusal->problem->scales) ||
           varies_otherwise(refusal, PORT_ZERO_POINT, &refusal->problem->zero_points);
}

static bool has_bias_and_run_time_batch(const struct refusal *refusal) {
    const int batch_axes = last_axis(refusal) / 2 - 1;
    return refusal->bias && matmul_params(refusal->problem)->runtime_masks[0] & batch_axes;
}

// Whether a 4-bit tensor has two strides of 1 or another odd one, which an axis of size 1 can give.
static bool has_idle_odd_stride(const struct argument *argument) {
    if (!is_in(argument->dtype, INT4 | FP4) || argument_is_free(argument) ||
        strpbrk(argument->tag.text, "0123456789"))
        return false;
    const struct layout plain =
        argument->strides.rank ? (struct layout){0}
                               : layout_plain(argument->dtype, &argument->shape, &argument->tag);
    const int64_t *strides = argument->strides.rank ? argument->strides.dims : plain.strides;
    int odd = 0;
    for (int axis = 0; axis < argument->shape.rank; axis++)
        odd += strides[axis] % 2 || strides[axis] == 0;
    return odd > 1;
}

static bool has_4_bits_with_idle_odd_stride(const struct refusal *refusal) {
    return refusal->outcome->status == STATUS_INVALID_ARGUMENTS &&
           (has_idle_odd_stride(signature_get(refusal->signature, PORT_SRC, 0)) ||
            has_idle_odd_stride(signature_get(refusal->signature, PORT_WEI, 0)));
}

// Whether a group of scales or zero points, along an axis of src or the weights, is no multiple of
// 32, and is or is not that whole axis.
static bool has_small_group(const struct refusal *refusal, bool is_whole) {
    const struct problem *problem = refusal->problem;
    bool has = false;
    for (enum quantized tensor = 0; tensor < QUANTIZED_COUNT; tensor++) {
        const struct shape *shape = &problem->shapes[tensor == QUANTIZED_WEI];
        for (int i = 0; i < 4 && tensor != QUANTIZED_DST; i++) {
            const int64_t size =
                (i < 2 ? &problem->scales : &problem->zero_points)->of[tensor].groups[i % 2];
            has |=
                size > 1 && size % 32 && (size == shape->dims[shape->rank - 2 + i % 2]) == is_whole;
        }
    }
    return has;
}

static bool has_one_small_group(const struct refusal *refusal) {
    return has_small_group(refusal, true);
}

static bool has_small_groups(const struct refusal *refusal) {
    return has_small_group(refusal, false);
}

static bool scales_src_by_batch(const struct refusal *refusal) {
    return varying_axes(refusal, PORT_SCALE, QUANTIZED_SRC) % (last_axis(refusal) / 2);
}

static bool has_odd_4_bit_rows(const struct refusal *refusal) {
    const struct shape *shapes = refusal->problem->shapes;
    return (is_in(refusal->src, INT4 | FP4) && shapes[0].dims[shapes[0].rank - 1] % 2) ||
           (is_in(refusal->wei, INT4 | FP4) && shapes[1].dims[shapes[1].rank - 1] % 2);
}

static bool has_depthwise_to_int8(const struct refusal *refusal) {
    const struct post_ops *post_ops = &refusal->problem->post_ops;
    const int place = post_ops_find(post_ops, ALG_DEPTHWISE);
    return place >= 0 && is_in(post_ops->at[place].dtype, INT8) && !dtype_is_integer(refusal->dst);
}

enum engines { ON_CPU, ON_ANY };

static const struct {
    const char *op;
    int since;
    enum engines engines;
    bool (*is_needed)(const struct refusal *refusal);
    const char *name;
} new_features[] = {
    {"binary", 7, ON_ANY, is_select, "select"},
    {"eltwise", 6, ON_ANY, clips_integers, "clip for integers"},
    {"softmax", 2, ON_ANY, has_post_ops, "post-ops for softmax"},
    {"lnorm", 5, ON_ANY, has_post_ops, "post-ops for lnorm"},
    {"deconv", 2, ON_CPU, has_prelu, "prelu post-op for deconv"},
    {"pool", 11, ON_CPU, changes_type, "kernel for this pooling to another type"},
    {"reduction", 9, ON_CPU, reduces_to_other_type, "reduction between these types"},
    {"rnn", 4, ON_CPU, has_f16, "f16 RNNs"},
    {"matmul", 2, ON_ANY, has_bias_and_run_time_batch, "bias for a batch that comes at run time"},
    {"matmul", 5, ON_CPU, scales_weights_along_k, "scales along K"},
    {"matmul", 6, ON_CPU, has_f16_bias_after_int8, "f16 bias for an int8 matmul"},
    {"matmul", 6, ON_CPU, has_varying_src_scales, "src scales but a common one"},
    {"matmul", 6, ON_CPU, has_varying_zero_points_after_int8,
     "zero points that vary in this way for an int8 matmul"},
    {"matmul", 6, ON_CPU, has_typed_quantization_after_int8,
     "groups or types for the scales and zero points of an int8 matmul"},
    {"matmul", 11, ON_CPU, has_varying_dst_scales, "dst scales but a common one"},
    {"matmul", 7, ON_CPU, has_groups_of_src_zero_points, "groups of src zero points"},
    {"matmul", 7, ON_CPU, quantizes_weights_otherwise,
     "scales or zero points of weights but common, per_oc and per_ocic in groups along K"},
    {"matmul", 8, ON_ANY, has_one_small_group, "group of a whole axis that 32 does not divide"},
    {"matmul", 8, ON_ANY, has_odd_4_bit_rows, "4-bit matrices with an odd number of columns"},
    {"matmul", 10, ON_ANY, has_small_groups, "groups that 32 does not divide"},
    {"matmul", 10, ON_CPU, scales_src_by_batch, "src scales that vary over the batch"},
    {"matmul", 10, ON_CPU, scales_float_weights_along_k, "scales along K for float weights"},
    {"matmul", 13, ON_ANY, has_4_bits_with_idle_odd_stride,
     "4-bit matmul with an odd stride for an axis of size 1"},
    {"conv", 10, ON_CPU, has_depthwise_to_int8, "dw post-op from floats to int8"},
    {"ip", 10, ON_CPU, has_f16_bias_after_int8, "f16 bias for an int8 inner product"},
};

static bool is_op(const struct refusal *refusal, const char *name) {
    return strcmp(refusal->problem->op->name, name) == 0;
}

static bool lacks(const struct refusal *refusal, const char *feature, int since) {
    char words[200];
    text_format(words, sizeof words, "%s; that came in 3.%d", feature, since);
    return device_lacks(refusal->device, words, refusal->outcome);
}

static bool has_types(const struct refusal *refusal) {
    for (int i = 0; i < COUNT_OF(new_types) && !refusal->device->has_gpu_kernels; i++) {
        if (refusal->device->minor_version >= new_types[i].since ||
            !is_op(refusal, new_types[i].op) || !is_in(refusal->src, new_types[i].src) ||
            !is_in(refusal->wei, new_types[i].wei) || !is_in(refusal->dst, new_types[i].dst))
            continue;
        char name[64];
        text_format(name, sizeof name, "%s for %s:", new_types[i].op, dtype_name(refusal->src));
        if (signature_get(refusal->signature, PORT_WEI, 0))
            text_append(name, sizeof name, "%s:", dtype_name(refusal->wei));
        text_append(name, sizeof name, "%s", dtype_name(refusal->dst));
        return lacks(refusal, name, new_types[i].since);
    }
    return true;
}

static bool has_features(const struct refusal *refusal) {
    for (int i = 0; i < COUNT_OF(new_features); i++) {
        if (refusal->device->minor_version < new_features[i].since &&
            is_op(refusal, new_features[i].op) &&
            (new_features[i].engines == ON_ANY || !refusal->device->has_gpu_kernels) &&
            new_features[i].is_needed(refusal))
            return lacks(refusal, new_features[i].name, new_features[i].since);
    }
    return true;
}

// The mask for such scales changed between Intel's build of 3.0 and the release.
static bool takes_scales_of_groups(const struct refusal *refusal) {
    if (refusal->device->minor_version > 0 ||
        !(is_op(refusal, "conv") || is_op(refusal, "deconv")) ||
        !scales_channels_of_groups(refusal))
        return true;
    return device_lacks(refusal->device, "per_oc scales for weights in groups in this early build",
                        refusal->outcome);
}

// What earlier versions took. These were seen in PyTorch's build, and not read in the source.
static bool still_has_features(const struct refusal *refusal) {
    const struct device *device = refusal->device;
    if (device->minor_version < 14 || device->has_gpu_kernels)
        return true;
    if (is_op(refusal, "matmul") && has_varying_dst_scales(refusal) &&
        !problem_computes_scales(refusal->problem))
        return device_lacks(device, "dst scales for matmul but a common one", refusal->outcome);
    if (strcmp(device->isa_name, "sse41") == 0 || strcmp(device->isa_name, "avx") == 0)
        return device_lacks(device, "optimised kernels below AVX2, and no other takes this case",
                            refusal->outcome);
    return true;
}

bool limits_version_fits(const struct refusal *refusal) {
    return has_types(refusal) && has_features(refusal) && takes_scales_of_groups(refusal) &&
           still_has_features(refusal);
}
