#include "results/history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "results/field.h"
#include "results/settings.h"

enum { DAY_OF_JOBS_S = 12 * 3600 };

// An entry, as one run of a case. Links count from 1, and 0 is none.
struct occurrence {
    int index; // in the document
    const json_t *head;
    double start;
    uint64_t identity;  // of the case, its settings and its machine
    uint64_t build;     // of the library and the seed, which may change from date to date
    bool has_own_start; // it comes from a report with histories
    bool is_superseded;
    int earlier;   // the next older run of the same case
    int oldest;    // for one that stands: the end of that list
    int next_peer; // for one that stands: another that stands with the same identity
};

double history_start(const json_t *object) {
    struct tm date = {0};
    return strptime(field_text(object, "started"), "%Y-%m-%dT%H:%M:%S", &date)
               ? (double)timegm(&date)
               : (double)NAN;
}

bool history_are_of_other_dates(double start, double other_start) {
    return fabs(start - other_start) >= DAY_OF_JOBS_S;
}

// A case that needed no library says nothing of one, so the head speaks for it.
static void add_fact(struct text *facts, const json_t *entry, const char *path, const json_t *head,
                     const char *head_path) {
    const json_t *value =
        field_get(entry, path) ? field_get(entry, path) : field_get(head, head_path);
    text_printf(facts, "\n%s %lld", json_is_string(value) ? json_string_value(value) : "",
                json_integer_value(value));
}

static struct occurrence describe(const json_t *entry, const json_t *head, int index) {
    const bool has_own_start = field_get(entry, "started");
    struct occurrence occurrence = {index, head, history_start(has_own_start ? entry : head),
                                    .has_own_start = has_own_start};
    struct text facts = {0};
    settings_print(&facts, entry);
    text_printf(&facts, "\n%s\n%s\n%lld", field_text(entry, "id"), field_text(entry, "name"),
                (long long)field_integer(entry, "calls"));
    // Two logs, passes of a model or precisions may share a case, and each needs it for its total.
    text_printf(&facts, "\n%s\n%s\n%s %lld %lld ",
                field_get(entry, "logged") ? field_text(entry, "file") : "",
                field_text(entry, "params.precision"), field_text(entry, "model.id"),
                (long long)field_integer(entry, "model.tokens"),
                (long long)field_integer(entry, "model.context"));
    field_join(&facts, entry, "model.contenders", " ");
    add_fact(&facts, entry, "cpu", head, "machine.cpu");
    add_fact(&facts, entry, "device", NULL, "");
    add_fact(&facts, entry, "isa", head, "machine.isa");
    add_fact(&facts, entry, "threads", head, "machine.threads");
    occurrence.identity = lookup_quick_digest(0, facts.data);
    text_clear(&facts);
    add_fact(&facts, entry, "library.path", head, "library.path");
    add_fact(&facts, entry, "library.version", head, "library.version");
    add_fact(&facts, entry, "seed", head, "seed");
    occurrence.build = lookup_quick_digest(0, facts.data);
    text_free(&facts);
    return occurrence;
}

static int latest_first(const void *a, const void *b) {
    const struct occurrence *first = a;
    const struct occurrence *second = b;
    if (first->start != second->start)
        return first->start > second->start ? -1 : 1;
    return first->index - second->index;
}

// The standing entry whose history this one continues, or NULL. One day's jobs on several libraries
// or seeds stand side by side, so that a pass of one cannot hide a failure of another.
static struct occurrence *find_later(struct occurrence *all, int peer,
                                     const struct occurrence *own) {
    struct occurrence *of_other_build = NULL;
    for (; peer; peer = all[peer - 1].next_peer) {
        const struct occurrence *oldest = &all[all[peer - 1].oldest - 1];
        if (oldest->build == own->build &&
            (oldest->start > own->start || oldest->has_own_start || own->has_own_start))
            return &all[peer - 1];
        if (history_are_of_other_dates(oldest->start, own->start))
            of_other_build = &all[peer - 1];
    }
    return of_other_build;
}

static bool link_occurrences(struct occurrence *all, int count) {
    struct lookup peers = {0};
    bool has_links = false;
    for (int i = 0; i < count; i++) {
        int *first_peer = lookup_at_digest(&peers, all[i].identity);
        struct occurrence *later = find_later(all, *first_peer, &all[i]);
        if (later) {
            all[later->oldest - 1].earlier = i + 1;
            later->oldest = i + 1;
            all[i].is_superseded = has_links = true;
        } else {
            all[i].next_peer = *first_peer;
            all[i].oldest = *first_peer = i + 1;
        }
    }
    lookup_free(&peers);
    return has_links;
}

static json_t *get_dated(struct document *document, const struct occurrence *occurrence) {
    json_t *entry = document_get(document, occurrence->index);
    if (!occurrence->has_own_start)
        field_set_text(entry, "started", field_text(occurrence->head, "started"));
    return entry;
}

