// Attention, forward and backward.
#include "work.h"

// One query, and where it and its keys and values start.
struct row {
    int64_t index, q, k, v, o;
    int64_t D, K, Dv;
    double factor;
};

static void score(const struct work *work, const struct row *row, double *scores) {
    const struct array *query = array_find(work, "query"), *mask = array_find(work, "mask");
    const double *keys = array_values(work, "key") + row->k;
    const int64_t Q = query->dims[2];
    const int64_t dims[] = {query->dims[0], query->dims[1], Q, row->K};
    const struct array all = {NULL, 4, dims, array_span(query, 0, 3) * row->K};
    const bool selects = has_text(work, "mask", "select");
    const int64_t diagonal = has_text(work, "mask", "causal_top_left")       ? 0
                             : has_text(work, "mask", "causal_bottom_right") ? row->K - Q
                                                                             : row->K;
    for (int64_t j = 0; j < row->K; j++) {
        const double m = mask ? mask->at[array_locate(mask, &all, row->index * row->K + j)] : 0;
        double dot = 0;
        for (int64_t d = 0; d < row->D; d++)
            dot += query->at[row->q + d] * keys[d * row->K + j];
        const bool is_hidden = j > row->index % Q + diagonal || (selects && m == 0);
        scores[j] = is_hidden ? -HUGE_VAL : dot * row->factor + (selects ? 0 : m);
    }
}

static void forward(const struct work *work, const struct row *row, const double *scores) {
    const double *values = array_values(work, "value") + row->v;
    double *y = array_values(work, "dst") + row->o, *stats = array_values(work, "stats");
    double most = -HUGE_VAL, sum = 0;
    for (int64_t j = 0; j < row->K; j++)
        most = scores[j] > most || isnan(scores[j]) ? scores[j] : most;
    if (most == -HUGE_VAL)
        return;
    for (int64_t j = 0; j < row->K; j++)
        sum += exp(scores[j] - most);
    for (int64_t j = 0; j < row->K; j++) {
        const double p = exp(scores[j] - most) / sum;
        for (int64_t d = 0; d < row->Dv; d++)
            y[d] += p * values[j * row->Dv + d];
    }
    if (stats)
        stats[row->index] = most + log(sum);
}

static void backward(const struct work *work, const struct row *row, const double *scores) {
    const double *q = array_values(work, "query") + row->q, *k = array_values(work, "key") + row->k;
    const double *v = array_values(work, "value") + row->v, *y = array_values(work, "dst") + row->o;
    const double *dy = array_values(work, "diff_dst") + row->o;
    const double stats = array_values(work, "stats")[row->index];
    double *dq = array_values(work, "diff_query") + row->q;
    double *dk = array_values(work, "diff_key") + row->k;
    double *dv = array_values(work, "diff_value") + row->v;
    for (int64_t j = 0; j < row->K; j++) {
        const double p = exp(scores[j] - stats);
        double slope = 0;
        for (int64_t d = 0; d < row->Dv; d++) {
            slope += p * row->factor * dy[d] * (v[j * row->Dv + d] - y[d]);
            dv[j * row->Dv + d] += p * dy[d];
        }
        for (int64_t d = 0; d < row->D; d++) {
            dq[d] += slope * k[d * row->K + j];
            dk[d * row->K + j] += slope * q[d];
        }
    }
}

void compute_sdpa(struct work *work) {
    const struct array *query = array_find(work, "query");
    const struct array *key = dequantize(work, "key"), *value = dequantize(work, "value");
    const double *scale = array_values(work, "scale");
    struct row row = {.D = key->dims[2], .K = key->dims[3], .Dv = value->dims[3]};
    row.factor = !scale ? 1 : has_text(work, "scale", "div") ? 1 / *scale : *scale;
    double *scores = allocate(row.K, sizeof *scores);
    for (; row.index < array_span(query, 0, 3); row.index++) {
        const int64_t head = row.index / query->dims[2] / (query->dims[1] / key->dims[1]);
        row.q = row.index * row.D;
        row.k = head * row.D * row.K;
        row.v = head * row.K * row.Dv;
        row.o = row.index * row.Dv;
        score(work, &row, scores);
        (array_find(work, "diff_dst") ? backward : forward)(work, &row, scores);
    }
}
