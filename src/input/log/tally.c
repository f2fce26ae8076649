#include "input/log/tally.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/vector.h"
#include "input/log/call.h"
#include "input/log/order.h"
#include "input/log/times.h"
#include "log/attention.h"

struct counter {
    struct logged_case *logged;
    struct call_traits traits;
    struct times executions, creations;
    bool is_pending; // it was created or declined after the last op, and has not run since
    bool is_listed;  // among the tally's pending ones
    bool is_step;    // some of its calls are counted as parts of another
    bool is_wrapper; // a partition whose steps stay calls of their own
};

struct tally {
    struct log *log;
    struct counter *counters;
    int count;
    struct lookup by_record, by_case, by_refusal; // a counter's place, from 1
    enum logged_stage stage;                      // the furthest of any call

    // Of the process that is being read.
    int64_t process; // from 1
    struct order *order;
    int *pending;
    int pending_count;
    struct steps executions, creations; // that have not been counted yet
    double unclaimed_ms;                // of primitives since the last partition
};

struct tally *tally_new(struct log *log) {
    struct tally *tally = memory_new(1, sizeof *tally);
    *tally = (struct tally){log, .process = 1, .order = order_new()};
    return tally;
}

void tally_free_case(struct logged_case *logged) {
    if (!logged)
        return;
    free(logged->line);
    free(logged->obstacle);
    free(logged->primitive);
    free(logged->kernel);
    remarks_free(&logged->declines);
    free(logged);
}

void tally_free(struct tally *tally) {
    if (!tally)
        return;
    for (int i = 0; i < tally->count; i++) {
        tally_free_case(tally->counters[i].logged);
        free(tally->counters[i].executions.kept);
        free(tally->counters[i].creations.kept);
    }
    lookup_free(&tally->by_record);
    lookup_free(&tally->by_case);
    lookup_free(&tally->by_refusal);
    order_free(tally->order);
    free(tally->counters);
    free(tally->pending);
    free(tally->executions.at);
    free(tally->creations.at);
    free(tally);
}

bool tally_is_overfull(const struct tally *tally) {
    return tally->by_record.count > MOST_LOGGED_CASES ||
           tally->by_refusal.count > MOST_LOGGED_CASES;
}

static char *copy_name(const char *name) {
    char kept[128];
    text_copy(kept, sizeof kept, name);
    return memory_copy_string(kept);
}

// ref_fused_convolution only calls two other kernels, whose names follow.
static bool is_reference(const char *kernel) {
    for (const char *at = strstr(kernel, "ref"); at; at = strstr(at + 1, "ref")) {
        if ((at == kernel || !isalpha((unsigned char)at[-1])) && !text_starts_with(at, "ref_fused"))
            return true;
    }
    return false;
}

// Returns its place.
static int add_counter(struct tally *tally, const struct log_record *record, const char *kernel,
                       const struct logged_call *call, const struct call_traits *traits) {
    struct logged_case *logged = memory_new(1, sizeof *logged);
    logged->line = memory_copy_string(call->line.data);
    logged->obstacle = *call->obstacle ? memory_copy_string(call->obstacle) : NULL;
    logged->primitive = copy_name(record->fields[FIELD_PRIMITIVE]);
    logged->kernel = copy_name(kernel);
    logged->is_reference_kernel = is_reference(kernel);
    logged->is_reorder = traits->is_reorder;
    tally->counters = memory_make_room(tally->counters, tally->count, sizeof *tally->counters);
    tally->pending = memory_make_room(tally->pending, tally->count, sizeof *tally->pending);
    tally->counters[tally->count++] = (struct counter){
        logged, *traits,
        .is_wrapper = record->is_partition && (!traits->is_attention || logged->obstacle)};
    return tally->count;
}

// Records that differ only in what the case leaves to the library share a counter, unless they
// differ in their weights' layout.
static int find_call(struct tally *tally, const struct log_record *record, struct error *error) {
    uint64_t digest = record->is_old;
    for (enum log_field field = FIELD_ENGINE; field < FIELD_TIME; field++)
        digest = lookup_quick_digest(digest, record->fields[field]);
    const int known = lookup_get_digest(&tally->by_record, digest);
    struct logged_call call;
    struct call_traits traits;
    struct restated_attention restated;
    if (known)
        return known;
    call = (struct logged_call){0};
    record = attention_restate(record, &restated);
    if (!call_translate(record, &call, error))
        return 0;
    traits_read(record, &traits);
    const char *kernel =
        record->fields[*record->fields[FIELD_KERNEL] ? FIELD_KERNEL : FIELD_PRIMITIVE];
    const uint64_t key = lookup_quick_digest(
        lookup_quick_digest(traits.weights[0].whole + traits.output.whole, call.line.data), kernel);
    int *place = lookup_at_digest(&tally->by_case, *call.obstacle ? digest : key);
    *place = *place ? *place : add_counter(tally, record, kernel, &call, &traits);
    tally->counters[*place - 1].logged->assumed |= call.assumed;
    text_free(&call.line);
    *lookup_at_digest(&tally->by_record, digest) = *place;
    return *place;
}

