#include "ops/sdpa/wrong_softmax.h"

#include <math.h>

#include "base/number.h"
#include "base/vector.h"
#include "ops/sdpa/mistakes.h"

// Rounds the scores, as multiples of `unit`. One that is within its error of a tie may go either
// way.
static void round_scores(const struct score_row *row, enum dtype dtype, double unit) {
    for (int64_t j = 0; j < row->count; j++) {
        double ends[] = {(row->scores[j] - row->errors[j]) / unit,
                         (row->scores[j] + row->errors[j]) / unit};
        dtype_round(dtype, ends, COUNT_OF(ends));
        if (!isfinite(ends[0] + ends[1]))
            continue;
        row->scores[j] = unit * (ends[0] + ends[1]) / 2;
        row->errors[j] += fabs(unit * (ends[1] - ends[0]) / 2);
    }
}

void wrong_softmax_products(const struct attention *attention, const struct score_row *row) {
    const int mistake = attention->mistake;
    if (mistake == SDPA_PRODUCTS_IN_BF16 || mistake == SDPA_BOTH_IN_BF16)
        round_scores(row, DTYPE_BF16, attention->factor);
    if (mistake == SDPA_PRODUCTS_IN_F16 || mistake == SDPA_BOTH_IN_F16)
        round_scores(row, DTYPE_F16, attention->factor);
}

// A kernel that hides too much meets such a row where it does not expect one, and may give
// anything.
enum row_state wrong_softmax_empty_row(const struct attention *attention) {
    const int mistake = attention->mistake;
    if (mistake == SDPA_EMPTY_ROW_IS_NAN || mistake == SDPA_SEES_ONE_FEWER_GIVES_NAN)
        return ROW_NAN;
    if (mistake == SDPA_HIDDEN_BLOCK_IS_NAN || mistake == SDPA_HIDDEN_SCORE_IS_ZERO)
        return ROW_UNJUDGED;
    const bool hides_more = mistake == SDPA_SEES_ONE_FEWER || mistake == SDPA_OTHER_CORNER ||
                            mistake == SDPA_MASK_INVERTED || mistake == SDPA_OTHER_TRIANGLE ||
                            mistake == SDPA_ANY_DIAGONAL || mistake == SDPA_SOME_OFF_BY_ONE ||
                            mistake == SDPA_LOSES_FIRST_KEY;
    return attention->params->softmax == SDPA_PLAIN_SOFTMAX ||
                   (hides_more && attention->geometry.queries > 2)
               ? ROW_UNJUDGED
               : ROW_EMPTY;
}

static double maximum_of(const double *scores, int64_t count, double maximum) {
    for (int64_t j = 0; j < count; j++)
        maximum = greater(scores[j], maximum);
    return maximum;
}

static bool starts_hidden(const struct score_row *row) {
    const int64_t block = number_min(row->count, 2 * (int64_t)SDPA_LEAST_BLOCK);
    return isinf(maximum_of(row->scores, block, -(double)INFINITY));
}

static void zero_hidden_scores(const struct score_row *row) {
    for (int64_t j = 0; j < row->count; j++) {
        if (row->scores[j] == -(double)INFINITY)
            row->scores[j] = row->errors[j] = 0;
    }
}

double wrong_softmax_scores(const struct attention *attention, const struct score_row *row,
                            double maximum) {
    const int mistake = attention->mistake;
    if (mistake == SDPA_HIDDEN_SCORE_IS_ZERO)
        zero_hidden_scores(row);
    else if (mistake == SDPA_SCORES_IN_BF16 || mistake == SDPA_BOTH_IN_BF16)
        round_scores(row, DTYPE_BF16, 1);
    else if (mistake == SDPA_SCORES_IN_F16 || mistake == SDPA_BOTH_IN_F16)
        round_scores(row, DTYPE_F16, 1);
    else
        return mistake == SDPA_HIDDEN_BLOCK_IS_NAN && starts_hidden(row) ? (double)NAN : maximum;
    return maximum_of(row->scores, row->count, -(double)INFINITY);
}

// A term that is not rescaled stays relative to the maximum of the blocks up to its own.
static double leave_unscaled(const struct score_row *row, int64_t block, double maximum,
                             bool changes_terms) {
    double running = -(double)INFINITY;
    double sum = 0;
    for (int64_t first = 0; first < row->count; first += block) {
        const int64_t end = number_min(first + block, row->count);
        running = maximum_of(row->scores + first, end - first, running);
        const double gain = exp(lesser(maximum - running, 150));
        for (int64_t j = first; isfinite(running) && j < end; j++) {
            const double term = exp(row->scores[j] - running);
            sum += term;
            row->scratch[j] = changes_terms ? term : row->scratch[j];
            row->errors[j] *= changes_terms ? gain : 1;
        }
    }
    return sum;
}

static double mistaken_sum(const struct attention *attention, const struct score_row *row,
                           double maximum, double sum) {
    const int mistake = attention->mistake;
    const int64_t keys = attention->geometry.keys;
    const int64_t for_sum = sdpa_mistake_block(mistake, SDPA_SUM_NOT_RESCALED);
    const int64_t for_output = sdpa_mistake_block(mistake, SDPA_OUTPUT_NOT_RESCALED);
    const int64_t for_both = sdpa_mistake_block(mistake, SDPA_NOTHING_RESCALED);
    const int64_t padded = sdpa_mistake_block(mistake, SDPA_PADDING_COUNTED);
    if (for_output)
        leave_unscaled(row, for_output, maximum, true);
    if (for_sum || for_both)
        return leave_unscaled(row, for_sum + for_both, maximum, for_both);
    if (padded && !attention->geometry.is_causal)
        return sum + (double)((padded - keys % padded) % padded) * exp(lesser(-maximum, 300));
    return sum;
}

// A sum that is a little off scales its row as many roundings do, so a few 16-bit rows can fit it
// by chance.
double wrong_softmax_sum(const struct attention *attention, const struct score_row *row,
                         double maximum, double sum) {
    const double mistaken = mistaken_sum(attention, row, maximum, sum);
    const bool is_doubtful = attention_has_few_rows(attention) &&
                             attention->query->dtype != DTYPE_F32 &&
                             fabs(mistaken - sum) < sum / 32;
    return is_doubtful ? sum : mistaken;
}

void wrong_softmax_probabilities(const struct attention *attention, const struct score_row *row) {
    if (attention->mistake == SDPA_PROBABILITIES_IN_BF16)
        round_scores(row, DTYPE_BF16, 1);
    if (attention->mistake == SDPA_PROBABILITIES_IN_F16)
        round_scores(row, DTYPE_F16, 1);
}

// An exponential of f32 overflows above 88.7, and vanishes below -104.
enum row_state wrong_softmax_range(const struct attention *attention, double maximum,
                                   double stats) {
    const int mistake = attention->mistake;
    const bool lacks_maximum = mistake == SDPA_NO_MAXIMUM || mistake == SDPA_NO_MAXIMUM_GIVES_ZERO;
    const bool gives_zero =
        mistake == SDPA_NO_MAXIMUM_GIVES_ZERO || mistake == SDPA_MAXIMUM_FROM_ZERO_GIVES_ZERO;
    if (!lacks_maximum && !gives_zero && mistake != SDPA_MAXIMUM_FROM_ZERO)
        return ROW_SOUND;
    if (maximum < -104)
        return gives_zero ? ROW_EMPTY : ROW_NAN;
    if (lacks_maximum && maximum > 89)
        return ROW_NAN;
    return maximum < -70 || (lacks_maximum && stats > 86) ? ROW_UNJUDGED : ROW_SOUND;
}
