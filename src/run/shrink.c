#include "run/shrink.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "input/suite.h"
#include "problem/line.h"
#include "problem/op.h"
#include "run/plugin_kernels.h"

enum { MOST_ATTEMPTS = 5000 };

// Every candidate that hangs costs a time-out, so the default one would take hours.
#define HANG_TIMEOUT_S 3.0F

struct search {
    struct shrinking *shrinking;
    enum status status;
    char diagnosis[sizeof((struct check_result *)0)->diagnosis];
    bool is_on_plugin;
    struct problem candidate;
    bool improved;
    bool stopped;
    struct error *error;
};

// A failure costs the start of a new worker, and a hang its time-out.
int shrink_effort_of(enum status status) {
    return status == STATUS_TIMEOUT ? 200 : status >= STATUS_FAILED ? 6 : 1;
}

static struct problem *propose(struct search *search) {
    search->candidate = search->shrinking->problem;
    return &search->candidate;
}

static bool is_crash_or_wrong(enum status status) {
    return status == STATUS_CRASHED || status == STATUS_FAILED;
}

static bool is_at_edges(const struct result *result) {
    return strcmp(result->check.data, "edges") == 0;
}

// A plug-in's author wants the smallest case that still names the mistake in that kernel.
static bool keeps_kernel_and_diagnosis(const struct search *search, const struct result *result) {
    const struct result *current = &search->shrinking->result;
    return strcmp(result->kernel, current->kernel) == 0 &&
           (!*current->check.diagnosis || *result->check.diagnosis);
}

// A tiny case may be too small to diagnose, but one with another diagnosis is another bug. So is a
// known bug, if the case had none.
static bool fails_alike(const struct search *search, const struct result *result) {
    const char *diagnosis = result->check.diagnosis;
    const char *deviation = search->shrinking->result.deviation;
    const enum status status = result->outcome.status;
    const bool is_mixed = search->shrinking->mixes_crashes && is_crash_or_wrong(status) &&
                          is_crash_or_wrong(search->status);
    // Chosen extreme values show other bugs than random data does.
    const bool has_same_data = is_at_edges(result) == is_at_edges(&search->shrinking->result);
    return (status == search->status || is_mixed) && has_same_data &&
           strcmp(result->deviation, deviation) == 0 &&
           (!search->is_on_plugin || keeps_kernel_and_diagnosis(search, result)) &&
           (!*diagnosis || !*search->diagnosis || strcmp(diagnosis, search->diagnosis) == 0);
}

static bool changes_fixed_option(const struct search *search) {
    const struct shrinking *shrinking = search->shrinking;
    for (enum option_id id = OPTION_FIRST; id && shrinking->fixed_options; id = option_next(id)) {
        if (shrinking->fixed_options[option_family(id)] &&
            line_differs(&search->candidate, &shrinking->problem, id))
            return true;
    }
    return false;
}

static bool may_go_on(const struct search *search) {
    const struct shrinking *shrinking = search->shrinking;
    return !search->stopped && shrinking->attempts < MOST_ATTEMPTS &&
           (!shrinking->most_effort || shrinking->effort < shrinking->most_effort);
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
    // An op's line may tie fields together, such as the types of src and dst.
    bool kept = may_go_on(search) && strcmp(line.data, current.data) != 0 &&
                suite_parse_line(line.data, &search->candidate, &ignored) &&
                op_is_valid(&search->candidate, &ignored) && !changes_fixed_option(search);
    if (kept) {
        if (shrinking->announce)
            shrinking->announce(shrinking->attempts, line.data);
        shrinking->attempts++;
        search->stopped = !supervisor_run(shrinking->supervisor, &search->candidate, line.data,
                                          &result, search->error);
        shrinking->effort += search->stopped ? 0 : shrink_effort_of(result.outcome.status);
        kept = !search->stopped && fails_alike(search, &result) &&
               (!shrinking->accepts || shrinking->accepts(shrinking->context, &search->candidate));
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
            (search->is_on_plugin && option_get(id)->scope == SCOPE_FILTER) ||
            (id == OPTION_DIR && search->shrinking->problem.direction != FWD_B))
            continue;
        if (option_apply(id, simplest, propose(search), &ignored))
            attempt(search);
    }
    propose(search)->name = string_pool_keep("");
    attempt(search);
}

static void simplify_environment(struct search *search) {
    const struct shrinking *shrinking = search->shrinking;
    const struct device_info *device = supervisor_prepare(
        shrinking->supervisor, &shrinking->problem.settings.environment, &(struct error){""});
    propose(search)->settings.environment.threads = 1;
    if (device && device->threads)
        attempt(search);
    propose(search)->settings.environment.isa_hints = 0;
    attempt(search);
    propose(search)->settings.environment.isa = 0;
    attempt(search);
}

