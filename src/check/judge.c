#include "check/judge.h"

#include <float.h>
#include <math.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"
#include "check/error_share.h"

enum {
    AUDITED = 256,     // outputs that the scalar code recomputes; all of a case with no more
    AUDITED_AGAIN = 32 // on each further set of data
};

// The fast path's results at the outputs that the scalar code will recompute.
struct audit {
    int count;
    int64_t indices[AUDITED]; // ascending
    double values[AUDITED];
    double errors[AUDITED];
};

struct thread_tally {
    struct tally tally;
    char padding[128]; // keeps threads off each other's cache lines
};

struct comparison {
    const struct reference *reference;
    const struct tensor *output;
    double zero;
    struct thread_tally *threads;
    struct audit audit;
    uint8_t *wrong;
    bool has_fast_functions;
    atomic_bool functions_disagree; // with the scalar code
};

void judge_add_tally(struct tally *sum, const struct tally *part) {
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

bool judge_accepts(const struct allowed_range *allowed, double value) {
    return reference_allows(allowed, value);
}

VECTORIZED static struct tally count_run(const struct intervals *run, const double *got,
                                         const struct dtype_info *type, double zero,
                                         const struct reference *reference) {
    const double center = reference->center;
    const double lowest = type->lowest;
    const double highest = type->bits == 32 && type->is_integer ? 2147483520 : type->highest;
    // One step of a coarse type is no sign of a wide bound.
    const double step = type->is_integer ? 1 : 0;
    const double relative =
        greater(reference->widest, 2.0 / (double)(1LL << type->mantissa_bits) * !type->is_integer);
    int64_t errors = 0;
    int64_t unjudged = 0;
    int64_t trivial = 0;
    double least = (double)INFINITY;
    double most = -(double)INFINITY;
#pragma omp simd reduction(+ : errors, unjudged, trivial) reduction(min : least) reduction(max : most)
    for (int64_t i = 0; i < run->count; i++) {
        const double low = run->low[i];
        const double high = run->high[i];
        const int64_t judged = run->unjudged[i] == 0;
        const int64_t wide =
            high - low > step + relative * greater(fabs(low - center), fabs(high - center));
        const int64_t plain = (got[i] == zero) | (got[i] <= lowest) | (got[i] >= highest);
        errors += judged & !((got[i] >= low) & (got[i] <= high));
        unjudged += (1 - judged) | (wide & (1 - plain));
        trivial += judged & plain;
        least = lesser(got[i], least);
        most = greater(got[i], most);
    }
    return (struct tally){run->count, errors, unjudged, trivial, least, most};
}

static void mark_wrong(struct comparison *comparison, const struct intervals *run,
                       const double *got) {
    uint8_t *wrong = NULL;
#pragma omp critical(wrong_outputs)
    {
        if (!comparison->wrong)
            comparison->wrong = memory_new((size_t)shape_count(&comparison->output->shape), 1);
        wrong = comparison->wrong;
    }
    for (int64_t i = 0; i < run->count; i++)
        wrong[run->start + i] =
            run->unjudged[i] == 0 && !(got[i] >= run->low[i] && got[i] <= run->high[i]);
}

static void keep_for_audit(struct audit *audit, int64_t start, int64_t count, const double *values,
                           const double *errors) {
    int first = 0;
    for (int end = audit->count; first < end;) {
        const int middle = (first + end) / 2;
        if (audit->indices[middle] < start)
            first = middle + 1;
        else
            end = middle;
    }
    for (int i = first; i < audit->count && audit->indices[i] < start + count; i++) {
        audit->values[i] = values[audit->indices[i] - start];
        audit->errors[i] = errors[audit->indices[i] - start];
    }
}

// Where a NaN or an infinity has to come through, all of them are taken as plus infinity.
static void require_non_finite(const double *values, struct intervals *run, double *got) {
    for (int64_t i = 0; i < run->count; i++) {
        if (isfinite(values[i]))
            continue;
        run->low[i] = run->high[i] = (double)INFINITY;
        run->unjudged[i] = 0;
        got[i] = isfinite(got[i]) ? got[i] : (double)INFINITY;
    }
}

// Where a special value may be in play, the scalar code decides. The output then stands as 0 or 1,
// for right or wrong, in an interval that holds only 0.
static void judge_specials(const struct reference *reference, const double *values,
                           const double *errors, struct intervals *run, double *got) {
    for (int64_t i = 0; i < run->count; i++) {
        if (run->unjudged[i] == 0 &&
            !(reference->type->is_copy && fabs(got[i]) <= 2 * (double)FLT_MIN))
            continue;
        const struct allowed_range allowed =
            reference_finish(reference, run->start + i, values[i], errors[i]);
        got[i] = !judge_accepts(&allowed, got[i]);
        run->low[i] = run->high[i] = 0;
        run->unjudged[i] = !allowed.judged;
    }
}

static void compare_run(void *context, int64_t start, int64_t count, const double *values,
                        const double *errors) {
    struct comparison *comparison = context;
    const struct tensor *output = comparison->output;
    keep_for_audit(&comparison->audit, start, count, values, errors);

    struct intervals run;
    LINE_ALIGNED double got[RUN_LENGTH];
    const struct reference *reference = comparison->reference;
    struct tally *sum = &comparison->threads[omp_get_thread_num()].tally;
    if (!comparison->has_fast_functions)
        interval_run(&reference->epilogue, start, count, values, errors, &run);
    else if (!interval_run_fast(&reference->epilogue, start, count, values, errors, &run))
        comparison->functions_disagree = true;
    dtype_load(output->dtype, output->data, start, 1, count, got);
    sum->error_share =
        error_share_of_run(&reference->epilogue, &run, values, got, sum->error_share);
    interval_convert(&reference->epilogue, &run);
    if (reference->judges_specials)
        judge_specials(reference, values, errors, &run, got);
    struct tally tally =
        count_run(&run, got, dtype_info(output->dtype), comparison->zero, reference);
    if (tally.unjudged && !reference->judges_specials &&
        epilogue_keeps_non_finite(&reference->epilogue)) {
        require_non_finite(values, &run, got);
        tally = count_run(&run, got, dtype_info(output->dtype), comparison->zero, reference);
    }
    judge_add_tally(sum, &tally);
    if (tally.errors)
        mark_wrong(comparison, &run, got);
}

// The corners come first. Then every other sample has each coordinate at an end, just before the
// last, or anywhere, which visits the tails of all axes.
static int64_t choose_sample(const struct shape *shape, int sample) {
    const int64_t corners = number_min(AUDITED / 4, INT64_C(1) << shape->rank);
    int64_t index = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        const uint64_t key = random_key((uint64_t)sample, (uint64_t)axis);
        const int64_t last = shape->dims[axis] - 1;
        const int64_t places[] = {0, last, number_max(last - random_below(key, 0, 16), 0),
                                  random_below(key, 1, last + 1)};
        const int64_t choice = sample < corners ? sample >> (shape->rank - 1 - axis) & 1
                               : sample % 2     ? random_below(key, 2, 4)
                                                : 3;
        index = index * shape->dims[axis] + places[choice];
    }
    return index;
}

