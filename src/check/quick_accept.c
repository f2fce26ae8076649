#include "check/quick_accept.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/inline.h"
#include "base/octave.h"
#include "tensor/floats.h"

// Each output adds to one sum, whose fields are these counts.
enum { TRIVIAL = 1, WIDE = 1 << 10, DOUBTFUL = 1 << 20 };
_Static_assert(RUN_LENGTH < (int)WIDE, "a count must fit its field");

struct quick_rule quick_rule_of(const struct epilogue *epilogue, const struct tally_rule *rule) {
    const enum dtype dtype = epilogue->dtype;
    const struct dtype_info *type = dtype_info(dtype);
    const bool is_half = dtype == DTYPE_BF16 || dtype == DTYPE_F16;
    const bool is_small_integer = type->is_integer && type->bits <= 8;
    if (epilogue->is_stochastic || rule->zero != (double)(float)rule->zero ||
        !(dtype == DTYPE_F32 || is_half || is_small_integer))
        return (struct quick_rule){QUICK_NONE};
    const float least_normal = (float)interval_least_normal(dtype);
    return (struct quick_rule){
        .kind = is_half            ? QUICK_NARROW_FLOAT
                : is_small_integer ? QUICK_INTEGER
                                   : QUICK_F32,
        .zero = (float)rule->zero,
        .lowest = (float)rule->lowest,
        .highest = (float)rule->highest,
        .center = (float)rule->center,
        .step = (float)rule->step,
        .relative = (float)rule->relative,
        .limit = dtype == DTYPE_F16 ? 0x1p16F : 0x1p127F,
        .least_normal = least_normal,
        .unit = ldexpf(1, -type->mantissa_bits),
        .flushed_below = dtype == DTYPE_BF16 ? FLT_MIN : 0,
        .least_ordinary = 2 * (epilogue->count && is_half ? least_normal : FLT_MIN),
    };
}

INLINE float lesser_float(float a, float b) {
    return a < b ? a : b;
}

INLINE float greater_float(float a, float b) {
    return a > b ? a : b;
}

INLINE bool is_trivial(const struct quick_rule *rule, float got) {
    return (got == rule->zero) | (got <= rule->lowest) | (got >= rule->highest);
}

// The extremes of floats follow from those of their bits, which a compiler can vectorise.
struct extremes {
    int32_t least, most;
    uint32_t most_unsigned;
};

#define NO_EXTREMES                                                                                \
    { INT32_MAX, INT32_MIN, 0 }

INLINE void include(struct extremes *extremes, float value) {
    const uint32_t bits = floats_bits(value);
    extremes->least = (int32_t)bits < extremes->least ? (int32_t)bits : extremes->least;
    extremes->most = (int32_t)bits > extremes->most ? (int32_t)bits : extremes->most;
    extremes->most_unsigned = bits > extremes->most_unsigned ? bits : extremes->most_unsigned;
}

INLINE struct tally tally_of(int64_t count, uint32_t sum, struct extremes extremes) {
    const uint32_t least = extremes.least < 0 ? extremes.most_unsigned : (uint32_t)extremes.least;
    const uint32_t most = (uint32_t)(extremes.most < 0 ? extremes.least : extremes.most);
    return (struct tally){.total = count,
                          .unjudged = sum / WIDE % WIDE,
                          .trivial = sum % WIDE,
                          .least = (double)floats_from_bits(least),
                          .most = (double)floats_from_bits(most)};
}

// Rounds as if the type had no greatest value. Adding a number whose last place is the type's makes
// the hardware do that.
INLINE float round_end(const struct quick_rule *rule, unsigned kind, double end) {
    if (kind == QUICK_F32)
        return (float)end;
    const double addend =
        kind == QUICK_INTEGER
            ? 0x1.8p52
            : greater(octave_of(end), (double)rule->least_normal) * (0x1.8p52 * (double)rule->unit);
    return (float)((end + addend) - addend);
}

INLINE float finish_end(const struct quick_rule *rule, unsigned kind, float end, bool is_low) {
    if (kind == QUICK_INTEGER)
        return lesser_float(rule->highest, greater_float(rule->lowest, end));
    if (kind == QUICK_F32)
        return end;
    return is_low ? (end < rule->flushed_below ? lesser_float(end, 0) : end)
                  : (end > -rule->flushed_below ? greater_float(end, 0) : end);
}

// What `a` and `b` hold: the ends of the intervals, or their middles and half widths.
enum form { FORM_ENDS, FORM_MIDDLES };

// Where both ends round alike, an output is the correctly rounded one, and has no error share. In
// f32 they seldom do, so there the share itself is estimated, as in check/error_share.c.
INLINE enum quick_verdict accept_as(unsigned kind, enum form form, struct quick_rule rule,
                                    int64_t count, const double *a, const double *b,
                                    const float *got, double share, struct tally *tally) {
    const double reach = (1 + share) / 2;
    struct extremes extremes = NO_EXTREMES;
    uint32_t sum = 0;
    uint32_t shares = 0;
    for (int64_t i = 0; i < count; i++) {
        const double from = form == FORM_ENDS ? a[i] : a[i] - b[i];
        const double to = form == FORM_ENDS ? b[i] : a[i] + b[i];
        const float rounded_from = round_end(&rule, kind, from);
        const float rounded_to = round_end(&rule, kind, to);
        const float low = finish_end(&rule, kind, rounded_from, true);
        const float high = finish_end(&rule, kind, rounded_to, false);
        const bool is_right = (rounded_from > -rule.limit) & (rounded_to < rule.limit) &
                              (got[i] >= low) & (got[i] <= high);
        const bool is_wide =
            high - low >
            rule.step + rule.relative * greater_float(high - rule.center, rule.center - low);
        const uint32_t counted = is_trivial(&rule, got[i]) ? TRIVIAL : is_wide ? WIDE : 0;
        sum += is_right ? counted : DOUBTFUL;
        include(&extremes, got[i]);
        if (kind == QUICK_F32) {
            const double wide = (double)got[i];
            const double excess = greater(wide - from, to - wide) - reach * (to - from);
            shares |=
                (float)excess > floats_from_bits(floats_bits(got[i]) & 0x7F800000U) * 0x1p-24F;
        } else {
            shares |= floats_bits(high - low);
        }
    }
    *tally = tally_of(count, sum, extremes);
    return sum >= DOUBTFUL ? QUICK_DECLINED : shares ? QUICK_NEEDS_SHARE : QUICK_ACCEPTED;
}

