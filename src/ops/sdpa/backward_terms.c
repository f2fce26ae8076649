#include "ops/sdpa/backward_terms.h"

#include <float.h>
#include <math.h>

#include "base/number.h"
#include "ops/sdpa/bound.h"
#include "ops/sdpa/mistakes.h"
#include "tensor/rows.h"

#define FLUSHED 0x1p-125 // a result below this may be flushed to zero

// Independent roundings stay within this many times the root of the sum of their squared limits.
#define LIKELY_ROUNDINGS 3

static struct narrowing narrowing_of(enum dtype dtype) {
    const struct dtype_info *type = dtype_info(dtype);
    const double relative = ldexp(1, -1 - type->mantissa_bits);
    return (struct narrowing){relative, greater(ldexp(relative, 1 - type->exponent_bias), FLUSHED),
                              type->highest};
}

static struct narrowing coarser(struct narrowing a, struct narrowing b) {
    return (struct narrowing){greater(a.relative, b.relative), greater(a.absolute, b.absolute),
                              lesser(a.largest, b.largest)};
}

static double rounding_error(struct narrowing narrowing, double x) {
    return fabs(x) > narrowing.largest
               ? (double)INFINITY
               : greater(narrowing.relative * fabs(x), lesser(fabs(x), narrowing.absolute));
}

// What --attr-fpmath lets a kernel round the f32 factors of a product to.
static struct narrowing narrowing_by_mode(const struct problem *problem) {
    const enum fpmath_mode mode = problem_fpmath_mode(problem);
    const struct narrowing own = {rounding_of_fpmath(problem), 0, (double)FLT_MAX};
    return mode == FPMATH_F16 || mode == FPMATH_ANY ? coarser(own, narrowing_of(DTYPE_F16)) : own;
}

static struct narrowing narrowing_by_types(const struct problem *problem) {
    struct narrowing narrowing = narrowing_by_mode(problem);
    if (declaration_narrows_sums(problem))
        narrowing = coarser(narrowing, narrowing_of(problem->declared.accumulator));
    for (int i = 0; i < SDPA_TENSORS; i++) {
        if (sdpa_params(problem)->dtypes[i] != DTYPE_F32)
            narrowing = coarser(narrowing, narrowing_of(sdpa_params(problem)->dtypes[i]));
    }
    return narrowing;
}

// Each of a tensor core's truncations takes up to 2u of the sum so far, always toward zero.
static double truncation_loss(const struct operands *operands, int64_t terms) {
    const int block = operands->truncated_block;
    return block ? 2 * ROUNDOFF * (double)number_divide_up(terms, block) : 0;
}

// No generated element of k or diff_dst is above 1.4 times their root mean square, which bounds the
// root of the summed squares of a product's terms.
static struct dot_error dot_error_of(const struct operands *operands, int64_t terms) {
    const double root = sqrt((double)number_max(terms, 1));
    const double rounding = rounding_of_fpmath(operands->problem);
    const double u = declaration_accumulator(operands->problem).roundoff;
    if (operands->structured)
        return (struct dot_error){2 * u * (double)(terms + 2) + 3 * rounding, 8 * u};
    const double loss = truncation_loss(operands, terms);
    return (struct dot_error){8 * u + loss / root +
                                  rounding * lesser(1.4 * M_SQRT2 * LIKELY_ROUNDINGS / root, 2),
                              8 * u * (root + 1) + loss + rounding};
}

static struct dot_error sum_error_of(const struct operands *operands, int64_t terms) {
    const double rounding = rounding_of_fpmath(operands->problem);
    const double u = declaration_accumulator(operands->problem).roundoff;
    if (operands->structured)
        return (struct dot_error){2 * u * (double)(terms + 2) + rounding};
    const double error = 8 * u * sqrt((double)terms) + truncation_loss(operands, terms);
    return (struct dot_error){error + LIKELY_ROUNDINGS * rounding, error + rounding};
}

