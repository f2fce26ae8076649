#include "check/judge.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"
#include "check/error_share.h"
#include "check/run_judge.h"
#include "tensor/slabs.h"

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

struct thread_part {
    struct run_judge judge;
    struct slabs slabs;
    char padding[128]; // keeps threads off each other's cache lines
};

struct comparison {
    const struct reference *reference;
    const struct tensor *output;
    const struct layout *layout; // of the elements in `output`, unless that is NULL
    struct thread_part *threads;
    struct audit audit;
    uint8_t *wrong;
};

bool judge_accepts(const struct allowed_range *allowed, double value) {
    return reference_allows(allowed, value);
}

static void mark_wrong(struct comparison *comparison, int64_t start, int64_t count,
                       const uint8_t *marks) {
    uint8_t *wrong = NULL;
#pragma omp critical(wrong_outputs)
    {
        if (!comparison->wrong)
            comparison->wrong = memory_new((size_t)shape_count(&comparison->output->shape), 1);
        wrong = comparison->wrong;
    }
    memcpy(wrong + start, marks, (size_t)count);
}

// The first sample at or after an output.
static int find_sample(const struct audit *audit, int64_t index) {
    int first = 0;
    for (int end = audit->count; first < end;) {
        const int middle = (first + end) / 2;
        if (audit->indices[middle] < index)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static const void *read_outputs(const struct comparison *comparison, struct thread_part *part,
                                int64_t start, int64_t count, void *room) {
    const struct tensor *output = comparison->output;
    return comparison->layout ? slabs_read(&part->slabs, start, count, room)
                              : (const char *)output->data + start * dtype_size(output->dtype);
}

static void compare_run(void *context, int64_t start, int64_t count, const double *values,
                        const double *errors) {
    struct comparison *comparison = context;
    struct thread_part *part = &comparison->threads[omp_get_thread_num()];
    struct audit *audit = &comparison->audit;
    for (int i = find_sample(audit, start); i < audit->count && audit->indices[i] < start + count;
         i++) {
        audit->values[i] = values[audit->indices[i] - start];
        audit->errors[i] = errors[audit->indices[i] - start];
    }
    double room[RUN_LENGTH];
    uint8_t wrong[RUN_LENGTH];
    if (!run_judge_by_core(&part->judge, start, count, values, errors,
                           read_outputs(comparison, part, start, count, room), wrong))
        mark_wrong(comparison, start, count, wrong);
}

// In place of the fast path of a core that only reads `source`.
static void compare_with_source(struct comparison *comparison, const struct tensor *source) {
    const int64_t total = shape_count(&source->shape);
    struct audit *audit = &comparison->audit;
    for (int i = 0; i < audit->count; i++)
        audit->values[i] = tensor_get(source, audit->indices[i]);
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        struct thread_part *part = &comparison->threads[omp_get_thread_num()];
        const int64_t count = number_min(RUN_LENGTH, total - start);
        double room[RUN_LENGTH];
        uint8_t wrong[RUN_LENGTH];
        if (!run_judge_by_source(&part->judge, start, count,
                                 read_outputs(comparison, part, start, count, room), wrong))
            mark_wrong(comparison, start, count, wrong);
    }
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
    for (int64_t index = 0, seen = 0; listed < count; listed++) {
        const int64_t before = count > 1 ? listed * (errors - 1) / (count - 1) : 0;
        while (seen < before || !judgement->wrong[index])
            seen += judgement->wrong[index++];
        indices[listed] = index;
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
static bool compare(const struct reference *reference, const struct tensor *output,
                    const struct layout *layout, double zero, enum reference_path path, int samples,
                    struct judgement *judgement) {
    const int threads = omp_get_max_threads();
    struct comparison comparison = {reference, output, layout};
    comparison.threads = memory_new((size_t)threads, sizeof *comparison.threads);
    for (int i = 0; i < threads; i++)
        comparison.threads[i] = (struct thread_part){
            run_judge_start(reference, output->dtype, zero, path), {layout, output->data}};
    if (path == REFERENCE_FAST)
        choose_audit(&output->shape, samples, &comparison.audit);
    if (comparison.threads->judge.source)
        compare_with_source(&comparison, comparison.threads->judge.source);
    else
        reference_evaluate(reference, path, compare_run, &comparison);

    judge_free(judgement);
    judgement->wrong = comparison.wrong;
    bool is_contradicted = false;
    for (int i = 0; i < threads; i++) {
        struct thread_part *part = &comparison.threads[i];
        tally_join(&judgement->tally, &part->judge.tally);
        is_contradicted = is_contradicted || part->judge.is_contradicted;
        run_judge_free(&part->judge);
        slabs_free(&part->slabs);
    }
    free(comparison.threads);
    // The verdict is that of the rounded intervals, which allow a little more.
    double *share = &judgement->tally.error_share;
    *share = !judgement->tally.errors ? lesser(*share, 1) : *share > 1 ? *share : ERROR_SHARE_MOST;
    return path == REFERENCE_SCALAR ||
           (judgement->tally.total == shape_count(&output->shape) && !is_contradicted &&
            audit_agrees(reference, &comparison.audit) &&
            (layout ? !judgement->tally.errors : scalar_confirms(reference, output, judgement)));
}

static void judge(const struct reference *reference, const struct tensor *output, double zero,
                  enum reference_path path, int samples, struct judgement *judgement) {
    if (!reference->type->fast_path || shape_count(&output->shape) <= AUDITED)
        path = REFERENCE_SCALAR;
    if (!compare(reference, output, NULL, zero, path, samples, judgement)) {
        compare(reference, output, NULL, zero, REFERENCE_SCALAR, 0, judgement);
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

bool judge_buffer_is_right(const struct reference *reference, const struct tensor *output,
                           const struct layout *layout, double zero, bool is_first,
                           struct judgement *judgement) {
    return reference->type->goes_in_order && slabs_save_memory(layout, omp_get_max_threads()) &&
           compare(reference, output, layout, zero, REFERENCE_FAST,
                   is_first ? AUDITED : AUDITED_AGAIN, judgement);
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
