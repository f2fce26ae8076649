#include "ops/sdpa/fit.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vector.h"
#include "ops/sdpa/mistakes.h"

enum { MOST_KV_HEADS_TRIED = 64 };

struct fit {
    struct forward *forward;
    const struct tensor *dst;
    int64_t rows;
    double *values, *errors;
};

// The sum of the squared differences between a row of the kernel's and these values.
static double distance_of(const struct fit *fit, int64_t row, const double *values) {
    const int64_t size = fit->forward->attention.geometry.value_size;
    double sum = 0;
    for (int64_t i = 0; i < size; i++) {
        const double got = tensor_get(fit->dst, row * size + i);
        const double difference = (isnan(got) ? 0 : got) - values[i];
        sum += difference * difference;
    }
    return sum;
}

// Whether the kernel's row is what the attention now gives, within its bounds and dst's rounding.
static bool row_fits(const struct fit *fit, int64_t row) {
    const int64_t size = fit->forward->attention.geometry.value_size;
    const double rounding = ldexp(1, -dtype_info(fit->dst->dtype)->mantissa_bits);
    forward_row(fit->forward, row, fit->values, fit->errors);
    for (int64_t i = 0; i < size; i++) {
        if (fabs(tensor_get(fit->dst, row * size + i) - fit->values[i]) >
            fit->errors[i] + rounding * fabs(fit->values[i]))
            return false;
    }
    return true;
}

static double misfit_of_last_rows(const struct fit *fit, int64_t end, int64_t count) {
    double sum = 0;
    for (int64_t row = end - count; row < end; row++) {
        forward_row(fit->forward, row, fit->values, fit->errors);
        sum += distance_of(fit, row, fit->values);
    }
    return sum;
}

static double misfit(const struct fit *fit) {
    return misfit_of_last_rows(fit, fit->rows, number_min(fit->rows, 3));
}

// A head keeps its own keys and values unless another's fit its last query. Those nearby come
// first.
static void fit_heads(const struct fit *fit, int64_t *heads) {
    struct attention *attention = &fit->forward->attention;
    const struct sdpa_geometry *geometry = &attention->geometry;
    const int64_t count = geometry->batch * geometry->heads;
    const int64_t kv_heads = geometry->batch * geometry->kv_heads;
    for (int64_t head = 0; head < count; head++)
        heads[head] = head / geometry->group;
    attention->key_heads = attention->mistake == SDPA_ANY_VALUE_HEAD ? NULL : heads;
    attention->value_heads = attention->mistake == SDPA_ANY_KEY_HEAD ? NULL : heads;
    for (int64_t head = 0; head < count; head++) {
        bool is_right = false;
        for (int64_t i = 0; !is_right && i < number_min(kv_heads, MOST_KV_HEADS_TRIED); i++) {
            heads[head] =
                (head / geometry->group + kv_heads + (i % 2 ? (i + 1) / 2 : -i / 2)) % kv_heads;
            is_right = row_fits(fit, (head + 1) * geometry->queries - 1);
        }
        if (!is_right) {
            heads[head] = head / geometry->group;
            return;
        }
    }
}

// Tries the diagonals near both corners, and those that are a block of keys away.
static void fit_diagonal(const struct fit *fit) {
    static const int offsets[] = {1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 63, 64, 127, 128};
    struct sdpa_geometry *geometry = &fit->forward->attention.geometry;
    const int64_t corners[] = {0, geometry->keys - geometry->queries,
                               geometry->queries - geometry->keys};
    const int64_t middle = fit->rows - geometry->queries / 2;
    const int64_t own = geometry->diagonal;
    int64_t best = own;
    double least = (double)INFINITY;
    for (int i = -COUNT_OF(offsets); i <= COUNT_OF(offsets); i++) {
        for (int corner = 0; corner < COUNT_OF(corners); corner++) {
            geometry->diagonal = corners[corner] + (i > 0 ? offsets[i - 1]
                                                    : i   ? -offsets[-i - 1]
                                                          : 0);
            const double distance =
                misfit_of_last_rows(fit, fit->rows, 1) + misfit_of_last_rows(fit, middle, 1);
            best = distance < least ? geometry->diagonal : best;
            least = lesser(distance, least);
        }
    }
    // Nearer ones have mistakes of their own.
    geometry->diagonal = llabs(best - own) > 1 ? best : own;
}

