#include "ops/sdpa/fit.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vector.h"
#include "ops/sdpa/mistakes.h"

enum { MOST_HEADS_TRIED = 64, SAMPLED_ROWS = 8 };

// Rows are fitted one by one only while that takes no more products than this.
#define MOST_PRODUCTS 0x1p28

struct fit {
    struct forward *forward;
    const struct tensor *dst;
    int64_t rows;
    double rounding; // of dst, relative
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
    forward_row(fit->forward, row, fit->values, fit->errors);
    for (int64_t i = 0; i < size; i++) {
        if (fabs(tensor_get(fit->dst, row * size + i) - fit->values[i]) >
            fit->errors[i] + fit->rounding * fabs(fit->values[i]))
            return false;
    }
    return true;
}

// A head keeps its own inputs unless another's fit its last query. Those nearby come first.
static void fit_heads(const struct fit *fit, int64_t *heads) {
    struct attention *attention = &fit->forward->attention;
    const struct sdpa_geometry *geometry = &attention->geometry;
    const int mistake = attention->mistake;
    const int64_t count = geometry->batch * geometry->heads;
    const int64_t sharing = mistake >= SDPA_ANY_QUERY_HEAD ? 1 : geometry->group;
    const int64_t choices = count / sharing;
    for (int64_t head = 0; head < count; head++)
        heads[head] = head / sharing;
    if (mistake >= SDPA_ANY_QUERY_HEAD)
        attention->query_heads = heads;
    if (mistake == SDPA_ANY_KV_HEAD || mistake == SDPA_ANY_KEY_HEAD)
        attention->key_heads = heads;
    if (mistake == SDPA_ANY_KV_HEAD || mistake == SDPA_ANY_VALUE_HEAD)
        attention->value_heads = heads;
    for (int64_t head = 0; head < count; head++) {
        bool is_right = false;
        for (int64_t i = 0; !is_right && i < number_min(choices, MOST_HEADS_TRIED); i++) {
            heads[head] = (head / sharing + choices + (i % 2 ? (i + 1) / 2 : -i / 2)) % choices;
            is_right = row_fits(fit, (head + 1) * geometry->queries - 1);
        }
        if (!is_right) {
            heads[head] = head / sharing;
            return;
        }
    }
}

// For each n up to the number of keys, the distance that a row would have if it saw the first n.
static void scan_ends(const struct fit *fit, int64_t row, double *distances) {
    struct attention attention = fit->forward->attention;
    const struct sdpa_geometry *geometry = &attention.geometry;
    const int64_t head = row / geometry->queries;
    const int64_t size = geometry->head_size;
    double *query = memory_new((size_t)(2 * size + geometry->keys), sizeof *query);
    double *key = query + size;
    double *addends = key + size;
    double *value = fit->errors;
    double maximum = -DBL_MAX;
    double sum = 0;
    attention.geometry.is_causal = false;
    attention.key_ends = NULL;
    attention_load_queries(&attention, 0, row, 1, query);
    attention_load_mask(&attention, head, row % geometry->queries, 0, geometry->keys, addends);
    vector_fill(fit->values, geometry->value_size, 0);
    distances[0] = distance_of(fit, row, fit->values);
    for (int64_t j = 0; j < geometry->keys; j++) {
        double score = addends[j];
        attention_load_keys(&attention, head / geometry->group, j, 1, key);
        attention_load_values(&attention, head / geometry->group, j, 1, value);
        for (int64_t i = 0; i < size; i++)
            score += attention.factor * query[i] * key[i];
        const double raised = greater(score, maximum);
        const double term = exp(score - raised);
        sum = sum * exp(maximum - raised) + term;
        maximum = raised;
        for (int64_t i = 0; term > 0 && i < geometry->value_size; i++)
            fit->values[i] += term / sum * (value[i] - fit->values[i]);
        distances[j + 1] = distance_of(fit, row, fit->values);
    }
    free(query);
}

// The place of the least distance from 1 to `last`, if it is far below that at `own`. Else `own`.
static int64_t find_nearest(const double *distances, int64_t last, int64_t own) {
    int64_t best = own;
    for (int64_t i = 1; i <= last; i++)
        best = distances[i] < distances[best] ? i : best;
    return distances[best] < distances[own] / 16 ? best : own;
}