INLINE enum quick_verdict accept(enum form form, const struct quick_rule *rule, int64_t count,
                                 const double *a, const double *b, const float *got, double share,
                                 struct tally *tally) {
    switch (rule->kind) {
    case QUICK_F32: return accept_as(QUICK_F32, form, *rule, count, a, b, got, share, tally);
    case QUICK_NARROW_FLOAT:
        return accept_as(QUICK_NARROW_FLOAT, form, *rule, count, a, b, got, share, tally);
    case QUICK_INTEGER:
        return accept_as(QUICK_INTEGER, form, *rule, count, a, b, got, share, tally);
    default: return QUICK_DECLINED;
    }
}

VECTORIZED static enum quick_verdict accept_intervals(const struct quick_rule *rule,
                                                      const struct intervals *run, const float *got,
                                                      double share, struct tally *tally) {
    uint64_t marks = 0;
    for (int64_t i = 0; i < run->count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &run->unjudged[i], sizeof bits);
        marks |= bits;
    }
    return marks ? QUICK_DECLINED
                 : accept(FORM_ENDS, rule, run->count, run->low, run->high, got, share, tally);
}

enum quick_verdict quick_accept_intervals(const struct quick_rule *rule,
                                          const struct intervals *run, const float *got,
                                          double share, struct tally *tally) {
    return accept_intervals(rule, run, got, share, tally);
}

VECTORIZED static enum quick_verdict accept_values(const struct quick_rule *rule, int64_t count,
                                                   const double *values, const double *errors,
                                                   const float *got, double share,
                                                   struct tally *tally) {
    return accept(FORM_MIDDLES, rule, count, values, errors, got, share, tally);
}

enum quick_verdict quick_accept_values(const struct quick_rule *rule, int64_t count,
                                       const double *values, const double *errors, const float *got,
                                       double share, struct tally *tally) {
    return accept_values(rule, count, values, errors, got, share, tally);
}

// A prediction that was rounded onto a tie of the output's type may then round the wrong way.
INLINE bool match_as(unsigned kind, bool minds_ties, struct quick_rule rule, int64_t count,
                     const float *values, const float *got, struct tally *tally) {
    struct extremes extremes = NO_EXTREMES;
    uint32_t sum = 0;
    uint32_t smallest = UINT32_MAX; // less one, so that a zero comes last
    uint32_t largest = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t size = floats_bits(values[i]) << 1;
        smallest = size - 1 < smallest ? size - 1 : smallest;
        largest = size > largest ? size : largest;
        float expected = values[i];
        bool is_tie = false;
        if (kind != QUICK_F32) {
            const float octave = floats_from_bits(floats_bits(expected) & 0x7F800000U);
            const float spacing =
                kind == QUICK_INTEGER ? 1 : greater_float(octave, rule.least_normal) * rule.unit;
            const float addend = spacing * 0x1.8p23F;
            expected = (expected + addend) - addend;
            is_tie = minds_ties & (2 * fabsf(expected - values[i]) == spacing);
            expected = kind == QUICK_INTEGER            ? finish_end(&rule, kind, expected, true)
                       : fabsf(expected) > rule.highest ? expected * INFINITY
                                                        : expected;
        }
        const uint32_t counted = is_trivial(&rule, got[i]) ? TRIVIAL : 0;
        sum += ((got[i] == expected) & !is_tie) ? counted : DOUBTFUL;
        include(&extremes, got[i]);
    }
    *tally = tally_of(count, sum, extremes);
    return sum < DOUBTFUL && smallest >= floats_bits(rule.least_ordinary) << 1 &&
           largest < floats_bits(0x1p100F) << 1;
}

VECTORIZED static bool match(const struct quick_rule *rule, int64_t count, const float *values,
                             bool is_exact, const float *got, struct tally *tally) {
    switch (rule->kind) {
    case QUICK_F32: return match_as(QUICK_F32, false, *rule, count, values, got, tally);
    case QUICK_NARROW_FLOAT:
        return is_exact ? match_as(QUICK_NARROW_FLOAT, false, *rule, count, values, got, tally)
                        : match_as(QUICK_NARROW_FLOAT, true, *rule, count, values, got, tally);
    case QUICK_INTEGER:
        return is_exact ? match_as(QUICK_INTEGER, false, *rule, count, values, got, tally)
                        : match_as(QUICK_INTEGER, true, *rule, count, values, got, tally);
    default: return false;
    }
}

bool quick_accept_prediction(const struct quick_rule *rule, int64_t count,
                             const struct prediction *prediction, const float *got,
                             struct tally *tally) {
    return match(rule, count, prediction->values, prediction->is_exact, got, tally);
}
