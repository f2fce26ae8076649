#include "fuzz/to_json.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "gate/expect.h"
#include "problem/line.h"
#include "results/field.h"
#include "results/reproducer.h"

static enum gate gate_of(const struct finding *finding) {
    return finding->change == CHANGE_FIXED ? GATE_FIXED
           : *finding->result.deviation    ? GATE_KNOWN_BUG
                                           : GATE_FAILED;
}

static int in_alphabetical_order(const void *a, const void *b) {
    return strcmp(((const struct word *)a)->text, ((const struct word *)b)->text);
}

// The same for one bug in any run, as far as shrinking leaves the same triggers.
static void set_signature(json_t *entry, const struct finding *finding) {
    struct text text = {0};
    struct words needs = {0};
    if (field_get(entry, "change"))
        text_printf(&text, "%s: ", field_text(entry, "change"));
    if (*finding->result.deviation) {
        text_add(&text, finding->result.deviation);
    } else {
        words_add_all(&needs, &finding->triggers.needs);
        if (needs.count)
            qsort(needs.items, (size_t)needs.count, sizeof *needs.items, in_alphabetical_order);
        text_printf(&text, "%s%s", finding->triggers.site, needs.count ? " with " : "");
        words_join(&text, &needs, ", ");
    }
    field_set_text(entry, "signature", text.data);
    words_free(&needs);
    text_free(&text);
}

json_t *fuzz_finding_to_json(const struct finding *finding, int index) {
    static const char *const changes[] = {"", "both", "new", "fixed"};
    struct problem *problem = memory_new(1, sizeof *problem);
    struct text line = {0};
    struct text reproducer = {0};
    *problem = finding->problem;
    if (finding->result.outcome.status != STATUS_TIMEOUT)
        problem->settings.timeout_s = 0;
    line_print(&line, problem, LINE_WHOLE);
    const struct suite_case source = {line.data, NULL, 1, index};
    json_t *entry = entry_from_record(
        &(struct record){index, &source, problem, line.data, &finding->result, &finding->device});
    reproducer_complete(entry, problem, &finding->causes, &reproducer);
    entry_set_gate(entry, gate_of(finding), "");
    field_set_text(entry, "known_bug", finding->result.deviation);
    field_set_integer(entry, "occurrences", finding->occurrences);
    field_set_integer(entry, "first_case", finding->first_case);
    json_object_set_new(entry, "recurs", json_boolean(finding->recurs));
    field_set_text(entry, "change", changes[finding->change]);
    if (finding->change)
        field_set_text(entry, "other_status", outcome_status_name(finding->other_status));
    set_signature(entry, finding);
    text_free(&line);
    text_free(&reproducer);
    free(problem);
    return entry;
}

static void set_figures(json_t *object, const struct fuzz *fuzz) {
    field_set_integer(object, "cases", fuzz->cases);
    json_t *statuses = field_object(object, "statuses");
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (fuzz->by_status[status])
            field_set_integer(statuses, outcome_status_name(status), fuzz->by_status[status]);
    }
    field_set_integer(object, "redrawn", fuzz->redrawn);
    field_set_integer(object, "unexplained_refusals", fuzz->unexplained_refusals);
    field_set_integer(object, "shrink_runs", fuzz->shrink_runs);
    field_set_integer(object, "kernels", fuzz_count_kernels(fuzz));
    field_set_integer(object, "pairs", fuzz->coverage.pairs);
    json_t *ops = field_object(object, "ops");
    for (int i = 0; i < fuzz->request->op_count; i++) {
        const struct corpus *corpus = &fuzz->corpora[i];
        if (fuzz->targets.count && !corpus->cases)
            continue;
        json_t *op = field_object(ops, fuzz->request->ops[i]->name);
        field_set_integer(op, "cases", corpus->cases);
        json_t *kernels = field_object(op, "kernels");
        for (int j = 0; j < corpus->kernel_count; j++)
            field_set_integer(kernels, corpus->kernels[j].name, corpus->kernels[j].cases);
    }
    for (int i = 0; i < fuzz->request->libraries.count; i++) {
        json_t *holder = json_object();
        entry_set_library(holder, &fuzz->devices[i]);
        json_array_append(field_list(object, "libraries"), field_get(holder, "library"));
        json_decref(holder);
    }
}

void fuzz_to_json(const struct fuzz *fuzz, unsigned fail_on, struct document *document) {
    static const enum gate order[] = {GATE_FAILED, GATE_FIXED, GATE_KNOWN_BUG};
    for (int group = 0; group < COUNT_OF(order); group++) {
        for (int i = 0; i < fuzz->findings.count; i++) {
            if (gate_of(fuzz->findings.at[i]) != order[group])
                continue;
            json_t *entry = fuzz_finding_to_json(fuzz->findings.at[i], document->count);
            expect_apply_fail_on(entry, fail_on);
            document_add(document, entry);
            json_decref(entry);
        }
    }
    field_set_integer(document->head, "seed", fuzz->request->settings.seed);
    set_figures(field_object(document->head, "fuzz"), fuzz);
    struct words gaps = {0};
    targets_list_gaps(&fuzz->targets, fuzz->request, &gaps);
    field_set_words(document->head, "warnings", &gaps);
    words_free(&gaps);
    document_summarize(document);
}
