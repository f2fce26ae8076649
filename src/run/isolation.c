#include "run/isolation.h"

#include <stdlib.h>

#include "problem/line.h"
#include "run/failure.h"
#include "run/interrupt.h"

enum { MOST_CAUSES = 8 };

struct search {
    struct words earlier; // the lines that the worker ran before the failing one, oldest first
    struct text failing;
    enum status status; // of the failure
    bool shares_cores;
};

// A case that is run again must not write its files again.
static void print_without_outputs(struct text *line, struct problem *problem) {
    problem->settings.save_folder[0] = '\0';
    problem->settings.save_packed[0] = '\0';
    text_clear(line);
    line_print(line, problem, LINE_WHOLE);
}

// How the failing case ends in a new worker, after the earlier cases from `first` up to `end`.
// STATUS_COUNT if that cannot be found out.
static enum status run_after(const struct search *search, int first, int end) {
    struct supervisor *supervisor = memory_new(1, sizeof *supervisor);
    struct problem *problem = memory_new(1, sizeof *problem);
    struct result result = {0};
    bool ok = !interrupt_signal();
    supervisor->shares_cores = search->shares_cores;
    for (int i = first; ok && i <= end; i++) {
        const char *line = i < end ? search->earlier.items[i].text : search->failing.data;
        suite_get_line(line, problem);
        // A diagnosis executes the kernel again, so a crash or a hang may have needed it.
        const struct request request = {REQUEST_RUN,
                                        .skips_diagnosis = search->status == STATUS_FAILED};
        ok = supervisor_ask(supervisor, problem, line, request, &result, &(struct error){""});
    }
    supervisor_stop(supervisor);
    free(problem);
    free(supervisor);
    return ok ? result.outcome.status : STATUS_COUNT;
}

static bool recurs(const struct search *search, int first, int end) {
    return run_after(search, first, end) == search->status;
}

// Tries the case just before, and then halves the list for as long as one half is enough.
static void bisect(const struct search *search, struct words *causes) {
    int end = search->earlier.count;
    int first = end - 1;
    if (!recurs(search, first, end)) {
        if (end == 1 || !recurs(search, 0, end))
            return;
        first = 0;
    }
    while (end - first > 1) {
        const int middle = (first + end) / 2;
        if (recurs(search, middle, end))
            first = middle;
        else if (recurs(search, first, middle))
            end = middle;
        else
            break;
    }
    for (int i = first; i < end && end - first <= MOST_CAUSES; i++)
        words_add(causes, search->earlier.items[i].text, 0);
}

static void list_earlier(struct search *search, const struct words *history) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct text line = {0};
    for (int i = 0; i < history->count; i++) {
        suite_get_line(history->items[i].text, problem);
        print_without_outputs(&line, problem);
        words_add(&search->earlier, line.data, 0);
    }
    text_free(&line);
    free(problem);
}

// Some known bugs are told by their need of an earlier case.
static void label_again(struct supervisor *supervisor, const struct problem *problem,
                        struct result *result) {
    const struct device_info *device =
        supervisor_prepare(supervisor, &problem->settings.environment, &(struct error){""});
    if (device)
        failure_label(device, problem, result);
}

void isolation_find_among(const struct words *history, struct supervisor *supervisor,
                          const struct problem *problem, struct result *result,
                          struct words *causes) {
    struct outcome *outcome = &result->outcome;
    if (!history->count)
        return;
    struct search search = {.status = outcome->status, .shares_cores = supervisor->shares_cores};
    struct problem *copy = memory_new(1, sizeof *copy);
    *copy = *problem;
    print_without_outputs(&search.failing, copy);
    free(copy);

    const enum status alone = run_after(&search, 0, 0);
    if (alone != STATUS_COUNT && alone != search.status) {
        list_earlier(&search, history);
        bisect(&search, causes);
        text_append(outcome->reason, sizeof outcome->reason, "; alone in a new worker it is %s, %s",
                    outcome_status_name(alone),
                    causes->count > 1 ? "and it needs the earlier cases that the reproducer has too"
                    : causes->count   ? "and it needs the earlier case that the reproducer has too"
                                      : "so an earlier case or chance may be to blame");
        // A worker outlives a refusal, and would spoil the next case too.
        supervisor_stop(supervisor);
        if (causes->count && !*result->deviation)
            label_again(supervisor, problem, result);
    }
    words_free(&search.earlier);
    text_free(&search.failing);
}

void isolation_find_causes(struct supervisor *supervisor, const struct problem *problem,
                           struct result *result, struct words *causes) {
    if (outcome_is_failure(result->outcome.status))
        isolation_find_among(supervisor_history(supervisor, &problem->settings.environment),
                             supervisor, problem, result, causes);
}

void isolation_find_causes_in_suite(struct supervisor *supervisor, const struct suite *suite,
                                    int end, const struct problem *problem, struct result *result,
                                    struct words *causes) {
    if (!outcome_is_failure(result->outcome.status) || problem_times(problem))
        return;
    struct problem *earlier = memory_new(1, sizeof *earlier);
    struct words history = {0};
    for (int i = end > REMEMBERED_CASES ? end - REMEMBERED_CASES : 0; i < end; i++) {
        suite_get(suite, i, earlier);
        earlier->settings.environment = problem->settings.environment;
        if (!problem_times(earlier) && earlier->settings.mode != MODE_LIST) {
            struct text line = {0};
            line_print(&line, earlier, LINE_WHOLE);
            words_add(&history, line.data, 0);
            text_free(&line);
        }
    }
    isolation_find_among(&history, supervisor, problem, result, causes);
    words_free(&history);
    free(earlier);
}