// Finds where the keys end for the last query, if they end one sooner for each query before it.
static void fit_diagonal(const struct fit *fit) {
    struct sdpa_geometry *geometry = &fit->forward->attention.geometry;
    const int64_t last = geometry->keys + geometry->queries;
    const int64_t count = number_min(fit->rows, SAMPLED_ROWS);
    double *sums = memory_new((size_t)(last + geometry->keys + 2), sizeof *sums);
    double *distances = sums + last + 1;
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = fit->rows - 1 - i * (fit->rows / count);
        const int64_t behind = geometry->queries - 1 - row % geometry->queries;
        scan_ends(fit, row, distances);
        for (int64_t end = 1; end <= last; end++)
            sums[end] += distances[number_max(number_min(end - behind, geometry->keys), 0)];
    }
    const int64_t own = geometry->queries + geometry->diagonal;
    const int64_t best = find_nearest(sums, last, own);
    // Nearer ones have mistakes of their own.
    geometry->diagonal += llabs(best - own) > 1 ? best - own : 0;
    free(sums);
}

static int64_t *list_ends(const struct fit *fit) {
    const struct attention *attention = &fit->forward->attention;
    const int64_t queries = attention->geometry.queries;
    int64_t *ends = memory_new((size_t)fit->rows, sizeof *ends);
    for (int64_t row = 0; row < fit->rows; row++)
        ends[row] = attention_key_end(attention, row / queries, row % queries);
    return ends;
}

static bool can_fit_each_row(const struct fit *fit) {
    const struct sdpa_geometry *geometry = &fit->forward->attention.geometry;
    return (double)fit->rows * (double)geometry->keys *
               (double)(geometry->head_size + geometry->value_size) <=
           MOST_PRODUCTS;
}

// Ends the keys of each wrong row where they fit best, and gives up at a row that stays wrong.
static void fit_each_end(const struct fit *fit, int64_t *ends) {
    struct attention *attention = &fit->forward->attention;
    const struct sdpa_geometry *geometry = &attention->geometry;
    double *distances = memory_new((size_t)geometry->keys + 1, sizeof *distances);
    attention->key_ends = ends;
    for (int64_t row = fit->rows - 1; can_fit_each_row(fit) && row >= 0; row--) {
        if (row_fits(fit, row))
            continue;
        scan_ends(fit, row, distances);
        ends[row] = find_nearest(distances, geometry->keys, ends[row]);
        if (!row_fits(fit, row))
            break;
    }
    free(distances);
}

// Under a causal mask only one end for all queries is a lost tail, and others are the mask's.
static void fit_tail(const struct fit *fit, int64_t *ends) {
    struct attention *attention = &fit->forward->attention;
    const int64_t keys = attention->geometry.keys;
    if (!attention->geometry.is_causal && can_fit_each_row(fit)) {
        fit_each_end(fit, ends);
        return;
    }
    double *distances = memory_new((size_t)keys + 1, sizeof *distances);
    scan_ends(fit, fit->rows - 1, distances);
    const int64_t end = find_nearest(distances, keys, ends[fit->rows - 1]);
    for (int64_t row = 0; row < fit->rows; row++)
        ends[row] = number_min(ends[row], end);
    attention->key_ends = ends;
    free(distances);
}

struct row_distances {
    const struct fit *fit;
    double *at;
};

static void keep_distance(void *context, int64_t row, UNUSED const struct row_summary *summary,
                          const double *values, UNUSED const double *errors) {
    const struct row_distances *distances = context;
    distances->at[row] = distance_of(distances->fit, row, values);
}

// Gives each row the one of three diagonals that is nearest to the kernel's results. The fast path
// makes that affordable at any size.
static void fit_off_by_one(const struct fit *fit, int64_t *ends) {
    struct attention *attention = &fit->forward->attention;
    double *fewer = memory_new(3 * (size_t)fit->rows, sizeof *fewer);
    const double *own = fewer + fit->rows;
    const double *more = own + fit->rows;
    for (int shift = -1; shift <= 1; shift++) {
        attention->geometry.diagonal += shift;
        forward_all_rows(fit->forward, true, keep_distance,
                         &(struct row_distances){fit, fewer + (shift + 1) * fit->rows});
        attention->geometry.diagonal -= shift;
    }
    for (int64_t row = 0; row < fit->rows; row++) {
        if (lesser(fewer[row], more[row]) < own[row] / 2)
            ends[row] += fewer[row] < more[row] ? -1 : 1;
    }
    attention->key_ends = ends;
    free(fewer);
}

