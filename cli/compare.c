// `dnnprobe compare`: kernels, libraries or settings side by side.
#include <stdlib.h>
#include <string.h>

#include "campaign.h"
#include "cli.h"
#include "compare/variant_list.h"
#include "gate/expect.h"
#include "input/args/run_options.h"
#include "problem/line.h"
#include "progress.h"
#include "results/field.h"
#include "run/isolation.h"

static void set_comparison(json_t *object, const struct comparison *comparison) {
    field_set_real(object, "ratio", comparison->ratio);
    field_set_real(object, "low", comparison->low);
    field_set_real(object, "high", comparison->high);
    field_set_text(object, "verdict", pairs_verdict_name(comparison->verdict));
    field_set_integer(object, "pairs", comparison->pairs);
    if (comparison->is_disturbed)
        json_object_set_new(object, "disturbed", json_true());
}

static void set_versus(json_t *entry, const struct variant_list *list, int index, int repeat) {
    json_t *versus = field_object(entry, "versus");
    struct text id = {0};
    const int base = list->variants[index].base;
    variant_list_print_id(&id, list, base, repeat);
    field_set_text(versus, "id", id.data);
    field_set_text(versus, "contender", list->places[base].label);
    field_set_text(versus, "kernel", list->variants[base].result.kernel);
    set_comparison(versus, &list->variants[index].comparison);
    text_free(&id);
}

// How the first choice does against the fastest kernel that is clearly faster, or else itself.
static void set_fastest(json_t *entry, const struct variant_list *list) {
    int best = 0;
    double ratio = 1;
    bool is_disturbed = false;
    for (int i = 1; i < list->count; i++) {
        const struct variant *other = &list->variants[i];
        is_disturbed = is_disturbed || (!other->is_scalar && other->comparison.is_disturbed);
        if (!other->is_scalar && !other->is_cut && other->comparison.verdict == VERDICT_FASTER &&
            other->comparison.ratio < ratio) {
            best = i;
            ratio = other->comparison.ratio;
        }
    }
    json_t *fastest = field_object(entry, "fastest");
    field_set_text(fastest, "kernel", list->places[best].label);
    field_set_real(fastest, "ratio", 1 / ratio);
    field_set_text(fastest, "verdict", best ? "slower" : is_disturbed ? "unclear" : "same");
}

// Generated data stays within a kernel's documented limits, unless --fill or --data says otherwise.
static bool shows_documented_limit(const struct variant *variant) {
    const struct result *result = &variant->result;
    const struct settings *settings = &variant->problem.settings;
    const char *diagnosis = result->check.diagnosis;
    if (result->outcome.status != STATUS_FAILED ||
        (settings->filling != FILLING_FULL && !settings->data[0]))
        return false;
    return (result->limits.sums_pairs_in_16_bits && strcmp(diagnosis, "s16-saturation") == 0) ||
           (result->limits.halves_weights && strcmp(diagnosis, "halved-weights") == 0);
}

// A library is held to --threshold, so an unclear verdict matters if its interval reaches past it.
static void note_if_unclear(json_t *entry, const struct variant *variant, double threshold) {
    const struct comparison *comparison = &variant->comparison;
    if (comparison->is_disturbed && !variant->is_scalar)
        field_set_text(entry, "unclear", "the machine was too busy to compare the times");
    else if (variant->keeps_base && comparison->verdict == VERDICT_UNCLEAR &&
             comparison->high > 1 + threshold)
        field_set_text(entry, "unclear", "it may be slower than the threshold, within the noise");
}

