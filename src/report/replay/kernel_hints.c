// Findings on kernels: reference kernels, and those that differ from the log's.
#include <string.h>

#include "log/header.h"
#include "report/details.h"
#include "report/replay/coverage.h"
#include "report/replay/finding.h"
#include "results/field.h"

struct kernels {
    struct group reference, newly_reference, other;
    int64_t named, compared, unnamed; // cases: with a kernel in the log, also here, only here
    struct lookup pairs;
};

static void add_cure(json_t *example, const json_t *entry) {
    const json_t *fix = json_array_get(field_get(entry, "fixes"), 0);
    const char *result = field_text(fix, "result");
    const char *isa = field_text(entry, "logged.explained_at");
    struct text line = {0};
    if (!field_get(entry, "tried"))
        return;
    text_add(&line, fix ? "Cure" : "'dnnprobe explain' finds no cure");
    if (*isa)
        text_printf(&line, " at the log's --isa=%s", isa);
    if (fix)
        text_printf(&line, ": %s (%s) gets %s", field_text(fix, "summary"),
                    field_text(fix, "change"), field_text(fix, "kernel"));
    if (field_number(fix, "speedup") > 0)
        text_printf(&line, ", %s%.*f times as fast", field_get(fix, "at_least") ? "at least " : "",
                    field_number(fix, "speedup") < 19.95, field_number(fix, "speedup"));
    text_add(&line, !fix                               ? "."
                    : strcmp(result, "unchanged") == 0 ? ". It keeps the result."
                    : strcmp(result, "padded") == 0
                        ? ". It keeps the result, if you pad or widen the data."
                        : ". It changes the result.");
    finding_add_note(example, &line);
    field_set_text(example, "command", field_text(fix, "repro"));
}

static void take_reference(struct group *group, const json_t *entry) {
    const char *here = field_text(entry, "kernel");
    const char *logged = field_text(entry, "logged.kernel");
    const char *descriptor = strrchr(field_text(entry, "repro"), ' ');
    struct text line = {0};
    text_printf(&line, "%s%s on %s", field_text(entry, "logged.primitive"),
                descriptor ? descriptor : "", logged);
    if (*here && strcmp(here, logged) != 0)
        text_printf(&line, "; here it gets %s", here);
    json_t *example = group_add_case(group, entry, &line);
    if (!example)
        return;
    finding_add_refusals(example, entry);
    add_cure(example, entry);
}

static void take(const json_t *entry, void *context) {
    struct kernels *kernels = context;
    const char *primitive = field_text(entry, "logged.primitive");
    const char *logged = field_text(entry, "logged.kernel");
    const char *here = field_text(entry, "kernel");
    const bool differs = *logged && *here && strcmp(logged, here) != 0;
    if (field_get(entry, "logged.reference_kernel"))
        take_reference(&kernels->reference, entry);
    else if (differs && field_get(entry, "reference_kernel"))
        take_reference(&kernels->newly_reference, entry);
    // A line without a kernel, as those of gemm_api are, has its primitive in that place.
    const bool is_named = *logged && strcmp(logged, primitive) != 0;
    kernels->named += is_named && strcmp(primitive, "partition") != 0;
    kernels->compared += is_named && *here;
    kernels->unnamed += !is_named && *here;
    if (!is_named || !differs)
        return;
    struct text line = {0};
    phrases_count(&kernels->other.portion, entry);
    text_printf(&line, "%s: %s in the log, %s here", primitive, logged, here);
    if (!(*lookup_at(&kernels->pairs, line.data))++)
        group_add_example(&kernels->other, &line);
    text_free(&line);
}

static void explain_difference(struct text *advice, const json_t *head) {
    const char *limit = field_text(head, "log.isa_limit");
    const char *isa = field_text(head, "machine.isa");
    const char *version = field_text(head, "log.version");
    if (field_get(head, "log.gpu"))
        text_add(advice, field_get(head, "machine.gpu") ? "" : " The log has calls on a GPU.");
    else if (header_isa_is_narrower(limit, isa))
        text_printf(advice, " --isa=%s holds the library to the log's instruction set.", limit);
    else if (*isa && field_get(head, "log.isa") && strcmp(limit, isa) != 0)
        text_printf(advice, " The log's instruction set is %s, and this run has %s.",
                    *limit ? limit : field_text(head, "log.isa"), isa);
    if (*version && strcmp(version, field_text(head, "library.version")) != 0)
        text_printf(advice, " The log is from oneDNN %s, and this is %s %s.", version,
                    details_library(head), field_text(head, "library.version"));
}

void finding_of_kernels(json_t *findings, struct document *document) {
    const json_t *head = document->head;
    struct kernels kernels = {0};
    struct text line = {0};
    coverage_visit(document, take, &kernels);
    if (kernels.named && !kernels.reference.portion.cases &&
        !field_get(head, "log.reference_cases")) {
        text_printf(&line, "No logged call %s a reference kernel.",
                    field_get(head, "log.creation_cases") ? "was created with" : "ran on");
        finding_add(findings, "no-reference-kernels", &line);
    }
    group_report(findings, "reference-kernels", "Reference kernels", &kernels.reference, "");
    group_report(findings, "reference-kernels-here", "Reference kernels only here",
                 &kernels.newly_reference, "");
    if (kernels.compared && !kernels.other.portion.cases) {
        text_printf(&line, "Every kernel here is the one in the log%s.",
                    kernels.unnamed ? ", where that names one" : "");
        finding_add(findings, "same-kernels", &line);
    }
    explain_difference(&line, head);
    group_report(findings, "other-kernels", "Kernels that differ from the log's", &kernels.other,
                 text_string(&line));
    text_free(&line);
    lookup_free(&kernels.pairs);
}
