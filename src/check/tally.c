#include "check/tally.h"

#include <math.h>

struct tally_rule tally_rule_of(const struct reference *reference, enum dtype dtype, double zero) {
    const struct dtype_info *type = dtype_info(dtype);
    // One step of a coarse type is no sign of a wide bound.
    return (struct tally_rule){
        .zero = zero,
        .lowest = type->lowest,
        .highest = dtype == DTYPE_S32 ? 2147483520 : type->highest,
        .center = reference->center,
        .step = type->is_integer ? 1 : 0,
        .relative = greater(reference->widest,
                            2.0 / (double)(1LL << type->mantissa_bits) * !type->is_integer),
    };
}

static inline __attribute__((always_inline)) struct tally count(struct tally_rule rule,
                                                                const struct intervals *run,
                                                                const double *got, int64_t first,
                                                                int64_t end) {
    int64_t errors = 0;
    int64_t unjudged = 0;
    int64_t trivial = 0;
    double least = (double)INFINITY;
    double most = -(double)INFINITY;
#pragma omp simd reduction(+ : errors, unjudged, trivial) reduction(min : least) reduction(max : most)
    for (int64_t i = first; i < end; i++) {
        const double low = run->low[i];
        const double high = run->high[i];
        const int64_t judged = run->unjudged[i] == 0;
        const int64_t wide =
            high - low >
            rule.step + rule.relative * greater(fabs(low - rule.center), fabs(high - rule.center));
        const int64_t plain =
            (got[i] == rule.zero) | (got[i] <= rule.lowest) | (got[i] >= rule.highest);
        errors += judged & !((got[i] >= low) & (got[i] <= high));
        unjudged += (1 - judged) | (wide & (1 - plain));
        trivial += judged & plain;
        least = lesser(got[i], least);
        most = greater(got[i], most);
    }
    return (struct tally){end - first, errors, unjudged, trivial, least, most};
}

VECTORIZED static struct tally count_run(const struct tally_rule *rule, const struct intervals *run,
                                         const double *got) {
    return count(*rule, run, got, 0, run->count);
}

struct tally tally_run(const struct tally_rule *rule, const struct intervals *run,
                       const double *got) {
    return count_run(rule, run, got);
}

struct tally tally_one(const struct tally_rule *rule, const struct intervals *run,
                       const double *got, int64_t place) {
    return count(*rule, run, got, place, place + 1);
}

void tally_join(struct tally *sum, const struct tally *part) {
    if (part->total == 0)
        return;
    sum->least = sum->total ? lesser(part->least, sum->least) : part->least;
    sum->most = sum->total ? greater(part->most, sum->most) : part->most;
    sum->error_share = greater(part->error_share, sum->error_share);
    sum->total += part->total;
    sum->errors += part->errors;
    sum->unjudged += part->unjudged;
    sum->trivial += part->trivial;
}
