#include "campaign.h"

#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "input/arguments.h"
#include "progress.h"
#include "report/summary.h"
#include "report/template.h"
#include "run/interrupt.h"

// Loads each library once before any case runs, so that a bad one costs no time. `first` is filled
// from the first that is needed.
static bool prepare(struct campaign *run, struct device_info *first, struct error *error) {
    struct problem problem;
    struct environment previous = {0};
    for (int i = 0; i < run->suite.cases.count; i++) {
        suite_get(&run->suite, i, &problem);
        const struct environment *environment = &problem.settings.environment;
        if (problem.settings.save_folder[0] &&
            !file_make_folder(problem.settings.save_folder, error))
            return false;
        if (problem.settings.mode == MODE_LIST ||
            (first->threads && environment->engine == previous.engine &&
             strcmp(environment->library, previous.library) == 0))
            continue;
        const struct device_info *device = supervisor_prepare(&run->supervisor, environment, error);
        if (!device)
            return false;
        if (!first->threads)
            *first = *device;
        previous = *environment;
    }
    return true;
}

bool campaign_run_case(struct campaign *run, int index, struct problem *problem,
                       struct result *result, struct record *record, struct error *error) {
    *result = (struct result){.outcome.status = STATUS_LISTED};
    *record = (struct record){
        .problem = problem, .line = run->suite.cases.items[index].text, .result = result};
    suite_get(&run->suite, index, problem);
    if (index < suite_number(&run->suite, OPTION_START))
        return !outcome_skip(&result->outcome, SKIP_START, "--start comes after it");
    if (problem->settings.mode == MODE_LIST)
        return true;
    if (suite_number(&run->suite, OPTION_VERBOSE) >= 1)
        printf("run: %s\n", record->line);
    fflush(stdout);
    if (run->shows_progress)
        progress_show(index, run->suite.cases.count, record->line);
    record->device = supervisor_run(&run->supervisor, problem, record->line, result, error);
    if (run->shows_progress)
        progress_clear();
    return record->device != NULL;
}

static int run_cases(struct campaign *run, const struct campaign_style *style) {
    struct error error;
    struct device_info first = {0};
    interrupt_catch();
    if (!outputs_open(&run->outputs, style->console, &run->suite, &error))
        return cli_fail(EXIT_UNUSABLE, &error);
    if (!prepare(run, &first, &error)) {
        outputs_abandon(&run->outputs);
        return cli_fail(EXIT_UNUSABLE, &error);
    }
    outputs_begin(&run->outputs, &(struct run_start){&run->suite, first.threads ? &first : NULL});
    const int count = run->suite.cases.count;
    int done = 0;
    bool usable = true;
    while (done < count && usable && !interrupt_signal() && !ferror(stdout)) {
        usable = style->run_case(run, done, &error);
        done += usable;
    }

    struct error write_error;
    const bool written = outputs_end(&run->outputs, done < count, &write_error);
    if (!written)
        cli_fail(EXIT_UNUSABLE, &write_error);
    if (done < count && interrupt_signal())
        error_set(&error, "interrupted after %d of %d cases", done, count);
    if (!usable || (done < count && interrupt_signal()))
        return cli_fail(EXIT_UNUSABLE, &error);
    return !written ? EXIT_UNUSABLE : run->outputs.totals.failures ? EXIT_WRONG : EXIT_OK;
}

int campaign_run(const struct campaign_style *style, int count, char **arguments) {
    struct campaign *run = memory_new(1, sizeof *run);
    struct error error;
    int code = EXIT_OK;
    run->shows_progress = style->shows_progress && progress_is_wanted();
    if (arguments_read(count, arguments, style->default_mode, &run->suite, &error) &&
        template_check(run->suite.reports[OPTION_PERF_TEMPLATE], &error) &&
        summary_parse(run->suite.reports[OPTION_SUMMARY], &(struct summary_parts){0}, &error)) {
        for (int i = 0; i < run->suite.warnings.count; i++)
            fprintf(stderr, "dnnprobe: warning: %s\n", run->suite.warnings.items[i].text);
        code = run_cases(run, style);
    } else {
        code = cli_fail(EXIT_BAD_INPUT, &error);
    }
    supervisor_stop(&run->supervisor);
    suite_free(&run->suite);
    free(run);
    return code;
}