// Tries the types that come before a tensor's own in a list of the most common ones.
static void simplify_tensors(struct search *search) {
    static const enum dtype common[] = {DTYPE_F32, DTYPE_S8, DTYPE_BF16};
    const struct problem *current = &search->shrinking->problem;
    for (int tensor = MAIN_COUNT - 1; tensor >= 0; tensor--) {
        const enum dtype own =
            dtype_is_int8(current->dtypes[tensor]) ? DTYPE_S8 : current->dtypes[tensor];
        for (int i = 0; i < COUNT_OF(common) && common[i] != own; i++) {
            propose(search)->dtypes[tensor] = common[i];
            if (attempt(search))
                break;
        }
        propose(search)->strides[tensor] = (struct shape){0};
        attempt(search);
        if (strcmp(current->tags[tensor].text, op_defaults(current->op)->tags[tensor].text) != 0) {
            propose(search)->tags[tensor] = (struct tag){"abx"};
            attempt(search);
        }
    }
}

static struct quantization_entry *propose_entry(struct search *search, bool is_scale, int tensor) {
    struct problem *problem = propose(search);
    return &(is_scale ? &problem->scales : &problem->zero_points)->of[tensor];
}

static void simplify_entry(struct search *search, bool is_scale, int tensor) {
    const enum dtype usual = is_scale ? DTYPE_F32 : DTYPE_S32;
    *propose_entry(search, is_scale, tensor) = (struct quantization_entry){0};
    if (attempt(search) || !propose_entry(search, is_scale, tensor)->mask.policy)
        return;
    propose_entry(search, is_scale, tensor)->dtype = usual;
    attempt(search);
    struct quantization_entry *entry = propose_entry(search, is_scale, tensor);
    if (entry->mask.policy != POLICY_COMMON) {
        *entry = (struct quantization_entry){{POLICY_COMMON}, entry->dtype, 2};
        attempt(search);
    }
}

static void drop_quantization(struct search *search) {
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        simplify_entry(search, true, i);
        simplify_entry(search, false, i);
    }
}

static void simplify_function(struct search *search, int64_t index) {
    struct post_op *post_op = &propose(search)->post_ops.at[index];
    if (algorithm_is_eltwise(post_op->algorithm) || post_op->algorithm == ALG_SUM) {
        *post_op = (struct post_op){post_op->algorithm == ALG_SUM ? ALG_SUM : ALG_RELU, .scale = 1};
        attempt(search);
    } else if (algorithm_is_binary(post_op->algorithm)) {
        post_op->algorithm = ALG_ADD;
        attempt(search);
        propose(search)->post_ops.at[index].dtype = DTYPE_F32;
        attempt(search);
    }
}

static void drop_post_ops(struct search *search) {
    const struct post_ops *current = &search->shrinking->problem.post_ops;
    for (int64_t i = current->count - 1; i >= 0; i--) {
        post_ops_remove(&propose(search)->post_ops, i);
        if (attempt(search))
            continue;
        simplify_function(search, i);
        if (!algorithm_is_binary(current->at[i].algorithm))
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
    // An empty tensor is no simpler than one with an element.
    const int64_t size = sizes[which] ? sizes[which] : 2;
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

// An earlier kernel of the plug-in may take a smaller case, unless a filter names the failing one.
static void name_kernel(struct search *search) {
    struct shrinking *shrinking = search->shrinking;
    if (!*shrinking->result.kernel || shrinking->problem.filter.names)
        return;
    search->stopped =
        !plugin_kernels_choose(shrinking->supervisor, propose(search), shrinking->result.kernel,
                               &(struct outcome){0}, search->error);
    if (!search->stopped)
        shrinking->problem = search->candidate;
}

// It is tried whatever the effort so far, since the filter may be one that the user never gave.
static void drop_filter(struct search *search) {
    struct problem *candidate = propose(search);
    const int64_t most_effort = search->shrinking->most_effort;
    candidate->filter = op_defaults(candidate->op)->filter;
    candidate->kernel_index = 0;
    search->shrinking->most_effort = 0;
    attempt(search);
    search->shrinking->most_effort = most_effort;
}

bool shrink_case(struct shrinking *shrinking, struct error *error) {
    struct search *search = memory_new(1, sizeof *search);
    search->shrinking = shrinking;
    search->status = shrinking->result.outcome.status;
    search->error = error;
    text_copy(search->diagnosis, sizeof search->diagnosis, shrinking->result.check.diagnosis);
    if (search->status == STATUS_TIMEOUT && shrinking->problem.settings.timeout_s == 0)
        shrinking->problem.settings.timeout_s = HANG_TIMEOUT_S;
    search->is_on_plugin = shrinking->problem.settings.environment.plugin[0];
    if (search->is_on_plugin)
        name_kernel(search);

    do {
        search->improved = false;
        if (shrinking->varies_environment)
            simplify_environment(search);
        drop_options(search);
        drop_post_ops(search);
        drop_own_parts(search);
        drop_quantization(search);
        // The user's files have one shape, and one type.
        if (problem_has_user_data(&shrinking->problem))
            continue;
        simplify_tensors(search);
        for (int which = 0; which < MAX_SIZES && !shrinking->keeps_sizes; which++)
            cut_size(search, which);
    } while (search->improved);
    if (search->is_on_plugin)
        drop_filter(search);
    const bool finished = !search->stopped;
    free(search);
    return finished;
}