struct query_misfits {
    const struct fit *fit;
    double *sums; // for each query, over all heads
};

static void add_misfit(void *context, int64_t row, UNUSED const struct row_summary *summary,
                       const double *values, UNUSED const double *errors) {
    const struct query_misfits *misfits = context;
    const double distance = distance_of(misfits->fit, row, values);
#pragma omp atomic
    misfits->sums[row % misfits->fit->forward->attention.geometry.queries] += distance;
}

// Gives each query the one of three diagonals that is nearest to the kernel's results.
static void fit_shifts(const struct fit *fit, int64_t *shifts) {
    struct attention *attention = &fit->forward->attention;
    const int64_t queries = attention->geometry.queries;
    double *sums = memory_new(3 * (size_t)queries, sizeof *sums);
    for (int shift = -1; shift <= 1; shift++) {
        attention->geometry.diagonal += shift;
        forward_all_rows(fit->forward, true, add_misfit,
                         &(struct query_misfits){fit, sums + (shift + 1) * queries});
        attention->geometry.diagonal -= shift;
    }
    for (int64_t i = 0; i < queries; i++) {
        const double fewer = sums[i];
        const double more = sums[2 * queries + i];
        shifts[i] = lesser(fewer, more) >= sums[queries + i] ? 0 : fewer < more ? -1 : 1;
    }
    attention->shifts = shifts;
    free(sums);
}

// Steps through the octaves around the right factor, and then narrows the best step down.
static void fit_scale(const struct fit *fit) {
    double *factor = &fit->forward->attention.factor;
    const double own = *factor;
    double best = own;
    const double unexplained = misfit(fit);
    double least = unexplained;
    for (int step = -16; step <= 12; step++) {
        *factor = own * exp2(step / 2.0);
        const double distance = misfit(fit);
        best = distance < least ? *factor : best;
        least = lesser(distance, least);
    }
    for (int halvings = 2; halvings < 24; halvings++) {
        const double center = best;
        for (int side = -1; side <= 1; side += 2) {
            *factor = center * exp2(ldexp(side, -halvings));
            const double distance = misfit(fit);
            best = distance < least ? *factor : best;
            least = lesser(distance, least);
        }
    }
    // A factor that is this near, or explains this little, could as well stand for another error.
    const double nearest = fit->forward->precision.weights > 0 ? 0x1p-6 : 0x1p-8;
    *factor = fabs(best / own - 1) > nearest && least < unexplained / 64 ? best : own;
}

void fit_mistake(struct forward *forward, const struct tensor *dst, int64_t *table) {
    const struct sdpa_geometry *geometry = &forward->attention.geometry;
    const int mistake = forward->attention.mistake;
    // With only a few results, some form would fit them by chance.
    if (mistake < SDPA_ANY_DIAGONAL || mistake > SDPA_ANY_SCALE || geometry->value_size < 8)
        return;
    double *values = memory_new(2 * (size_t)geometry->value_size, sizeof *values);
    const struct fit fit = {forward, dst, geometry->batch * geometry->heads * geometry->queries,
                            values, values + geometry->value_size};
    if (mistake == SDPA_ANY_SCALE)
        fit_scale(&fit);
    else if (mistake >= SDPA_ANY_KV_HEAD)
        fit_heads(&fit, table);
    else if (geometry->is_causal && mistake == SDPA_ANY_DIAGONAL)
        fit_diagonal(&fit);
    else if (geometry->is_causal)
        fit_shifts(&fit, table);
    free(values);
}