// Equal samples move on to the next free output, so that all are different.
static void choose_audit(const struct shape *shape, int samples, struct audit *audit) {
    const int64_t total = shape_count(shape);
    audit->count = (int)number_min(samples, total);
    for (int i = 0; i < audit->count; i++) {
        audit->indices[i] = choose_sample(shape, i);
        audit->values[i] = (double)NAN;
    }
    qsort(audit->indices, (size_t)audit->count, sizeof *audit->indices, number_compare);
    for (int i = 0; i < audit->count; i++) {
        const int64_t least = i ? audit->indices[i - 1] + 1 : 0;
        audit->indices[i] =
            number_min(number_max(audit->indices[i], least), total - audit->count + i);
    }
}

// Two orders of summing in f64 differ by far less than a thousandth of what f32 is allowed.
static bool audit_agrees(const struct reference *reference, const struct audit *audit) {
    const double share = reference->epilogue.dtype == DTYPE_F64 ? 0.5 : 1.0 / 1024;
    int disagreements = 0;
    double values[AUDITED];
    double errors[AUDITED];
    reference_elements(reference, audit->count, audit->indices, values, errors);
    for (int i = 0; i < audit->count; i++) {
        const double value = values[i];
        const double error = errors[i];
        if (!isfinite(value) || !isfinite(error))
            disagreements += isfinite(audit->values[i]) && isfinite(audit->errors[i]);
        else
            disagreements += !(fabs(value - audit->values[i]) <= error * share &&
                               fabs(error - audit->errors[i]) <= error * share);
    }
    return disagreements == 0;
}

int judge_list_wrong(const struct judgement *judgement, int most, int64_t *indices) {
    const int64_t errors = judgement->tally.errors;
    const int count = (int)number_min(most, errors);
    int listed = 0;
    for (int64_t index = 0, seen = 0; listed < count; index++) {
        if (judgement->wrong[index] &&
            seen++ == (count > 1 ? listed * (errors - 1) / (count - 1) : 0))
            indices[listed++] = index;
    }
    return count;
}

