#include "input/log/tally.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "input/log/call.h"

struct counter {
    struct logged_case *logged;
    const char *last_file;
    int first_calls; // one for each file
    double first_ms; // of those together
    float *times;    // of the others
    uint64_t weights;

    // For a reorder. Its follower is the op that came after its latest call.
    int64_t first_op, last_op; // how many calls of ops had come before those of its own
    int follower;              // from 1; 0 until there is one
    int64_t follower_call;     // which of that op's calls it was, from 1
    int64_t packings;          // how often the follower took its output as weights
    bool is_waiting;
};

struct tally {
    struct counter *counters;
    int count;
    struct lookup by_record, by_case; // a counter's place, from 1
    int64_t op_calls;                 // of everything but reorders
    int *waiting;                     // the reorders since the last of those
    int waiting_count;
    double unclaimed_ms; // of primitives since the last partition
};

struct tally *tally_new(void) {
    return memory_new(1, sizeof(struct tally));
}

void tally_free_case(struct logged_case *logged) {
    if (!logged)
        return;
    free(logged->line);
    free(logged->obstacle);
    free(logged->primitive);
    free(logged->kernel);
    free(logged);
}

void tally_free(struct tally *tally) {
    if (!tally)
        return;
    for (int i = 0; i < tally->count; i++) {
        tally_free_case(tally->counters[i].logged);
        free(tally->counters[i].times);
    }
    lookup_free(&tally->by_record);
    lookup_free(&tally->by_case);
    free(tally->counters);
    free(tally->waiting);
    free(tally);
}

bool tally_is_overfull(const struct tally *tally) {
    return tally->by_record.count > MOST_LOGGED_CASES;
}

static char *copy_name(const char *name) {
    char kept[128];
    text_copy(kept, sizeof kept, name);
    return memory_copy_string(kept);
}

// Records that differ only in what the case leaves to the library share a counter.
static int find_counter(struct tally *tally, const struct log_record *record, uint64_t digest,
                        struct error *error) {
    struct logged_call call = {0};
    if (!call_translate(record, &call, error))
        return 0;
    const char *kernel =
        record->fields[*record->fields[FIELD_KERNEL] ? FIELD_KERNEL : FIELD_PRIMITIVE];
    const uint64_t key =
        lookup_quick_digest(lookup_quick_digest(call.weights, call.line.data), kernel);
    int *place = lookup_at_digest(&tally->by_case, *call.obstacle ? digest : key);
    if (!*place) {
        struct logged_case *logged = memory_new(1, sizeof *logged);
        logged->line = memory_copy_string(call.line.data);
        logged->obstacle = *call.obstacle ? memory_copy_string(call.obstacle) : NULL;
        logged->primitive = copy_name(record->fields[FIELD_PRIMITIVE]);
        logged->kernel = copy_name(kernel);
        logged->is_creation = record->kind == RECORD_CREATION;
        logged->is_reference_kernel = strstr(kernel, "ref");
        logged->is_reorder = call.is_reorder;
        tally->counters = memory_make_room(tally->counters, tally->count, sizeof *tally->counters);
        tally->waiting = memory_make_room(tally->waiting, tally->count, sizeof *tally->waiting);
        tally->counters[tally->count++] = (struct counter){logged, .weights = call.weights};
        *place = tally->count;
    }
    tally->counters[*place - 1].logged->assumed |= call.assumed;
    text_free(&call.line);
    return *place;
}

static void keep_time(struct counter *counter, const char *file, double ms) {
    const int64_t earlier = counter->logged->calls++ - counter->first_calls;
    if (counter->last_file != file) {
        counter->last_file = file;
        counter->first_calls++;
        counter->first_ms += ms;
        return;
    }
    const int64_t place =
        earlier < MOST_KEPT_TIMES ? earlier : random_below(0, (uint64_t)earlier, earlier + 1);
    if (earlier < MOST_KEPT_TIMES)
        counter->times = memory_make_room(counter->times, earlier, sizeof *counter->times);
    if (place < MOST_KEPT_TIMES)
        counter->times[place] = (float)ms;
}

