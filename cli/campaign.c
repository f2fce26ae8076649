#include "campaign.h"

#include <stdlib.h>

#include "base/output.h"
#include "campaign_entry.h"
#include "campaign_input.h"
#include "campaign_jobs.h"
#include "campaign_roofs.h"
#include "cli.h"
#include "continuation.h"
#include "gate/expect.h"
#include "gate/overlap.h"
#include "gate/remeasure.h"
#include "input/args/run_options.h"
#include "input/variants.h"
#include "problem/line.h"
#include "progress.h"
#include "report/console/template.h"
#include "report/replay/hints.h"
#include "results/field.h"
#include "results/logged.h"
#include "results/models.h"
#include "results/reproducer.h"
#include "results/totals.h"
#include "run/interrupt.h"

static bool prepare_line(struct campaign *run, const char *line, struct lookup *loaded,
                         struct device_info *first, struct error *error) {
    struct problem problem;
    char key[2 * PATH_SIZE + 48];
    suite_get_line(line, &problem);
    const struct environment *environment = &problem.settings.environment;
    if (problem.settings.save_folder[0] && !output_make_folder(problem.settings.save_folder, error))
        return false;
    if (problem.settings.save_packed[0] &&
        !output_can_be_written(problem.settings.save_packed, error))
        return false;
    text_format(key, sizeof key, "%d %d %d %s\n%s", environment->engine.kind,
                environment->engine.index, environment->gpu_model, environment->library,
                environment->plugin);
    if (problem.settings.mode == MODE_LIST || (*lookup_at(loaded, key))++)
        return true;
    const struct device_info *device = supervisor_prepare(&run->supervisor, environment, error);
    if (device && !first->library_name[0])
        *first = *device;
    if (device && run->document.head)
        resume_describe_library(run->document.head, device);
    return device;
}

// `compare` sets the library beside plug-ins only where the machine has it.
static void look_for_implied_library(struct campaign *run) {
    const struct suite_case *implied = run->suite.cases;
    while (implied < run->suite.cases + run->suite.count &&
           !(implied->is_implied && implied->mode != MODE_LIST))
        implied++;
    if (implied == run->suite.cases + run->suite.count)
        return;
    struct problem problem;
    struct error error;
    suite_get_line(implied->line, &problem);
    if (supervisor_prepare(&run->supervisor, &problem.settings.environment, &error) ||
        interrupt_signal())
        return;
    error_add_context(&error, "the library is left out of the comparison");
    field_append_text(field_list(run->document.head, "warnings"), error.message);
    variants_drop_implied(&run->suite);
}

// Loads each library once before any case runs, so that a bad one costs no time. `first` is filled
// from the first that is needed.
static bool prepare(struct campaign *run, struct device_info *first, struct error *error) {
    struct lookup loaded = {0};
    bool ok = true;
    look_for_implied_library(run);
    for (int i = 0; ok && i < run->suite.count; i++) {
        const struct suite_case *source = &run->suite.cases[i];
        if (source->mode != MODE_LIST || source->saves_packed)
            ok = prepare_line(run, source->line, &loaded, first, error);
        for (int j = 0; ok && j < source->variant_count; j++)
            ok = prepare_line(run, source->variants[j].line, &loaded, first, error);
    }
    lookup_free(&loaded);
    return ok;
}

// One slow moment must not fail a case's least throughput.
static bool retime_if_slow(struct campaign *run, const struct record *record, struct result *result,
                           struct error *error) {
    enum { RETRIES = 3 };
    for (int i = 0; i < RETRIES && expect_is_too_slow(record->source->annotation, result); i++) {
        struct result again;
        if (!remeasure_case(&run->supervisor, record->problem, &again, error))
            return false;
        if (outcome_is_failure(again.outcome.status))
            result->outcome = again.outcome;
        if (outcome_is_failure(again.outcome.status) ||
            statistics_is_better(&again.timing, &result->timing))
            result->timing = again.timing;
    }
    return true;
}

// A worker has no primitive cache, so another that has one creates the case twice.
static bool time_cached_creation(struct campaign *run, const struct problem *problem,
                                 struct result *result, struct error *error) {
    enum { CAPACITY = 64 };
    struct problem creation = *problem;
    struct result again;
    struct text line = {0};
    creation.settings.mode = MODE_INITIALIZE;
    creation.settings.save_packed[0] = '\0';
    creation.settings.environment.verbosity = 0;
    creation.settings.environment.primitive_cache = CAPACITY;
    line_print(&line, &creation, LINE_WHOLE);
    bool ok = true;
    for (int i = 0; ok && i < 2; i++)
        ok = supervisor_run(&run->cached, &creation, line.data, &again, error);
    result->cached_describe_ms = ok ? again.describe_ms : 0;
    result->cached_build_ms = ok ? again.build_ms : 0;
    text_free(&line);
    return ok;
}

