// The ops that move elements, or take them one by one.
#include <stdio.h>

#include "work.h"

void compute_eltwise(struct work *work) {
    const struct array *input = array_either(work, "src", "dst");
    const double *dy = array_values(work, "diff_dst");
    const double alpha = number_of(work, "alpha"), beta = number_of(work, "beta");
    const char *name = dnnprobe_text(work->call, "alg");
    double *result = array_values(work, dy ? "diff_src" : "dst");
    for (int64_t i = 0; i < input->count; i++) {
        const struct point point = unary(name, input->at[i], alpha, beta);
        result[i] = dy ? dy[i] * point.slope : point.value;
    }
}

void compute_binary(struct work *work) {
    const struct array *a = dequantize(work, "src"), *b = dequantize(work, "src1");
    const struct array *condition = array_find(work, "src2"), *dst = array_find(work, "dst");
    const char *name = dnnprobe_text(work->call, "alg");
    for (int64_t i = 0; i < dst->count; i++) {
        const double x = a->at[array_locate(a, dst, i)], y = b->at[array_locate(b, dst, i)];
        dst->at[i] = !condition                                            ? binary(name, x, y)
                     : condition->at[array_locate(condition, dst, i)] != 0 ? x
                                                                           : y;
    }
}

void compute_reorder(struct work *work) {
    array_find(work, "dst")->at = dequantize(work, "src")->at;
}

static const struct array *numbered(const struct work *work, const char *name, int number) {
    char whole[32];
    snprintf(whole, sizeof whole, "%s%d", name, number);
    return array_find(work, whole);
}

void compute_concat(struct work *work) {
    const struct array *dst = array_find(work, "dst");
    const int axis = (int)number_of(work, "axis");
    double *start = dst->at;
    for (int input = 0; input < (int)number_of(work, "inputs"); input++) {
        const struct array *src = numbered(work, "src", input);
        const struct array *scale = numbered(work, "src_scale", input);
        const int64_t piece = array_span(src, axis, src->rank);
        for (int64_t i = 0; i < src->count; i++)
            start[i / piece * array_span(dst, axis, dst->rank) + i % piece] =
                src->at[i] * (scale ? *scale->at : 1);
        start += dst->count ? piece : 0;
    }
}

void compute_sum(struct work *work) {
    const struct dnnprobe_parameter *scales = dnnprobe_find_parameter(work->call, "scales");
    double *dst = array_values(work, "dst");
    for (int input = 0; input < (int)number_of(work, "inputs"); input++) {
        const struct array *src = numbered(work, "src", input);
        for (int64_t i = 0; i < src->count; i++)
            dst[i] = (input ? dst[i] : -0.0) + scales->numbers[input % scales->count] * src->at[i];
    }
}

void compute_shuffle(struct work *work) {
    const struct array *src = array_either(work, "src", "diff_src");
    const struct array *dst = array_either(work, "dst", "diff_dst");
    const int axis = (int)number_of(work, "axis");
    const int64_t group = (int64_t)number_of(work, "group"), groups = src->dims[axis] / group;
    const int64_t step = array_span(src, axis + 1, src->rank);
    for (int64_t i = 0; i < src->count; i++) {
        const int64_t c = i / step % src->dims[axis];
        const int64_t to = i + (c % group * groups + c / group - c) * step;
        if (src->tensor->flags & DNNPROBE_OUTPUT)
            src->at[i] = dst->at[to];
        else
            dst->at[to] = src->at[i];
    }
}

void compute_prelu(struct work *work) {
    const struct array *src = array_find(work, "src"), *wei = array_find(work, "wei");
    const double *dy = array_values(work, "diff_dst");
    double *result = array_either(work, "dst", "diff_src")->at;
    double *diff_wei = array_values(work, "diff_wei");
    for (int64_t i = 0; i < src->count; i++) {
        const int64_t slope = array_locate(wei, src, i);
        result[i] = (dy ? dy[i] : src->at[i]) * (src->at[i] > 0 ? 1 : wei->at[slope]);
        if (dy && !(src->at[i] > 0))
            diff_wei[slope] += dy[i] * src->at[i];
    }
}

void compute_reduction(struct work *work) {
    const struct array *src = array_find(work, "src"), *dst = array_find(work, "dst");
    const char *name = dnnprobe_text(work->call, "alg");
    const bool is_norm = strstr(name, "norm"), is_mean = strcmp(name, "mean") == 0;
    const char *step = is_norm || is_mean || strcmp(name, "sum") == 0 ? "add" : name;
    const double p = number_of(work, "p"), eps = number_of(work, "eps");
    double *terms = allocate(dst->count, sizeof *terms);
    for (int64_t i = 0; strcmp(name, "mul") == 0 && i < dst->count; i++)
        dst->at[i] = 1;
    for (int64_t i = 0; i < src->count; i++) {
        const int64_t to = array_locate(dst, src, i);
        const double x = is_norm ? pow(fabs(src->at[i]), p) : src->at[i];
        dst->at[to] = terms[to]++ == 0 ? x : binary(step, dst->at[to], x);
    }
    for (int64_t i = 0; i < dst->count; i++) {
        const double y = dst->at[i];
        if (is_mean)
            dst->at[i] = y / terms[i];
        if (is_norm)
            dst->at[i] = pow(strstr(name, "_sum") ? y + eps
                             : y < eps            ? eps
                                                  : y,
                             strstr(name, "power") ? 1 : 1 / p);
    }
}
