// Pooling, resampling and local response normalisation.
#include "work.h"

struct taps find_taps(const struct work *work, const struct array *image,
                      const struct array *places) {
    const struct dnnprobe_call *call = work->call;
    struct taps taps = {array_span(places, 2, places->rank), 1, array_span(image, 2, image->rank)};
    for (int i = 0; i < image->rank - 2; i++)
        taps.count *= (int64_t)dnnprobe_number(call, "kernel", i);
    taps.at = allocate(taps.places * taps.count, sizeof *taps.at);
    int64_t later_taps = taps.count;
    for (int axis = 2; axis < image->rank; axis++) {
        const int64_t kernel = (int64_t)dnnprobe_number(call, "kernel", axis - 2);
        const int64_t stride = (int64_t)dnnprobe_number(call, "stride", axis - 2);
        const int64_t dilation = (int64_t)dnnprobe_number(call, "dilation", axis - 2);
        const int64_t padding = (int64_t)dnnprobe_number(call, "padding", axis - 2);
        const int64_t later_places = array_span(places, axis + 1, places->rank);
        later_taps /= kernel;
        for (int64_t i = 0; i < taps.places * taps.count; i++) {
            const int64_t x = i / taps.count / later_places % places->dims[axis] * stride +
                              i / later_taps % kernel * dilation - padding;
            const bool is_inside = taps.at[i] >= 0 && x >= 0 && x < image->dims[axis];
            taps.at[i] = is_inside ? taps.at[i] * image->dims[axis] + x : -1;
        }
    }
    return taps;
}

void compute_pool(struct work *work) {
    const struct array *dst = array_either(work, "dst", "diff_dst");
    const struct taps taps = find_taps(work, array_either(work, "src", "diff_src"), dst);
    const double *src = array_values(work, "src");
    double *diff_src = array_values(work, "diff_src");
    const bool takes_maximum = has_text(work, "alg", "max");
    for (int64_t i = 0; i < dst->count; i++) {
        const int64_t *at = taps.at + i % taps.places * taps.count;
        const int64_t plane = i / taps.places * taps.image_size;
        int64_t best = -1;
        double inside = 0, sum = 0;
        for (int64_t tap = 0; tap < taps.count; tap++) {
            if (at[tap] < 0)
                continue;
            inside++;
            sum += src ? src[plane + at[tap]] : 0;
            if (src && (best < 0 || src[plane + at[tap]] > src[plane + best]))
                best = at[tap];
        }
        const double divisor = has_text(work, "alg", "avg_p") ? (double)taps.count : inside;
        if (!diff_src)
            dst->at[i] = takes_maximum && best >= 0 ? src[plane + best] : sum / divisor;
        for (int64_t tap = 0; diff_src && tap < taps.count; tap++) {
            if (at[tap] >= 0 && (!takes_maximum || at[tap] == best))
                diff_src[plane + at[tap]] += dst->at[i] / (takes_maximum ? 1 : divisor);
        }
    }
}

void compute_resampling(struct work *work) {
    const struct array *src = array_either(work, "src", "diff_src");
    const struct array *dst = array_either(work, "dst", "diff_dst");
    const bool is_linear = has_text(work, "alg", "linear");
    const int corners = is_linear ? 1 << (dst->rank - 2) : 1;
    for (int64_t i = 0; i < dst->count * corners; i++) {
        const int64_t to = i / corners;
        int64_t from = to / array_span(dst, 2, dst->rank);
        double weight = 1;
        for (int axis = 2; axis < dst->rank; axis++) {
            const int64_t o = to / array_span(dst, axis + 1, dst->rank) % dst->dims[axis];
            const double size = (double)src->dims[axis];
            const double place = ((double)o + 0.5) * size / (double)dst->dims[axis];
            const double x =
                is_linear ? floor(place - 0.5) + (double)(i >> (axis - 2) & 1) : floor(place);
            weight *= is_linear ? 1 - fabs(place - 0.5 - x) : 1;
            from = from * src->dims[axis] + (int64_t)fmin(fmax(x, 0), size - 1);
        }
        if (src->tensor->flags & DNNPROBE_OUTPUT)
            src->at[from] += weight * dst->at[to];
        else
            dst->at[to] = (i % corners ? dst->at[to] : -0.0) + weight * src->at[from];
    }
}

// Replaces each value by the sum over its window, and returns the window's nominal size.
static double sum_windows(const struct work *work, const struct array *shape, double *values) {
    const bool is_across = has_text(work, "alg", "ACROSS");
    const int64_t reach = ((int64_t)number_of(work, "ls") - 1) / 2;
    double *copy = allocate(shape->count, sizeof *copy);
    double size = 1;
    for (int axis = is_across ? 1 : 2; axis < (is_across ? 2 : shape->rank); axis++) {
        const int64_t step = array_span(shape, axis + 1, shape->rank);
        memcpy(copy, values, (size_t)shape->count * sizeof *copy);
        for (int64_t i = 0; i < shape->count; i++) {
            const int64_t x = i / step % shape->dims[axis];
            values[i] = 0;
            for (int64_t y = x < reach ? 0 : x - reach; y <= x + reach && y < shape->dims[axis];
                 y++)
                values[i] += copy[i + (y - x) * step];
        }
        size *= number_of(work, "ls");
    }
    return size;
}

void compute_lrn(struct work *work) {
    const struct array *src = array_find(work, "src");
    const double *dy = array_values(work, "diff_dst");
    const double beta = number_of(work, "beta"), k = number_of(work, "k");
    double *result = array_either(work, "dst", "diff_src")->at;
    double *sums = allocate(src->count, sizeof *sums);
    for (int64_t i = 0; i < src->count; i++)
        sums[i] = src->at[i] * src->at[i];
    const double alpha = number_of(work, "alpha") / sum_windows(work, src, sums);
    for (int64_t i = 0; i < src->count; i++) {
        const double base = k + alpha * sums[i];
        result[i] = (dy ? dy[i] : src->at[i]) * pow(base, -beta);
        sums[i] = result[i] * src->at[i] / base;
    }
    sum_windows(work, src, sums);
    for (int64_t i = 0; dy && i < src->count; i++)
        result[i] -= 2 * alpha * beta * src->at[i] * sums[i];
}
