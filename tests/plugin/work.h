// A plug-in with every op, direction and attribute. It shares no code with dnnprobe, so that it can
// pass only if the interface tells a kernel all that it needs. Each op works on dense f64 copies.
#pragma once

#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

struct array {
    const struct dnnprobe_tensor *tensor;
    int rank;
    const int64_t *dims;
    int64_t count;
    double *at; // in row-major order; zeros for an output
};

struct work {
    const struct dnnprobe_call *call;
    struct array *arrays; // one for each tensor
    int next_post_op;
};

// Zeros, which last until `run` returns.
void *allocate(int64_t count, size_t size);

// NULL for a tensor that the case lacks.
struct array *array_find(const struct work *work, const char *name);
struct array *array_either(const struct work *work, const char *name, const char *other);
double *array_values(const struct work *work, const char *name);

// The product of the dimensions from `first` to before `end`.
int64_t array_span(const struct array *array, int first, int end);

// The element of `part` that serves element `i` of `whole`, by broadcasting or in groups.
int64_t array_locate(const struct array *part, const struct array *whole, int64_t i);

// Copy a tensor's data into an array, and back.
struct array array_load(const struct dnnprobe_tensor *tensor);
void array_store(const struct array *array);

// The nearest value of a type, with `chance` at 0.5. One from 0 to 1 rounds stochastically.
double type_round(uint32_t type, double x, double chance);
double type_highest(uint32_t type);

static inline bool has_text(const struct work *work, const char *parameter, const char *text) {
    return strcmp(dnnprobe_text(work->call, parameter), text) == 0;
}

static inline bool has_flag(const struct work *work, char letter) {
    return strchr(dnnprobe_text(work->call, "flags"), letter);
}

static inline double number_of(const struct work *work, const char *parameter) {
    return dnnprobe_number(work->call, parameter, 0);
}

// An element-wise function's value and slope. For one that ends in _dst, the slope is that at the
// result x.
struct point {
    double value, slope;
};
struct point unary(const char *name, double x, double alpha, double beta);
double binary(const char *name, double a, double b);

// The input with this name, less its zero points and times its scales; or NULL.
struct array *dequantize(const struct work *work, const char *name);

// Multiplies a result by the scale with this name, if there is one.
void apply_scale(const struct work *work, const char *name, const struct array *result);

// Applies dropout, the post-ops up to a depthwise one, and the scale and zero point that start with
// `prefix`.
void apply_attributes(struct work *work, const struct array *result, const char *prefix);
void round_stochastically(const struct work *work, const struct array *output);

// For each place of a window and each of its taps, the position in the image, or -1.
struct taps {
    int64_t places, count, image_size;
    int64_t *at;
};
struct taps find_taps(const struct work *work, const struct array *image,
                      const struct array *places);

typedef void compute(struct work *work);
compute compute_conv, compute_ip, compute_matmul, compute_pool, compute_resampling, compute_lrn,
    compute_eltwise, compute_binary, compute_reorder, compute_concat, compute_sum, compute_shuffle,
    compute_prelu, compute_reduction, compute_softmax, compute_norm, compute_rnn, compute_sdpa;
