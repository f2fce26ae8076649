#include "ops/rnn/factor.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"

#define LEAST_SHARE 0x1p-60
#define LEAST_SCALE 0x1p-900 // its reciprocal is finite

enum { AHEAD = 8 }; // rows that are fetched early, since the processor does not see them coming

// Each of a sum's K additions rounds a partial sum, whose square is on average below the sum of the
// terms' squares plus that of the result.
double summing_variance(const struct summing *summing, int64_t depth) {
    const double terms = (double)depth + 2;
    const double truncation =
        summing->truncated_block ? terms / summing->truncated_block * ROUNDOFF / 4 : 0;
    return terms * summing->roundoff * summing->roundoff + truncation * truncation;
}

// What a factor adds to its spreads and to its sizes.
struct widening {
    double relative, offset, second_order;
};

// Structured data gets the worst case, K times the sum of the magnitudes.
static struct widening widening_of(const struct summing *summing, int64_t depth) {
    if (summing->is_structured)
        return (struct widening){((double)depth + 2) * summing->roundoff / 4 +
                                     sqrt(summing->input_variance),
                                 summing->offset, DEVIATIONS};
    return (struct widening){summing_variance(summing, depth) + summing->input_variance,
                             summing->offset * summing->offset, DEVIATIONS * DEVIATIONS};
}

static inline __attribute__((always_inline)) void
split(const struct noisy *from, int64_t count, bool is_structured, struct widening widening,
      double *restrict values, double *restrict sizes, double *restrict spreads) {
    for (int64_t i = 0; i < count; i++) {
        const double value = from[i].value;
        const double size = is_structured ? fabs(value) : value * value;
        const double spread = is_structured ? sqrt(from[i].variance) : from[i].variance;
        values[i] = value;
        sizes[i] = widening.second_order > 0 ? size + widening.second_order * spread : size;
        spreads[i] =
            widening.relative > 0 ? spread + widening.relative * (size + widening.offset) : spread;
    }
}

VECTORIZED static void split_panel(struct matrix matrix, bool is_structured,
                                   struct widening widening, double *values, double *sizes,
                                   double *spreads) {
    for (int64_t row = 0, at = 0; row < matrix.rows; row++, at += PANEL) {
        for (int64_t i = 0; row + AHEAD < matrix.rows && i < matrix.columns; i += 4)
            __builtin_prefetch(matrix_row(matrix, row + AHEAD) + i);
        split(matrix_row(matrix, row), matrix.columns, is_structured, widening, values + at,
              sizes + at, spreads + at);
    }
}

VECTORIZED static void split_line(struct matrix matrix, bool is_structured,
                                  struct widening widening, double *values, double *sizes,
                                  double *spreads) {
    split(matrix.at, matrix.columns, is_structured, widening, values, sizes, spreads);
}

static inline float share_of(double number, double reciprocal) {
    return (float)greater(number > 0 ? LEAST_SHARE : 0, number * reciprocal);
}

// Returns the scale.
VECTORIZED static double narrow_line(const double *numbers, int64_t depth, float *restrict shares) {
    double most = LEAST_SCALE;
#pragma omp simd reduction(max : most)
    for (int64_t i = 0; i < depth; i++)
        most = greater(numbers[i], most);
    const double reciprocal = 1 / most;
    for (int64_t i = 0; i < depth; i++)
        shares[i] = share_of(numbers[i], reciprocal);
    return most;
}

VECTORIZED static void narrow_panel(const double *numbers, int64_t depth, float *restrict shares,
                                    double *restrict scales) {
    double reciprocals[PANEL];
    for (int line = 0; line < PANEL; line++)
        scales[line] = LEAST_SCALE;
    for (int64_t i = 0; i < depth * PANEL; i += PANEL) {
#pragma omp simd
        for (int line = 0; line < PANEL; line++)
            scales[line] = greater(numbers[i + line], scales[line]);
    }
    for (int line = 0; line < PANEL; line++)
        reciprocals[line] = 1 / scales[line];
    for (int64_t i = 0; i < depth * PANEL; i += PANEL) {
#pragma omp simd
        for (int line = 0; line < PANEL; line++)
            shares[i + line] = share_of(numbers[i + line], reciprocals[line]);
    }
}

static size_t elements_of(const struct factor *factor) {
    return (size_t)(number_round_up(factor->count, factor->width) * factor->depth);
}

static struct plane plane_new(const struct factor *factor) {
    return (struct plane){bulk_require(elements_of(factor), sizeof(float)),
                          memory_resize(NULL, (size_t)(factor->count + PANEL), sizeof(double))};
}

