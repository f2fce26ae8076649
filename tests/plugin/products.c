// Convolutions, the inner product and matmul.
#include "work.h"

// The tensors of a sum of products, or their gradients. Which is the output gives the direction.
struct factors {
    const struct array *src, *wei, *dst;
};

static struct factors find_factors(const struct work *work) {
    dequantize(work, "src");
    dequantize(work, "wei");
    const char *result = array_find(work, "intermediate") ? "intermediate" : "dst";
    return (struct factors){array_either(work, "src", "diff_src"),
                            array_either(work, "wei", "diff_wei"),
                            array_either(work, result, "diff_dst")};
}

// Takes `count` terms along the channels of src and wei.
static void add_terms(const struct factors *f, int64_t count, int64_t s, int64_t s_step, int64_t w,
                      int64_t w_step, int64_t d) {
    double *x = f->src->at + s, *weights = f->wei->at + w, *y = f->dst->at + d;
    if (f->src->tensor->flags & DNNPROBE_OUTPUT) {
        for (int64_t i = 0; i < count; i++)
            x[i * s_step] += *y * weights[i * w_step];
    } else if (f->wei->tensor->flags & DNNPROBE_OUTPUT) {
        for (int64_t i = 0; i < count; i++)
            weights[i * w_step] += *y * x[i * s_step];
    } else {
        for (int64_t i = 0; i < count; i++)
            *y += x[i * s_step] * weights[i * w_step];
    }
}

static void add_channel_bias(const struct array *dst, const double *bias, double *gradient) {
    const int64_t space = array_span(dst, 2, dst->rank);
    for (int64_t i = 0; i < dst->count; i++) {
        if (bias)
            dst->at[i] += bias[i / space % dst->dims[1]];
        if (gradient)
            gradient[i / space % dst->dims[1]] += dst->at[i];
    }
}

static void convolve_depthwise(struct work *work, const struct array *src) {
    const struct array *dst = array_find(work, "dst");
    const struct array *wei = array_find(work, "dw_wei");
    apply_attributes(work, src, "dst");
    for (int64_t i = 0; i < src->count; i++)
        src->at[i] = type_round(src->tensor->type, src->at[i], 0.5);
    apply_scale(work, "dst_scale", src);
    apply_scale(work, "attr_post_op_dw_wei_scale", wei);
    const char *text = work->call->post_ops[work->next_post_op - 1]->text;
    const int64_t size = strtol(strchr(text, 'k') + 1, NULL, 10);
    const int64_t stride = strtol(strchr(text, 's') + 1, NULL, 10);
    const int64_t padding = strtol(strchr(text, 'p') + 1, NULL, 10);
    for (int64_t i = 0; i < dst->count; i++) {
        const int64_t plane = i / dst->dims[3] / dst->dims[2];
        for (int64_t tap = 0; tap < size * size; tap++) {
            const int64_t y = i / dst->dims[3] % dst->dims[2] * stride + tap / size - padding;
            const int64_t x = i % dst->dims[3] * stride + tap % size - padding;
            if (y >= 0 && y < src->dims[2] && x >= 0 && x < src->dims[3])
                dst->at[i] += src->at[(plane * src->dims[2] + y) * src->dims[3] + x] *
                              wei->at[plane % dst->dims[1] * size * size + tap];
        }
    }
    add_channel_bias(dst, array_values(work, "dw_bia"), NULL);
}

void compute_conv(struct work *work) {
    const struct factors f = find_factors(work);
    const bool is_transposed = strcmp(work->call->op, "deconv") == 0;
    const struct taps taps =
        is_transposed ? find_taps(work, f.dst, f.src) : find_taps(work, f.src, f.dst);
    const int64_t G = (int64_t)number_of(work, "groups");
    const int64_t IC = f.src->dims[1] / G, OC = f.dst->dims[1] / G;
    const int64_t inputs = array_span(f.src, 2, f.src->rank);
    const int64_t outputs = array_span(f.dst, 2, f.dst->rank);
    for (int64_t plane = 0; plane < f.dst->dims[0] * G * OC; plane++) {
        for (int64_t i = 0; i < taps.places * taps.count; i++) {
            const int64_t place = i / taps.count;
            if (taps.at[i] >= 0)
                add_terms(&f, IC, plane / OC * IC * inputs + (is_transposed ? place : taps.at[i]),
                          inputs, plane % (G * OC) * IC * taps.count + i % taps.count, taps.count,
                          plane * outputs + (is_transposed ? taps.at[i] : place));
        }
    }
    add_channel_bias(f.dst, array_values(work, "bia"), array_values(work, "diff_bia"));
    if (array_find(work, "dw_wei"))
        convolve_depthwise(work, f.dst);
}

void compute_ip(struct work *work) {
    const struct factors f = find_factors(work);
    const int64_t K = array_span(f.src, 1, f.src->rank), OC = f.dst->dims[1];
    for (int64_t i = 0; i < f.dst->count; i++)
        add_terms(&f, K, i / OC * K, 1, i % OC * K, 1, i);
    add_channel_bias(f.dst, array_values(work, "bia"), array_values(work, "diff_bia"));
}

// The same array with only the dimensions of its batch.
static struct array batch_of(const struct array *matrices) {
    struct array batch = *matrices;
    batch.rank -= 2;
    batch.count = array_span(matrices, 0, batch.rank);
    return batch;
}

void compute_matmul(struct work *work) {
    const struct factors f = find_factors(work);
    const struct array *bias = array_find(work, "bia");
    const struct array left = batch_of(f.src), right = batch_of(f.wei), all = batch_of(f.dst);
    const int64_t M = f.dst->dims[all.rank], N = f.dst->dims[all.rank + 1];
    const int64_t K = f.wei->dims[all.rank];
    for (int64_t i = 0; i < f.dst->count; i++) {
        add_terms(&f, K, (array_locate(&left, &all, i / N / M) * M + i / N % M) * K, 1,
                  array_locate(&right, &all, i / N / M) * K * N + i % N, N, i);
        f.dst->at[i] += bias ? bias->at[array_locate(bias, f.dst, i)] : 0;
    }
}
