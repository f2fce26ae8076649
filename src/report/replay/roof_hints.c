// The finding that ranks cases by the time that faster kernels could win.
#include "report/details.h"
#include "report/replay/coverage.h"
#include "report/replay/finding.h"
#include "report/roof.h"
#include "results/field.h"

struct ranking {
    json_t *best; // entries, with the largest gain first
    double gain_ms, total_ms;
    bool is_disturbed;
    int64_t unranked; // timed cases without a roof
};

// One more than a finding has examples, so that it can say that there are more.
enum { KEPT = MOST_EXAMPLES + 1 };

static void take(const json_t *entry, void *context) {
    struct ranking *ranking = context;
    const double gain_ms = field_number(entry, "roof.gain_ms");
    if (!field_get(entry, "time") || !field_integer(entry, "calls"))
        return;
    ranking->total_ms += field_number(entry, "calls") * field_number(entry, "time.median_ms");
    ranking->unranked += !field_get(entry, "roof");
    if (!(gain_ms > 0))
        return;
    ranking->gain_ms += gain_ms;
    ranking->is_disturbed |= entry_is_disturbed(entry);
    size_t place = json_array_size(ranking->best);
    while (place &&
           field_number(json_array_get(ranking->best, place - 1), "roof.gain_ms") < gain_ms)
        place--;
    json_array_insert(ranking->best, place, (json_t *)entry);
    json_array_remove(ranking->best, KEPT);
}

static void add_example(struct group *group, const json_t *entry) {
    struct text line = {0};
    phrases_add_time(&line, "", field_number(entry, "roof.gain_ms"), " in ");
    phrases_add_count(&line, field_integer(entry, "calls"), "call");
    text_add(&line, ", now at ");
    roof_print(&line, entry);
    text_printf(&line, "%s: ", details_time_mark(entry));
    finding_add_id(&line, entry);
    json_t *example = group_add_example(group, &line);
    if (example) {
        field_set_text(example, "id", field_text(entry, "id"));
        field_set_real(example, "ms", field_number(entry, "roof.gain_ms"));
    }
}

void finding_of_headroom(json_t *findings, struct document *document) {
    struct ranking ranking = {json_array()};
    struct group group = {0};
    struct text title = {0};
    struct text advice = {0};
    coverage_visit(document, take, &ranking);
    for (size_t i = 0; i < json_array_size(ranking.best); i++)
        add_example(&group, json_array_get(ranking.best, i));
    if (group.examples) {
        phrases_add_time(&title, "Kernels at their roofs would win at most ", ranking.gain_ms,
                         ", ");
        phrases_add_share(&title, ranking.gain_ms / ranking.total_ms);
        phrases_add_time(&title, " of the ", ranking.total_ms, " that the calls take here");
        if (ranking.unranked) {
            text_add(&advice, " No roof is known for ");
            phrases_add_count(&advice, ranking.unranked, "case");
            text_add(&advice, ".");
        }
        if (ranking.is_disturbed)
            text_add(&advice, " Times that are marked [busy] may overstate that.");
        text_add(&advice, " Cases are ranked by what they could win.");
        group_report(findings, "headroom", title.data, &group, advice.data);
        field_set_real(json_array_get(findings, json_array_size(findings) - 1), "gain_ms",
                       ranking.gain_ms);
    }
    text_free(&title);
    text_free(&advice);
    json_decref(ranking.best);
}
