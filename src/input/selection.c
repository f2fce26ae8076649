#include "input/selection.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "problem/op.h"

bool selection_check_label(const char *label, struct error *error) {
    if (!*label)
        return FAIL(error, "a label is empty");
    if (strpbrk(label, " \t\n"))
        return FAIL(error, "the label '%.100s' has a space in it; several labels are a list",
                    label);
    return (*label != '-' && !strpbrk(label, ",+")) ||
           FAIL(error,
                "the label '%.100s' has a ',', a '+' or a leading '-', which --labels "
                "reads as operators",
                label);
}

// One comma-separated part of --labels.
struct clause {
    bool excludes;
    struct words labels; // a case needs all of them
};

struct clauses {
    struct clause *at;
    int count;
};

static struct clauses split_clauses(const char *text) {
    struct clauses clauses = {0};
    char *copy = memory_copy_string(text);
    for (char *cursor = copy; cursor; clauses.count++) {
        char *part = text_next_field(&cursor, ',');
        clauses.at = memory_make_room(clauses.at, clauses.count, sizeof *clauses.at);
        struct clause *clause = &clauses.at[clauses.count];
        *clause = (struct clause){.excludes = *part == '-'};
        for (part += clause->excludes; part;)
            words_add(&clause->labels, text_next_field(&part, '+'), 0);
    }
    free(copy);
    return clauses;
}

static void free_clauses(struct clauses *clauses) {
    for (int i = 0; i < clauses->count; i++)
        words_free(&clauses->at[i].labels);
    free(clauses->at);
}

bool selection_check_labels(const char *text, struct error *error) {
    struct clauses clauses = split_clauses(text);
    bool ok = true;
    for (int i = 0; i < clauses.count; i++) {
        for (int j = 0; ok && j < clauses.at[i].labels.count; j++)
            ok = selection_check_label(clauses.at[i].labels.items[j].text, error);
    }
    free_clauses(&clauses);
    return ok;
}

static bool is_selected(const struct clauses *clauses, const struct annotation *annotation) {
    bool asked = false;
    bool wanted = false;
    for (const struct clause *clause = clauses->at; clause < clauses->at + clauses->count;
         clause++) {
        bool holds = annotation != NULL;
        for (int i = 0; holds && i < clause->labels.count; i++)
            holds = words_contain(&annotation->labels, clause->labels.items[i].text);
        if (holds && clause->excludes)
            return false;
        asked = asked || !clause->excludes;
        wanted = wanted || holds;
    }
    return wanted || !asked;
}

static void warn_of_unknown_labels(struct suite *suite, const struct clauses *clauses) {
    struct words known = {0};
    struct lookup seen = {0};
    for (int i = 0; i < suite->annotation_count; i++) {
        const struct words *labels = &suite->annotations[i]->labels;
        for (int j = 0; j < labels->count; j++) {
            if (!(*lookup_at(&seen, labels->items[j].text))++)
                words_add(&known, labels->items[j].text, 0);
        }
    }
    for (int i = 0; i < clauses->count; i++) {
        for (int j = 0; j < clauses->at[i].labels.count; j++) {
            const char *label = clauses->at[i].labels.items[j].text;
            const char *nearest = names_nearest(words_names(&known), label);
            if (!lookup_get(&seen, label))
                suite_warn(suite, "no case has the label '%s'%s%s%s", label,
                           nearest ? "; did you mean '" : "", nearest ? nearest : "",
                           nearest ? "'?" : "");
        }
    }
    lookup_free(&seen);
    words_free(&known);
}

bool selection_apply_labels(struct suite *suite, struct error *error) {
    if (!suite->values[OPTION_LABELS])
        return true;
    const int before = suite->count;
    struct clauses clauses = split_clauses(suite->values[OPTION_LABELS]);
    warn_of_unknown_labels(suite, &clauses);
    for (int i = 0; i < suite->count; i++) {
        if (!is_selected(&clauses, suite->cases[i].annotation))
            suite_drop(&suite->cases[i]);
    }
    free_clauses(&clauses);
    suite_compact(suite);
    return suite->count || FAIL(error, "--labels left none of the %d cases", before);
}