bool campaign_start_case(struct campaign *run, int index, struct problem *problem,
                         struct result *result, struct record *record) {
    const struct suite_case *source = &run->suite.cases[index];
    *result = (struct result){.outcome.status = STATUS_LISTED};
    *record = (struct record){
        .source = source, .problem = problem, .line = source->line, .result = result};
    suite_get(&run->suite, index, problem);
    if (index < suite_number(&run->suite, OPTION_START))
        return outcome_skip(&result->outcome, SKIP_START, "--start comes after it");
    const struct logged_case *logged = source->annotation ? source->annotation->logged : NULL;
    if (logged && logged->obstacle)
        return outcome_skip(&result->outcome, SKIP_OWN_LIMIT, "%s", logged->obstacle);
    if (problem->settings.mode == MODE_LIST)
        return false;
    if (suite_number(&run->suite, OPTION_VERBOSE) >= 1)
        printf("run: %s\n", record->line);
    fflush(stdout);
    if (run->shows_progress)
        progress_show(index, run->suite.count, record->line);
    return true;
}

bool campaign_run_case(struct campaign *run, int index, struct problem *problem,
                       struct result *result, struct record *record, struct error *error) {
    if (!campaign_start_case(run, index, problem, result, record))
        return true;
    record->device = campaign_jobs_run(run, index, problem, result, error);
    bool ok = record->device && retime_if_slow(run, record, result, error);
    if (ok && result->timing.samples &&
        template_needs_cache(run->suite.values[OPTION_PERF_TEMPLATE]))
        ok = time_cached_creation(run, problem, result, error);
    if (run->shows_progress)
        progress_clear();
    return ok;
}

void campaign_report(struct campaign *run, struct record record) {
    record.index = run->counts.cases;
    if (record.result->output_error[0]) {
        cli_say("%s", record.result->output_error);
        run->has_lost_output = true;
    }
    if (!record.entry)
        record.entry = entry_from_record(&record);
    campaign_roofs_add(run, &record);
    struct text reproducer = {0};
    if (reproducer_complete(record.entry, record.problem, &run->causes, &reproducer))
        record.line = reproducer.data;
    words_free(&run->causes);
    // A case that the command line only lists, or passes over, has nothing to be judged by.
    const struct outcome *outcome = &record.result->outcome;
    if (outcome->skip == SKIP_START)
        field_append_text(field_list(record.entry, "allowed"), "skipped");
    const bool is_to_be_judged =
        outcome->skip != SKIP_START && !field_get(record.entry, "gate") &&
        !(outcome->status == STATUS_LISTED && run->suite.given[OPTION_MODE]);
    if (campaign_add_entry(run, record.entry, record.source->annotation, is_to_be_judged) &&
        field_get(record.entry, "library"))
        continuation_keep(run);
    run->style->console->add(run->console, &record);
    json_decref(record.entry);
    text_free(&reproducer);
}

static void announce_remeasurement(int done, const char *line) {
    progress_show(done, 0, line);
}

static bool settle_suspects(struct campaign *run, struct error *error) {
    if (!run->suspect_count)
        return true;
    cli_say("%d case%s disturbed or slower than the baseline, and will be measured again",
            run->suspect_count, run->suspect_count == 1 ? " looks" : "s look");
    const bool ok = remeasure_suspects(
        &(struct remeasurement){&run->supervisor, &run->suite, &run->document, run->suspects,
                                run->suspect_count,
                                run->shows_progress ? announce_remeasurement : NULL},
        error);
    if (run->shows_progress)
        progress_clear();
    return ok;
}

// NULL unless every case on a plug-in was skipped. Another shard may have cases that run.
static const char *find_idle_warning(const struct campaign *run) {
    return run->plugin_cases && run->plugin_skips == run->plugin_cases && !run->suite.shard.count
               ? "the plug-in ran no case, so nothing of it was checked; --fail-on=skipped makes "
                 "that fatal"
               : NULL;
}

// Files come first: standard output may be blocked or closed.
static bool finish_reports(struct campaign *run, bool is_partial, double elapsed_ms) {
    struct document *document = run->document.head ? &run->document : NULL;
    struct error error;
    bool written = true;
    const char *idle_warning = find_idle_warning(run);
    if (document) {
        if (idle_warning)
            field_append_text(field_list(document->head, "warnings"), idle_warning);
        field_set_real(document->head, "elapsed_s", elapsed_ms / 1000);
        if (is_partial)
            json_object_set_new(document->head, "partial", json_true());
        if (run->baseline.head)
            baseline_conclude(&run->baseline, &run->suite.sharded, document);
        overlap_conclude(document);
        campaign_roofs_conclude(run);
        if (run->has_calls)
            totals_conclude(document);
        hints_conclude(document);
        document_summarize(document);
        run->counts = document_counts(document);
        written = report_write_files(&run->suite, document, &error) &&
                  (is_partial || document_check(document, &error));
    }
    run->style->console->end(run->console, &(struct run_end){run->counts, elapsed_ms, document});
    if (idle_warning && !run->style->console->needs_document)
        cli_say("warning: %s", idle_warning);
    if (!written)
        cli_fail(EXIT_UNUSABLE, &error);
    return written;
}

