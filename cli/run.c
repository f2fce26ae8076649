// `dnnprobe run`, and the benchdnn-style call, which differs in its default mode and its output.
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "input/arguments.h"
#include "progress.h"
#include "report/outputs.h"
#include "report/template.h"
#include "run/interrupt.h"
#include "run/supervisor.h"

struct run {
    struct suite suite;
    struct supervisor supervisor;
    struct outputs outputs;
    struct problem problem;
    struct device_info first_device;
    bool has_device;
    bool shows_progress;
};

// Loads each library once before any case runs, so that a bad one costs no time.
static bool prepare_libraries(struct run *run, struct error *error) {
    struct environment previous;
    for (int i = 0; i < run->suite.cases.count; i++) {
        suite_get(&run->suite, i, &run->problem);
        const struct environment *environment = &run->problem.settings.environment;
        if (run->problem.settings.mode == MODE_LIST ||
            (run->has_device && environment->engine == previous.engine &&
             strcmp(environment->library, previous.library) == 0))
            continue;
        const struct device_info *device = supervisor_prepare(&run->supervisor, environment, error);
        if (!device)
            return false;
        if (!run->has_device)
            run->first_device = *device;
        run->has_device = true;
        previous = *environment;
    }
    return true;
}

// False if the run cannot go on.
static bool run_case(struct run *run, int index, struct error *error) {
    struct result result = {.outcome.status = STATUS_LISTED};
    struct record record = {
        .problem = &run->problem, .line = run->suite.cases.items[index].text, .result = &result};
    suite_get(&run->suite, index, &run->problem);
    if (run->problem.settings.mode != MODE_LIST) {
        fflush(stdout);
        if (run->shows_progress)
            progress_show(index, run->suite.cases.count, record.line);
        record.device =
            supervisor_run(&run->supervisor, &run->problem, record.line, &result, error);
        if (run->shows_progress)
            progress_clear();
        if (!record.device)
            return false;
    }
    outputs_add(&run->outputs, record);
    return true;
}

static int run_cases(struct run *run, const struct report_format *console) {
    struct error error;
    interrupt_catch();
    if (!outputs_open(&run->outputs, console, &run->suite, &error))
        return cli_fail(EXIT_UNUSABLE, &error);
    if (!prepare_libraries(run, &error)) {
        outputs_abandon(&run->outputs);
        return cli_fail(EXIT_UNUSABLE, &error);
    }
    outputs_begin(&run->outputs,
                  &(struct run_start){&run->suite, run->has_device ? &run->first_device : NULL});
    const int count = run->suite.cases.count;
    int done = 0;
    bool usable = true;
    while (done < count && usable && !interrupt_signal() && !ferror(stdout)) {
        usable = run_case(run, done, &error);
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

static int run_input(int count, char **arguments, const char *default_mode,
                     const struct report_format *console) {
    struct run *run = memory_new(1, sizeof *run);
    struct error error;
    int code = EXIT_OK;
    run->shows_progress = console == &report_table && progress_is_wanted();
    if (arguments_read(count, arguments, default_mode, &run->suite, &error) &&
        template_check(run->suite.reports[OPTION_PERF_TEMPLATE], &error)) {
        for (int i = 0; i < run->suite.warnings.count; i++)
            fprintf(stderr, "dnnprobe: warning: %s\n", run->suite.warnings.items[i].text);
        code = run_cases(run, console);
    } else {
        code = cli_fail(EXIT_BAD_INPUT, &error);
    }
    supervisor_stop(&run->supervisor);
    suite_free(&run->suite);
    free(run);
    return code;
}

int command_benchdnn(int count, char **arguments) {
    return run_input(count, arguments, "C", &report_lines);
}

int command_run(int count, char **arguments) {
    return run_input(count, arguments, "CP", &report_table);
}