static bool scalar_confirms(const struct reference *reference, const struct tensor *output,
                            const struct judgement *judgement) {
    int64_t indices[AUDITED];
    const int count = judge_list_wrong(judgement, AUDITED, indices);
    for (int i = 0; i < count; i++) {
        const struct allowed_range allowed = reference_expect(reference, indices[i]);
        if (judge_accepts(&allowed, tensor_get(output, indices[i])))
            return false;
    }
    return true;
}

// False if the fast path was used, and the scalar code contradicts it.
static bool compare(const struct reference *reference, const struct tensor *output, double zero,
                    enum reference_path path, int samples, struct judgement *judgement) {
    const int threads = omp_get_max_threads();
    struct comparison comparison = {.reference = reference, .output = output, .zero = zero};
    comparison.threads = memory_new((size_t)threads, sizeof *comparison.threads);
    // At an edge, the last bit of a function may decide which rule applies.
    comparison.has_fast_functions = path == REFERENCE_FAST && !reference->judges_specials;
    if (path == REFERENCE_FAST)
        choose_audit(&output->shape, samples, &comparison.audit);
    reference_evaluate(reference, path, compare_run, &comparison);

    judge_free(judgement);
    judgement->wrong = comparison.wrong;
    for (int i = 0; i < threads; i++)
        judge_add_tally(&judgement->tally, &comparison.threads[i].tally);
    free(comparison.threads);
    // The verdict is that of the rounded intervals, which allow a little more.
    double *share = &judgement->tally.error_share;
    *share = !judgement->tally.errors ? lesser(*share, 1) : *share > 1 ? *share : ERROR_SHARE_MOST;
    return path == REFERENCE_SCALAR ||
           (judgement->tally.total == shape_count(&output->shape) &&
            !comparison.functions_disagree && audit_agrees(reference, &comparison.audit) &&
            scalar_confirms(reference, output, judgement));
}

static void judge(const struct reference *reference, const struct tensor *output, double zero,
                  enum reference_path path, int samples, struct judgement *judgement) {
    if (!reference->type->fast_path || shape_count(&output->shape) <= AUDITED)
        path = REFERENCE_SCALAR;
    if (!compare(reference, output, zero, path, samples, judgement)) {
        compare(reference, output, zero, REFERENCE_SCALAR, 0, judgement);
        judgement->distrusted_fast_path = true;
    }
}

void judge_output(const struct reference *reference, const struct tensor *output, double zero,
                  enum reference_path path, struct judgement *judgement) {
    judge(reference, output, zero, path, AUDITED, judgement);
}

void judge_output_again(const struct reference *reference, const struct tensor *output, double zero,
                        enum reference_path path, struct judgement *judgement) {
    judge(reference, output, zero, path, AUDITED_AGAIN, judgement);
}

bool judge_sample_is_right(const struct reference *reference, const struct tensor *output,
                           const struct layout *layout) {
    const int64_t total = shape_count(&output->shape);
    // The points of the edges pass follow one another, and there may be as many as one audit has.
    const int64_t affordable = (1 << 16) / number_max(reference->terms, 1);
    const int64_t run =
        number_min(number_min(RUN_LENGTH, total / 2),
                   number_max(affordable, reference->judges_specials ? AUDITED : 0));
    struct audit audit;
    int64_t indices[AUDITED + 2 * RUN_LENGTH] = {0};
    double values[COUNT_OF(indices)];
    double errors[COUNT_OF(indices)];
    choose_audit(&output->shape, AUDITED, &audit);
    const int64_t count = audit.count + 2 * run;
    for (int64_t i = -run; i < count - run; i++)
        indices[run + i] = i < 0 ? total + i : i < run ? i : audit.indices[i - run];
    reference_elements(reference, count, indices, values, errors);
    int wrong = 0;
#pragma omp parallel for schedule(static) reduction(+ : wrong) if (count > 2 * (int64_t)AUDITED)
    for (int64_t i = 0; i < count; i++) {
        const struct allowed_range allowed =
            reference_finish(reference, indices[i], values[i], errors[i]);
        const int64_t offset = layout ? layout_offset(layout, indices[i]) : indices[i];
        wrong += !judge_accepts(&allowed, tensor_get(output, offset));
    }
    return wrong == 0;
}

void judge_free(struct judgement *judgement) {
    free(judgement->wrong);
    *judgement = (struct judgement){0};
}