// All the kernels that decline one request share a counter.
static int find_refusal(struct tally *tally, const struct log_record *record, struct error *error) {
    struct logged_call call = {0};
    struct call_traits traits;
    traits_read(record, &traits);
    int place = lookup_get_digest(&tally->by_refusal, traits.request);
    if (!place && call_translate(record, &call, error)) {
        place = add_counter(tally, record, "", &call, &traits);
        tally->counters[place - 1].logged->assumed = call.assumed;
        *lookup_at_digest(&tally->by_refusal, traits.request) = place;
    }
    text_free(&call.line);
    return place;
}

// With `ends_log`, the process got no further than the pending calls.
static void clear_pending(struct tally *tally, bool ends_log) {
    while (tally->pending_count) {
        struct counter *counter = &tally->counters[tally->pending[--tally->pending_count] - 1];
        counter->logged->ends_log |= ends_log && counter->is_pending;
        counter->is_pending = counter->is_listed = false;
    }
}

// `own_ms` is the call's part of the total.
static void count_call(struct tally *tally, const struct steps *steps, const struct step *call,
                       double own_ms) {
    struct counter *counter = &tally->counters[call->place - 1];
    const bool has_run = steps == &tally->executions;
    times_add(has_run ? &counter->executions : &counter->creations, call, own_ms, tally->process);
    if (has_run && !counter->is_wrapper)
        order_add(tally->order, call->place, counter->logged, &counter->traits);
    tally->unclaimed_ms += has_run ? own_ms : 0;
}

// Counts the calls that have waited as calls of their own.
static void count_steps(struct tally *tally, struct steps *steps) {
    for (int i = 0; i < steps->count; i++)
        count_call(tally, steps, &steps->at[i], steps->at[i].ms);
    steps->count = 0;
}

// Makes the latest calls part of the partition's attention, as far back as they fit. If the sdpa
// primitive is among them, its line says more, and stands for the partition.
static void claim_steps(struct tally *tally, struct steps *steps, struct step *partition) {
    struct counter *whole = &tally->counters[partition->place - 1];
    struct claim claim = steps_start_claim(&whole->traits, whole->logged->kernel, partition,
                                           steps == &tally->creations);
    while (steps->count) {
        const struct step *step = &steps->at[steps->count - 1];
        struct counter *counter = &tally->counters[step->place - 1];
        if (!steps_take(&claim, &counter->traits, step->ms))
            return;
        steps->count--;
        if (counter->traits.is_attention) {
            whole->is_step = true;
            partition->place = step->place;
            return;
        }
        counter->is_step = true;
        counter->is_pending = false;
        whole->logged->is_reference_kernel |=
            counter->logged->is_reference_kernel && !counter->traits.is_reorder;
    }
}

// A partition's time includes that of its primitives. Where those stay cases, it counts the rest.
static void add_call(struct tally *tally, struct steps *steps, const struct log_record *record,
                     int place) {
    const struct counter *counter = &tally->counters[place - 1];
    struct step call = {place, record->has_time, record->ms};
    if (!record->is_partition) {
        steps_add(steps, call);
        if (!counter->traits.may_be_step || steps->count == MOST_STEPS)
            count_steps(tally, steps);
        return;
    }
    if (!counter->is_wrapper)
        claim_steps(tally, steps, &call);
    count_steps(tally, steps);
    const bool has_run = steps == &tally->executions;
    count_call(tally, steps, &call,
               has_run && counter->is_wrapper ? greater(call.ms - tally->unclaimed_ms, 0)
                                              : call.ms);
    tally->unclaimed_ms = has_run ? 0 : tally->unclaimed_ms;
}

static void add_execution(struct tally *tally, const struct log_record *record, int place) {
    struct counter *counter = &tally->counters[place - 1];
    add_call(tally, &tally->executions, record, place);
    counter->is_pending = counter->logged->ends_log = false;
    if (!counter->traits.is_reorder) {
        tally->log->model.has_ops = true;
        // A partition may hold products that no primitive runs.
        tally->log->model.has_products |= record->is_partition;
        clear_pending(tally, false);
    }
}