struct gradient gradient_of(const struct operands *operands, enum sdpa_tensor of) {
    const struct sdpa_geometry geometry = sdpa_geometry(operands->problem);
    return (struct gradient){
        .of = of,
        .attention = attention_of(operands),
        .incoming = operands_require(operands, PORT_DIFF_DST),
        .is_structured = operands->structured,
        .score_error = dot_error_of(operands, geometry.head_size),
        .slope_error = dot_error_of(operands, geometry.value_size),
        .sum_error = sum_error_of(operands, of == SDPA_QUERY ? geometry.keys
                                                             : geometry.group * geometry.queries),
        .functions = approximation_as_noise(operands->problem->declared.functions),
        .narrowing = narrowing_by_types(operands->problem),
    };
}

struct row_source {
    struct gradient gradient;
    const struct tensor *dst, *stats;
    struct rows of_query, of_dst;
    double truncation_loss; // of a score
    struct gradient_row *rows;
};

static double read_stats(const struct row_source *source, int64_t index) {
    const struct attention *attention = &source->gradient.attention;
    const int64_t queries = attention->geometry.queries;
    if (attention->mistake == SDPA_READS_FIRST_STATS)
        return tensor_get(source->stats, index % queries);
    return tensor_get(source->stats, index) *
           (attention->mistake == SDPA_TAKES_STATS_FOR_BINARY ? M_LN2 : 1);
}

// A kernel may take D from the given dst, or from its own probabilities. The two differ by dst's
// rounding, and by the errors of those probabilities.
static void fill_correction(const struct row_source *source, const double *incoming,
                            const double *dst, struct gradient_row *row) {
    const struct gradient *gradient = &source->gradient;
    const struct narrowing narrowing = narrowing_of(source->dst->dtype);
    const int64_t count = source->of_dst.length;
    double sum = 0;
    double squares = 0;
    double rounding_squares = 0;
    double worst_rounding = 0;
    for (int64_t i = 0; i < count; i++) {
        const double rounding = fabs(incoming[i]) * rounding_error(narrowing, dst[i]);
        sum += incoming[i] * dst[i];
        squares += incoming[i] * dst[i] * incoming[i] * dst[i];
        rounding_squares += rounding * rounding;
        worst_rounding += rounding;
    }
    const double likely_rounding = LIKELY_ROUNDINGS * sqrt(rounding_squares);
    row->correction = gradient->attention.mistake == SDPA_LOSES_CORRECTION ? 0 : sum;
    row->correction_error =
        gradient->slope_error.norms * row->incoming_norm * gradient_norm(dst, count) +
        gradient->slope_error.value * fabs(sum) +
        gradient->score_error.value * (fabs(row->stats) + 1) * greater(fabs(sum), sqrt(squares)) +
        (gradient->is_structured ? worst_rounding : lesser(worst_rounding, likely_rounding));
}

static void fill_row(const void *context, int64_t index, double *scratch) {
    const struct row_source *source = context;
    const struct gradient *gradient = &source->gradient;
    struct gradient_row *row = &source->rows[index];
    double *dst = scratch + source->of_dst.length;
    row->stats = read_stats(source, index);
    // The statistics, the scale and log2(e) are all rounded, and a kernel may multiply by each.
    row->shared_error = (8 * ROUNDOFF + source->truncation_loss) * fabs(row->stats);
    rows_load(&source->of_query, gradient->attention.query, index, scratch);
    row->query_norm = gradient_norm(scratch, source->of_query.length);
    rows_load(&source->of_dst, gradient->incoming, index, scratch);
    rows_load(&source->of_dst, source->dst, index, dst);
    row->incoming_norm = gradient_norm(scratch, source->of_dst.length);
    fill_correction(source, scratch, dst, row);
}

