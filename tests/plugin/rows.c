// Softmax, and the normalisations by a mean and a variance.
#include "work.h"

static void softmax_row(const struct work *work, const double *x, double *y, int64_t end,
                        int64_t step) {
    const bool is_log = has_text(work, "alg", "LOGSOFTMAX");
    double most = -HUGE_VAL, sum = 0;
    for (int64_t i = 0; i < end; i += step)
        most = x[i] > most || isnan(x[i]) ? x[i] : most;
    if (most == -HUGE_VAL && has_text(work, "alg", "SOFTMAX_INF_AS_ZERO"))
        return;
    for (int64_t i = 0; i < end; i += step)
        sum += exp(x[i] - most);
    for (int64_t i = 0; i < end; i += step)
        y[i] = is_log ? x[i] - most - log(sum) : exp(x[i] - most) / sum;
}

static void softmax_gradient(const struct work *work, const double *y, const double *dy, double *dx,
                             int64_t end, int64_t step) {
    const bool is_log = has_text(work, "alg", "LOGSOFTMAX");
    double sum = 0;
    for (int64_t i = 0; i < end; i += step)
        sum += is_log ? dy[i] : dy[i] * y[i];
    for (int64_t i = 0; i < end; i += step)
        dx[i] = is_log ? dy[i] - exp(y[i]) * sum : y[i] * (dy[i] - sum);
}

void compute_softmax(struct work *work) {
    const struct array *dst = array_find(work, "dst");
    const double *src = array_values(work, "src"), *dy = array_values(work, "diff_dst");
    const int axis = (int)number_of(work, "axis");
    const int64_t step = array_span(dst, axis + 1, dst->rank), end = step * dst->dims[axis];
    for (int64_t row = 0; row * dst->dims[axis] < dst->count; row++) {
        const int64_t first = row / step * end + row % step;
        if (src)
            softmax_row(work, src + first, dst->at + first, end, step);
        else
            softmax_gradient(work, dst->at + first, dy + first,
                             array_values(work, "diff_src") + first, end, step);
    }
    apply_scale(work, "src_scale", dst);
}

// Element i is in row i / row_step % rows, and in channel i / channel_step % channels.
struct norm {
    const struct array *src;
    int64_t rows, row_step, channels, channel_step;
};

static struct norm find_norm(const struct work *work) {
    const struct array *src = array_find(work, "src");
    const int64_t space = array_span(src, 2, src->rank), last = src->dims[src->rank - 1];
    if (strcmp(work->call->op, "lnorm") == 0)
        return (struct norm){src, array_span(src, 0, src->rank - 1), last, last, 1};
    if (strcmp(work->call->op, "bnorm") == 0)
        return (struct norm){src, src->dims[1], space, src->dims[1], space};
    const int64_t groups = (int64_t)number_of(work, "groups");
    return (struct norm){src, src->dims[0] * groups, src->dims[1] / groups * space, src->dims[1],
                         space};
}

static int64_t row_of(const struct norm *norm, int64_t i) {
    return i / norm->row_step % norm->rows;
}

static int64_t channel_of(const struct norm *norm, int64_t i) {
    return i / norm->channel_step % norm->channels;
}

// Each row's mean of x, or of x times y.
static double *row_means(const struct norm *norm, const double *x, const double *y) {
    double *means = allocate(norm->rows, sizeof *means);
    for (int64_t i = 0; i < norm->src->count; i++)
        means[row_of(norm, i)] += y ? x[i] * y[i] : x[i];
    for (int64_t row = 0; norm->src->count && row < norm->rows; row++)
        means[row] /= (double)norm->src->count / (double)norm->rows;
    return means;
}

// Reads a statistic that is given. Any other is computed, and written if the case asks for it.
static const double *statistic(const struct work *work, const struct norm *norm, const char *name,
                               const double *x, const double *y) {
    struct array *array = array_find(work, name);
    if (!array)
        return row_means(norm, x, y);
    if (array->tensor->flags & DNNPROBE_OUTPUT)
        array->at = row_means(norm, x, y);
    return array->at;
}

static void norm_gradients(const struct work *work, const struct norm *norm, const double *z,
                           const double *y, const double *variance) {
    const double *scale = array_values(work, "scale"), eps = number_of(work, "eps");
    double *dy = array_values(work, "diff_dst"), *dx = array_values(work, "diff_src");
    double *diff_scale = array_values(work, "diff_scale");
    double *diff_shift = array_values(work, "diff_shift");
    double *diff_addend = array_values(work, "diff_src1");
    const bool has_relu = has_flag(work, 'R') || has_flag(work, 'A');
    const bool is_given = has_flag(work, 'G'), is_rms = has_flag(work, 'M');
    for (int64_t i = 0; i < norm->src->count; i++) {
        const int64_t c = channel_of(norm, i);
        dy[i] = has_relu && !(y[i] > 0) ? 0 : dy[i];
        if (diff_addend)
            diff_addend[i] = dy[i];
        if (diff_scale)
            diff_scale[c] += dy[i] * z[i];
        if (diff_shift)
            diff_shift[c] += dy[i];
        dy[i] *= scale ? scale[c] : 1;
    }
    const double *plain = row_means(norm, dy, NULL), *weighted = row_means(norm, dy, z);
    for (int64_t i = 0; i < norm->src->count; i++) {
        const int64_t row = row_of(norm, i);
        const double back = is_given ? 0 : z[i] * weighted[row] + (is_rms ? 0 : plain[row]);
        dx[i] = (dy[i] - back) / sqrt(variance[row] + eps);
    }
}

void compute_norm(struct work *work) {
    const struct norm norm = find_norm(work);
    const struct array *dst = array_find(work, "dst");
    const double *scale = array_values(work, "scale"), *shift = array_values(work, "shift");
    const double *addend = array_values(work, "src1"), eps = number_of(work, "eps");
    const bool has_relu = has_flag(work, 'R') || has_flag(work, 'A'), is_rms = has_flag(work, 'M');
    double *z = norm.src->at, *y = dst ? dst->at : allocate(norm.src->count, sizeof *y);
    const double *mean = statistic(work, &norm, "mean", z, NULL);
    for (int64_t i = 0; !is_rms && i < norm.src->count; i++)
        z[i] -= mean[row_of(&norm, i)];
    const double *variance = statistic(work, &norm, "variance", z, z);
    for (int64_t i = 0; i < norm.src->count; i++) {
        const int64_t c = channel_of(&norm, i);
        z[i] /= sqrt(variance[row_of(&norm, i)] + eps);
        y[i] = z[i] * (scale ? scale[c] : 1) + (shift ? shift[c] : 0) + (addend ? addend[i] : 0);
        y[i] = has_relu && y[i] < 0 ? 0 : y[i];
    }
    if (dst)
        apply_scale(work, "src_scale", dst);
    else
        norm_gradients(work, &norm, z, y, variance);
}