static enum exit_code begin(struct campaign *run, struct error *error) {
    const struct suite *suite = &run->suite;
    const bool needs_document = run->style->console->needs_document || run->baseline.head ||
                                report_wants_files(suite) || suite->values[OPTION_RESUME] ||
                                suite->model_count;
    struct device_info first = {0};
    if (!campaign_roofs_open(run, error))
        return EXIT_BAD_INPUT;
    if (!report_check_files(suite, error) ||
        (needs_document && !document_open(&run->document, error)))
        return EXIT_UNUSABLE;
    enum exit_code code = continuation_load(run, error);
    if (code != EXIT_OK)
        return code;
    // Until here there was nothing to save, and a signal had to end a read that blocks.
    interrupt_catch();
    // An interrupt leaves a report of no cases, unless that would replace results to resume from.
    if (!prepare(run, &first, error) && (!interrupt_signal() || run->resume.places))
        return EXIT_UNUSABLE;
    const struct run_start start = {suite, first.library_name[0] ? &first : NULL};
    if (needs_document) {
        document_describe_run(&run->document, suite, start.device);
        logged_add_to_head(run->document.head, &suite->log);
        models_add_to_head(run->document.head, suite);
    }
    if (run->style->replays)
        json_object_set_new(run->document.head, "replays", json_true());
    code = continuation_begin(run, error);
    if (code != EXIT_OK)
        return code;
    if (run->baseline.head)
        baseline_check_machine(&run->baseline, run->document.head);
    campaign_jobs_start(run, start.device);
    run->console = run->style->console->begin(stdout, &start);
    return EXIT_OK;
}

// Most of the time that a long list takes would go into entries that nothing reads.
static bool list_without_entry(struct campaign *run, int index) {
    const struct suite_case *source = &run->suite.cases[index];
    if (source->mode != MODE_LIST || source->annotation || run->document.head ||
        !run->style->console->add_listed || index < suite_number(&run->suite, OPTION_START))
        return false;
    run->style->console->add_listed(run->console, run->counts.cases, source->line);
    document_count(&run->counts, STATUS_LISTED, GATE_OK);
    return true;
}

// Sets `done` to the number of cases that have a result. False if the run could not go on.
static bool run_until_stopped(struct campaign *run, int *done, struct error *error) {
    bool usable = true;
    for (int i = 0; i < run->suite.count; i++) {
        // Kept results are reported even after a stop, since the report may replace their file.
        if (resume_has(&run->resume, i))
            continuation_report(run, i);
        else if (!usable || interrupt_signal() || ferror(stdout))
            continue;
        else if (!list_without_entry(run, i))
            usable = run->style->run_case(run, i, error);
        usable = usable && document_check(&run->document, error);
        *done += usable || resume_has(&run->resume, i);
    }
    jobs_stop(&run->jobs);
    return usable;
}

static void say_how_to_resume(const struct campaign *run, int done, struct error *error) {
    const char *report = continuation_report_path(run);
    error_set(error, "interrupted after %d of %d cases", done, run->suite.count);
    if (report)
        text_append(error->message, sizeof error->message, "; --resume=%s continues the run",
                    report);
}

static int run_cases(struct campaign *run) {
    const int64_t start = clock_now_ns();
    const int count = run->suite.count;
    struct error error;
    interrupt_survive_writes();
    const enum exit_code code = begin(run, &error);
    if (code != EXIT_OK)
        return cli_fail(code, &error);
    int done = 0;
    const bool usable =
        run_until_stopped(run, &done, &error) &&
        (done < count || (settle_suspects(run, &error) && document_check(&run->document, &error)));

    const bool is_partial = done < count || !usable;
    const bool written =
        finish_reports(run, is_partial, run->resume.elapsed_ms + clock_ms_since(start));
    if (is_partial && interrupt_signal())
        say_how_to_resume(run, done, &error);
    if (!usable || (is_partial && interrupt_signal()))
        return cli_fail(EXIT_UNUSABLE, &error);
    return written && !run->has_lost_output ? cli_exit_code(&run->counts) : EXIT_UNUSABLE;
}

int campaign_run(const struct campaign_style *style, int count, char **arguments) {
    struct campaign *run = memory_new(1, sizeof *run);
    run->style = style;
    run->shows_progress = style->shows_progress && progress_is_wanted();
    const int code = campaign_input_read(run, count, arguments) ? run_cases(run) : EXIT_BAD_INPUT;
    supervisor_stop(&run->supervisor);
    supervisor_stop(&run->cached);
    machine_peaks_close(&run->peaks);
    baseline_free(&run->baseline);
    resume_free(&run->resume);
    journal_close(&run->journal);
    words_free(&run->causes);
    document_free(&run->document);
    suite_free(&run->suite);
    free(run->suspects);
    free(run);
    return code;
}
