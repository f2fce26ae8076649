// `dnnprobe replay`: where the time of a framework's log goes, and what its calls do here.
#include <stdlib.h>
#include <string.h>

#include "base/architecture.h"
#include "campaign.h"
#include "cli.h"
#include "explain/to_json.h"
#include "gate/remeasure.h"
#include "input/args/arguments.h"
#include "input/args/flag.h"
#include "input/log/log_input.h"
#include "input/pasted/pasted.h"
#include "input/yaml/case_folder.h"
#include "log/header.h"
#include "results/field.h"

// A search takes seconds, so it is for the few cases with most time.
enum { MOST_EXPLAINED = 3 };

// A case with less of the logged time is not timed a second time, with cold weights.
#define LEAST_COLD_SHARE 0.01

// Says whether the case gets a reference kernel at the log's instruction set, and then sets that.
static bool take_logged_isa(struct campaign *run, struct problem *problem, bool *is_reference,
                            struct error *error) {
    const char *isa = header_isa_limit(&run->suite.log.header);
    if (!isa || !architecture_has_isa(THIS_ARCHITECTURE, isa) ||
        problem->settings.environment.isa ||
        problem->settings.environment.engine.kind != ENGINE_CPU)
        return true;
    struct survey *survey = memory_new(1, sizeof *survey);
    const bool ok = option_apply(OPTION_ISA, isa, problem, error) &&
                    supervisor_survey(&run->supervisor, problem, 1, survey, error);
    *is_reference = ok && survey->count && survey->kernels[0].is_reference;
    free(survey);
    return ok;
}

// The framework runs on the log's machine, so a cure is wanted even if this one needs none.
static bool look_for_cure(struct campaign *run, const struct record *record, struct error *error) {
    struct explanation *explanation = memory_new(1, sizeof *explanation);
    struct problem *problem = &explanation->base.problem;
    bool is_reference = record->result->is_reference_kernel;
    *problem = *record->problem;
    bool ok = is_reference || take_logged_isa(run, problem, &is_reference, error);
    if (ok && is_reference) {
        run->explained++;
        ok = search_explain(explanation, &run->supervisor, error);
        if (ok)
            to_json_add_explanation(record->entry, explanation);
        if (ok && !record->result->is_reference_kernel)
            field_set_text(field_object(record->entry, "logged"), "explained_at",
                           option_isa_name(problem->settings.environment.isa));
    }
    search_free(explanation);
    free(explanation);
    return ok;
}

// Whether the weights may have come from memory in the log, for a case that matters there.
static bool needs_cold_time(const struct log *log, const struct record *record) {
    const struct logged_case *logged = record->source->annotation->logged;
    const struct settings *settings = &record->problem->settings;
    const struct timing *timing = &record->result->timing;
    return timing->samples && logged->weight_bytes > 0 && settings->cold_cache == COLD_NONE &&
           settings->environment.engine.kind == ENGINE_CPU &&
           logged->total_ms >= LEAST_COLD_SHARE * log->total_ms &&
           (logged->has_cold_weights || logged->median_ms > 2 * timing->median_ms);
}

static bool time_cold(struct campaign *run, const struct record *record, struct error *error) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct result result;
    *problem = *record->problem;
    problem->settings.cold_cache = COLD_WEIGHTS;
    const bool ok = remeasure_case(&run->supervisor, problem, &result, error);
    if (ok && result.timing.samples) {
        json_t *time = field_object(record->entry, "time");
        field_set_real(time, "cold_ms", result.timing.median_ms);
        json_object_set_new(time, "cold_disturbed", json_boolean(result.timing.is_disturbed));
    }
    free(problem);
    return ok;
}

static bool replay_case(struct campaign *run, int index, struct error *error) {
    struct problem problem;
    struct result result;
    struct record record;
    if (!campaign_run_case(run, index, &problem, &result, &record, error))
        return false;
    // The search starts other workers, so the record gets its own copy of the device.
    record.entry = entry_from_record(&record);
    const bool is_slow =
        result.is_reference_kernel || record.source->annotation->logged->is_reference_kernel;
    const bool searches = is_slow && !record.source->has_plugin && result.kernel[0] &&
                          run->explained < MOST_EXPLAINED &&
                          (problem_checks(&problem) || problem_times(&problem));
    const struct device_info device = record.device ? *record.device : (struct device_info){0};
    record.device = record.device ? &device : NULL;
    if (searches)
        jobs_pause(&run->jobs);
    const bool ok =
        (!needs_cold_time(&run->suite.log, &record) || time_cold(run, &record, error)) &&
        (!searches || look_for_cure(run, &record, error));
    campaign_report(run, record);
    return ok;
}

static bool brings_cases(const char *word) {
    const enum option_id id = flag_option(word, &(struct flag){0});
    return id == OPTION_BATCH || id == OPTION_CASE || id == OPTION_MODEL || flag_op(word) ||
           pasted_is_command(word) || (*word != '-' && case_folder_has_suffix(word));
}

// Every word that is not an option names a log, whatever it looks like.
static bool name_logs(int count, char **arguments, struct words *words, struct error *error) {
    bool has_log = false;
    for (int i = 0; i < count; i++) {
        const char *word = arguments[i];
        const bool is_file = (*word != '-' || !word[1]) && !log_input_is_named(word);
        if (brings_cases(word))
            return FAIL(error, "%.200s: replay takes only logs; 'dnnprobe run' takes this", word);
        struct text option = {0};
        text_printf(&option, "%s%s", is_file ? "--log=" : "", word);
        words_add(words, option.data, 0);
        has_log = has_log || log_input_is_named(option.data);
        text_free(&option);
    }
    return has_log || FAIL(error, "name a log, or - for standard input; record one with "
                                  "'ONEDNN_VERBOSE=1 python model.py >model.log'");
}

int command_replay(int count, char **arguments) {
    static const struct campaign_style style = {
        "CP",           &console_replayed, replay_case, .shows_progress = true, .runs_once = true,
        .replays = true};
    struct words words = {0};
    struct error error;
    char **named = memory_new((size_t)count + 1, sizeof *named);
    const bool ok = name_logs(count, arguments, &words, &error);
    for (int i = 0; i < words.count; i++)
        named[i] = words.items[i].text;
    const int code = ok ? campaign_run(&style, count, named) : cli_fail(EXIT_BAD_INPUT, &error);
    words_free(&words);
    free(named);
    return code;
}
