#include "campaign_input.h"

#include <inttypes.h>

#include "base/number.h"
#include "cli.h"
#include "gate/overlap.h"
#include "input/args/command_line.h"
#include "input/log/log_input.h"
#include "input/variants.h"
#include "report/console/summary.h"
#include "report/console/template.h"

static void check_engines(struct suite *suite) {
    struct problem problem;
    struct error error;
    for (int i = 0; i < suite->count; i++) {
        if (!suite->cases[i].has_gpu_model)
            continue;
        suite_get(suite, i, &problem);
        if (!backend_check_settings(&problem.settings, &error)) {
            suite_reject(suite, "%s", error.message);
            return;
        }
    }
}

// `compare` gives such options to the library that it sets beside a plug-in.
static void warn_of_library_options(struct suite *suite) {
    bool are_all_on_plugins = suite->count > 0;
    for (int i = 0; i < suite->count; i++)
        are_all_on_plugins = are_all_on_plugins && suite->cases[i].has_plugin;
    for (enum option_id id = OPTION_FIRST; id && are_all_on_plugins; id = option_next(id)) {
        if (suite->given[id] && variants_is_for_library(id))
            suite_warn(suite, "--%s has no effect on a plug-in%s", option_get(id)->name,
                       id == OPTION_ISA ? "; $CFLAGS chooses what a source is compiled for" : "");
    }
}

// `replay` sets each logged call beside one case, the first that it has made.
static void warn_of_precisions(struct suite *suite) {
    bool has_several = false;
    for (int i = 1; i < suite->count; i++)
        has_several = has_several || suite->cases[i].precision != suite->cases[0].precision;
    if (has_several)
        suite_warn(suite,
                   "the findings and the comparison with the log are of the first precision");
}

// For a console that does not end with the log's accounts.
static void warn_of_log(struct suite *suite) {
    const struct unreadable_lines *lines = &suite->log.unreadable;
    enum { MOST_LINES = 10 };
    for (int64_t i = 0; i < number_min(lines->count, MOST_LINES); i++)
        suite_warn(suite, "%s, line %" PRId64 " is unreadable: %s", lines->listed[i].file,
                   lines->listed[i].line, lines->listed[i].reason);
    if (lines->count > MOST_LINES)
        suite_warn(suite, "%" PRId64 " more lines are unreadable", lines->count - MOST_LINES);
    log_input_warn(suite);
    for (enum assumption i = 0; i < ASSUMPTION_COUNT; i++) {
        if (log_count_assumed(&suite->log, i))
            suite_warn(suite, "assumed: %s", assumption_text(i));
    }
}

bool campaign_input_read(struct campaign *run, int count, char **arguments) {
    struct suite *suite = &run->suite;
    struct error error;
    command_line_read(count, arguments, run->style->default_mode, run->style->compares, suite);
    const char *baseline = suite->values[OPTION_BASELINE];
    if (!template_check(suite->values[OPTION_PERF_TEMPLATE], &error) ||
        !summary_parse(suite->values[OPTION_SUMMARY], &(struct summary_parts){0}, &error))
        suite_reject(suite, "%s", error.message);
    for (int i = 0; !run->style->runs_once && i < suite->count; i++) {
        if (suite->cases[i].saves_packed)
            suite_reject(suite, "--save-packed is for 'dnnprobe run', which runs a case once");
    }
    check_engines(suite);
    warn_of_library_options(suite);
    if (run->style->replays)
        warn_of_precisions(suite);
    if (suite->given[OPTION_RESUME] && !run->style->runs_once)
        suite_reject(suite, "--resume is for 'dnnprobe run' and 'dnnprobe replay', which have one "
                            "result for each case");
    if (suite->given[OPTION_BASELINE] && !run->style->runs_once)
        suite_reject(suite, "--baseline is for 'dnnprobe run' and 'dnnprobe report'");
    else if (baseline && run->style->runs_once &&
             (!baseline_load(&run->baseline, baseline, &error) ||
              (!suite->errors.count && !overlap_check_list(&run->baseline, suite, &error))))
        suite_reject(suite, "%s", error.message);

    if (!run->style->console->needs_document && !suite->errors.count)
        warn_of_log(suite);
    const int errors = suite->errors.count + suite->unlisted_errors;
    for (int i = 0; i < suite->warnings.count; i++)
        cli_say("warning: %s", suite->warnings.items[i].text);
    for (int i = 0; i < suite->errors.count; i++)
        cli_say("%s", suite->errors.items[i].text);
    if (errors > 1)
        cli_say("%d errors%s; nothing was run", errors,
                suite->unlisted_errors ? ", not all listed" : "");
    return errors == 0;
}