bool tally_add(struct tally *tally, const struct log_record *record, const char *file, int64_t line,
               struct error *error) {
    const enum logged_stage stage = record->kind == RECORD_EXECUTION  ? CALL_EXECUTED
                                    : record->kind == RECORD_CREATION ? CALL_CREATED
                                                                      : CALL_DECLINED;
    const int place = stage == CALL_DECLINED ? find_refusal(tally, record, error)
                                             : find_call(tally, record, error);
    if (!place)
        return false;
    struct counter *counter = &tally->counters[place - 1];
    struct logged_case *logged = counter->logged;
    if (!logged->file || stage > logged->stage) {
        logged->file = file;
        logged->first_line = line;
        logged->stage = stage;
    }
    tally->stage = stage > tally->stage ? stage : tally->stage;
    tally->log->model.is_on_gpu |= counter->traits.is_on_gpu;
    if (stage == CALL_EXECUTED) {
        add_execution(tally, record, place);
        return true;
    }
    if (stage == CALL_CREATED)
        add_call(tally, &tally->creations, record, place);
    else
        remarks_add(&logged->declines, record, file, line);
    if (!counter->is_listed)
        tally->pending[tally->pending_count++] = place;
    counter->is_pending = counter->is_listed = true;
    return true;
}

void tally_end_process(struct tally *tally, int64_t processes) {
    count_steps(tally, &tally->executions);
    count_steps(tally, &tally->creations);
    clear_pending(tally, true);
    order_conclude(tally->order, processes, &tally->log->model);
    order_free(tally->order);
    tally->order = order_new();
    tally->unclaimed_ms = 0;
    tally->process++;
}

// Digests of what the calls that were created or ran account for.
static void note_accounted(const struct tally *tally, struct lookup *accounted) {
    for (int place = 0; place < tally->count; place++) {
        const struct counter *at = &tally->counters[place];
        if (at->logged->stage == CALL_EXECUTED)
            *lookup_at_digest(accounted, at->traits.kernel) = 1;
        if (at->logged->stage != CALL_DECLINED)
            *lookup_at_digest(accounted, at->traits.request) = 1;
        for (int i = 0; i < 2 && at->traits.is_attention; i++)
            *lookup_at_digest(accounted, steps_digest_product(&at->traits, i)) = 1;
        for (int i = 0; i < COUNT_OF(at->traits.tries); i++) {
            // Without a line for a call, a try looks like any other request.
            if (at->traits.tries[i] && tally->stage != CALL_DECLINED &&
                (at->traits.tries[i] != at->traits.as_try || at->logged->stage != CALL_DECLINED))
                *lookup_at_digest(accounted, at->traits.tries[i]) = 1;
        }
    }
}

// Whether a call that never ran is a case, and not a form or a part of another.
static bool stands_alone(const struct tally *tally, const struct counter *counter,
                         const struct lookup *accounted) {
    const struct logged_case *logged = counter->logged;
    const struct call_traits *traits = &counter->traits;
    // An exec line has the sizes that were given at run time. Only other primitives create a gemm.
    if (logged->stage < tally->stage &&
        (strcmp(logged->primitive, "gemm") == 0 ||
         (traits->has_runtime_sizes && lookup_get_digest(accounted, traits->kernel))))
        return false;
    if (logged->stage != CALL_DECLINED)
        return !counter->is_step ||
               (tally->stage == CALL_CREATED ? counter->creations : counter->executions).calls;
    // Many kernels try out reorders.
    if (traits->is_reorder && tally->stage != CALL_DECLINED && !logged->ends_log)
        return false;
    // Attention that works head by head first tries out its products on whole tensors.
    if (!traits->is_attention && !logged->ends_log &&
        lookup_get_digest(accounted, steps_digest_product(traits, 0)))
        return false;
    return !lookup_get_digest(accounted, traits->request) &&
           !lookup_get_digest(accounted, traits->as_try);
}

// Gives a call the reasons of the kernels that came before its own.
static void take_declines(struct tally *tally, const struct counter *counter) {
    const int place = lookup_get_digest(&tally->by_refusal, counter->traits.request);
    if (!place)
        return;
    counter->logged->declines = tally->counters[place - 1].logged->declines;
    tally->counters[place - 1].logged->declines = (struct remarks){0};
}

void tally_finish(struct tally *tally) {
    struct log *log = tally->log;
    struct lookup accounted = {0};
    note_accounted(tally, &accounted);
    for (int i = 0; i < tally->count; i++) {
        if (tally->counters[i].logged->stage != CALL_DECLINED)
            take_declines(tally, &tally->counters[i]);
    }
    for (int place = 0; place < tally->count; place++) {
        struct counter *at = &tally->counters[place];
        struct logged_case *logged = at->logged;
        if (!stands_alone(tally, at, &accounted))
            continue;
        logged->is_creation = logged->stage == CALL_CREATED && tally->stage == CALL_CREATED;
        // Where nothing ran, or nothing was created, every call is still pending at the end.
        logged->ends_log &= tally->stage == CALL_EXECUTED;
        times_settle(logged->is_creation ? &at->creations : &at->executions, logged);
        log->cases = memory_make_room(log->cases, log->count, sizeof(void *));
        log->cases[log->count++] = logged;
        at->logged = NULL;
    }
    lookup_free(&accounted);
}