static void follow_order(struct tally *tally, int place) {
    struct counter *counter = &tally->counters[place - 1];
    if (counter->logged->is_reorder) {
        counter->first_op = counter->logged->calls == 1 ? tally->op_calls : counter->first_op;
        counter->last_op = tally->op_calls;
        counter->follower = 0;
        if (!counter->is_waiting)
            tally->waiting[tally->waiting_count++] = place - 1;
        counter->is_waiting = true;
        return;
    }
    tally->op_calls++;
    while (tally->waiting_count) {
        struct counter *reorder = &tally->counters[tally->waiting[--tally->waiting_count]];
        reorder->is_waiting = false;
        reorder->follower = place;
        reorder->follower_call = counter->logged->calls;
        reorder->packings += counter->weights && counter->weights == reorder->weights;
    }
}

bool tally_add(struct tally *tally, const struct log_record *record, const char *file, int64_t line,
               struct error *error) {
    uint64_t digest = record->is_old;
    for (enum log_field field = FIELD_ENGINE; field < FIELD_TIME; field++)
        digest = lookup_quick_digest(digest, record->fields[field]);
    int place = lookup_get_digest(&tally->by_record, digest);
    if (!place) {
        place = find_counter(tally, record, digest, error);
        if (!place)
            return false;
        *lookup_at_digest(&tally->by_record, digest) = place;
    }
    struct logged_case *logged = tally->counters[place - 1].logged;
    if (!logged->file) {
        logged->file = file;
        logged->first_line = line;
    }
    keep_time(&tally->counters[place - 1], file, record->ms);
    // A partition's line comes after those of its primitives, and its time includes theirs.
    logged->total_ms +=
        record->is_partition ? greater(record->ms - tally->unclaimed_ms, 0) : record->ms;
    tally->unclaimed_ms = record->is_partition ? 0 : tally->unclaimed_ms + record->ms;
    if (!record->is_partition)
        follow_order(tally, place);
    return true;
}

static int ascending(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void settle_times(const struct counter *counter) {
    struct logged_case *logged = counter->logged;
    const int64_t count = number_min(logged->calls - counter->first_calls, MOST_KEPT_TIMES);
    logged->median_ms = counter->first_ms / counter->first_calls;
    if (!count)
        return;
    qsort(counter->times, (size_t)count, sizeof *counter->times, ascending);
    logged->median_ms =
        ((double)counter->times[count / 2] + (double)counter->times[(count - 1) / 2]) / 2;
    logged->warm_up_ms = greater(counter->first_ms - counter->first_calls * logged->median_ms, 0);
}

// Counts do not tell: a model with four equal layers packs four times as it loads, or in its first
// pass. A reorder recurs if it still comes before an op in the second half of that op's calls.
static bool recurs(const struct tally *tally, const struct counter *reorder) {
    if (reorder->logged->calls == reorder->first_calls)
        return false;
    if (reorder->first_op == reorder->last_op)
        return tally->op_calls == 0;
    return !reorder->follower ||
           2 * reorder->follower_call > tally->counters[reorder->follower - 1].logged->calls;
}

void tally_finish(struct tally *tally, struct log *log) {
    for (int i = 0; i < tally->count; i++) {
        const struct counter *counter = &tally->counters[i];
        struct logged_case *logged = counter->logged;
        settle_times(counter);
        logged->recurs = logged->is_reorder && recurs(tally, counter);
        logged->packs_weights = counter->packings > (logged->recurs ? 1 : 0);
        log->cases = memory_make_room(log->cases, log->count, sizeof(void *));
        log->cases[log->count++] = logged;
    }
    for (int i = 0; i < tally->count; i++)
        tally->counters[i].logged = NULL;
}