static json_t *make_point(const json_t *entry) {
    static const char *const copied[][2] = {
        {"started", "started"},
        {"status", "status"},
        {"kernel", "kernel"},
        {"library", "library.version"},
        {"median_ms", "time.median_ms"},
        {"low_ms", "time.low_ms"},
        {"high_ms", "time.high_ms"},
        {"disturbed", "time.disturbed"},
        {"gflops", "gflops"},
    };
    json_t *point = json_object();
    for (int i = 0; i < COUNT_OF(copied); i++) {
        if (field_get(entry, copied[i][1]))
            json_object_set(point, copied[i][0], field_get(entry, copied[i][1]));
    }
    field_set_text(point, "gate", entry_gate_name(entry_gate(entry)));
    return point;
}

// Points are kept by their start, so that a run that two files have counts once. A gate that an
// entry has from an earlier run is not that of its own point.
static void add_points(json_t *points, const json_t *entry) {
    const json_t *history = field_get(entry, "history");
    for (size_t i = 0; i < json_array_size(history); i++) {
        json_t *point = json_array_get(history, i);
        if (*field_text(point, "started"))
            json_object_set(points, field_text(point, "started"), point);
    }
    if (!field_get(entry, "gate_from"))
        json_object_set_new(points, field_text(entry, "started"), make_point(entry));
}

static int in_text_order(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void set_history(json_t *entry, json_t *points) {
    const char **starts = memory_new(json_object_size(points), sizeof *starts);
    size_t count = 0;
    for (void *at = json_object_iter(points); at; at = json_object_iter_next(points, at))
        starts[count++] = json_object_iter_key(at);
    qsort(starts, count, sizeof *starts, in_text_order);
    json_object_del(entry, "history");
    for (size_t i = 0; count > 1 && i < count; i++)
        json_array_append(field_list(entry, "history"), json_object_get(points, starts[i]));
    free(starts);
}

static void complete(struct document *document, const struct occurrence *all,
                     const struct occurrence *own, struct history_judge judge) {
    json_t *entry = get_dated(document, own);
    json_t *points = json_object();
    for (int link = own->earlier; link; link = all[link - 1].earlier) {
        json_t *earlier = get_dated(document, &all[link - 1]);
        if (judge.judge)
            judge.judge(earlier, judge.context);
        add_points(points, earlier);
        json_decref(earlier);
        document->entries[all[link - 1].index].order = HISTORY_SUPERSEDED;
    }
    add_points(points, entry);
    set_history(entry, points);
    document_replace(document, own->index, entry);
    json_decref(points);
    json_decref(entry);
}

bool history_gather(struct document *document, const struct history_source *sources, int count,
                    struct history_judge judge) {
    struct occurrence *all = memory_new((size_t)document->count + 1, sizeof *all);
    int dated = 0;
    // The entries of `fuzz` are failures, which a later run that draws other cases does not undo.
    for (const struct history_source *source = sources; source < sources + count; source++) {
        for (int i = source->first; i < source->end && !field_get(source->head, "fuzz"); i++) {
            json_t *entry = document_get(document, i);
            all[dated] = describe(entry, source->head, i);
            dated += !isnan(all[dated].start);
            json_decref(entry);
        }
    }
    qsort(all, (size_t)dated, sizeof *all, latest_first);
    const bool has_histories = link_occurrences(all, dated);
    for (int i = 0; has_histories && i < dated; i++) {
        if (!all[i].is_superseded)
            complete(document, all, &all[i], judge);
    }
    free(all);
    return has_histories;
}

// The latest of the entry's earlier runs with the worst gate, if that gate sets an exit code and
// is worse than the entry's own. Otherwise NULL.
static const json_t *find_worse_run(const json_t *entry) {
    const json_t *history = field_get(entry, "history");
    const json_t *worst = NULL;
    for (size_t i = 0; i + 1 < json_array_size(history); i++) {
        const json_t *point = json_array_get(history, i);
        const enum gate gate = entry_gate(point);
        if (gate >= GATE_SLOWER && gate > entry_gate(entry) &&
            (!worst || gate >= entry_gate(worst)))
            worst = point;
    }
    return worst;
}

void history_carry_gates(struct document *document) {
    for (int i = 0; field_get(document->head, "has_history") && i < document->count; i++) {
        json_t *entry = document_get(document, i);
        const json_t *run = find_worse_run(entry);
        if (run) {
            char reason[160];
            text_format(reason, sizeof reason, "it %s in the earlier run of %.40s",
                        entry_gate(run) == GATE_FAILED ? "failed" : "was too slow",
                        field_text(run, "started"));
            entry_set_gate(entry, entry_gate(run), reason);
            field_set_text(entry, "gate_from", field_text(run, "started"));
            document_replace(document, i, entry);
        }
        json_decref(entry);
    }
}
