#include "run/shrink.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "problem/line.h"
#include "problem/op.h"

enum { MOST_ATTEMPTS = 5000 };

// Every candidate that hangs costs a time-out, so the default one would take hours.
#define HANG_TIMEOUT_S 3.0F

struct search {
    struct shrinking *shrinking;
    enum status status;
    char diagnosis[sizeof((struct check_result *)0)->diagnosis];
    struct problem candidate;
    bool improved;
    bool stopped;
    struct error *error;
};

static struct problem *propose(struct search *search) {
    search->candidate = search->shrinking->problem;
    return &search->candidate;
}

// A tiny case may be too small to diagnose, but one with another diagnosis is another bug.
static bool fails_alike(const struct search *search, const struct result *result) {
    const char *diagnosis = result->check.diagnosis;
    const char *deviation = search->shrinking->result.deviation;
    return result->outcome.status == search->status &&
           (!*result->deviation || !*deviation || strcmp(result->deviation, deviation) == 0) &&
           (!*diagnosis || !*search->diagnosis || strcmp(diagnosis, search->diagnosis) == 0);
}

// Runs the candidate, and keeps it if it still fails.
static bool attempt(struct search *search) {
    struct shrinking *shrinking = search->shrinking;
    struct text line = {0};
    struct text current = {0};
    struct error ignored;
    struct result result;
    line_print(&line, &search->candidate, LINE_WHOLE);
    line_print(&current, &shrinking->problem, LINE_WHOLE);
    bool kept = !search->stopped && shrinking->attempts < MOST_ATTEMPTS &&
                strcmp(line.data, current.data) != 0 && op_is_valid(&search->candidate, &ignored);
    if (kept) {
        if (shrinking->announce)
            shrinking->announce(shrinking->attempts, line.data);
        shrinking->attempts++;
        search->stopped = !supervisor_run(shrinking->supervisor, &search->candidate, line.data,
                                          &result, search->error);
        kept = !search->stopped && fails_alike(search, &result);
    }
    if (kept) {
        shrinking->problem = search->candidate;
        shrinking->result = result;
        search->improved = true;
    }
    text_free(&line);
    text_free(&current);
    return kept;
}

static void drop_options(struct search *search) {
    const struct op *op = search->shrinking->problem.op;
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        const bool is_droppable = option_get(id)->scope != SCOPE_SETTING || id == OPTION_SEED ||
                                  id == OPTION_FILL || id == OPTION_LOAD_PACKED ||
                                  id == OPTION_DATA;
        struct error ignored;
        // The default direction has a bias, so it is no simpler.
        const char *simplest =
            id == OPTION_DIR && search->shrinking->problem.direction != FWD_I ? "FWD_D" : "";
        if (!option_is_in_line(id) || !op_takes(op, id) || !is_droppable ||
            (id == OPTION_DIR && search->shrinking->problem.direction != FWD_B))
            continue;
        if (option_apply(id, simplest, propose(search), &ignored))
            attempt(search);
    }
    text_copy(propose(search)->name, NAME_SIZE, "");
    attempt(search);
}

static void drop_quantization(struct search *search) {
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        propose(search)->scales.of[i] = (struct quantization_entry){0};
        attempt(search);
        propose(search)->zero_points.of[i] = (struct quantization_entry){0};
        attempt(search);
    }
}

static void drop_post_ops(struct search *search) {
    const struct post_ops *current = &search->shrinking->problem.post_ops;
    for (int64_t i = current->count - 1; i >= 0; i--) {
        post_ops_remove(&propose(search)->post_ops, i);
        if (attempt(search) || !algorithm_is_binary(current->at[i].algorithm))
            continue;
        struct post_op *post_op = &propose(search)->post_ops.at[i];
        post_op->tag = (struct tag){"any"};
        post_op->strides = (struct shape){0};
        if (attempt(search) || tag_is_any(&current->at[i].tag)) {
            propose(search)->post_ops.at[i].mask = (struct mask){0};
            attempt(search);
        }
    }
}

// The parts after one that is dropped move up into its place.
static void drop_own_parts(struct search *search) {
    const struct op *op = search->shrinking->problem.op;
    for (int index = 0; op->simplify && op->simplify(propose(search), index);)
        index += !attempt(search);
}

// Failures come and go with the remainder modulo a vector's length, so bisection would miss them.
static void cut_size(struct search *search, int which) {
    const struct op *op = search->shrinking->problem.op;
    int64_t sizes[MAX_SIZES];
    if (which >= op->syntax->get_sizes(&search->shrinking->problem, sizes))
        return;
    const int64_t size = sizes[which];
    int64_t smaller[] = {1,         2,         3,
                         4,         5,         8,
                         9,         16,        17,
                         32,        33,        64,
                         65,        size % 16, 16 + size % 16,
                         size % 64, size / 2,  size * 3 / 4,
                         size - 16, size - 8,  size - 2,
                         size - 1};
    qsort(smaller, COUNT_OF(smaller), sizeof *smaller, number_compare);
    for (int i = 0; i < COUNT_OF(smaller) && smaller[i] < size; i++) {
        if (smaller[i] < 1 || (i > 0 && smaller[i] == smaller[i - 1]))
            continue;
        sizes[which] = smaller[i];
        op->syntax->set_sizes(propose(search), sizes);
        if (attempt(search))
            return;
    }
}

bool shrink_case(struct shrinking *shrinking, struct error *error) {
    struct search *search = memory_new(1, sizeof *search);
    search->shrinking = shrinking;
    search->status = shrinking->result.outcome.status;
    search->error = error;
    text_copy(search->diagnosis, sizeof search->diagnosis, shrinking->result.check.diagnosis);
    if (search->status == STATUS_TIMEOUT && shrinking->problem.settings.timeout_s == 0)
        shrinking->problem.settings.timeout_s = HANG_TIMEOUT_S;
    do {
        search->improved = false;
        drop_options(search);
        drop_post_ops(search);
        drop_own_parts(search);
        drop_quantization(search);
        // The user's files have one shape.
        for (int which = 0; which < MAX_SIZES && !problem_has_user_data(&shrinking->problem);
             which++)
            cut_size(search, which);
    } while (search->improved);
    const bool finished = !search->stopped;
    free(search);
    return finished;
}