bool selection_parse_shard(const char *text, struct shard *shard, struct error *error) {
    char copy[64];
    char *rest = copy;
    int64_t index = 0;
    int64_t count = 0;
    text_copy(copy, sizeof copy, text);
    const char *first = text_next_field(&rest, '/');
    if (!rest)
        return FAIL(error, "the form is I/N, as in --shard=1/4");
    if (!number_parse_integer(rest, 1, MOST_SHARDS, &count, error))
        return FAIL_IN(error, "the number of shards");
    if (!number_parse_integer(first, 1, count, &index, error))
        return FAIL_IN(error, "shards are counted from 1");
    *shard = (struct shard){.index = (int)index, .count = (int)count};
    return true;
}

// Microseconds on a nominal machine. Nothing of the real one may enter, or the shards of two
// machines would not fit together.
static int64_t estimate_cost(const struct problem *problem) {
    struct outcome ignored;
    if (op_is_unsupported(problem, &ignored))
        return 1;
    const double operations = op_operations(problem);
    const double bytes = op_estimate_cost(problem) - operations;
    const double call = operations / 1e5 + bytes / 1e4;
    const double check = problem_checks(problem) ? operations / 2e4 + bytes / 5e2 : 0;
    const double time = problem_times(problem) ? clamp(20 * call, 1e5, 1e6) + 2 * call : 0;
    return (int64_t)lesser(1000 + check + time, 1e12);
}

struct load {
    int64_t cost;
    int index;
};

static int costlier_first(const void *a, const void *b) {
    const struct load *first = a;
    const struct load *second = b;
    return first->cost != second->cost ? (first->cost < second->cost ? 1 : -1)
                                       : first->index - second->index;
}

// Each case, from the costliest down, goes to the shard that has least so far.
static void apply_shard(struct suite *suite) {
    struct shard *shard = &suite->shard;
    struct load *cases = memory_new((size_t)suite->count, sizeof *cases);
    int64_t *totals = memory_new((size_t)shard->count, sizeof *totals);
    struct problem *problem = memory_new(1, sizeof *problem);
    struct text id = {0};
    shard->cases = suite->count;
    for (int i = 0; i < suite->count; i++) {
        suite_get(suite, i, problem);
        cases[i] = (struct load){estimate_cost(problem), i};
        text_clear(&id);
        suite_print_id(&id, problem, suite->cases[i].repeat);
        shard->digest =
            lookup_digest(lookup_digest(shard->digest, id.data), problem_times(problem) ? "P" : "");
        shard->digest = lookup_digest(shard->digest, problem_checks(problem) ? "C" : "");
        *lookup_at(&suite->sharded, id.data) = suite_plan_of(problem);
    }
    qsort(cases, (size_t)suite->count, sizeof *cases, costlier_first);
    for (int i = 0; i < suite->count; i++) {
        int least = 0;
        for (int other = 1; other < shard->count; other++)
            least = totals[other] < totals[least] ? other : least;
        totals[least] += cases[i].cost;
        if (least + 1 != shard->index)
            suite_drop(&suite->cases[cases[i].index]);
    }
    suite_compact(suite);
    if (!suite->count)
        suite_warn(suite, "shard %d/%d is empty: there are only %d cases", shard->index,
                   shard->count, shard->cases);
    text_free(&id);
    free(problem);
    free(totals);
    free(cases);
}

void selection_apply_shard(struct suite *suite) {
    struct error ignored;
    for (int i = 0; i < suite->count; i++)
        suite->cases[i].position = i;
    if (suite->values[OPTION_SHARD] &&
        selection_parse_shard(suite->values[OPTION_SHARD], &suite->shard, &ignored))
        apply_shard(suite);
}