void gradient_fill_rows(const struct operands *operands, struct gradient_row *rows) {
    const struct tensor *dst = operands_require(operands, PORT_DST);
    const struct rows of_query =
        rows_along(&operands_require(operands, PORT_QUERY)->shape, SDPA_RANK - 1);
    const struct row_source source = {gradient_of(operands, SDPA_QUERY),
                                      dst,
                                      operands_require(operands, PORT_STATS),
                                      of_query,
                                      rows_along(&dst->shape, SDPA_RANK - 1),
                                      truncation_loss(operands, of_query.length),
                                      rows};
    rows_visit(of_query.length > source.of_dst.length ? &of_query : &source.of_dst, fill_row,
               &source);
}

// A NaN in the user's data gets through a probability of 0, so no pair is left out there.
int64_t gradient_key_end(const struct gradient *gradient, int64_t query) {
    return gradient->is_structured ? gradient->attention.geometry.keys
                                   : attention_key_end(&gradient->attention, 0, query);
}

// A value, and what f32 arithmetic may add to it.
struct estimate {
    double value, error;
};

// Near a tie it may be either neighbour, and then errs by the whole limit.
static struct estimate rounded_to_bf16(struct estimate x) {
    const double low = dtype_round_one(DTYPE_BF16, x.value - x.error);
    const double high = dtype_round_one(DTYPE_BF16, x.value + x.error);
    return isfinite(high - low)
               ? (struct estimate){(low + high) / 2, LIKELY_ROUNDINGS * (high - low) / 2}
               : x;
}

static struct estimate probability_of(const struct gradient *gradient,
                                      const struct gradient_row *row, double key_norm,
                                      double product, double addend) {
    const double factor = gradient->attention.factor;
    const double scaled = factor * product;
    if (scaled + addend - row->stats == -(double)INFINITY)
        return (struct estimate){0, 0};
    struct estimate score = {scaled + addend, gradient->score_error.norms * fabs(factor) *
                                                      row->query_norm * key_norm +
                                                  gradient->score_error.value * fabs(scaled) +
                                                  4 * ROUNDOFF * fabs(addend)};
    if (gradient->attention.mistake == SDPA_SCORES_IN_BF16)
        score = rounded_to_bf16(score);
    const double exponent = score.value - row->stats;
    const double shift = score.error + row->shared_error + ROUNDOFF * (16 + 4 * fabs(exponent)) +
                         gradient->functions.relative;
    const double p = exp(exponent);
    // Below 1, shift + shift^2 is more than exp(shift) - 1.
    return (struct estimate){p,
                             FLUSHED + gradient->functions.absolute +
                                 (shift < 1 ? p * shift * (1 + shift) : exp(exponent + shift) - p)};
}

// `first` and `second` are the limits of the roundings to the narrow type, and `shared` is an error
// that the terms of one query have in common.
static void set_parts(const struct gradient *gradient, struct estimate weight, double first,
                      double second, double shared, double *const parts[GRADIENT_PARTS],
                      int64_t key) {
    const bool is_apart = gradient->of == SDPA_QUERY;
    const double error =
        weight.error + gradient->sum_error.norms * fabs(weight.value) + (is_apart ? 0 : shared);
    parts[PART_WEIGHT][key] = weight.value;
    parts[PART_LIKELY][key] =
        error * error + LIKELY_ROUNDINGS * LIKELY_ROUNDINGS * (first * first + second * second);
    parts[PART_WORST][key] = error + first + second;
    parts[PART_SHARED][key] = is_apart ? shared : 0;
}

// The share of a query's terms that a mistaken kernel adds to diff_key and diff_value.
static double share_of_query(const struct attention *attention, int64_t head, int64_t query) {
    const int64_t queries = attention->geometry.queries;
    const int64_t group = attention->geometry.group;
    const int64_t block = sdpa_mistake_block(attention->mistake, SDPA_LOSES_LAST_QUERIES);
    switch (attention->mistake) {
    case SDPA_LOSES_LAST_HEAD: return group == 1 || head % group != group - 1;
    case SDPA_KEEPS_FIRST_HEAD: return head % group == 0;
    case SDPA_KEEPS_LAST_HEAD: return head % group == group - 1;
    case SDPA_AVERAGES_HEADS: return 1 / (double)group;
    case SDPA_LOSES_LAST_QUERY: return queries == 1 || query != queries - 1;
    default: return !block || block >= queries || query / block != (queries - 1) / block;
    }
}