// What a case expects, it expects of the kernel that an application would get.
static void judge(json_t *entry, const struct variant_list *list, int index,
                  const struct suite *suite) {
    const struct comparison *comparison = &list->variants[index].comparison;
    const struct annotation *annotation = list->places[list->walks_kernels ? 0 : index].annotation;
    const bool may_be_known = annotation && outcome_is_failure(entry_status(entry));
    note_if_unclear(entry, &list->variants[index], run_options_threshold(suite, annotation));
    if (index && list->walks_kernels && shows_documented_limit(&list->variants[index])) {
        entry_set_gate(entry, GATE_OK,
                       "this documented limit is of a kernel that the library did not choose, so "
                       "it does not fail the run");
        return;
    }
    if (list->places[index].is_unjudged && !may_be_known) {
        entry_set_gate(entry, entry_gate(entry), "");
        return;
    }
    expect_judge(entry, annotation, suite);
    // A model is slower if all its calls together are, which shows only at the end.
    if (annotation && (annotation->calls || (annotation->logged && suite->log.calls))) {
        if (list->variants[index].keeps_base && field_get(entry, "versus"))
            field_set_real(field_get(entry, "versus"), "threshold",
                           100 * run_options_threshold(suite, annotation));
        return;
    }
    if (!list->variants[index].keeps_base || comparison->verdict != VERDICT_SLOWER ||
        comparison->ratio <= 1 + run_options_threshold(suite, annotation) ||
        entry_gate(entry) == GATE_FAILED)
        return;
    char reason[96];
    text_format(reason, sizeof reason, "%.0f%% slower than with the first library",
                100 * (comparison->ratio - 1));
    entry_set_gate(entry, GATE_SLOWER, reason);
}

static void report_variant(struct campaign *run, struct variant_list *list, int index,
                           const struct record *whole) {
    struct variant *variant = &list->variants[index];
    struct suite_case source = *whole->source;
    struct text text = {0};
    struct text line = {0};
    source.annotation = list->walks_kernels ? source.annotation : list->places[index].annotation;
    if (variant->is_scalar) {
        text_copy(variant->result.kernel, sizeof variant->result.kernel, list->places[index].label);
        variant->result.is_reference_kernel = false;
    }
    if (index == 0 && *list->listing.fault)
        text_copy(variant->result.gpu.fault, sizeof variant->result.gpu.fault, list->listing.fault);
    line_print(&line, &variant->problem, LINE_WHOLE);
    struct record record = {0,
                            &source,
                            &variant->problem,
                            line.data,
                            &variant->result,
                            whole->result->outcome.status == STATUS_EXECUTED ? &variant->device
                                                                             : NULL,
                            .has_followers = index + 1 < list->count};
    json_t *entry = record.entry = entry_from_record(&record);
    variant_list_print_id(&text, list, index, source.repeat);
    entry_set_id(entry, text.data);
    text_clear(&text);
    variant_list_print_title(&text, list, whole->problem, source.repeat);
    field_set_text(entry, "contest", text.data);
    field_set_text(entry, "contender", list->places[index].label);
    if (list->walks_kernels)
        field_set_integer(entry, "choice", index + 1);
    if (variant->is_scalar && field_get(entry, "time"))
        json_object_set_new(field_get(entry, "time"), "estimated", json_true());
    if (variant->comparison.verdict && !variant->is_cut)
        set_versus(entry, list, index, source.repeat);
    if (list->walks_kernels && index == 0 && variant->result.timing.samples)
        set_fastest(entry, list);
    if (record.device)
        judge(entry, list, index, &run->suite);
    campaign_report(run, record);
    text_free(&text);
    text_free(&line);
}

static bool compare_case(struct campaign *run, int index, struct error *error) {
    struct variant_list *list = memory_new(1, sizeof *list);
    struct problem *problem = memory_new(1, sizeof *problem);
    struct result result;
    struct record whole;
    const bool runs = campaign_start_case(run, index, problem, &result, &whole);
    const bool ok =
        variant_list_make(list, whole.source, run->suite.values[OPTION_BY], runs, &run->supervisor,
                          error) &&
        (!runs || paired_timing_run(list->variants, list->count, &run->supervisor, error));
    if (run->shows_progress)
        progress_clear();
    json_object_set_new(run->document.head, "compares", json_true());
    if (runs)
        result.outcome.status = STATUS_EXECUTED;
    for (int i = 0; ok && i < list->count; i++) {
        if (!runs)
            list->variants[i].result = result;
        isolation_find_causes_in_suite(&run->supervisor, &run->suite, index,
                                       &list->variants[i].problem, &list->variants[i].result,
                                       &run->causes);
        report_variant(run, list, i, &whole);
    }
    free(problem);
    free(list);
    return ok;
}

int command_compare(int count, char **arguments) {
    return campaign_run(&(struct campaign_style){"CP", &console_side_by_side, compare_case,
                                                 .shows_progress = true, .compares = true},
                        count, arguments);
}