// The lines that fill up the last panel are zero.
static struct factor factor_new(int64_t count, int64_t depth, int64_t width) {
    struct factor factor = {count, depth, width};
    factor.values = bulk_require(elements_of(&factor), sizeof(double));
    if (count % width)
        memset(factor.values + count / width * width * depth, 0,
               (size_t)(width * depth) * sizeof(double));
    return factor;
}

static bool is_large(const struct factor *factor) {
    return factor->count * factor->depth >= 2 * (int64_t)PARALLEL_THRESHOLD;
}

struct factor factor_of_rows(const struct summing *summing, struct matrix matrix) {
    const int64_t depth = matrix.columns;
    const struct widening widening = widening_of(summing, depth);
    struct factor factor = factor_new(matrix.rows, depth, 1);
    factor.spreads = plane_new(&factor);
#pragma omp parallel if (is_large(&factor))
    {
        double *sizes = memory_resize(NULL, 2 * (size_t)depth, sizeof *sizes);
        double *spreads = sizes + depth;
#pragma omp for schedule(static)
        for (int64_t row = 0; row < matrix.rows; row++) {
            split_line(matrix_rows(matrix, row, 1), summing->is_structured, widening,
                       factor.values + row * depth, sizes, spreads);
            factor.spreads.scales[row] =
                narrow_line(spreads, depth, factor.spreads.at + row * depth);
        }
        free(sizes);
    }
    return factor;
}

VECTORIZED static bool is_exact(struct matrix matrix) {
    int64_t noisy = 0;
    for (int64_t row = 0; !noisy && row < matrix.rows; row++) {
        for (int64_t i = 0; i < matrix.columns; i++)
            noisy += matrix_row(matrix, row)[i].variance != 0;
    }
    return !noisy;
}

struct factor factor_of_columns(const struct summing *summing, struct matrix matrix,
                                enum factor_side side) {
    const int64_t depth = matrix.rows;
    struct widening widening = widening_of(summing, depth);
    *(side == FACTOR_LEFT ? &widening.relative : &widening.second_order) = 0;
    struct factor factor = factor_new(matrix.columns, depth, PANEL);
    factor.sizes = plane_new(&factor);
    if (side == FACTOR_RIGHT || !is_exact(matrix))
        factor.spreads = plane_new(&factor);
#pragma omp parallel if (is_large(&factor))
    {
        double *sizes = bulk_require(2 * (size_t)depth * PANEL, sizeof *sizes);
        double *spreads = sizes + depth * PANEL;
#pragma omp for schedule(static)
        for (int64_t first = 0; first < factor.count; first += PANEL) {
            const int64_t width = number_min(PANEL, factor.count - first);
            if (width < PANEL)
                memset(sizes, 0, 2 * (size_t)depth * PANEL * sizeof *sizes);
            split_panel(matrix_columns(matrix, first, width), summing->is_structured, widening,
                        factor.values + first * depth, sizes, spreads);
            narrow_panel(sizes, depth, factor.sizes.at + first * depth,
                         factor.sizes.scales + first);
            if (factor.spreads.at)
                narrow_panel(spreads, depth, factor.spreads.at + first * depth,
                             factor.spreads.scales + first);
        }
        bulk_free(sizes);
    }
    return factor;
}

struct factor factor_new_exact(int64_t count, int64_t depth) {
    return factor_new(count, depth, PANEL);
}

VECTORIZED static void measure(const double *values, int64_t count, bool is_structured,
                               double *restrict sizes) {
    for (int64_t i = 0; i < count; i++)
        sizes[i] = is_structured ? fabs(values[i]) : values[i] * values[i];
}

void factor_finish_exact(const struct summing *summing, struct factor *factor) {
    const int64_t depth = factor->depth;
    factor->sizes = plane_new(factor);
#pragma omp parallel if (is_large(factor))
    {
        double *sizes = memory_resize(NULL, (size_t)depth * PANEL, sizeof *sizes);
#pragma omp for schedule(static)
        for (int64_t first = 0; first < factor->count; first += PANEL) {
            measure(factor->values + first * depth, depth * PANEL, summing->is_structured, sizes);
            narrow_panel(sizes, depth, factor->sizes.at + first * depth,
                         factor->sizes.scales + first);
        }
        free(sizes);
    }
}

void factor_free(struct factor *factor) {
    bulk_free(factor->values);
    bulk_free(factor->sizes.at);
    free(factor->sizes.scales);
    bulk_free(factor->spreads.at);
    free(factor->spreads.scales);
    *factor = (struct factor){0};
}
