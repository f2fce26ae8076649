#include "input/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "input/data_folder.h"
#include "problem/line.h"

void sweep_clear(struct sweep *sweep, enum option_id id) {
    if (id == OPTION_MATCH && sweep->values[id].count)
        regfree(&sweep->match);
    words_free(&sweep->values[id]);
}

void sweep_free(struct sweep *sweep) {
    for (enum option_id id = OPTION_FIRST; id < OPTION_COUNT; id++)
        sweep_clear(sweep, id);
}

static bool set_match(struct sweep *sweep, const char *pattern, struct error *error) {
    const int code = regcomp(&sweep->match, pattern, REG_NOSUB);
    if (code == 0) {
        words_add(&sweep->values[OPTION_MATCH], pattern, 0);
        return true;
    }
    char cause[128];
    regerror(code, &sweep->match, cause, sizeof cause);
    return FAIL(error, "not a regular expression: %s", cause);
}

bool sweep_set(struct sweep *sweep, enum option_id id, const char *text, struct error *error) {
    sweep_clear(sweep, id);
    // Two options that set one field, such as --impl and --skip-impl: the later one holds.
    for (enum option_id other = OPTION_FIRST; other < OPTION_COUNT; other++) {
        if (option_is_in_line(id) && option_is_in_line(other) &&
            option_get(id)->scope != SCOPE_PROBLEM &&
            option_get(other)->offset == option_get(id)->offset)
            sweep_clear(sweep, other);
    }
    if (!*text)
        return true;
    if (id == OPTION_MATCH)
        return set_match(sweep, text, error);

    struct problem *scratch = memory_new(1, sizeof *scratch);
    char *copy = memory_copy_string(text);
    bool ok = true;
    for (char *cursor = copy; ok && cursor;) {
        const char *value = text_next_field(&cursor, option_get(id)->sweeps ? ',' : '\0');
        ok = option_apply(id, value, scratch, error);
        words_add(&sweep->values[id], value, 0);
    }
    free(copy);
    free(scratch);
    return ok;
}

// Makes the case canonical. Where that drops something that was given, the user is told.
static void normalize(struct problem *problem, struct suite *suite) {
    if (problem->settings.global_filter.names[0])
        problem->filter = problem->settings.global_filter;
    problem->settings.global_filter = (struct kernel_filter){0};
    problem->settings.repeats = 1;
    if (problem->minibatch)
        *(problem->shapes[0].rank ? problem->shapes[0].dims : &problem->window.minibatch) =
            problem->minibatch;
    problem->minibatch = 0;

    if (problem->bias_dtype && driver_takes(problem->driver, OPTION_DIR) &&
        (problem->direction == FWD_B || problem->direction == BWD_WB)) {
        if (problem->bias_dtype != problem_bias_dtype(problem))
            suite_warn(suite,
                       "--bia-dt=%s has no effect with FWD_B or BWD_WB, whose bias is %s; "
                       "use --dir=FWD_D, FWD_I or BWD_W",
                       dtype_name(problem->bias_dtype), dtype_name(problem_bias_dtype(problem)));
        problem->bias_dtype = DTYPE_UNDEF;
    }
    for (int i = 0; i < problem->post_ops.count; i++) {
        struct post_op *post_op = &problem->post_ops.at[i];
        if (algorithm_is_eltwise(post_op->algorithm) && post_op->scale != 1) {
            suite_warn(suite,
                       "the third number of the %s post-op has no effect: oneDNN 3 has no "
                       "eltwise scale; add +linear:%g for that",
                       algorithm_name(post_op->algorithm), (double)post_op->scale);
            post_op->scale = 1;
        }
    }
    const int64_t rank = problem->shapes[0].rank;
    if (problem->bias_dtype && rank && problem->bias_mask >> rank)
        suite_warn(suite,
                   "--bia_mask=%d has bits beyond the %d dimensions of dst, which have no "
                   "effect",
                   problem->bias_mask, (int)rank);
}

struct expansion {
    const struct sweep *sweep;
    struct suite *suite;
    enum option_id order[OPTION_COUNT]; // the options that have values, slowest first
    int count;
    struct problem problem;
    struct problem finished;
    struct signature signature;
    struct text line;
};

static bool add_case(struct expansion *expansion, struct error *error) {
    expansion->finished = expansion->problem;
    normalize(&expansion->finished, expansion->suite);
    text_clear(&expansion->line);
    line_print(&expansion->line, &expansion->finished, LINE_WHOLE);
    if (expansion->sweep->values[OPTION_MATCH].count &&
        regexec(&expansion->sweep->match, expansion->line.data, 0, NULL, 0) != 0) {
        expansion->suite->unmatched++;
        return true;
    }
    const struct problem *problem = &expansion->finished;
    if (!op_declare(problem, &expansion->signature, error) ||
        (problem->settings.data[0] && expansion->signature.count &&
         !data_folder_check(problem, &expansion->signature, expansion->suite, error)))
        return false;
    const int repeats = expansion->problem.settings.repeats;
    if (repeats > MAX_CASES - expansion->suite->cases.count)
        return FAIL(error, "there are more cases than the limit of %d", MAX_CASES);
    for (int i = 0; i < repeats; i++)
        words_add(&expansion->suite->cases, expansion->line.data, 0);
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): one level for each option
static bool expand(struct expansion *expansion, int level, struct error *error) {
    if (level == expansion->count)
        return add_case(expansion, error);
    const enum option_id id = expansion->order[level];
    const struct words *values = &expansion->sweep->values[id];
    const struct option *option = option_get(id);
    const bool matters = !option->matters || option->matters(&expansion->problem);
    for (int i = 0; i < (matters ? values->count : 1); i++) {
        if (!option_apply(id, matters ? values->items[i].text : "", &expansion->problem, error) ||
            !expand(expansion, level + 1, error))
            return false;
    }
    return true;
}

// Settings come first, so that a sweep over them changes workers as seldom as it can.
static bool order_options(struct expansion *expansion, struct error *error) {
    const struct sweep *sweep = expansion->sweep;
    const struct driver *driver = &sweep->op->driver;
    double cases = 1;
    for (enum option_id id = OPTION_FIRST; id < OPTION_COUNT; id++) {
        if (!sweep->values[id].count || !option_is_in_line(id))
            continue;
        if (!driver_takes(driver, id))
            return FAIL(error, "--%s is not an option of --%s", option_get(id)->name, driver->name);
        if (option_get(id)->scope != SCOPE_PROBLEM)
            expansion->order[expansion->count++] = id;
        cases *= sweep->values[id].count;
    }
    for (const struct driver_option *option = driver->options; option->id; option++) {
        if (sweep->values[option->id].count)
            expansion->order[expansion->count++] = option->id;
    }
    cases += expansion->suite->cases.count + expansion->suite->unmatched;
    return cases <= MAX_CASES ||
           FAIL(error, "the sweeps make %.0f cases, and the limit is %d", cases, MAX_CASES);
}

bool sweep_expand(const struct sweep *sweep, const char *descriptor, struct suite *suite,
                  struct error *error) {
    struct expansion *expansion = memory_new(1, sizeof *expansion);
    expansion->sweep = sweep;
    expansion->suite = suite;
    driver_start_problem(&sweep->op->driver, &expansion->problem);
    const bool ok = problem_parse_descriptor(&expansion->problem, descriptor, error) &&
                    order_options(expansion, error) && expand(expansion, 0, error);
    text_free(&expansion->line);
    free(expansion);
    return ok;
}