void gradient_weigh(const struct gradient *gradient, const struct gradient_blocks *blocks,
                    int64_t query, const double *scores, const double *slopes,
                    double *const parts[GRADIENT_PARTS]) {
    const struct attention *attention = &gradient->attention;
    const struct key_block *keys = &blocks->keys;
    const struct narrowing narrowing = gradient->narrowing;
    const int64_t head = blocks->queries.head;
    const struct gradient_row *row = &gradient->rows[head * attention->geometry.queries + query];
    const double share = gradient->of == SDPA_QUERY ? 1 : share_of_query(attention, head, query);
    const double factor =
        attention->mistake == SDPA_LEAVES_GRADIENT_UNSCALED ? 1 : attention->factor;
    attention_load_mask(attention, head, query, keys->first, keys->count, keys->addends);
    for (int64_t i = 0; i < keys->count; i++) {
        struct estimate p =
            probability_of(gradient, row, keys->key_norms[i], scores[i], keys->addends[i]);
        p = (struct estimate){share * p.value, share * p.error};
        const double p_rounding = rounding_error(narrowing, p.value + p.error);
        if (gradient->of == SDPA_VALUE) {
            set_parts(gradient, p, p_rounding, 0, 0, parts, i);
            continue;
        }
        const double gap = slopes[i] - row->correction;
        const double gap_error =
            gradient->slope_error.norms * row->incoming_norm * keys->value_norms[i] +
            gradient->slope_error.value * fabs(slopes[i]) + 4 * ROUNDOFF * fabs(gap);
        const double most = p.value + p.error + p_rounding;
        const struct estimate ds = {factor * p.value * gap,
                                    fabs(factor) * (p.error * fabs(gap) + most * gap_error) +
                                        (most > 0 ? FLUSHED : 0)};
        // A kernel may round p before it makes dS, and dS before or after it scales that.
        const double ds_rounding = greater(rounding_error(narrowing, ds.value),
                                           fabs(factor) * rounding_error(narrowing, p.value * gap));
        set_parts(gradient, ds, fabs(factor * gap) * p_rounding, ds_rounding,
                  fabs(factor) * p.value * row->correction_error, parts, i);
    }
}

void gradient_add_head(const struct gradient *gradient, const struct gradient_row *row,
                       const double parts[GRADIENT_PARTS], struct gradient_sum *sum) {
    const double value = parts[PART_WEIGHT];
    sum->value += value;
    sum->squares += parts[PART_LIKELY];
    sum->magnitudes += parts[PART_WORST];
    sum->rest += gradient->sum_error.value * fabs(value);
    if (row)
        sum->rest += fabs(parts[PART_SHARED]) + row->shared_error * fabs(value);
    else if (gradient->attention.geometry.group > 1)
        sum->rest += rounding_error(gradient->narrowing, value);
}

// Whether a NaN reaches an output depends on which hidden keys a kernel skips, so none is demanded.
void gradient_finish(const struct gradient *gradient, const struct gradient_sum *sum, double *value,
                     double *error) {
    const double of_terms =
        gradient->is_structured ? sum->magnitudes : lesser(sqrt(sum->squares), sum->magnitudes);
    // An error is rounded along with its value, up to three times.
    *error = (of_terms + sum->rest) * (1 + 4 * gradient->narrowing.relative) +
             (of_terms > 0 ? FLUSHED : 0);
    *value = sum->value;
    if (!isfinite(*value + *error)) {
        *value = 0;
        *error = (double)INFINITY;
    }
}