// The squared differences in the last rows under a factor. `is_weighted` measures each by its
// bound, which places a factor more finely but favours those that widen the bounds.
static double misfit_of_factor(const struct fit *fit, double factor, bool is_weighted) {
    const int64_t size = fit->forward->attention.geometry.value_size;
    double sum = 0;
    fit->forward->attention.factor = factor;
    for (int64_t row = number_max(fit->rows - (is_weighted ? SAMPLED_ROWS : 3), 0); row < fit->rows;
         row++) {
        forward_row(fit->forward, row, fit->values, fit->errors);
        if (!is_weighted)
            sum += distance_of(fit, row, fit->values);
        for (int64_t i = 0; is_weighted && i < size; i++) {
            const double got = tensor_get(fit->dst, row * size + i);
            const double share =
                (got - fit->values[i]) / (fit->errors[i] + fit->rounding * fabs(got));
            sum += isfinite(share) ? share * share : 0;
        }
    }
    return sum;
}

// Narrows a factor down in steps of 2^-first to 2^-last octaves.
static double refine_factor(const struct fit *fit, double best, int first, int last,
                            bool is_weighted) {
    double least = misfit_of_factor(fit, best, is_weighted);
    for (int halvings = first; halvings <= last; halvings++) {
        const double center = best;
        for (int side = -1; side <= 1; side += 2) {
            const double factor = center * exp2(ldexp(side, -halvings));
            const double distance = misfit_of_factor(fit, factor, is_weighted);
            best = distance < least ? factor : best;
            least = lesser(distance, least);
        }
    }
    return best;
}

// Steps through the octaves around the right factor, and then narrows the best step down.
static void fit_scale(const struct fit *fit) {
    const double own = fit->forward->attention.factor;
    const double unexplained = misfit_of_factor(fit, own, false);
    double least = misfit_of_factor(fit, -own, false);
    double best = -own;
    for (int step = -16; step <= 12; step++) {
        const double factor = own * exp2(step / 2.0);
        const double distance = misfit_of_factor(fit, factor, false);
        best = distance < least ? factor : best;
        least = lesser(distance, least);
    }
    best = refine_factor(fit, best, 2, 10, false);
    least = misfit_of_factor(fit, best, false);
    // Equal weights and a single weight of 1 have many causes, and any extreme factor gives them.
    const bool is_placed = lesser(misfit_of_factor(fit, best * 2, false),
                                  misfit_of_factor(fit, best / 2, false)) > 4 * least;
    // A factor that is this near, or explains this little, could as well stand for another error.
    const double nearest = fit->forward->precision.weights > 0 ? 0x1p-6 : 0x1p-8;
    const bool explains = is_placed && fabs(best / own - 1) > nearest && least < unexplained / 64;
    fit->forward->attention.factor = explains ? refine_factor(fit, best, 9, 23, true) : own;
}

int64_t *fit_mistake(struct forward *forward, const struct tensor *dst) {
    const struct sdpa_geometry *geometry = &forward->attention.geometry;
    const int mistake = forward->attention.mistake;
    // With only a few results, some form would fit them by chance.
    if (mistake < SDPA_ANY_DIAGONAL || mistake > SDPA_ANY_SCALE || geometry->value_size < 8)
        return NULL;
    int64_t *table = NULL;
    double *values = memory_new(2 * (size_t)geometry->value_size, sizeof *values);
    const struct fit fit = {forward,
                            dst,
                            geometry->batch * geometry->heads * geometry->queries,
                            ldexp(1, -dtype_info(dst->dtype)->mantissa_bits),
                            values,
                            values + geometry->value_size};
    if (mistake == SDPA_ANY_SCALE) {
        fit_scale(&fit);
    } else if (mistake >= SDPA_ANY_KV_HEAD) {
        table = memory_new((size_t)(geometry->batch * geometry->heads), sizeof *table);
        fit_heads(&fit, table);
    } else if (mistake == SDPA_ANY_TAIL) {
        table = list_ends(&fit);
        fit_tail(&fit, table);
    } else if (geometry->is_causal && mistake == SDPA_ANY_DIAGONAL) {
        fit_diagonal(&fit);
    } else if (geometry->is_causal) {
        table = list_ends(&fit);
        (mistake == SDPA_SOME_OFF_BY_ONE ? fit_off_by_one : fit_each_end)(&fit, table);
    }
    free(values);
    return table;
}
